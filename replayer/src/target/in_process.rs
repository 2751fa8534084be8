//! The state machine on virtual time: waiting means jumping to its next deadline.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::Duration;

use bytes::Bytes;
use sim_core::{
    Answer, Cluster, Command, CommandError, Config, ConnectionId, HostTime, Input, ListenerId,
    NodeId, Output, Span, Timestamp,
};

use super::{Link, Snapshot, Target};

pub struct InProcess {
    cluster: Cluster,
    started_at: Timestamp,
    now: HostTime,
    nodes: BTreeMap<String, NodeId>,
    stopped: BTreeSet<NodeId>,
    links: BTreeMap<Link, ConnectionId>,
    connections_made: u64,
    replies: BTreeMap<ConnectionId, Bytes>,
    answer: Option<Result<Answer, CommandError>>,
}

impl InProcess {
    pub fn new(config: Config) -> Result<Self, String> {
        let started_at = config.started_at;
        let cluster = Cluster::new(config)?;
        let nodes = cluster.view().nodes;
        Ok(Self {
            cluster,
            started_at,
            now: HostTime::ZERO,
            nodes: nodes.iter().map(|node| (node.address.to_string(), node.id)).collect(),
            stopped: BTreeSet::new(),
            links: BTreeMap::new(),
            connections_made: 0,
            replies: BTreeMap::new(),
            answer: None,
        })
    }

    /// The cluster with no connections left, and how long it has run.
    pub fn into_cluster(mut self) -> (Cluster, HostTime) {
        self.disconnect(|_| true);
        (self.cluster, self.now)
    }

    fn step(&mut self, input: Input) {
        let mut outputs = Vec::new();
        self.cluster.step(self.now, input, &mut outputs);
        for output in outputs {
            match output {
                Output::Reply { connection, frame } => {
                    self.replies.insert(connection, frame.into_bytes().slice(4..));
                }
                Output::Close { connection } => self.links.retain(|_, it| *it != connection),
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
        while let Some(deadline) = self.cluster.next_deadline().filter(|&at| at <= limit(self)) {
            self.now = self.now.max(deadline);
            self.step(Input::Tick);
        }
        if !done(self) {
            self.now = end;
            self.step(Input::Tick);
        }
    }

    fn connect(&mut self, link: &Link) -> io::Result<ConnectionId> {
        if let Some(&connection) = self.links.get(link) {
            return Ok(connection);
        }
        let node = self.nodes.get(&link.address).filter(|node| !self.stopped.contains(node));
        let node = *node.ok_or(io::ErrorKind::ConnectionRefused)?;
        self.connections_made += 1;
        let connection = ConnectionId(self.connections_made);
        self.links.insert(link.clone(), connection);
        self.step(Input::Connected { connection, node, listener: ListenerId(0) });
        Ok(connection)
    }

    fn disconnect(&mut self, chosen: impl Fn(&Link) -> bool) {
        let closed: Vec<_> = self.links.extract_if(.., |link, _| chosen(link)).collect();
        for (_, connection) in closed {
            self.step(Input::Disconnected { connection });
        }
    }
}

impl Target for InProcess {
    fn bootstrap(&self) -> Vec<String> {
        self.nodes.keys().cloned().collect()
    }

    fn send(&mut self, link: &Link, frame: Bytes) -> io::Result<()> {
        let connection = self.connect(link)?;
        self.step(Input::Request { connection, frame });
        Ok(())
    }

    fn receive(&mut self, link: &Link, timeout: Duration) -> io::Result<Bytes> {
        let connection = *self.links.get(link).ok_or(io::ErrorKind::ConnectionReset)?;
        self.run(timeout, |it| {
            it.replies.contains_key(&connection) || !it.links.contains_key(link)
        });
        self.replies.remove(&connection).ok_or_else(|| {
            self.disconnect(|it| it == link);
            io::Error::other("no reply")
        })
    }

    fn hang_up(&mut self, client: &str) {
        self.disconnect(|link| link.client == client);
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

    fn is_ours(&self) -> bool {
        true
    }

    fn control(&mut self, command: Command) -> Result<Answer, String> {
        self.step(Input::Command { id: 0, command: Box::new(command) });
        self.run(Span::MAX, |it| it.answer.is_some());
        self.answer.take().expect("every command is answered").map_err(|error| error.to_string())
    }

    fn snapshot(&self) -> Option<Snapshot> {
        Some(Snapshot::of(&self.cluster))
    }
}
