//! Choosing how a cluster starts.

use std::net::IpAddr;
use std::time::Duration;

use super::Server;
use crate::{Error, Options};

/// How a [`Server`] starts. Mistakes are reported by [`Builder::start`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder(Options);

impl Builder {
    /// The number of nodes, whose ids count from 1.
    pub fn brokers(self, brokers: u16) -> Self {
        Self(Options { brokers, ..self.0 })
    }

    /// The first node's port; the others follow it. The default, 0, picks free ones.
    pub fn port(mut self, port: u16) -> Self {
        self.0.listeners[0].first_port = port;
        self
    }

    /// The address to listen on.
    pub fn host(self, host: IpAddr) -> Self {
        Self(Options { host, ..self.0 })
    }

    /// Creates a topic, with a replica on up to three nodes.
    pub fn topic(mut self, name: impl Into<String>, partitions: i32) -> Self {
        self.0.topics.push((name.into(), partitions));
        self
    }

    /// Gives a topic one of Kafka's topic settings. Without [`Self::topic`], it has one partition.
    pub fn topic_config(
        mut self,
        topic: impl Into<String>,
        name: impl Into<String>,
        value: impl ToString,
    ) -> Self {
        self.0.topic_settings.push((topic.into(), name.into(), value.to_string()));
        self
    }

    /// Starts a topic with these records, written as for [`Server::produce`].
    pub fn records(mut self, topic: impl Into<String>, records: impl Into<String>) -> Self {
        self.0.records.push((topic.into(), records.into()));
        self
    }

    /// Sets one of Kafka's broker settings, or `transaction.version`.
    pub fn set(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.0.settings.push((name.into(), value.to_string()));
        self
    }

    /// Makes generated ids, and faults with a probability, the same in every run.
    pub fn seed(self, seed: u64) -> Self {
        Self(Options { seed: Some(seed), ..self.0 })
    }

    /// Writes markers this long after a transaction is decided. By default a commit, a write with
    /// `acks=1` and a new topic each show a little after the reply, as on Kafka. Zero makes all immediate.
    pub fn marker_delay(self, marker_delay: Duration) -> Self {
        Self(Options { marker_delay: Some(marker_delay), ..self.0 })
    }

    /// Opens the ports. Each accepts connections by the time this returns.
    pub fn start(self) -> Result<Server, Error> {
        self.0.start().map(Server)
    }
}
