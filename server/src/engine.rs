//! The state machine, and where each of its outputs goes.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sim_core::{
    Answer, Command, ConnectionId, Event, EventKind, HostTime, Input, Machine, Output,
    PartitionChange,
};
use tokio::sync::Notify;

use crate::Error;
use crate::net::budget::{self, Budget};
use crate::net::link::{Link, Resolution};
use crate::net::ports::Port;

/// Keeps a far deadline within what a timer takes.
const LONGEST_SLEEP: Duration = Duration::from_secs(86_400);

/// The search for idle connections visits them all, so it is not made more often than this.
const IDLE_CHECK_INTERVAL: Duration = Duration::from_millis(100);

type Responder = Box<dyn FnOnce(Result<Answer, Error>)>;
/// Returns whether it wants more.
type Subscriber = Box<dyn FnMut(&Arc<Event>) -> bool>;

pub(crate) struct Engine {
    pub cluster: Machine,
    /// An instant, and the cluster's host time at it.
    origin: (Instant, HostTime),
    outputs: Vec<Output>,
    pub ports: Vec<Rc<Port>>,
    links: BTreeMap<ConnectionId, Rc<Link>>,
    budget: Rc<Budget>,
    responders: BTreeMap<u64, Responder>,
    pub subscribers: Vec<Subscriber>,
    /// Of a connection or a command.
    last_id: u64,
    /// When the main task wakes by itself. Only an earlier deadline is worth setting a timer anew.
    wakes_at: HostTime,
    /// Asks the main task to call [`Self::keep_house`].
    pub alarm: Rc<Notify>,
    has_deleted_batches: bool,
    /// No connection can have been idle for too long before this.
    idle_check_at: HostTime,
}

impl Engine {
    pub fn new(cluster: Machine, elapsed: HostTime, ports: Vec<Rc<Port>>) -> Self {
        for node in cluster.stopped_nodes() {
            ports.iter().filter(|port| port.node == node).for_each(|port| port.listen(false));
        }
        Self {
            cluster,
            origin: (Instant::now(), elapsed),
            outputs: Vec::new(),
            ports,
            links: BTreeMap::new(),
            budget: Rc::default(),
            responders: BTreeMap::new(),
            subscribers: Vec::new(),
            // A scenario's cluster remembers its own ids, which ours must not repeat.
            last_id: u32::MAX.into(),
            wakes_at: HostTime::ZERO,
            alarm: Rc::default(),
            has_deleted_batches: false,
            idle_check_at: HostTime::ZERO,
        }
    }

    fn now(&self) -> HostTime {
        self.origin.1 + self.origin.0.elapsed()
    }

    pub fn step(&mut self, input: Input) {
        let mut outputs = std::mem::take(&mut self.outputs);
        self.cluster.step(self.now(), input, &mut outputs);
        outputs.drain(..).for_each(|output| self.deliver(output));
        self.outputs = outputs;
        let is_due_sooner = self.cluster.next_deadline().is_some_and(|at| at < self.wakes_at);
        if is_due_sooner || self.has_deleted_batches {
            self.alarm.notify_one();
        }
    }

    pub fn tick(&mut self) {
        self.step(Input::Tick);
    }

    /// An idle cluster's clock stands at its last step, so this takes one.
    pub fn present(&mut self) -> &Machine {
        self.tick();
        &self.cluster
    }

    /// Does what need not follow every step, and returns when the next tick is due.
    pub fn keep_house(&mut self) -> Instant {
        if std::mem::take(&mut self.has_deleted_batches) {
            self.links.values().for_each(|link| link.buffers().count_shared_batches());
            self.keep_budget();
        }
        if self.now() >= self.idle_check_at {
            let wait = self.close_idle_connections().clamp(IDLE_CHECK_INTERVAL, LONGEST_SLEEP);
            self.idle_check_at = self.now() + wait;
        }
        let latest = self.idle_check_at;
        self.wakes_at = self.cluster.next_deadline().map_or(latest, |at| at.min(latest));
        self.origin.0 + self.wakes_at.saturating_sub(self.origin.1)
    }

