//! The state machine, and where each of its outputs goes.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use mio::{Poll, Token};
use sim_core::{Answer, Cluster, Command, ConnectionId, Event, HostTime, Input, NodeId, Output};

use super::connection::Connection;
use super::memory;
use super::ports::Port;
use crate::Error;

pub(crate) type Responder = Box<dyn FnOnce(Result<Answer, Error>) + Send>;
/// Returns whether it wants more.
pub(crate) type Subscriber = Box<dyn FnMut(&Arc<Event>) -> bool + Send>;

pub(crate) struct Engine {
    pub cluster: Cluster,
    /// An instant, and the cluster's host time at it.
    origin: (Instant, HostTime),
    outputs: Vec<Output>,
    pub poll: Poll,
    pub ports: Vec<Port>,
    pub connections: BTreeMap<ConnectionId, Connection>,
    /// Connections that may have something to send, or may have closed.
    pub touched: VecDeque<ConnectionId>,
    /// Ports of started nodes that could not listen.
    pub unbound: Vec<Token>,
    pub has_freed_memory: bool,
    responders: BTreeMap<u64, Responder>,
    last_command: u64,
    subscribers: Vec<Subscriber>,
}

impl Engine {
    pub fn new(
        cluster: Cluster,
        origin: (Instant, HostTime),
        poll: Poll,
        ports: Vec<Port>,
    ) -> Self {
        Self {
            cluster,
            origin,
            outputs: Vec::new(),
            poll,
            ports,
            connections: BTreeMap::new(),
            touched: VecDeque::new(),
            unbound: Vec::new(),
            has_freed_memory: false,
            responders: BTreeMap::new(),
            // A scenario's cluster remembers its own commands, whose ids ours must not repeat.
            last_command: u32::MAX.into(),
            subscribers: Vec::new(),
        }
    }

    pub fn now(&self) -> HostTime {
        self.origin.1 + self.origin.0.elapsed()
    }

    pub fn step(&mut self, input: Input) -> bool {
        let now = self.now();
        self.drive(|cluster, outputs| cluster.step(now, input, outputs))
    }

    /// A step whose consequences wait for [`Self::settle`], so that its reply may go out first.
    pub fn apply(&mut self, input: Input) -> bool {
        let now = self.now();
        self.drive(|cluster, outputs| cluster.apply(now, input, outputs))
    }

    pub fn settle(&mut self) -> bool {
        self.drive(Cluster::settle)
    }

    /// Returns false if the state machine panicked. That is a bug, which should cost one
    /// connection and not the test process that embeds us.
    fn drive(&mut self, act: impl FnOnce(&mut Cluster, &mut Vec<Output>)) -> bool {
        let mut outputs = std::mem::take(&mut self.outputs);
        let act = AssertUnwindSafe(|| act(&mut self.cluster, &mut outputs));
        let survived = catch_unwind(act).is_ok();
        outputs.drain(..).for_each(|output| self.deliver(output));
        self.outputs = outputs;
        survived
    }

    fn deliver(&mut self, output: Output) {
        match output {
            Output::Reply { connection, frame } => {
                self.touch(connection, |open| open.finish_request(Some(frame)))
            }
            Output::NoReply { connection } => {
                self.touch(connection, |open| open.finish_request(None))
            }
            Output::Silence { connection } => self.touch(connection, Connection::silence),
            Output::Close { connection } => self.touch(connection, Connection::close),
            Output::Listen { node, accepting } => self.listen(node, accepting),
            Output::CommandResult { id, result } => {
                if let Some(respond) = self.responders.remove(&id) {
                    respond(result.map_err(Error::of_command));
                }
            }
            Output::Event(event) => self.publish(&event),
        }
    }

    /// Changes a connection, and has it flushed afterwards.
    pub fn touch(&mut self, id: ConnectionId, act: impl FnOnce(&mut Connection)) {
        if let Some(connection) = self.connections.get_mut(&id) {
            act(connection);
            if self.touched.back() != Some(&id) {
                self.touched.push_back(id);
            }
        }
    }

    fn listen(&mut self, node: NodeId, accepting: bool) {
        for port in self.ports.iter_mut().filter(|port| port.node == node) {
            if !accepting {
                port.close();
            } else if port.open(self.poll.registry()).is_err() {
                self.unbound.push(port.token);
            }
        }
    }

    fn publish(&mut self, event: &Arc<Event>) {
        if event.is_warning() {
            tracing::warn!("{event}");
        } else {
            tracing::debug!("{event}");
        }
        self.has_freed_memory |= memory::is_freed_by(event);
        self.subscribers.retain_mut(|subscriber| subscriber(event));
    }

    pub fn command(&mut self, command: Command, respond: Responder) {
        self.last_command += 1;
        let id = self.last_command;
        self.responders.insert(id, respond);
        if !self.step(Input::Command { id, command: Box::new(command) }) {
            self.responders.remove(&id);
        }
    }

    pub fn subscribe(&mut self, subscriber: Subscriber) {
        self.subscribers.push(subscriber);
    }
}
