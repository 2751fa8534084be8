//! The cluster's thread. Sockets and the state machine share it, so a request makes no thread hop.
//!
//! Ports, connections and the inbox take short turns, in the order in which they got work. One
//! that has more to do goes to the back of the line, and so delays nobody.

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, ErrorKind};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use mio::event::Event;
use mio::{Events, Interest, Poll, Token, Waker};
use sim_core::{Cluster, ConnectionId, HostTime, Input, Timers};

use super::affinity::{Load, STREAK_LIFETIME, Streak};
use super::budget::{self, Budget, Holder, Share};
use super::connection::{Connection, State};
use super::engine::Engine;
use super::handle::{Handle, Job};
use super::memory;
use super::ports::Ports;

/// How long to leave a port alone after it could not accept, as when file descriptors run out.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);
/// For the replies that are still unsent when a connection ends.
const LINGER: Duration = Duration::from_secs(1);
/// Keeps a far deadline within what every system's poll takes.
const LONGEST_SLEEP: Duration = Duration::from_secs(86_400);
const MAX_EVENTS: usize = 256;
const ACCEPTS_IN_A_TURN: usize = 16;
/// A buffer doubles with each, so these are enough for a request of 1 MiB.
const READS_IN_A_TURN: usize = 10;
const REQUESTS_IN_A_READ: usize = 64;

/// The other tokens count from 0: first the ports, then the connections.
const INBOX: Token = Token(usize::MAX);
/// A scenario's cluster remembers its own connections, whose ids ours must not repeat.
const FIRST_ID: u64 = 1 << 32;

fn id_of(token: Token) -> ConnectionId {
    ConnectionId(FIRST_ID + token.0 as u64)
}

fn token_of(id: ConnectionId) -> Token {
    Token((id.0 - FIRST_ID) as usize)
}

/// Who waits for a turn, each only once.
#[derive(Default)]
struct Line {
    order: VecDeque<Token>,
    members: BTreeSet<Token>,
}

impl Line {
    fn join(&mut self, token: Token) {
        if self.members.insert(token) {
            self.order.push_back(token);
        }
    }

    fn next(&mut self) -> Option<Token> {
        self.order.pop_front().inspect(|token| _ = self.members.remove(token))
    }
}

/// What the shell itself has to do later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Chore {
    RetryPort(Token),
    EndLinger(ConnectionId),
    ReleaseMemory,
    EndStreak,
}

struct EventLoop {
    engine: Engine,
    inbox: mpsc::Receiver<Job>,
    next_token: usize,
    line: Line,
    /// Whose request was applied, and has yet to be settled.
    unsettled: Option<ConnectionId>,
    chores: Timers<Chore, HostTime>,
    budget: Rc<Budget>,
    load: Load,
    streak: Option<Streak>,
}

pub(crate) fn spawn(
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
            line: Line::default(),
            unsettled: None,
            chores: Timers::default(),
            budget: Rc::default(),
            load: Load::Nothing,
            streak: None,
        };
        event_loop.run();
    };
    let thread = std::thread::Builder::new().name("fencepost".into()).spawn(run)?;
    Ok((Handle { jobs, waker }, thread))
}

impl EventLoop {
    fn run(mut self) {
        let mut events = Events::with_capacity(MAX_EVENTS);
        loop {
            let timeout = self.keep_time();
            self.wait(&mut events, timeout);
            if self.give_turns().is_break() {
                return;
            }
            // Replies go out together, which wakes an idle core once and not for each. What follows
            // from the last request is done while the clients read.
            self.flush();
            self.settle();
            self.flush();
            self.keep_budget();
            self.choose_core();
        }
    }

    fn choose_core(&mut self) {
        match std::mem::take(&mut self.load) {
            Load::Nothing => {}
            Load::More => self.streak = None,
            Load::OneSmall(id) => {
                let streak = self.streak.get_or_insert_with(|| {
                    self.chores.set(Chore::EndStreak, self.engine.now() + STREAK_LIFETIME);
                    Streak::default()
                });
                if let Some(connection) = self.engine.connections.get(&id) {
                    streak.extend(&connection.socket);
                }
            }
        }
    }

