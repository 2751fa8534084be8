//! The state machine: a cluster, with the connections, waiting requests and rules around it.

mod commands;
mod connections;
mod dispatch;
mod intercept;
mod parking;
mod rule;

use std::collections::BTreeMap;
use std::time::Duration;

use connections::Connection;
use intercept::Rules;
use parking::Parking;

use crate::api::answer_held;
use crate::cluster::{Cluster, Notice};
use crate::inspect;
use crate::model::*;

/// All of the state. A clone goes on as the original would.
#[derive(Clone, Debug)]
pub struct Machine {
    cluster: Cluster,
    connections: BTreeMap<ConnectionId, Connection>,
    last_call: CallId,
    parking: Parking,
    rules: Rules,
    /// On host time, or a paused clock would strand connections.
    timers: Timers<Timer, HostTime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    /// A parked request has waited as long as it may.
    Parked(CallId),
    /// A rule's delay is over.
    Delayed(CallId),
    /// A `fault wait` command gives up.
    FaultWait(u64),
}

impl Machine {
    /// Nodes advertise 127.0.0.1 from port 9092, until [`Self::set_listeners`] says otherwise.
    pub fn new(config: Config) -> Result<Self, String> {
        let mut machine = Self {
            cluster: Cluster::new(config)?,
            connections: BTreeMap::new(),
            last_call: CallId::default(),
            parking: Parking::default(),
            rules: Rules::default(),
            timers: Timers::default(),
        };
        machine.set_up().map(|()| machine)
    }

    /// The addresses to give to clients: by listener, then by node.
    ///
    /// # Panics
    /// Unless there is a listener, and each has an address for every node.
    pub fn set_listeners(&mut self, advertised: Vec<Vec<Address>>) {
        self.cluster.set_listeners(advertised);
    }

    /// Fires the timers that are due, applies one input, and settles the consequences.
    ///
    /// # Panics
    /// If that breaks an invariant, which is a bug. The machine must not be used again.
    pub fn step(&mut self, now: HostTime, input: Input, outputs: &mut Vec<Output>) {
        self.run_until(now);
        match input {
            Input::Connected { connection, node, listener, host } => {
                self.accept(connection, node, listener, host)
            }
            Input::Request { connection, frame } => self.receive(connection, frame),
            Input::Disconnected { connection } => drop(self.forget_connection(connection)),
            Input::Command { id, command } => self.execute(id, *command),
            Input::Malformed { connection, cause } => self.hang_up(connection, cause),
            Input::Warning(message) => self.cluster.warn(message),
            Input::Tick => {}
        }
        self.run_until(now);
        self.cluster.take_outputs(outputs);
    }

    /// When [`Self::step`] next has something to do without an input.
    pub fn next_deadline(&self) -> Option<HostTime> {
        self.cluster.next_deadline().into_iter().chain(self.timers.next_deadline()).min()
    }

    /// Settles all that is pending. Each timer fires at its own deadline, so extra ticks change
    /// nothing.
    fn run_until(&mut self, now: HostTime) {
        let now = now.max(self.cluster.clock().host());
        loop {
            self.heed_notices();
            while self.wake_one() {
                self.heed_notices();
            }
            self.cluster.set_origin(None);
            let Some(deadline) = self.next_deadline().filter(|&at| at <= now) else {
                return self.cluster.catch_up(now);
            };
            let is_clusters = self.cluster.next_deadline() == Some(deadline);
            self.cluster.catch_up(deadline);
            match if is_clusters { None } else { self.timers.pop_due(deadline) } {
                None => self.cluster.fire_timer(),
                Some(Timer::Parked(call)) => self.finish_parked(call),
                Some(Timer::Delayed(call)) => self.end_delay(call),
                Some(Timer::FaultWait(command)) => self.give_up_fault_wait(command),
            }
        }
    }

    fn set_timer(&mut self, timer: Timer, after: Duration) {
        self.timers.set(timer, self.cluster.clock().host() + after.min(Span::MAX));
    }

    fn heed_notices(&mut self) {
        while let Some(notice) = self.cluster.next_notice() {
            match notice {
                Notice::Changed(partition) => self.parking.notify(&partition),
                Notice::Stopped(node) => self.close_connections(|to| to == node),
                Notice::Answer(call, group, answer) => {
                    // Its events name the request that waited, and not the one that set it free.
                    self.cluster.set_origin(Some(&call));
                    let progress = answer_held(&mut self.cluster, &call, &group, answer);
                    self.proceed(&call, progress);
                }
            }
        }
    }
}

/// Looking changes nothing.
impl Machine {
    pub fn brokers(&self) -> u16 {
        self.cluster.config().brokers
    }

    pub fn stopped_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.cluster.nodes().stopped()
    }

    pub fn settings(&self) -> &Settings {
        self.cluster.settings()
    }

    pub fn view(&self) -> View {
        inspect::view(&self.cluster, self.rules.views())
    }

    pub fn explain(&self) -> Vec<Explanation> {
        inspect::explain(&self.cluster, &self.rules.views(), None)
    }

    /// The `seq` of the last event after which an offset may hold another record than before it.
    pub fn rewritten_at(&self) -> u64 {
        self.cluster.journal().rewritten_at()
    }

    /// The recent events, and the state before the first of them.
    pub fn history(&self) -> History {
        let nodes = self.cluster.nodes().recovered();
        self.cluster.journal().history(nodes.all().map(|node| nodes.view(node)).collect())
    }

    /// The `seq` of the newest event.
    pub fn last_event(&self) -> u64 {
        self.cluster.journal().events().next_back().map_or(0, |event| event.seq)
    }

    /// One piece of the view, at a cost that does not grow with the cluster.
    pub fn partition(&self, id: &TopicPartition) -> Option<PartitionView> {
        self.cluster.topics().partition(id).map(|partition| partition.view())
    }

    pub fn transaction(&self, id: &str) -> Option<TransactionView> {
        self.cluster.transactions().get(id).map(|transaction| transaction.view())
    }

    pub fn topic_config(&self, topic: &str) -> Option<&settings::TopicConfig> {
        self.cluster.topics().get(topic).map(|topic| &topic.config)
    }

    /// The stored batches, from the one that holds `from`.
    pub fn batches(
        &self,
        partition: &TopicPartition,
        from: Offset,
    ) -> impl Iterator<Item = &Batch> + use<'_> {
        let partition = self.cluster.topics().partition(partition);
        partition.into_iter().flat_map(move |partition| partition.log.batches_from(from))
    }

    /// What a consumer that starts at the beginning would hand to its application.
    pub fn visible_records(&self, partition: &TopicPartition, isolation: Isolation) -> Vec<Record> {
        let partition = self.cluster.topics().partition(partition);
        partition.iter().flat_map(|it| it.log.visible_records(isolation, Offset(0))).collect()
    }

    /// For tests: it reads every stored batch.
    pub fn check_invariants(&self) -> Result<(), String> {
        inspect::check_invariants(&self.cluster)
    }
}
