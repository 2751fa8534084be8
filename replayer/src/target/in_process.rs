//! The state machine on virtual time: waiting means jumping to its next deadline.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use bytes::Bytes;
use harness::wire::{self, Frame};
use sim_core::{
    Answer, Command, CommandError, Config, ConnectionId, HostTime, Input, ListenerId, Machine,
    NodeId, Output, Span, Timestamp,
};

use super::{Channel, Inside, Target};

pub struct InProcess {
    cluster: Machine,
    started_at: Timestamp,
    now: HostTime,
    nodes: BTreeMap<String, NodeId>,
    stopped: BTreeSet<NodeId>,
    channels: BTreeMap<Channel, ConnectionId>,
    connections_made: u64,
    replies: BTreeMap<ConnectionId, Bytes>,
    answer: Option<Result<Answer, CommandError>>,
    /// What the core panicked with. It is never stepped again.
    panic: Option<String>,
}

impl InProcess {
    pub fn new(config: Config) -> Result<Self, server::Error> {
        let started_at = config.started_at;
        let cluster =
            Machine::new(config).map_err(|why| server::Error::Invalid(why.to_string()))?;
        let nodes = cluster.view().nodes;
        Ok(Self {
            cluster,
            started_at,
            now: HostTime::ZERO,
            nodes: nodes.iter().map(|node| (node.address.to_string(), node.id)).collect(),
            stopped: BTreeSet::new(),
            channels: BTreeMap::new(),
            connections_made: 0,
            replies: BTreeMap::new(),
            answer: None,
            panic: None,
        })
    }

    /// The cluster with no connections left, and how long it has run.
    pub fn into_cluster(mut self) -> (Machine, HostTime) {
        self.disconnect(|_| true);
        (self.cluster, self.now)
    }

    fn step(&mut self, input: Input) {
        let mut outputs = Vec::new();
        let step = AssertUnwindSafe(|| self.cluster.step(self.now, input, &mut outputs));
        if self.panic.is_none()
            && let Err(panic) = catch_unwind(step)
        {
            let text = panic.downcast_ref::<&str>().map(|text| text.to_string());
            self.panic = Some(text.or(panic.downcast_ref().cloned()).unwrap_or_default());
        }
        for output in outputs {
            match output {
                Output::Reply { connection, frame } => {
                    self.replies.insert(connection, frame.into_bytes().slice(4..));
                }
                Output::Close { connection } => self.channels.retain(|_, it| *it != connection),
                Output::Listen { node, accepting: true } => _ = self.stopped.remove(&node),
                Output::Listen { node, accepting: false } => _ = self.stopped.insert(node),
                Output::CommandResult { result, .. } => self.answer = Some(result),
                Output::NoReply { .. } | Output::Silence { .. } | Output::Event(_) => {}
            }
        }
    }

    /// Lets up to `span` pass, and stops early once `done`. What is due right then still happens.
    fn run(&mut self, span: Duration, done: impl Fn(&Self) -> bool) {
        let end = self.now + span;
        let limit = |it: &Self| if done(it) { it.now } else { end };
        while self.panic.is_none()
            && let Some(deadline) = self.cluster.next_deadline().filter(|&at| at <= limit(self))
        {
            self.now = self.now.max(deadline);
            self.step(Input::Tick);
        }
        if !done(self) {
            self.now = end;
            self.step(Input::Tick);
        }
    }

    fn connect(&mut self, channel: &Channel) -> io::Result<ConnectionId> {
        if let Some(&connection) = self.channels.get(channel) {
            return Ok(connection);
        }
        let node = self.nodes.get(&channel.address).filter(|node| !self.stopped.contains(node));
        let node = *node.ok_or(io::ErrorKind::ConnectionRefused)?;
        self.connections_made += 1;
        let connection = ConnectionId(self.connections_made);
        self.channels.insert(channel.clone(), connection);
        let host = std::net::Ipv4Addr::LOCALHOST.into();
        self.step(Input::Connected { connection, node, listener: ListenerId(0), host });
        Ok(connection)
    }

    fn disconnect(&mut self, chosen: impl Fn(&Channel) -> bool) {
        let closed: Vec<_> = self.channels.extract_if(.., |channel, _| chosen(channel)).collect();
        for (_, connection) in closed {
            self.step(Input::Disconnected { connection });
        }
    }
}

impl Target for InProcess {
    fn bootstrap(&self) -> Vec<String> {
        self.nodes.keys().cloned().collect()
    }

    fn send(&mut self, channel: &Channel, Frame(frame): Frame) -> Result<(), wire::Error> {
        let connection = self.connect(channel)?;
        self.step(Input::Request { connection, frame: Bytes::from(frame).slice(4..) });
        Ok(())
    }

    fn receive(&mut self, channel: &Channel, timeout: Duration) -> Result<Bytes, wire::Error> {
        let connection = *self.channels.get(channel).ok_or(wire::Error::HungUp)?;
        self.run(timeout, |it| {
            it.replies.contains_key(&connection) || !it.channels.contains_key(channel)
        });
        self.replies.remove(&connection).ok_or_else(|| {
            let is_open = self.channels.contains_key(channel);
            self.disconnect(|it| it == channel);
            if is_open { wire::Error::Silent } else { wire::Error::HungUp }
        })
    }

    fn hang_up(&mut self, client: &str) {
        self.disconnect(|channel| channel.client == client);
    }

    fn now(&self) -> Timestamp {
        self.started_at + self.now
    }

    fn sleep(&mut self, span: Duration) {
        self.run(span, |_| false);
    }

    fn grace(&self) -> Duration {
        Duration::ZERO
    }

    fn inside(&self) -> Option<Inside<'_>> {
        Some(Inside::Here(&self.cluster))
    }

    fn control(&mut self, command: Command) -> Result<Answer, server::Error> {
        self.step(Input::Command { id: 0, command: Box::new(command) });
        self.run(Span::MAX, |it| it.answer.is_some());
        self.breakdown().map_or(Ok(()), Err)?;
        self.answer.take().expect("every command is answered").map_err(server::Error::from)
    }

    fn breakdown(&self) -> Option<server::Error> {
        self.panic.clone().map(server::Error::Crashed)
    }
}
