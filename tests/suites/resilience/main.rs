//! No client brings the broker down. It runs under a cap on memory, and after each abuse a
//! healthy client must still commit.

mod batches;
mod crowds;
mod departures;
mod frames;
mod idle;
#[path = "../../../sim-core/tests/simulator/invent.rs"]
mod invent;
mod limits;
mod load;
mod memory;
mod raw;

use std::process::Command;

use fencepost_tests::{PATIENCE, Process, fencepost_path, wait_until};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use raw::Connection;
use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::Value;

/// Of address space, in KiB: reserving memory counts, even if it is never touched.
const MEMORY_CAP: u32 = 1 << 20;

/// One node, with the topics `healthy` and `abused`.
struct Broker {
    process: Process,
    address: String,
    producer: BaseProducer,
}

impl Broker {
    fn start(settings: &[&str]) -> Self {
        Self::with_open_files("-n 4096", settings)
    }

    /// `open_files` is an argument of `ulimit`.
    fn with_open_files(open_files: &str, settings: &[&str]) -> Self {
        let capped = format!("ulimit -v {MEMORY_CAP}; ulimit {open_files}; exec \"$@\"");
        let mut serve = Command::new("sh");
        serve.args(["-c", &capped, "sh"]).arg(fencepost_path());
        serve.args("serve --port 0 --json --brokers 1 --topic healthy,abused".split(' '));
        serve.args(invent::NAMES.map(|name| format!("--topic={name}")));
        let mut process =
            Process::spawn(serve.args(settings.iter().map(|setting| format!("--set={setting}"))));
        let ready: Value = serde_json::from_str(&process.line()).unwrap();
        let address = ready["bootstrap"].as_str().unwrap().to_owned();
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &address).set("transactional.id", "healthy");
        let producer: BaseProducer = config.create().unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        let mut broker = Self { process, address, producer };
        broker.assert_healthy();
        broker
    }

    fn connect(&self) -> Connection {
        Connection::open(&self.address)
    }

    fn crowd(&self, size: usize, first_bytes: &[u8]) -> Vec<Connection> {
        let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
        setrlimit(Resource::RLIMIT_NOFILE, most.min(16_384), most).unwrap();
        let mut connections: Vec<_> = (0..size).map(|_| self.connect()).collect();
        connections.iter_mut().for_each(|connection| connection.send(first_bytes));
        connections
    }

    #[track_caller]
    fn assert_healthy(&mut self) {
        self.process.assert_running();
        self.producer.begin_transaction().unwrap();
        self.producer.send(BaseRecord::<(), _>::to("healthy").payload("ok")).unwrap();
        self.producer.commit_transaction(PATIENCE).unwrap();
        assert!(!self.process.stderr().contains("panicked"), "{}", self.process.stderr());
    }

    #[track_caller]
    fn assert_logged(&mut self, words: &str) {
        wait_until(words, || {
            self.process.assert_running();
            self.process.stderr().contains(words)
        });
    }
}
