//! The clients under test, and how they differ.

use std::process::Command;

use fencepost_tests::{Cluster, Missing, Process, need, repo_path, toolchain};

use crate::codecs::ALL_CODECS;
use crate::instance::Setting;

pub struct Client {
    driver: Program,
    /// Whether it speaks version 2 of the transaction protocol, where each ending raises the epoch.
    pub bumps_epoch: bool,
    /// Whether its consumer waits for offsets that a transaction has staged.
    pub requires_stable_offsets: bool,
    /// Whether offsets reach the broker when they are staged, and not only at the commit.
    pub stages_at_once: bool,
    /// Whether it sorts a fetch's aborted transactions, which come in the order of their markers.
    pub sorts_aborted_list: bool,
    /// Part of the error that a fenced producer reports.
    pub fenced: &'static str,
    pub codecs: &'static [&'static str],
}

/// A driver in `tests/fixtures/clients/`, with the argument that picks its client.
enum Program {
    InProcess,
    Java(&'static str),
    Python(&'static str),
    Go(&'static str),
    Node,
}

pub const RDKAFKA: Client = Client {
    // The crate's zstd is an optional feature; confluent-kafka covers librdkafka's.
    codecs: &["none", "gzip", "snappy", "lz4"],
    ..Client::typical(Program::InProcess, "fenced")
};
pub const JAVA_4: Client = Client {
    bumps_epoch: true,
    ..Client::typical(Program::Java("4.3.2"), "InvalidProducerEpochException")
};
pub const JAVA_4_DOWNGRADED: Client = Client { driver: JAVA_4.driver, ..JAVA_3 };
pub const JAVA_NEWEST: Client = Client { driver: Program::Java("4.4.0"), ..JAVA_4 };
pub const JAVA_3: Client = Client::typical(Program::Java("3.9.2"), "ProducerFencedException");
pub const CONFLUENT_KAFKA: Client =
    Client::typical(Program::Python("with_confluent_kafka"), "fenced");
pub const KAFKA_PYTHON: Client =
    Client::typical(Program::Python("with_kafka_python"), "ProducerFencedError");
pub const AIOKAFKA: Client = Client {
    requires_stable_offsets: false,
    ..Client::typical(Program::Python("with_aiokafka"), "ProducerFenced")
};
pub const FRANZ_GO: Client = Client {
    bumps_epoch: true,
    stages_at_once: false,
    ..Client::typical(Program::Go("franz-go"), "INVALID_PRODUCER_EPOCH")
};
pub const FRANZ_GO_DOWNGRADED: Client =
    Client { bumps_epoch: false, fenced: "PRODUCER_FENCED", ..FRANZ_GO };
pub const SARAMA: Client = Client {
    stages_at_once: false,
    ..Client::typical(Program::Go("sarama"), "fences the current one")
};
pub const SARAMA_NEWEST: Client = Client { driver: Program::Go("sarama-newest"), ..SARAMA };
pub const KAFKAJS: Client = Client {
    requires_stable_offsets: false,
    sorts_aborted_list: false,
    // The other codecs are plug-ins.
    codecs: &["none", "gzip"],
    ..Client::typical(Program::Node, "INVALID_PRODUCER_EPOCH")
};

impl Client {
    const fn typical(driver: Program, fenced: &'static str) -> Self {
        Self {
            driver,
            bumps_epoch: false,
            requires_stable_offsets: true,
            stages_at_once: true,
            sorts_aborted_list: true,
            fenced,
            codecs: &ALL_CODECS,
        }
    }

    /// Starts this client's driver and runs `script` with it.
    pub fn play(&self, cluster: &Cluster, script: fn(&Setting)) {
        let mut driver = need!(self.driver.command()).as_mut().map(Process::spawn);
        let port = driver.as_mut().map(|driver| driver.line().parse().expect("a port"));
        script(&Setting::new(self, cluster, port));
    }
}

impl Program {
    fn command(&self) -> Result<Option<Command>, Missing> {
        Ok(Some(match self {
            Self::InProcess => return Ok(None),
            Self::Java(version) => {
                let version = format!("kafka.version={version}");
                toolchain::java("tests/fixtures/clients/java", &[&version])?.command("Driver")
            }
            Self::Python(module) => {
                let mut python = Command::new(toolchain::python()?);
                python.arg(repo_path("tests/fixtures/clients/python/driver.py")).arg(module);
                python
            }
            Self::Go(client) => {
                let mut driver = Command::new(toolchain::go("tests/fixtures/clients/go", ".")?);
                driver.arg(client);
                driver
            }
            Self::Node => {
                let mut node = toolchain::node("tests/fixtures/clients/node")?;
                node.arg("driver.js");
                node
            }
        }))
    }
}
