//! Choosing how a cluster starts.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use sim_core::{Cluster, Config, HostTime, Span, Timestamp};

use super::ports::{Advertised, Listener, Ports};
use super::{Server, event_loop};
use crate::{Error, clock};

/// How a [`Server`] starts. Mistakes are reported by [`Builder::start`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    brokers: u16,
    host: IpAddr,
    /// The first is the main one.
    listeners: Vec<Listener>,
    topics: Vec<(String, i32)>,
    settings: Vec<(String, String)>,
    seed: Option<u64>,
    marker_delay: Duration,
    trace_requests: bool,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            brokers: 3,
            host: Ipv4Addr::LOCALHOST.into(),
            listeners: vec![Listener::default()],
            topics: Vec::new(),
            settings: Vec::new(),
            seed: None,
            marker_delay: Duration::ZERO,
            trace_requests: false,
        }
    }
}

impl Builder {
    /// The number of nodes, whose ids count from 1.
    pub fn brokers(self, brokers: u16) -> Self {
        Self { brokers, ..self }
    }

    /// The first node's port; the others follow it. The default, 0, picks free ones.
    pub fn port(mut self, port: u16) -> Self {
        self.listeners[0].first_port = port;
        self
    }

    /// The address to listen on.
    pub fn host(self, host: IpAddr) -> Self {
        Self { host, ..self }
    }

    /// Creates a topic, with a replica on up to three nodes.
    pub fn topic(mut self, name: impl Into<String>, partitions: i32) -> Self {
        self.topics.push((name.into(), partitions));
        self
    }

    /// Sets one of Kafka's broker settings, or `transaction.version`.
    pub fn set(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.settings.push((name.into(), value.to_string()));
        self
    }

    /// Makes generated ids, and faults with a probability, the same in every run.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Writes markers this long after a transaction is decided, as a busy cluster does.
    pub fn marker_delay(self, marker_delay: Duration) -> Self {
        Self { marker_delay, ..self }
    }

    /// Opens the ports. Each accepts connections by the time this returns.
    pub fn start(self) -> Result<Server, Error> {
        let (config, warnings) = self.config()?;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        self.start_with(Cluster::new(config).map_err(Error::Invalid)?, Duration::ZERO)
    }

    /// The cluster's starting state, and a warning for each setting that has no effect.
    pub fn config(&self) -> Result<(Config, Vec<String>), Error> {
        if self.marker_delay > Span::MAX {
            return Err(Error::Invalid(
                "the marker delay is longer than the limit of 100 years".into(),
            ));
        }
        let now = clock::since_1970();
        let mut config = Config {
            topics: self
                .topics
                .iter()
                .map(|(name, partitions)| (name.as_str().into(), *partitions))
                .collect(),
            // Unless asked otherwise, a restarted cluster must not repeat its topic ids.
            seed: self.seed.unwrap_or(now.as_nanos() as u64),
            started_at: Timestamp(0) + now,
            marker_delay: self.marker_delay,
            trace_requests: self.trace_requests,
            ..Config::new(self.brokers)
        };
        let mut warnings = Vec::new();
        for (name, value) in &self.settings {
            warnings.extend(config.settings.set(name, value).map_err(Error::Invalid)?);
        }
        Ok((config, warnings))
    }

    /// Serves a cluster that has already run for `elapsed`. Only this builder's ports apply.
    pub fn start_with(self, mut cluster: Cluster, elapsed: HostTime) -> Result<Server, Error> {
        let (ports, advertised) = Ports::open(self.host, &self.listeners, cluster.brokers())?;
        cluster.set_listeners(advertised.clone());
        let (handle, thread) = event_loop::spawn(cluster, elapsed, ports).map_err(Error::System)?;
        Ok(Server { handle, thread: Some(thread), advertised })
    }
}

impl Builder {
    pub fn advertise(mut self, advertised: Option<Advertised>) -> Self {
        self.listeners[0].advertised = advertised;
        self
    }

    pub fn listener(mut self, first_port: u16, advertised: Advertised) -> Self {
        self.listeners.push(Listener { first_port, advertised: Some(advertised) });
        self
    }

    /// On free ports. One for each process tells whose request is whose.
    pub fn extra_listeners(mut self, count: usize) -> Self {
        self.listeners.resize(self.listeners.len() + count, Listener::default());
        self
    }

    pub fn trace_requests(self) -> Self {
        Self { trace_requests: true, ..self }
    }
}