    /// As on Kafka, only bytes count, so a request that waits is idle too. Returns how long it is
    /// until the next may be due.
    fn close_idle_connections(&mut self) -> Duration {
        let Some(limit) = self.cluster.settings().connections_max_idle else {
            return Duration::MAX;
        };
        let open = self.links.values().filter(|link| link.is_open());
        let (idle, rest): (Vec<_>, Vec<_>) = open
            .map(|link| (link.id, link.buffers().last_transfer.elapsed()))
            .partition(|&(_, still)| still >= limit);
        for (connection, _) in idle {
            let millis = limit.as_millis();
            let cause = format!("it was idle for the {millis} ms of connections.max.idle.ms");
            self.step(Input::Malformed { connection, cause });
        }
        limit - rest.iter().map(|&(_, still)| still).max().unwrap_or_default()
    }

    fn deliver(&mut self, output: Output) {
        let tell = |connection, resolution| {
            if let Some(link) = self.links.get(&connection) {
                link.resolve(resolution);
            }
        };
        match output {
            Output::Reply { connection, frame } => tell(connection, Resolution::Reply(frame)),
            Output::NoReply { connection } => tell(connection, Resolution::NoReply),
            Output::Silence { connection } => tell(connection, Resolution::Silence),
            Output::Close { connection } => {
                self.links.get(&connection).into_iter().for_each(|link| link.close());
            }
            Output::Listen { node, accepting } => {
                let ports = self.ports.iter().filter(|port| port.node == node);
                ports.for_each(|port| port.listen(accepting));
            }
            Output::CommandResult { id, result } => {
                if let Some(respond) = self.responders.remove(&id) {
                    respond(result.map_err(Error::from));
                }
            }
            Output::Event(event) => self.publish(&event),
        }
    }

    fn publish(&mut self, event: &Arc<Event>) {
        if event.is_warning() {
            tracing::warn!("{event}");
        } else {
            tracing::debug!("{event}");
        }
        self.has_deleted_batches |= deletes_batches(event);
        self.subscribers.retain_mut(|subscriber| subscriber(event));
    }

    pub fn command(
        &mut self,
        command: Command,
        respond: impl FnOnce(Result<Answer, Error>) + 'static,
    ) {
        self.last_id += 1;
        self.responders.insert(self.last_id, Box::new(respond));
        self.step(Input::Command { id: self.last_id, command: Box::new(command) });
    }

    pub fn is_full(&self) -> bool {
        self.links.len() >= self.cluster.settings().max_connections
    }

    pub fn connect(&mut self, port: &Port, host: IpAddr) -> Rc<Link> {
        self.last_id += 1;
        let connection = ConnectionId(self.last_id);
        let link = Rc::new(Link::new(connection, &self.budget));
        self.links.insert(connection, link.clone());
        self.step(Input::Connected { connection, node: port.node, listener: port.listener, host });
        link
    }

    pub fn disconnect(&mut self, connection: ConnectionId) {
        self.links.remove(&connection);
        self.step(Input::Disconnected { connection });
    }

    /// Past the limit, those that have stalled for longest pay, and not the one that passed it.
    pub fn keep_budget(&mut self) {
        let limit = self.cluster.settings().max_buffered_bytes;
        if self.budget.held() <= limit {
            return;
        }
        let holders = self.links.values().filter_map(|link| link.buffers().shrink(link.id));
        for connection in budget::to_close(holders.collect(), limit) {
            let cause = format!(
                "it has been still for longest, and connections hold more than the {limit} bytes \
                 of requests and unread replies that fencepost.max.buffered.bytes allows"
            );
            self.step(Input::Malformed { connection, cause });
            self.links[&connection].abandon();
        }
    }
}

fn deletes_batches(event: &Event) -> bool {
    use PartitionChange::{Compacted, RecordsDeleted, Truncated};
    matches!(
        event.kind,
        EventKind::Reset
            | EventKind::TopicDeleted { .. }
            | EventKind::Partition {
                change: RecordsDeleted | Compacted { .. } | Truncated { .. },
                ..
            }
    )
}
