//! A fresh cluster with the app's instances on it.

use std::env;
use std::time::Duration;

use harness::{Instance, Observed, ProcessId, Supervisor};
use sim_core::{Cluster, Command, Isolation, ListenerId, NodeId};

use super::progress::Progress;
use crate::setup::Setup;
use crate::trace::Trace;
use crate::workload::Records;

/// How often processes and timers are looked at while no event comes.
const TICK: Duration = Duration::from_millis(20);

pub fn listener_of(instance: usize) -> usize {
    instance + 1
}

pub struct Stage<'a> {
    /// Its last instance does the work. Only a zombie comes before it.
    pub supervisor: Supervisor,
    pub progress: Progress<'a>,
    pub trace: Trace,
    setup: &'a Setup,
}

impl<'a> Stage<'a> {
    pub fn new(setup: &'a Setup) -> anyhow::Result<Self> {
        let supervisor = Supervisor::new(setup.cluster().start()?, setup.open_control_port)?;
        let mut stage =
            Self { supervisor, progress: Progress::new(setup), trace: Trace::default(), setup };
        // With one leader a wave comes in one reply, so a transaction spans partitions. Otherwise
        // an app that rewinds only some of them would get away with it.
        for partition in setup.input_partitions() {
            stage.attempt([Command::MoveLeader { partition, node: NodeId(1), unclean: false }]);
        }
        Ok(stage)
    }

    pub fn worker(&self) -> &Instance {
        self.supervisor.instances.last().expect("a run begins by adding an instance")
    }

    pub fn add_instance(&mut self, name: usize) -> anyhow::Result<()> {
        let listener = ListenerId(listener_of(self.supervisor.instances.len()));
        for (node, address) in (1..).zip(self.supervisor.server.bootstrap_of(listener).split(',')) {
            let address = address.parse().map_err(anyhow::Error::msg)?;
            self.command(Command::Advertise { node: NodeId(node), address, listener: 0 })?;
        }
        self.supervisor.add_instance(name, listener)?;
        self.restart()
    }

    /// Starts the working instance, after killing it if need be.
    pub fn restart(&mut self) -> anyhow::Result<()> {
        let worker = self.supervisor.instances.len() - 1;
        self.kill(worker);
        let mut launch = self.supervisor.launch(worker, &self.setup.command);
        // Where web frameworks look for their port.
        for name in ["PORT", "SERVER_PORT"].into_iter().filter(|it| env::var_os(it).is_none()) {
            launch = launch.env(name, self.worker().port.to_string());
        }
        self.progress.stir();
        self.supervisor.start(worker, launch, None)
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
        look: impl FnOnce(&Cluster) -> T + Send + 'static,
    ) -> anyhow::Result<T> {
        Ok(self.supervisor.server.handle().inspect(look)?)
    }

    /// What a read_committed consumer of the output topics would get.
    pub fn output(&self) -> anyhow::Result<Records> {
        let topics = self.setup.outputs.clone();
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
            self.trace.record(self.setup, process, event);
            wait = Duration::ZERO;
        }
    }
}
