//! A cluster to test against: fencepost, real Kafka, or one that is already running.

use std::env;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::{ClientConfig, TopicPartitionList};
use serde_json::Value;

use crate::toolchain;
use crate::{Missing, PATIENCE, Process, fencepost, unique, wait_until};

/// A cluster that accepts clients. One that was started here stops when it is dropped.
pub struct Cluster {
    bootstrap: String,
    control: Option<String>,
    _process: Option<Mutex<Process>>,
}

impl Cluster {
    /// Starts `fencepost serve` on free ports, with these further flags.
    pub fn fencepost(flags: &[&str]) -> Self {
        let serve = ["serve", "--port", "0", "--json"];
        let mut process = Process::spawn(fencepost().args(serve).args(flags));
        let ready: Value = serde_json::from_str(&process.line()).expect("serve prints JSON");
        let field = |name: &str| ready[name].as_str().expect("an address").to_owned();
        Self {
            bootstrap: field("bootstrap"),
            control: Some(field("control")),
            _process: Some(Mutex::new(process)),
        }
    }

    /// [`Cluster::fencepost`], unless `$FENCEPOST_TEST_BOOTSTRAP` names another cluster. For tests
    /// that must hold on any Kafka, and so use [`unique`] names and no control port.
    pub fn under_test(flags: &[&str]) -> Self {
        Self::named_by("FENCEPOST_TEST_BOOTSTRAP").unwrap_or_else(|| Self::fencepost(flags))
    }

    /// Starts real Kafka on free ports. Each setting is `key=value`.
    pub fn kafka(nodes: u16, transaction_version: u16, settings: &[&str]) -> Result<Self, Missing> {
        let mut script = toolchain::reference_kafka()?;
        let first = free_ports(10);
        script.arg("serve");
        script.args([first, nodes, transaction_version].map(|number| number.to_string()));
        let mut process = Process::spawn(script.args(settings));
        let addresses: Vec<String> =
            (first..first + nodes).map(|port| format!("127.0.0.1:{port}")).collect();
        wait_until("Kafka to listen", || {
            process.assert_running();
            addresses.iter().all(|node| TcpStream::connect(node).is_ok())
        });
        let cluster = Self {
            bootstrap: addresses.join(","),
            control: None,
            _process: Some(Mutex::new(process)),
        };
        cluster.warm_up(nodes.into());
        Ok(cluster)
    }

    /// A three-node Kafka that the tests of one suite share, since it is slow to start.
    /// `$FENCEPOST_TEST_KAFKA` names one that is already running.
    pub fn shared_kafka() -> Result<&'static Self, Missing> {
        static KAFKA: OnceLock<Result<Cluster, Missing>> = OnceLock::new();
        let start =
            || Self::named_by("FENCEPOST_TEST_KAFKA").map_or_else(|| Self::kafka(3, 2, &[]), Ok);
        KAFKA.get_or_init(start).as_ref().map_err(Missing::clone)
    }

    /// The value for `bootstrap.servers`.
    pub fn bootstrap(&self) -> &str {
        &self.bootstrap
    }

    /// The URL of fencepost's control port.
    pub fn control(&self) -> &str {
        self.control.as_deref().expect("only fencepost has a control port")
    }

    /// The start of an rdkafka client's settings.
    pub fn client_config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.bootstrap);
        config
    }

    fn named_by(variable: &str) -> Option<Self> {
        let bootstrap = env::var(variable).ok()?;
        Some(Self { bootstrap, control: None, _process: None })
    }

    /// A new Kafka refuses transactions and groups until it has made their internal topics.
    fn warm_up(&self, nodes: usize) {
        // The differential tester overlooks names with this prefix that are not its history's.
        let name = unique("fp-warm-up");
        let attempt = Duration::from_secs(5);
        let consumer: BaseConsumer =
            (self.client_config().set("group.id", &name)).create().expect("valid settings");
        wait_until("every Kafka node to register", || {
            let metadata = consumer.fetch_metadata(None, attempt);
            metadata.is_ok_and(|metadata| metadata.brokers().len() == nodes)
        });
        let producer: BaseProducer =
            (self.client_config().set("transactional.id", &name)).create().expect("valid settings");
        (producer.init_transactions(PATIENCE)).expect("a transaction coordinator");
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition(&name, 0);
        wait_until("a group coordinator", || {
            consumer.committed_offsets(partitions.clone(), attempt).is_ok()
        });
    }
}

/// The first of `count` consecutive free ports. They lie below the range that outgoing
/// connections draw from, so they stay free while a JVM starts.
pub fn free_ports(count: u16) -> u16 {
    let is_free = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
    std::iter::repeat_with(|| fastrand::u16(10_000..19_000))
        .find(|&first| (first..first + count).all(is_free))
        .expect("the iterator is endless")
}
