//! The parts of a cluster together, and the sequences that span several of them.
//!
//! The layers above read the parts freely, and change them only through these sequences.

mod coordinators;
mod groups;
mod ids;
mod lags;
mod markers;
mod nodes;
mod state_logs;
mod timers;
mod topics;
mod transactions;
mod writes;

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Display;

use ids::Ids;
use kafka_protocol::ResponseError;
use lags::Lags;
pub(crate) use lags::{Lag, LostRace, Read};
pub(crate) use state_logs::PendingState;
use timers::{ClusterTimer, HostTimer};
use uuid::Uuid;
pub(crate) use writes::{Acks, WriteError};

use crate::group::{GroupAnswer, Groups};
use crate::model::{
    About, Call, Clock, Config, EventKind, HostTime, Journal, Name, NodeId, Origin, Output,
    PartitionPattern, Producer, Refusal, Settings, Timers, Timestamp, TopicPartition,
};
use crate::replication::{Nodes, Topics};
use crate::txn::Transactions;

#[derive(Clone, Debug)]
pub(crate) struct Cluster {
    config: Config,
    /// Starts as the config's, and changes with dynamic broker settings.
    settings: Settings,
    clock: Clock,
    ids: Ids,
    nodes: Nodes,
    topics: Topics,
    transactions: Transactions,
    groups: Groups,
    marker_holds: Vec<PartitionPattern>,
    /// Ids that the fence command will take, once their markers are written.
    rivals: BTreeSet<Name>,
    /// Partitions of the internal topics whose coordinator is not ready yet.
    loading: BTreeSet<TopicPartition>,
    timers: Timers<ClusterTimer, Timestamp>,
    host_timers: Timers<HostTimer, HostTime>,
    lags: Lags,
    journal: Journal,
    /// Never below the true figure, which is counted only when this passes the limit.
    stored_bytes_bound: usize,
    /// The request being served, which events name as their cause.
    origin: Option<Origin>,
    /// What its answer must wait for.
    pending_state: Vec<PendingState>,
    outputs: Vec<Output>,
    notices: VecDeque<Notice>,
}

/// What happened that matters to connections and waiting requests, of which a cluster knows nothing.
#[derive(Clone, Debug)]
pub(crate) enum Notice {
    /// Something about the partition changed: its ends, its leader, or that it exists.
    Changed(TopicPartition),
    Stopped(NodeId),
    /// The named group lets go of a request.
    Answer(Box<Call>, Name, GroupAnswer),
}

impl Cluster {
    pub fn new(config: Config) -> Result<Self, String> {
        if !(1..=Config::MAX_BROKERS).contains(&config.brokers) {
            return Err(format!("the number of brokers must be from 1 to {}", Config::MAX_BROKERS));
        }
        let mut cluster = Self::empty(config);
        cluster.start().map(|()| cluster)
    }

    fn empty(config: Config) -> Self {
        Self {
            settings: config.settings.clone(),
            clock: Clock::new(config.started_at),
            ids: Ids::new(config.seed),
            nodes: Nodes::new(config.brokers),
            topics: Topics::default(),
            transactions: Transactions::default(),
            groups: Groups::default(),
            marker_holds: Vec::new(),
            rivals: BTreeSet::new(),
            loading: BTreeSet::new(),
            timers: Timers::default(),
            host_timers: Timers::default(),
            lags: Lags::new(config.seed),
            journal: Journal::default(),
            stored_bytes_bound: 0,
            origin: None,
            pending_state: Vec::new(),
            outputs: Vec::new(),
            notices: VecDeque::new(),
            config,
        }
    }

    fn start(&mut self) -> Result<(), String> {
        self.schedule_sweeps();
        for (name, partitions) in self.config.topics.clone() {
            self.create_plain_topic(&name, partitions, self.usual_replication_factor())
                .map_err(|error| format!("cannot create topic {name:?}: {error}"))?;
        }
        Ok(())
    }

    /// Ids keep counting, so that no client mistakes a new topic or producer for an old one.
    pub fn reset(&mut self) -> Result<(), String> {
        let old = std::mem::replace(self, Self::empty(self.config.clone()));
        (self.ids, self.clock, self.journal) = (old.ids, old.clock, old.journal);
        (self.nodes, self.outputs) = (old.nodes.recovered(), old.outputs);
        self.outputs
            .extend(old.nodes.stopped().map(|node| Output::Listen { node, accepting: true }));
        self.clock.reset();
        self.journal.clear();
        self.emit(EventKind::Reset);
        self.start()
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    pub fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    pub fn topics(&self) -> &Topics {
        &self.topics
    }

    pub fn transactions(&self) -> &Transactions {
        &self.transactions
    }

    pub fn groups(&self) -> &Groups {
        &self.groups
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn id(&self) -> &Name {
        &self.ids.cluster_id
    }

    pub fn new_uuid(&mut self) -> Uuid {
        self.ids.uuid()
    }

    /// One that no transactional id owns.
    pub fn new_producer(&mut self) -> Producer {
        Producer::new(self.ids.next_producer_id.take().0, 0)
    }

    /// Events name this request as their cause, until it is set again.
    pub fn set_origin(&mut self, call: Option<&Call>) {
        self.origin = call.map(|call| call.origin.clone());
        self.pending_state.clear();
    }

    pub fn emit(&mut self, kind: EventKind) {
        let event = self.journal.record(self.clock.now(), self.origin.clone(), kind);
        self.outputs.push(Output::Event(event));
    }

    pub fn warn(&mut self, message: impl Into<String>) {
        self.emit(EventKind::Warning { message: message.into() });
    }

    /// Records why a request gets `error`, and returns the code for its reply.
    pub fn refuse(
        &mut self,
        call: &Call,
        error: ResponseError,
        reason: &dyn Display,
        about: About,
    ) -> i16 {
        let refusal =
            Refusal { api: call.api, error: error.into(), reason: reason.to_string(), about };
        self.emit(EventKind::Refused(refusal));
        error.code()
    }

    /// All outputs pass through here, which keeps them in order with the events.
    pub fn output(&mut self, output: Output) {
        self.outputs.push(output);
    }

    pub fn take_outputs(&mut self, outputs: &mut Vec<Output>) {
        outputs.append(&mut self.outputs);
    }

    pub fn next_notice(&mut self) -> Option<Notice> {
        self.notices.pop_front()
    }
}

/// A cluster that has broken one of its own rules must not answer again.
#[track_caller]
fn uphold(invariants: Result<(), impl Display>) {
    if let Err(broken) = invariants {
        panic!("an invariant is broken: {broken}");
    }
}
