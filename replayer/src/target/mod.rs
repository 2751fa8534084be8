//! Where a story runs: a cluster stepped in this thread, or brokers at the end of sockets.

mod in_process;
mod wire;

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use bytes::Bytes;
pub use in_process::InProcess;
use sim_core::{
    Answer, Batch, Cluster, Command, Explanation, History, Timestamp, TopicPartition, View,
};
pub use wire::Wire;

/// One client's connection to one node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub client: String,
    pub address: String,
}

pub trait Target {
    fn bootstrap(&self) -> Vec<String>;

    /// Sends one request, given without its size prefix. Connects if need be.
    fn send(&mut self, link: &Link, request: Bytes) -> io::Result<()>;

    /// The next reply, without its size prefix. After an error the link starts afresh.
    fn receive(&mut self, link: &Link, timeout: Duration) -> io::Result<Bytes>;

    /// Closes all of a client's connections.
    fn hang_up(&mut self, client: &str);

    /// The clients' wall clock.
    fn now(&self) -> Timestamp;

    fn sleep(&mut self, span: Duration);

    /// How long an expectation may take to come true, since real brokers work in the background.
    fn grace(&self) -> Duration;

    /// Whether it is fencepost's own cluster, which takes commands and can be looked into.
    fn is_ours(&self) -> bool;

    fn control(&mut self, command: Command) -> Result<Answer, String>;

    fn snapshot(&self) -> Option<Snapshot>;
}

pub struct Snapshot {
    pub view: View,
    pub logs: BTreeMap<TopicPartition, Vec<Batch>>,
    pub history: History,
    pub explanations: Vec<Explanation>,
}

impl Snapshot {
    fn of(cluster: &Cluster) -> Self {
        let view = cluster.view();
        let logs = view.partitions.iter().map(|it| {
            (it.partition.clone(), cluster.batches(&it.partition, it.log_start).cloned().collect())
        });
        Self {
            logs: logs.collect(),
            history: cluster.history(),
            explanations: cluster.explain(),
            view,
        }
    }
}
