//! The cluster's thread. Sockets and the state machine share it, so a request makes no thread hop.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, mpsc as std_mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use sim_core::{Answer, Cluster, Command, ConnectionId, Event, HostTime, Input, NodeId, Output};
use tokio::runtime::LocalOptions;
use tokio::sync::{Notify, mpsc};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep, sleep_until};

use super::connection::{self, Link};
use super::handle::Handle;
use super::memory;
use super::ports::{Port, Ports};
use crate::Error;

/// How long to leave a port alone after it could not accept, as when file descriptors run out.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);
/// Keeps a far deadline within what the runtime's timer takes.
const LONGEST_SLEEP: Duration = Duration::from_secs(86_400);

pub(super) type Job = Box<dyn FnOnce(&Engine) -> ControlFlow<()> + Send>;
pub(super) type Responder = Box<dyn FnOnce(Result<Answer, Error>) + Send>;
/// Returns whether it wants more.
pub(super) type Subscriber = Box<dyn FnMut(&Arc<Event>) -> bool + Send>;

pub(super) struct Engine {
    cluster: RefCell<Cluster>,
    /// An instant, and the cluster's host time at it.
    origin: (Instant, HostTime),
    outputs: Cell<Vec<Output>>,
    ports: Vec<Rc<Port>>,
    links: RefCell<BTreeMap<ConnectionId, Rc<Link>>>,
    responders: RefCell<BTreeMap<u64, Responder>>,
    subscribers: RefCell<Vec<Subscriber>>,
    /// For connections and commands.
    last_id: Cell<u64>,
    /// When the thread next wakes by itself. A later deadline leaves it alone: a spare tick is free.
    alarm: Cell<HostTime>,
    alarm_moved: Notify,
    /// Of requests that are still arriving, in all connections.
    pub unfinished_bytes: Rc<Cell<usize>>,
    memory_freed: Notify,
}

pub(super) fn spawn(
    cluster: Cluster,
    elapsed: HostTime,
    ports: Ports,
) -> io::Result<(Handle, JoinHandle<()>)> {
    let (jobs, inbox) = mpsc::unbounded_channel();
    let (report, started) = std_mpsc::sync_channel(1);
    let origin = (Instant::now(), elapsed);
    let thread = std::thread::Builder::new().name("fencepost".into()).spawn(move || {
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build_local(LocalOptions::default())?;
            runtime.block_on(async {
                let engine = Engine::new(cluster, origin, ports.register()?);
                report.send(Ok(())).ok();
                engine.run(inbox).await;
                Ok(())
            })
        };
        if let Err(error) = run() {
            report.send(Err(error)).ok();
        }
    })?;
    started.recv().map_err(io::Error::other)?.map(|()| (Handle(jobs), thread))
}

impl Engine {
    fn new(cluster: Cluster, origin: (Instant, HostTime), ports: Vec<Rc<Port>>) -> Rc<Self> {
        let stopped: Vec<_> = cluster.stopped_nodes().collect();
        let engine = Self {
            cluster: cluster.into(),
            origin,
            outputs: Cell::default(),
            ports,
            links: RefCell::default(),
            responders: RefCell::default(),
            subscribers: RefCell::default(),
            // A scenario's cluster remembers its own connections, whose ids ours must not repeat.
            last_id: Cell::new(u32::MAX.into()),
            alarm: Cell::default(),
            alarm_moved: Notify::new(),
            unfinished_bytes: Rc::default(),
            memory_freed: Notify::new(),
        };
        stopped.into_iter().for_each(|node| engine.listen(node, false));
        Rc::new(engine)
    }

    async fn run(self: Rc<Self>, mut inbox: mpsc::UnboundedReceiver<Job>) {
        self.step(Input::Tick);
        for port in &self.ports {
            spawn_local(self.clone().accept(port.clone()));
        }
        spawn_local(self.clone().release_memory());
        loop {
            let latest = self.now() + LONGEST_SLEEP;
            self.alarm.set(
                self.inspect(Cluster::next_deadline)
                    .map_or(latest, |deadline| deadline.min(latest)),
            );
            tokio::select! {
                biased;
                job = inbox.recv() => if job.is_none_or(|job| job(&self).is_break()) {
                    return;
                },
                () = self.alarm_moved.notified() => {}
                () = sleep_until(self.origin.0 + self.alarm.get().saturating_sub(self.origin.1)) => {
                    self.step(Input::Tick);
                }
            }
        }
    }

