//! A fresh cluster with the app's instances on it.

use std::collections::VecDeque;
use std::env;
use std::time::{Duration, Instant};

use harness::{Instance, Observed, ProcessId, Supervisor};
use server::Options;
use sim_core::{Command, EventKind, Isolation, ListenerId, Machine, Name, NodeId};

use super::progress::Progress;
use crate::setup::Setup;
use crate::trace::Trace;
use crate::workload::Records;

/// How often processes and timers are looked at while no event comes.
const TICK: Duration = Duration::from_millis(20);
/// Far longer than markers take.
const MARKER_LIMIT: Duration = Duration::from_secs(5);

pub struct Stage<'a> {
    pub supervisor: Supervisor,
    /// The supervisor's instances that should be running.
    pub serving: Vec<usize>,
    pub progress: Progress<'a>,
    pub trace: Trace,
    /// Those that nobody has acted on yet.
    pub firings: VecDeque<Firing>,
    setup: &'a Setup,
}

/// A rule has caught a request.
pub struct Firing {
    pub rule: Name,
    pub process: ProcessId,
    /// Its position in the trace.
    pub moment: usize,
}

impl<'a> Stage<'a> {
    /// Its instances are named from `first` on, and have not been started.
    pub fn new(
        setup: &'a Setup,
        seed: u64,
        progress: Progress<'a>,
        first: usize,
    ) -> anyhow::Result<Self> {
        let cluster = Options { seed: Some(seed), ..setup.cluster() }.start()?;
        let supervisor = Supervisor::new(cluster, setup.open_control_port)?;
        let (serving, trace, firings) = Default::default();
        let mut stage = Self { supervisor, serving, progress, trace, firings, setup };
        stage.gather_input();
        for _ in 0..setup.instances {
            stage.add_instance(first)?;
        }
        Ok(stage)
    }

    /// With one leader a wave comes in one reply, so a transaction spans partitions. Otherwise an
    /// app that rewinds only some of them would get away with it.
    pub fn gather_input(&mut self) {
        let gather = |partition| Command::MoveLeader { partition, node: NodeId(1), unclean: false };
        self.attempt(self.setup.input_partitions().map(gather));
    }

    pub fn crew(&self) -> impl Iterator<Item = &Instance> {
        self.serving.iter().map(|&it| &self.supervisor.instances[it])
    }

    pub fn running(&self) -> Vec<ProcessId> {
        self.crew().filter(|it| it.is_running()).map(|it| it.process).collect()
    }

    /// It takes the first free name from `lowest` on, and that name's listener.
    pub fn add_instance(&mut self, lowest: usize) -> anyhow::Result<usize> {
        let name = (lowest..).find(|&name| self.crew().all(|it| it.name != name)).unwrap_or(lowest);
        let instance = self.supervisor.add_instance(name, ListenerId(name + 1))?;
        self.serving.push(instance);
        Ok(instance)
    }

    /// Kills its last process if need be.
    pub fn start(&mut self, instance: usize) -> anyhow::Result<()> {
        self.kill(instance);
        let Instance { listener, port, .. } = self.supervisor.instances[instance];
        // An app with a fixed address is led from there to its own listener.
        for (node, address) in (1..).zip(self.supervisor.server.bootstrap_of(listener).split(',')) {
            let address = address.parse().map_err(anyhow::Error::msg)?;
            self.command(Command::Advertise { node: NodeId(node), address, listener: 0 })?;
        }
        let mut launch = self.supervisor.launch(instance, &self.setup.command);
        // Where web frameworks look for their port.
        for name in ["PORT", "SERVER_PORT"].into_iter().filter(|it| env::var_os(it).is_none()) {
            launch = launch.env(name, port.to_string());
        }
        self.progress.stir();
        self.supervisor.start(instance, launch, None)
    }

    /// Removes a rule, if it is still there, and lets go of what it holds.
    pub fn release(&mut self, rule: &str) {
        self.attempt([Command::FaultRemove { name: rule.to_owned() }]);
        self.firings.retain(|firing| *firing.rule != *rule);
    }

    /// Lets go of what a rule holds, and keeps the rule.
    pub fn let_pass(&mut self, rule: &str) {
        self.firings.retain(|firing| *firing.rule != *rule);
        self.attempt([Command::FaultRelease { name: rule.to_owned(), discard: false }]);
    }

