//! What a cluster starts from, and returns to on a reset.

use std::time::Duration;

use crate::model::settings::Settings;
use crate::model::{Command, Name, Timestamp};

/// The starting state of a cluster, to which `reset` returns.
#[derive(Clone, Debug)]
pub struct Config {
    pub brokers: u16,
    pub settings: Settings,
    /// Names and partition counts. Each topic gets up to three replicas.
    pub topics: Vec<(Name, i32)>,
    /// Carried out once those topics exist.
    pub setup: Vec<Command>,
    /// Decides every generated id, every delay and every fault rule's dice.
    pub seed: u64,
    /// The wall clock at host time zero.
    pub started_at: Timestamp,
    /// How long markers take to follow a transaction's decision. `None` is a little, as on Kafka.
    /// Zero makes every other effect immediate too.
    pub marker_delay: Option<Duration>,
    /// Emits an event for every request, heartbeats and empty fetches included.
    pub trace_requests: bool,
}

impl Config {
    pub const MAX_BROKERS: u16 = 100;

    /// A cluster with default settings and no delays, whose clock starts at a fixed date.
    pub fn new(brokers: u16) -> Self {
        Self {
            brokers,
            settings: Settings::new(brokers),
            topics: Vec::new(),
            setup: Vec::new(),
            seed: 0,
            started_at: Timestamp(1_767_225_600_000),
            marker_delay: Some(Duration::ZERO),
            trace_requests: false,
        }
    }
}
