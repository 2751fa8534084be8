//! The app, its topics, and the cluster that it runs on.

use std::path::PathBuf;
use std::time::Duration;

use server::{Listener, Options};
use sim_core::TopicPartition;

use crate::cases::Case;
use crate::workload::{Workload, partitions};

pub const BROKERS: u16 = 3;

/// A KIP-848 member hears of a rebalance only at its next heartbeat, and we choose the interval.
const SETTINGS: [(&str, &str); 3] = [
    ("group.consumer.assignment.interval.ms", "0"),
    ("group.consumer.min.heartbeat.interval.ms", "500"),
    ("group.consumer.heartbeat.interval.ms", "500"),
];

/// Topics are names with partition counts.
pub struct Setup {
    pub command: Vec<String>,
    pub inputs: Vec<(String, i32)>,
    pub outputs: Vec<(String, i32)>,
    pub other_topics: Vec<(String, i32)>,
    pub workload: Workload,
    /// Output fields that are not compared.
    pub ignored: Vec<String>,
    pub settings: Vec<(String, String)>,
    /// The first broker's port, for an app with a fixed address.
    pub port: Option<u16>,
    pub open_control_port: harness::OpenControlPort,
    pub timeout: Option<Duration>,
    pub cases: Vec<&'static Case>,
    pub jobs: usize,
    pub keep_going: bool,
    /// Where to write what a case was judged on.
    pub evidence: Option<PathBuf>,
    /// Our own arguments up to the command, less those that choose cases and reports.
    pub invocation: Vec<String>,
}

impl Setup {
    /// Each instance has a listener of its own, which tells whose connection is whose. The main
    /// listener is only the way in for an app with a fixed address.
    pub fn cluster(&self) -> Options {
        let settings = SETTINGS.into_iter().map(|(name, value)| (name.into(), value.into()));
        Options {
            brokers: BROKERS,
            listeners: [self.port.unwrap_or(0), 0, 0].map(Listener::on).into(),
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