    /// Drops what a rule holds, and closes its connections.
    pub fn discard(&mut self, rule: &str) {
        self.attempt([Command::FaultRelease { name: rule.to_owned(), discard: true }]);
    }

    /// Until then, the last commits would be missing from the output.
    pub fn await_markers(&mut self) -> anyhow::Result<()> {
        self.command(Command::ReleaseMarkers {})?;
        let began = Instant::now();
        while self.progress.has_open_transaction() && began.elapsed() < MARKER_LIMIT {
            self.tick()?;
        }
        Ok(())
    }

    pub fn kill(&mut self, instance: usize) {
        self.supervisor.kill(instance);
        self.time_out_the_dead();
    }

    /// Takes in what has happened, waiting briefly if nothing has. Fails if the cluster has.
    pub fn tick(&mut self) -> anyhow::Result<()> {
        self.take_in(TICK);
        // A request can still arrive after its sender has died.
        self.time_out_the_dead();
        Ok(self.supervisor.server.handle().check()?)
    }

    fn time_out_the_dead(&mut self) {
        self.take_in(Duration::ZERO);
        for process in 0..self.supervisor.starts {
            if !self.supervisor.is_running(process) {
                self.evict(process);
                self.expire_transactions(process);
            }
        }
    }

    /// Ends the sessions of a process now, and says whether it had any.
    pub fn evict(&mut self, process: ProcessId) -> bool {
        let members = self.supervisor.holdings.members_of(process).into_iter();
        self.attempt(members.map(|(group, member)| Command::Evict {
            group: group.to_string(),
            member: Some(member.to_string()),
        }))
    }

    /// Times out the open transactions of a process now, and says whether it had any.
    pub fn expire_transactions(&mut self, process: ProcessId) -> bool {
        let ids = self.supervisor.holdings.transactions_of(process).into_iter();
        self.attempt(ids.map(|id| Command::ExpireTransaction { transactional_id: id.to_string() }))
    }

    /// Whether `process` uses a group, and is out of it or waits for its assignment.
    pub fn is_rebalancing(&self, process: ProcessId) -> bool {
        let holdings = &self.supervisor.holdings;
        let mut groups = holdings.members_of(process).into_iter().map(|(group, _)| group);
        holdings.has_joined(process) && !groups.any(|it| holdings.groups[&it].state == "Stable")
    }

    pub fn command(&mut self, command: impl Into<Command>) -> anyhow::Result<()> {
        let result = self.supervisor.server.handle().command(command.into());
        self.take_in(Duration::ZERO);
        Ok(result.map(drop)?)
    }

    /// For commands whose target may be gone, or already as wanted. Says whether any took effect.
    pub fn attempt(&mut self, commands: impl IntoIterator<Item = Command>) -> bool {
        commands.into_iter().filter_map(|command| self.command(command).ok()).count() > 0
    }

    pub fn inspect<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Machine) -> T + Send + 'static,
    ) -> anyhow::Result<T> {
        Ok(self.supervisor.server.handle().inspect(look)?)
    }

    pub fn input(&self) -> anyhow::Result<Records> {
        self.read(self.setup.inputs.clone())
    }

    pub fn output(&self) -> anyhow::Result<Records> {
        self.read(self.setup.outputs.clone())
    }

    /// What a read_committed consumer of these topics would get.
    fn read(&self, topics: Vec<(String, i32)>) -> anyhow::Result<Records> {
        self.inspect(move |cluster| {
            let all = cluster.view().partitions.into_iter().map(|view| view.partition);
            let mut output = Records::new();
            for at in all.filter(|at| topics.iter().any(|(topic, _)| **topic == *at.topic)) {
                let records = cluster.visible_records(&at, Isolation::ReadCommitted);
                output.extend(records.into_iter().map(|record| (at.clone(), record)));
            }
            output
        })
    }

    fn take_in(&mut self, mut wait: Duration) {
        while let Some(Observed { at, process, event }) = self.supervisor.next_event(wait) {
            self.progress.observe(at, process, &event);
            if let (EventKind::FaultFired { fault, .. }, Some(process)) = (&event.kind, process) {
                let moment = self.trace.moments.len();
                self.firings.push_back(Firing { rule: fault.clone(), process, moment });
            }
            self.trace.record(self.setup, process, event);
            wait = Duration::ZERO;
        }
    }
}
