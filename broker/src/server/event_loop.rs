//! The cluster's thread. Sockets and the state machine share it, so a request makes no thread hop.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Token, Waker};
use sim_core::{Cluster, ConnectionId, HostTime, Input, Timers};

use super::connection::{Connection, State};
use super::engine::Engine;
use super::handle::{Handle, Job};
use super::memory;
use super::ports::Ports;

/// How long to leave a port alone after it could not accept, as when file descriptors run out.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);
/// For the replies that are still unsent when a connection ends.
const LINGER: Duration = Duration::from_secs(1);
const MAX_EVENTS: usize = 256;

/// The ports' tokens are their indices, and the connections' follow.
const INBOX: Token = Token(usize::MAX);
/// A scenario's cluster remembers its own connections, whose ids ours must not repeat.
const TOKEN_TO_ID: u64 = 1 << 32;

/// What the shell itself has to do later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Chore {
    Accept { port: usize },
    Abandon(ConnectionId),
    ReleaseMemory,
}

struct EventLoop {
    engine: Engine,
    inbox: mpsc::Receiver<Job>,
    next_token: usize,
    /// The connections that are in line for a turn.
    line: VecDeque<ConnectionId>,
    chores: Timers<Chore, HostTime>,
    /// Of requests that are still arriving, in all connections.
    unfinished_bytes: Rc<Cell<usize>>,
}

pub(super) fn spawn(
    cluster: Cluster,
    elapsed: HostTime,
    ports: Ports,
) -> io::Result<(Handle, JoinHandle<()>)> {
    let origin = (Instant::now(), elapsed);
    let poll = Poll::new()?;
    let waker = Arc::new(Waker::new(poll.registry(), INBOX)?);
    let ports = ports.register(poll.registry(), &Vec::from_iter(cluster.stopped_nodes()))?;
    let (jobs, inbox) = mpsc::channel();
    let run = move || {
        let event_loop = EventLoop {
            next_token: ports.len(),
            engine: Engine::new(cluster, origin, poll, ports),
            inbox,
            line: VecDeque::new(),
            chores: Timers::default(),
            unfinished_bytes: Rc::default(),
        };
        event_loop.run();
    };
    let thread = std::thread::Builder::new().name("fencepost".into()).spawn(run)?;
    Ok((Handle { jobs, waker }, thread))
}

impl EventLoop {
    fn run(mut self) {
        let mut events = Events::with_capacity(MAX_EVENTS);
        self.engine.step(Input::Tick);
        loop {
            let timeout = self.do_what_is_due();
            if let Err(error) = self.engine.poll.poll(&mut events, timeout) {
                assert_eq!(
                    error.kind(),
                    ErrorKind::Interrupted,
                    "cannot wait for sockets: {error}"
                );
            }
            for event in &events {
                match event.token() {
                    INBOX if self.run_jobs().is_break() => return,
                    INBOX => {}
                    Token(port) if port < self.engine.ports.len() => self.accept(port),
                    Token(token) => self.note(ConnectionId(TOKEN_TO_ID + token as u64), event),
                }
            }
            for _ in 0..self.line.len() {
                self.line.pop_front().into_iter().for_each(|id| self.serve(id));
            }
        }
    }

    /// Returns how long the thread may then sleep.
    fn do_what_is_due(&mut self) -> Option<Duration> {
        self.flush();
        let now = self.engine.now();
        if std::mem::take(&mut self.engine.has_freed_memory)
            && !self.chores.is_set(&Chore::ReleaseMemory)
        {
            self.chores.set(Chore::ReleaseMemory, now + memory::RELEASE_DELAY);
        }
        let deadlines = [self.engine.cluster.next_deadline(), self.chores.next_deadline()];
        let timeout = deadlines.into_iter().flatten().min().map(|at| at.saturating_sub(now));
        if timeout == Some(Duration::ZERO) {
            self.engine.step(Input::Tick);
            while let Some(chore) = self.chores.pop_due(now) {
                match chore {
                    Chore::Accept { port } => self.accept(port),
                    Chore::Abandon(id) => drop(self.engine.connections.remove(&id)),
                    Chore::ReleaseMemory => memory::release(),
                }
            }
            self.flush();
        }
        if self.line.is_empty() { timeout } else { Some(Duration::ZERO) }
    }

    fn run_jobs(&mut self) -> ControlFlow<()> {
        self.inbox.try_iter().try_for_each(|job| job(&mut self.engine))
    }

    fn accept(&mut self, index: usize) {
        loop {
            let port = &mut self.engine.ports[index];
            let (node, listener, token) = (port.node, port.listener, Token(self.next_token));
            let interest = Interest::READABLE | Interest::WRITABLE;
            let accepted = port.accept().and_then(|mut socket| {
                self.engine.poll.registry().register(&mut socket, token, interest).map(|()| socket)
            });
            match accepted {
                Ok(socket) => {
                    port.is_failing = false;
                    self.next_token += 1;
                    let connection = ConnectionId(TOKEN_TO_ID + token.0 as u64);
                    let open = Connection::new(socket, self.unfinished_bytes.clone());
                    self.engine.connections.insert(connection, open);
                    self.engine.step(Input::Connected { connection, node, listener });
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(error) => {
                    if !std::mem::replace(&mut port.is_failing, true) {
                        self.engine.step(Input::Warning(format!(
                            "node {node} cannot accept connections for now: {error}"
                        )));
                    }
                    let later = self.engine.now() + ACCEPT_BACKOFF;
                    return self.chores.set(Chore::Accept { port: index }, later);
                }
            }
        }
    }

    fn note(&mut self, id: ConnectionId, event: &mio::event::Event) {
        if let Some(connection) = self.engine.connections.get_mut(&id) {
            connection.note(event);
            if !std::mem::replace(&mut connection.queued, true) {
                self.line.push_back(id);
            }
        }
    }

    /// One turn. Pipelined requests are all answered before anything is written, so they share a
    /// write, and what follows from the last one is done while the client reads its reply.
    fn serve(&mut self, connection: ConnectionId) {
        self.engine.answer(connection, |open| {
            open.queued = false;
            open.read();
        });
        while let Some(open) = self.engine.connections.get_mut(&connection)
            && let Some(request) = open.next_request(self.engine.cluster.settings())
        {
            let input = match request {
                Ok(frame) => Input::Request { connection, frame },
                Err(cause) => Input::Malformed { connection, cause },
            };
            if !self.engine.apply(input) {
                self.engine.answer(connection, Connection::close);
            }
        }
        self.flush();
        self.engine.settle();
        self.flush();
    }

    /// Sends replies, and ends the connections that are closed.
    fn flush(&mut self) {
        while let Some(id) = self.engine.answered.pop_front() {
            let Some(connection) = self.engine.connections.get_mut(&id) else {
                continue;
            };
            connection.flush();
            let has_just_closed = connection.state == State::Closed;
            if has_just_closed {
                connection.state = State::Lingering;
            }
            if connection.state == State::Lingering && !connection.has_unsent() {
                self.engine.connections.remove(&id);
            } else if has_just_closed {
                self.chores.set(Chore::Abandon(id), self.engine.now() + LINGER);
            } else if connection.has_work() && !std::mem::replace(&mut connection.queued, true) {
                self.line.push_back(id);
            }
            if has_just_closed {
                self.engine.step(Input::Disconnected { connection: id });
            }
        }
    }
}