    async fn accept(self: Rc<Self>, port: Rc<Port>) {
        let mut failing = false;
        loop {
            match poll_fn(|context| port.poll_accept(context)).await {
                Ok(socket) => {
                    failing = false;
                    // It fails only if the peer has left, which the first read finds out.
                    socket.set_nodelay(true).ok();
                    let (connection, link) = (ConnectionId(self.next_id()), Rc::<Link>::default());
                    self.links.borrow_mut().insert(connection, link.clone());
                    self.step(Input::Connected {
                        connection,
                        node: port.node,
                        listener: port.listener,
                    });
                    spawn_local(connection::serve(self.clone(), connection, link, socket));
                }
                Err(error) => {
                    if !std::mem::replace(&mut failing, true) {
                        let node = port.node;
                        self.step(Input::Warning(format!(
                            "node {node} cannot accept connections for now: {error}"
                        )));
                    }
                    sleep(ACCEPT_BACKOFF).await;
                }
            }
        }
    }

    async fn release_memory(self: Rc<Self>) {
        loop {
            self.memory_freed.notified().await;
            sleep(memory::RELEASE_DELAY).await;
            memory::release();
        }
    }

    fn now(&self) -> HostTime {
        self.origin.1 + self.origin.0.elapsed()
    }

    fn next_id(&self) -> u64 {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    pub fn inspect<T>(&self, look: impl FnOnce(&Cluster) -> T) -> T {
        look(&self.cluster.borrow())
    }

    /// Returns false if the state machine panicked. That is a bug, which should cost one
    /// connection and not the test process that embeds us.
    pub fn step(&self, input: Input) -> bool {
        let mut outputs = self.outputs.take();
        let step = || self.cluster.borrow_mut().step(self.now(), input, &mut outputs);
        let survived = catch_unwind(AssertUnwindSafe(step)).is_ok();
        outputs.drain(..).for_each(|output| self.deliver(output));
        self.outputs.set(outputs);
        if self.inspect(Cluster::next_deadline).is_some_and(|deadline| deadline < self.alarm.get())
        {
            self.alarm_moved.notify_one();
        }
        survived
    }

    fn deliver(&self, output: Output) {
        match output {
            Output::Reply { connection, frame } => {
                self.with_link(connection, |link| link.finish_request(Some(frame)))
            }
            Output::NoReply { connection } => {
                self.with_link(connection, |link| link.finish_request(None))
            }
            Output::Close { connection } => self.with_link(connection, Link::close),
            Output::Listen { node, accepting } => self.listen(node, accepting),
            Output::CommandResult { id, result } => {
                if let Some(respond) = self.responders.borrow_mut().remove(&id) {
                    respond(result.map_err(Error::of_command));
                }
            }
            Output::Event(event) => self.publish(&event),
        }
    }

    fn with_link(&self, connection: ConnectionId, act: impl FnOnce(&Link)) {
        if let Some(link) = self.links.borrow().get(&connection) {
            act(link);
        }
    }

    fn listen(&self, node: NodeId, accepting: bool) {
        for port in self.ports.iter().filter(|port| port.node == node) {
            if let Err(error) = port.set_accepting(accepting) {
                self.step(Input::Warning(format!("node {node} is started, but {error}")));
            }
        }
    }

    fn publish(&self, event: &Arc<Event>) {
        if event.is_warning() {
            tracing::warn!("{event}");
        } else {
            tracing::debug!("{event}");
        }
        if memory::is_freed_by(event) {
            self.memory_freed.notify_one();
        }
        self.subscribers.borrow_mut().retain_mut(|subscriber| subscriber(event));
    }

    pub fn disconnect(&self, connection: ConnectionId) {
        self.links.borrow_mut().remove(&connection);
        self.step(Input::Disconnected { connection });
    }

    pub fn command(&self, command: Command, respond: Responder) {
        let id = self.next_id();
        self.responders.borrow_mut().insert(id, respond);
        if !self.step(Input::Command { id, command: Box::new(command) }) {
            self.responders.borrow_mut().remove(&id);
        }
    }

    pub fn subscribe(&self, subscriber: Subscriber) {
        self.subscribers.borrow_mut().push(subscriber);
    }
}
