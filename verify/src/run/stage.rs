//! A fresh cluster with the app's instances on it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use sim_core::{
    Cluster, Command, ConnectionId, Event, Isolation, ListenerId, NodeId, Origin, TopicPartition,
};

use super::instance::Instance;
use super::trace::Trace;
use super::wire::{ProcessId, Wire};
use crate::Setup;
use crate::workload::Records;
use harness::ControlPort;
use harness::Launch;
use server::{Host, Listener, Options};

pub const BROKERS: u16 = 3;

/// How often processes and timers are looked at while no event comes.
const TICK: Duration = Duration::from_millis(20);

/// A KIP-848 member hears of a rebalance only at its next heartbeat, and we choose the interval.
const SETTINGS: [(&str, &str); 3] = [
    ("group.consumer.assignment.interval.ms", "0"),
    ("group.consumer.min.heartbeat.interval.ms", "500"),
    ("group.consumer.heartbeat.interval.ms", "500"),
];

/// Each instance has a listener of its own, which tells whose connection is whose. The main
/// listener is only the way in for an app with a fixed address.
pub fn listener_of(instance: usize) -> usize {
    instance + 1
}

pub fn cluster(setup: &Setup) -> Options {
    let settings = SETTINGS.into_iter().map(|(name, value)| (name.into(), value.into()));
    Options {
        brokers: BROKERS,
        listeners: [setup.port.unwrap_or(0), 0, 0].map(Listener::on).into(),
        topics: setup.topics().cloned().collect(),
        settings: settings.chain(setup.settings.iter().cloned()).collect(),
        trace_requests: true,
        ..Options::default()
    }
}

pub struct Stage<'a> {
    /// The last one does the work. Only a zombie comes before it.
    pub instances: Vec<Instance>,
    pub wire: Wire<'a>,
    pub trace: Trace,
    setup: &'a Setup,
    starts: usize,
    connections: BTreeMap<ConnectionId, ProcessId>,
    events: Receiver<(Instant, Arc<Event>)>,
    control: Box<dyn ControlPort>,
    server: Host,
}

impl<'a> Stage<'a> {
    pub fn new(setup: &'a Setup) -> anyhow::Result<Self> {
        let server = cluster(setup).start()?;
        let (sender, events) = mpsc::channel();
        server
            .handle()
            .subscribe(move |event| sender.send((Instant::now(), event.clone())).is_ok());
        let mut stage = Self {
            instances: Vec::new(),
            wire: Wire::new(setup),
            trace: Trace::default(),
            setup,
            starts: 0,
            connections: BTreeMap::new(),
            events,
            control: (setup.open_control_port)(&server)?,
            server,
        };
        // With one leader a wave comes in one reply, so a transaction spans partitions. Otherwise
        // an app that rewinds only some of them would get away with it.
        for partition in setup.input_partitions() {
            stage.attempt(Command::MoveLeader { partition, node: NodeId(1), unclean: false });
        }
        Ok(stage)
    }

    pub fn worker(&self) -> &Instance {
        self.instances.last().expect("a run begins by adding an instance")
    }

    pub fn add_instance(&mut self, name: usize) -> anyhow::Result<()> {
        let listener = ListenerId(listener_of(self.instances.len()));
        for (node, address) in (1..).zip(self.server.bootstrap_of(listener).split(',')) {
            let address = address.parse().map_err(anyhow::Error::msg)?;
            self.command(Command::Advertise { node: NodeId(node), address, listener: 0 })?;
        }
        self.instances.push(Instance::new(name)?);
        self.restart()
    }

    /// Starts the working instance, after killing it if need be.
    pub fn restart(&mut self) -> anyhow::Result<()> {
        let worker = self.instances.len() - 1;
        self.kill(worker);
        let bootstrap = self.server.bootstrap_of(ListenerId(listener_of(worker)));
        let launch = Launch::new(&self.setup.command, &bootstrap, &self.control.url());
        self.instances[worker].start(self.starts, launch)?;
        self.starts += 1;
        self.wire.stir();
        Ok(())
    }

    pub fn kill(&mut self, instance: usize) {
        self.instances[instance].kill();
        self.drain();
        self.time_out_the_dead();
    }

    /// Takes in what has happened, waiting briefly if nothing has.
    pub fn tick(&mut self) {
        if let Ok(event) = self.events.recv_timeout(TICK) {
            self.observe(event);
        }
        self.drain();
        // A request can still arrive after its sender has died.
        self.time_out_the_dead();
    }

    fn time_out_the_dead(&mut self) {
        for process in 0..self.starts {
            let runs = |instance: &Instance| instance.is_running() && instance.process == process;
            if !self.instances.iter().any(runs) {
                self.evict(process);
                self.expire_transactions(process);
            }
        }
    }

    /// Ends the sessions of a process now, and says whether it had any.
    pub fn evict(&mut self, process: ProcessId) -> bool {
        let evictions = self.wire.members_of(process).into_iter().map(|(group, member)| {
            Command::Evict { group: group.to_string(), member: Some(member.to_string()) }
        });
        self.attempt_each(evictions)
    }

    /// Times out the open transactions of a process now, and says whether it had any.
    pub fn expire_transactions(&mut self, process: ProcessId) -> bool {
        let ids = self.wire.transactions_of(process).into_iter();
        self.attempt_each(
            ids.map(|id| Command::ExpireTransaction { transactional_id: id.to_string() }),
        )
    }

    pub fn command(&mut self, command: Command) -> anyhow::Result<()> {
        let result = self.server.handle().command(command);
        self.drain();
        Ok(result.map(drop)?)
    }

    /// For a command whose target may be gone, or already as wanted. Says whether it took effect.
    pub fn attempt(&mut self, command: Command) -> bool {
        self.command(command).is_ok()
    }

    /// Says whether any took effect.
    pub fn attempt_each(&mut self, commands: impl IntoIterator<Item = Command>) -> bool {
        commands.into_iter().map(|command| self.attempt(command)).filter(|&done| done).count() > 0
    }

    pub fn inspect<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Cluster) -> T + Send + 'static,
    ) -> anyhow::Result<T> {
        Ok(self.server.handle().inspect(look)?)
    }

    /// What a read_committed consumer of the output topics would get.
    pub fn output(&self) -> anyhow::Result<Records> {
        let topics: Vec<_> = self.setup.outputs.iter().map(|(topic, _)| topic.clone()).collect();
        self.inspect(move |cluster| {
            let partitions = cluster.view().partitions.into_iter().map(|view| view.partition);
            let read = |partition: TopicPartition| {
                let records = cluster.visible_records(&partition, Isolation::ReadCommitted);
                records.into_iter().map(move |record| (partition.clone(), record))
            };
            let is_output =
                |partition: &TopicPartition| topics.iter().any(|topic| **topic == *partition.topic);
            partitions.filter(is_output).flat_map(read).collect()
        })
    }

    fn drain(&mut self) {
        while let Ok(event) = self.events.try_recv() {
            self.observe(event);
        }
    }

    fn observe(&mut self, (at, event): (Instant, Arc<Event>)) {
        let process = event.origin.as_ref().and_then(|origin| self.sender(origin));
        self.wire.observe(at, process, &event);
        self.trace.record(process, event);
    }

    /// A connection belongs to the process that was running when it was first used.
    fn sender(&mut self, origin: &Origin) -> Option<ProcessId> {
        let own = (0..self.instances.len()).find(|&n| listener_of(n) == origin.listener.0);
        let instance = own.map_or(self.instances.last(), |n| self.instances.get(n))?;
        Some(*self.connections.entry(origin.connection).or_insert(instance.process))
    }
}
