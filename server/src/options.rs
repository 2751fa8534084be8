//! All that decides how a cluster starts.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use sim_core::{Command, Config, HostTime, Machine, Records, Span, Timestamp};

use crate::net::ports::{self, Listener};
use crate::{Error, Host, clock};

#[derive(Clone, Debug)]
pub struct Options {
    pub brokers: u16,
    pub host: IpAddr,
    /// The first is the main one. One for each process tells whose request is whose.
    pub listeners: Vec<Listener>,
    /// Names, with their numbers of partitions.
    pub topics: Vec<(String, i32)>,
    /// A topic, a setting and its value. A topic that is only named here has one partition.
    pub topic_settings: Vec<(String, String, String)>,
    /// A topic, and the text of a records file.
    pub records: Vec<(String, String)>,
    pub settings: Vec<(String, String)>,
    pub seed: Option<u64>,
    /// `None` is Kafka's timing, and zero makes every effect immediate.
    pub marker_delay: Option<Duration>,
    pub trace_requests: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            brokers: 3,
            host: Ipv4Addr::LOCALHOST.into(),
            listeners: vec![Listener::on(0)],
            topics: Vec::new(),
            topic_settings: Vec::new(),
            records: Vec::new(),
            settings: Vec::new(),
            seed: None,
            marker_delay: None,
            trace_requests: false,
        }
    }
}

impl Options {
    /// Each port accepts connections by the time this returns.
    pub fn start(&self) -> Result<Host, Error> {
        let (config, warnings) = self.config()?;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        self.start_with(Machine::new(config).map_err(Error::Invalid)?, Duration::ZERO)
    }

    /// The cluster's starting state, and a warning for each setting that has no effect.
    pub fn config(&self) -> Result<(Config, Vec<String>), Error> {
        if self.marker_delay > Some(Span::MAX) {
            return Err(Error::Invalid(
                "the marker delay is longer than the limit of 100 years".into(),
            ));
        }
        let now = clock::since_1970();
        let is_plain = |name| self.topic_settings.iter().all(|(topic, ..)| topic != name);
        let plain = self.topics.iter().filter(|(name, _)| is_plain(name));
        let mut config = Config {
            topics: plain.map(|(name, count)| (name.as_str().into(), *count)).collect(),
            setup: self.setup(),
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
        config.settings.check_security().map_err(Error::Invalid)?;
        Ok((config, warnings))
    }

    /// Creates the topics that have settings, and then writes the records.
    fn setup(&self) -> Vec<Command> {
        let mut configs: BTreeMap<&String, BTreeMap<_, _>> = BTreeMap::new();
        for (topic, name, value) in &self.topic_settings {
            configs.entry(topic).or_default().insert(name.clone(), value.clone());
        }
        let create = configs.into_iter().map(|(topic, config)| {
            let partitions = self.topics.iter().rfind(|it| it.0 == *topic).map(|it| it.1);
            Command::CreateTopic { topic: topic.clone(), partitions, replicas: None, config }
        });
        let write = self.records.iter().cloned().map(|(topic, text)| Command::Produce {
            topic,
            records: Records(text),
            transaction: None,
            transactional_id: None,
        });
        create.chain(write).collect()
    }

    /// Serves a cluster that has already run for `elapsed`. Only `host` and `listeners` apply.
    pub fn start_with(&self, mut cluster: Machine, elapsed: HostTime) -> Result<Host, Error> {
        let (sockets, advertised) = ports::bind_all(self.host, &self.listeners, cluster.brokers())?;
        cluster.set_listeners(advertised.clone());
        Host::spawn(cluster, elapsed, sockets, advertised).map_err(Error::System)
    }
}
