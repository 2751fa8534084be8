//! The app, its topics, and the cluster that it runs on.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use server::{Listener, Options};
use sim_core::TopicPartition;

use crate::cases::Case;
use crate::workload::{Source, partitions};

pub const BROKERS: u16 = 3;

/// A KIP-848 member hears of a rebalance only at its next heartbeat, and we choose the interval.
const SETTINGS: [(&str, &str); 3] = [
    ("group.consumer.assignment.interval.ms", "0"),
    ("group.consumer.min.heartbeat.interval.ms", "500"),
    ("group.consumer.heartbeat.interval.ms", "500"),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Guarantee {
    #[default]
    ExactlyOnce,
    AtLeastOnce,
}

/// Topics are names with partition counts.
pub struct Setup {
    pub command: Vec<String>,
    pub inputs: Vec<(String, i32)>,
    pub outputs: Vec<(String, i32)>,
    pub other_topics: Vec<(String, i32)>,
    pub source: Source,
    pub guarantee: Guarantee,
    /// The order of records with one key is not compared.
    pub unordered: bool,
    /// How many copies of the app run together.
    pub instances: usize,
    /// Output fields that are not compared.
    pub ignored: Vec<String>,
    pub settings: Vec<(String, String)>,
    /// The first broker's port, for an app with a fixed address.
    pub port: Option<u16>,
    pub open_control_port: harness::OpenControlPort,
    pub timeout: Option<Duration>,
    pub cases: Vec<Case>,
    /// The one case is a saved schedule, which must run as it is.
    pub replay: Option<PathBuf>,
    /// How long to search after the cases, unless the user chose among them.
    pub budget: Option<Duration>,
    pub seed: u64,
    pub jobs: usize,
    pub keep_going: bool,
    /// Where to write what a case was judged on.
    pub evidence: Option<PathBuf>,
    /// Our own arguments up to the command, less those that choose cases and reports.
    pub invocation: Vec<String>,
}

impl Setup {
    /// Each instance has a listener of its own, which tells whose connection is whose. The main
    /// listener is only the way in for an app with a fixed address. One is spare, for a visitor.
    pub fn cluster(&self) -> Options {
        let settings = SETTINGS.into_iter().map(|(name, value)| (name.into(), value.into()));
        let ports = [self.port.unwrap_or(0)].into_iter().chain(vec![0; self.instances + 1]);
        Options {
            brokers: BROKERS,
            listeners: ports.map(Listener::on).collect(),
            topics: [&self.inputs[..], &self.outputs, &self.other_topics].concat(),
            settings: settings.chain(self.settings.iter().cloned()).collect(),
            trace_requests: true,
            ..Options::default()
        }
    }

    pub(crate) fn is_input(&self, topic: &str) -> bool {
        self.inputs.iter().any(|(name, _)| name == topic)
    }

    pub(crate) fn is_output(&self, topic: &str) -> bool {
        self.outputs.iter().any(|(name, _)| name == topic)
    }

    pub(crate) fn input_partitions(&self) -> impl Iterator<Item = TopicPartition> {
        partitions(&self.inputs)
    }
}
