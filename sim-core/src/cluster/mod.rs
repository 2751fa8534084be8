//! The whole cluster, and the sequences that span several of its parts.

mod connections;
mod coordinators;
mod ids;
mod markers;
mod nodes;
mod timers;
mod topics;
mod transactions;
mod writes;

use std::collections::{BTreeMap, BTreeSet};

use connections::Connection;
pub(crate) use coordinators::{CoordinatorError, CoordinatorKind};
use ids::Ids;
pub(crate) use timers::{ClusterTimer, HostTimer};
pub(crate) use writes::WriteError;

use crate::api::Parking;
use crate::control::{PartitionPattern, Rules};
use crate::group::Groups;
use crate::model::settings::Settings;
use crate::model::{
    Address, Clock, Config, ConnectionId, EventKind, HostTime, Input, Journal, Name, NodeId,
    Origin, Output, Timers, Timestamp, TopicPartition,
};
use crate::replication::{Nodes, Topics};
use crate::txn::Transaction;

#[derive(Debug)]
pub struct Cluster {
    pub(crate) config: Config,
    /// Starts as the config's, and changes with dynamic broker settings.
    pub(crate) settings: Settings,
    pub(crate) clock: Clock,
    pub(crate) ids: Ids,
    pub(crate) nodes: Nodes,
    pub(crate) topics: Topics,
    pub(crate) transactions: BTreeMap<Name, Transaction>,
    pub(crate) groups: Groups,
    pub(crate) connections: BTreeMap<ConnectionId, Connection>,
    pub(crate) parking: Parking,
    pub(crate) rules: Rules,
    pub(crate) marker_holds: Vec<PartitionPattern>,
    /// Transactions whose markers or timeout wait for replicas, a coordinator or a release.
    pub(crate) blocked_transactions: BTreeSet<Name>,
    /// Ids that the fence command will take, once their markers are written.
    pub(crate) rivals: BTreeSet<Name>,
    /// Partitions of the internal topics whose coordinator is not ready yet.
    pub(crate) loading: BTreeSet<TopicPartition>,
    pub(crate) timers: Timers<ClusterTimer, Timestamp>,
    pub(crate) host_timers: Timers<HostTimer, HostTime>,
    pub(crate) journal: Journal,
    /// Never below the true figure, which is counted only when this passes the limit.
    stored_bytes_bound: usize,
    /// The request being served, which events name as their cause.
    pub(crate) origin: Option<Origin>,
    pub(crate) outputs: Vec<Output>,
}

impl Cluster {
    /// Nodes advertise 127.0.0.1 from port 9092, until [`Self::set_listeners`] says otherwise.
    pub fn new(config: Config) -> Result<Self, String> {
        if !(1..=Config::MAX_BROKERS).contains(&config.brokers) {
            return Err(format!("the number of brokers must be from 1 to {}", Config::MAX_BROKERS));
        }
        let mut cluster = Self {
            settings: config.settings.clone(),
            clock: Clock::new(config.started_at),
            ids: Ids::new(config.seed),
            nodes: Nodes::new(config.brokers),
            topics: Topics::default(),
            transactions: BTreeMap::new(),
            groups: Groups::default(),
            connections: BTreeMap::new(),
            parking: Parking::default(),
            rules: Rules::default(),
            marker_holds: Vec::new(),
            blocked_transactions: BTreeSet::new(),
            rivals: BTreeSet::new(),
            loading: BTreeSet::new(),
            timers: Timers::default(),
            host_timers: Timers::default(),
            journal: Journal::default(),
            stored_bytes_bound: 0,
            origin: None,
            outputs: Vec::new(),
            config,
        };
        cluster.start()?;
        Ok(cluster)
    }

    fn start(&mut self) -> Result<(), String> {
        self.schedule_sweeps();
        for (name, partitions) in self.config.topics.clone() {
            self.create_plain_topic(&name, partitions, self.usual_replication_factor())
                .map_err(|error| format!("cannot create topic {name:?}: {error}"))?;
        }
        Ok(())
    }

    /// The addresses to give to clients: by listener, then by node.
    ///
    /// # Panics
    /// Unless there is a listener, and each has an address for every node.
    pub fn set_listeners(&mut self, advertised: Vec<Vec<Address>>) {
        assert!(!advertised.is_empty() && advertised.iter().all(|l| l.len() == self.nodes.count()));
        self.nodes.advertised = advertised;
    }

    pub fn brokers(&self) -> u16 {
        self.config.brokers
    }

    pub fn stopped_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.nodes.stopped.iter().copied()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Fires the timers that are due, applies one input, and settles the consequences.
    pub fn step(&mut self, now: HostTime, input: Input, outputs: &mut Vec<Output>) {
        self.apply(now, input, outputs);
        self.settle(outputs);
    }

    /// The first half of a step, which has the reply. Whatever comes next does the other half
    /// before anything else, so no client can tell how long that was put off.
    pub fn apply(&mut self, now: HostTime, input: Input, outputs: &mut Vec<Output>) {
        self.run_until(now);
        match input {
            Input::Connected { connection, node, listener } => {
                self.accept(connection, node, listener)
            }
            Input::Request { connection, frame } => self.receive(connection, frame),
            Input::Disconnected { connection } => drop(self.forget_connection(connection)),
            Input::Command { id, command } => self.execute(id, *command),
            Input::Malformed { connection, cause } => self.hang_up(connection, cause),
            Input::Warning(message) => self.warn(message),
            Input::Tick => {}
        }
        outputs.append(&mut self.outputs);
    }

    /// The second half: markers are written, parked requests wake, and old events are folded.
    pub fn settle(&mut self, outputs: &mut Vec<Output>) {
        self.run_until(self.clock.host());
        outputs.append(&mut self.outputs);
    }

    pub(crate) fn emit(&mut self, kind: EventKind) {
        let event = self.journal.record(self.clock.now(), self.origin.clone(), kind);
        self.outputs.push(Output::Event(event));
    }

    pub(crate) fn warn(&mut self, message: impl Into<String>) {
        self.emit(EventKind::Warning { message: message.into() });
    }

    /// Ids keep counting, so that no client mistakes a new topic or producer for an old one.
    pub(crate) fn reset(&mut self) -> Result<(), String> {
        self.close_connections(|_| true);
        self.cancel_fault_waits(|_| true, "the cluster was reset");
        for node in std::mem::take(&mut self.nodes.stopped) {
            self.outputs.push(Output::Listen { node, accepting: true });
        }
        self.nodes.stalled.clear();
        self.settings = self.config.settings.clone();
        self.clock.reset();
        self.topics = Topics::default();
        self.transactions.clear();
        self.groups = Groups::default();
        self.parking = Parking::default();
        self.rules = Rules::default();
        self.marker_holds.clear();
        self.blocked_transactions.clear();
        self.rivals.clear();
        self.loading.clear();
        self.timers = Timers::default();
        self.host_timers = Timers::default();
        self.journal.clear();
        self.emit(EventKind::Reset);
        self.start()
    }
}
