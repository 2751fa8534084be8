//! The user's program on a cluster of ours: starting and ending it, and telling what it does.

mod cleanup;
mod holdings;
mod instance;
mod process;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

pub use cleanup::Scratch;
pub use holdings::{Holdings, ProcessId};
pub use instance::Instance;
pub use process::{App, Launch, Output};
use server::{Error, Host};
use sim_core::{ConnectionId, Event, ListenerId, Origin};

/// The control port that a started program is told of. It closes when it is dropped.
pub trait ControlPort {
    fn url(&self) -> String;
}

/// The binary serves the control port, since it has the page.
pub type OpenControlPort = fn(&Host) -> Result<Box<dyn ControlPort>, Error>;

/// One of the cluster's events, with the process whose request caused it.
pub struct Observed {
    pub at: Instant,
    pub process: Option<ProcessId>,
    pub event: Arc<Event>,
}

/// Dropping it kills the instances, and then stops the cluster.
pub struct Supervisor {
    pub instances: Vec<Instance>,
    /// At least as recent as the last event that was handed out.
    pub holdings: Holdings,
    /// How many processes have been started.
    pub starts: usize,
    connections: BTreeMap<ConnectionId, ProcessId>,
    incoming: Receiver<(Instant, Arc<Event>)>,
    observed: VecDeque<Observed>,
    control: Box<dyn ControlPort>,
    pub server: Host,
}

impl Supervisor {
    pub fn new(server: Host, open_control_port: OpenControlPort) -> Result<Self, Error> {
        let (sender, incoming) = mpsc::channel();
        (server.handle())
            .subscribe(move |event| sender.send((Instant::now(), event.clone())).is_ok());
        Ok(Self {
            instances: Vec::new(),
            holdings: Holdings::default(),
            starts: 0,
            connections: BTreeMap::new(),
            incoming,
            observed: VecDeque::new(),
            control: open_control_port(&server)?,
            server,
        })
    }

    /// Gives its index. What comes in on the main listener, as from a program with a fixed address,
    /// counts as the newest instance's unless that listener is another's own.
    pub fn add_instance(&mut self, name: usize, listener: ListenerId) -> io::Result<usize> {
        self.catch_up();
        self.instances.push(Instance::new(name, listener)?);
        Ok(self.instances.len() - 1)
    }

    /// `command` with the variables and placeholders of an instance. The caller may add more.
    pub fn launch(&self, instance: usize, command: &[String]) -> Launch {
        let instance = &self.instances[instance];
        let bootstrap = self.server.bootstrap_of(instance.listener);
        instance.equip(Launch::new(command, &bootstrap, &self.control.url()))
    }

    /// Starts a process in place of the instance's last. Without `output` it prints to its log.
    pub fn start(
        &mut self,
        instance: usize,
        launch: Launch,
        output: Option<Output>,
    ) -> anyhow::Result<()> {
        self.kill(instance);
        self.instances[instance].start(self.starts, launch, output)?;
        self.starts += 1;
        Ok(())
    }

    pub fn kill(&mut self, instance: usize) {
        self.instances[instance].app = None;
        self.catch_up();
    }

    pub fn is_running(&self, process: ProcessId) -> bool {
        self.instances.iter().any(|it| it.is_running() && it.process == process)
    }

    /// The next event, if there is one within `wait`.
    pub fn next_event(&mut self, wait: Duration) -> Option<Observed> {
        if self.observed.is_empty() {
            let first = self.incoming.recv_timeout(wait).ok()?;
            self.observe(first);
        }
        self.observed.pop_front()
    }

    /// A connection belongs to the process that ran when it was first used, so this comes before
    /// every change of processes.
    fn catch_up(&mut self) {
        while let Ok(event) = self.incoming.try_recv() {
            self.observe(event);
        }
    }

    fn observe(&mut self, (at, event): (Instant, Arc<Event>)) {
        let process = event.origin.as_ref().and_then(|origin| self.sender(origin));
        self.holdings.note(process, &event.kind);
        self.observed.push_back(Observed { at, process, event });
    }

    fn sender(&mut self, origin: &Origin) -> Option<ProcessId> {
        let own = self.instances.iter().rfind(|it| it.listener == origin.listener);
        let instance =
            own.or(self.instances.last().filter(|_| origin.listener == ListenerId(0)))?;
        Some(*self.connections.entry(origin.connection).or_insert(instance.process))
    }
}