    /// To all that are in line now.
    fn give_turns(&mut self) -> ControlFlow<()> {
        for _ in 0..self.line.order.len() {
            self.settle();
            match self.line.next() {
                Some(INBOX) => self.run_job()?,
                Some(port) if port.0 < self.engine.ports.len() => self.accept(port),
                Some(token) => self.serve(id_of(token)),
                None => {}
            }
            self.keep_budget();
        }
        ControlFlow::Continue(())
    }

    /// Past the limit, those that have stalled for longest pay, and not the one that passed it.
    fn keep_budget(&mut self) {
        let limit = self.engine.cluster.settings().max_buffered_bytes;
        if self.budget.held() <= limit {
            return;
        }
        self.flush();
        let counted =
            self.engine.connections.iter_mut().filter(|(_, open)| open.share.is_counted());
        let holders = counted.map(|(&id, open)| {
            open.shrink();
            Holder { id, is_waiting: open.state == State::AwaitingReply, share: &open.share }
        });
        for connection in budget::to_close(holders.collect(), limit) {
            let cause = format!(
                "it has been still for longest, and connections hold more than the {limit} bytes \
                 of requests and unread replies that fencepost.max.buffered.bytes allows"
            );
            self.settle();
            self.engine.step(Input::Malformed { connection, cause });
            self.engine.touch(connection, Connection::abandon);
        }
        self.flush();
    }

    fn release_memory(&mut self) {
        self.engine.connections.values_mut().for_each(Connection::count_shared_batches);
        self.keep_budget();
        memory::release();
    }

    /// Does what is due, and returns how long the thread may sleep. After doing anything it may not,
    /// since that can have moved a deadline.
    fn keep_time(&mut self) -> Duration {
        let now = self.engine.now();
        self.engine.unbound.drain(..).for_each(|port| self.line.join(port));
        if std::mem::take(&mut self.engine.has_freed_memory)
            && !self.chores.is_set(&Chore::ReleaseMemory)
        {
            self.chores.set(Chore::ReleaseMemory, now + memory::RELEASE_DELAY);
        }
        let deadlines = [self.engine.cluster.next_deadline(), self.chores.next_deadline()];
        let next = deadlines.into_iter().flatten().fold(now + LONGEST_SLEEP, HostTime::min);
        if next > now {
            return if self.line.order.is_empty() { next - now } else { Duration::ZERO };
        }
        self.engine.step(Input::Tick);
        self.flush();
        while let Some(chore) = self.chores.pop_due(now) {
            match chore {
                Chore::RetryPort(port) => self.line.join(port),
                Chore::EndLinger(id) => drop(self.engine.connections.remove(&id)),
                Chore::ReleaseMemory => self.release_memory(),
                Chore::EndStreak => self.streak = None,
            }
        }
        Duration::ZERO
    }

    fn wait(&mut self, events: &mut Events, timeout: Duration) {
        if let Err(error) = self.engine.poll.poll(events, Some(timeout)) {
            assert_eq!(error.kind(), ErrorKind::Interrupted, "cannot wait for sockets: {error}");
        }
        // Ports go last. A close that came during our write is reported after its client's next
        // connection, and must still make room for it.
        let is_port = |event: &&Event| event.token().0 < self.engine.ports.len();
        let others = events.iter().filter(|event| !is_port(event));
        for event in others.chain(events.iter().filter(is_port)) {
            self.line.join(event.token());
            if event.token() != INBOX
                && let Some(connection) = self.engine.connections.get_mut(&id_of(event.token()))
            {
                connection.note(event);
            }
        }
    }

    fn run_job(&mut self) -> ControlFlow<()> {
        let Ok(job) = self.inbox.try_recv() else {
            return ControlFlow::Continue(());
        };
        self.line.join(INBOX);
        // A command may be slow, and no reply should wait for it.
        self.flush();
        // A bug in a view costs its caller an answer, and not every client its cluster.
        catch_unwind(AssertUnwindSafe(|| job(&mut self.engine)))
            .unwrap_or(ControlFlow::Continue(()))
    }

    fn accept(&mut self, port_token: Token) {
        // A connection that closed earlier must not count against the limit.
        self.flush();
        for _ in 0..ACCEPTS_IN_A_TURN {
            let port = &mut self.engine.ports[port_token.0];
            let (node, listener, token) = (port.node, port.listener, Token(self.next_token));
            let interest = Interest::READABLE | Interest::WRITABLE;
            let registry = self.engine.poll.registry();
            let accepted = port.accept(registry).and_then(|mut socket| {
                registry.register(&mut socket, token, interest).map(|()| socket)
            });
            match accepted {
                Ok(socket) => {
                    port.is_failing = false;
                    self.next_token += 1;
                    let (connection, share) = (id_of(token), Share::of(&self.budget));
                    self.engine.connections.insert(connection, Connection::new(socket, share));
                    if !self.engine.step(Input::Connected { connection, node, listener }) {
                        self.engine.touch(connection, Connection::close);
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(error) => {
                    if !std::mem::replace(&mut port.is_failing, true) {
                        self.engine.step(Input::Warning(format!(
                            "node {node} cannot accept connections for now: {error}"
                        )));
                    }
                    let later = self.engine.now() + ACCEPT_BACKOFF;
                    return self.chores.set(Chore::RetryPort(port_token), later);
                }
            }
        }
        self.line.join(port_token);
    }

    fn serve(&mut self, connection: ConnectionId) {
        for _ in 0..READS_IN_A_TURN {
            self.engine.touch(connection, Connection::read);
            let has_served = self.apply_requests(connection);
            let open = self.engine.connections.get(&connection);
            if !open.is_some_and(|open| open.reads_on(has_served)) {
                return;
            }
        }
    }

    /// Returns whether there were any.
    fn apply_requests(&mut self, connection: ConnectionId) -> bool {
        let mut applied = 0;
        while applied < REQUESTS_IN_A_READ
            && let Some(open) = self.engine.connections.get_mut(&connection)
            && let Some(request) = open.next_request(self.engine.cluster.settings())
        {
            applied += 1;
            self.unsettled = Some(connection);
            let received = request.as_ref().map_or(0, |frame| frame.len());
            let input = match request {
                Ok(frame) => Input::Request { connection, frame },
                Err(cause) => Input::Malformed { connection, cause },
            };
            if !self.engine.apply(input) {
                self.engine.touch(connection, Connection::close);
            }
            let unsent =
                self.engine.connections.get(&connection).map_or(0, Connection::unsent_bytes);
            self.load.add(connection, received + unsent);
        }
        applied > 0
    }

    fn settle(&mut self) {
        if let Some(connection) = self.unsettled.take()
            && !self.engine.settle()
        {
            self.engine.touch(connection, Connection::close);
        }
    }

    /// Sends what the touched connections have to send, and decides what each does next.
    fn flush(&mut self) {
        while let Some(id) = self.engine.touched.pop_front() {
            let Some(connection) = self.engine.connections.get_mut(&id) else {
                continue;
            };
            connection.flush();
            match connection.state {
                State::Closed => {
                    connection.state = State::Lingering;
                    self.chores.set(Chore::EndLinger(id), self.engine.now() + LINGER);
                    self.engine.touched.push_back(id);
                    self.settle();
                    self.engine.step(Input::Disconnected { connection: id });
                }
                State::Lingering if connection.unsent_bytes() == 0 => {
                    self.chores.cancel(&Chore::EndLinger(id));
                    self.engine.connections.remove(&id);
                }
                _ if connection.has_work() => self.line.join(token_of(id)),
                _ => {}
            }
        }
    }
}
