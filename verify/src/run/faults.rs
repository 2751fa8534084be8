//! Injecting a fault: a rule catches the request, and while it is held we do the rest.

use std::time::Duration;

use anyhow::Context;
use server::Fault;
use sim_core::{Command, NodeId};

use super::rest::Rest;
use super::stage::{Stage, listener_of};
use super::{Injection, Run};
use crate::cases::{Exchange, Harm, Point};
use crate::setup::BROKERS;

const FREEZE: &str = "freeze";

/// Longer than the 5 seconds between the auto-commits of every common client.
const LONG_WAIT: Duration = Duration::from_secs(6);
const MARKER_DELAY: Duration = Duration::from_secs(1);
/// Longer than the 3 seconds between heartbeats, by which a zombie learns what it has lost.
const ZOMBIE_SILENCE: Duration = Duration::from_millis(3500);

/// Below this version of TxnOffsetCommit, Kafka turns TRANSACTION_ABORTABLE into an error that is
/// fatal to clients, and the restart would hide a missing rewind.
const ABORTABLE_OFFSETS_VERSION: i16 = 4;

pub fn rule(fault: &Injection) -> Fault {
    let exchange = fault.point.exchange();
    let on_output = |api| Fault::new(fault.name, api).topic(&fault.topic);
    let rule = match exchange {
        Exchange::Write => on_output("Produce"),
        Exchange::TransactionalWrite => on_output("Produce").transactional_id("*"),
        Exchange::Offsets => Fault::new(fault.name, "TxnOffsetCommit,OffsetCommit"),
        Exchange::TransactionalOffsets => Fault::new(fault.name, "TxnOffsetCommit"),
        Exchange::Commit => on_output("EndTxn").commits(),
        Exchange::Begin => {
            Fault::new(fault.name, "AddPartitionsToTxn,AddOffsetsToTxn,Produce,TxnOffsetCommit")
        }
    };
    let rule = if matches!(fault.point, Point::After(_)) { rule.after() } else { rule };
    let is_old = exchange == Exchange::TransactionalOffsets
        && fault.offsets_version < ABORTABLE_OFFSETS_VERSION;
    match fault.harm {
        // Old clients abort on this too. Unlike ILLEGAL_GENERATION it promises no rebalance.
        Harm::AbortableError if is_old => rule.error("GROUP_AUTHORIZATION_FAILED"),
        Harm::AbortableError => rule.error("TRANSACTION_ABORTABLE"),
        Harm::RetriableError => rule.error("REQUEST_TIMED_OUT"),
        // Its requests to the other brokers must wait too.
        _ => rule.listener(listener_of(0)).always().hold(),
    }
}

impl Run<'_> {
    /// Does what the rule cannot, now that it has fired.
    pub(super) fn strike(&mut self, fault: &Injection) -> anyhow::Result<()> {
        let (rule, process) = (fault.name, self.stage.worker().process);
        let fence = || Command::Fence { transactional_id: "*".to_owned() };
        let took_effect = match fault.harm {
            Harm::AbortableError | Harm::RetriableError => return Ok(()),
            Harm::Crash => return self.crash(rule),
            Harm::LateCrash => return self.late_crash(rule),
            Harm::Zombie => return self.zombie(rule),
            Harm::SlowMarkers => return self.slow_markers(rule),
            Harm::Disconnect => return self.discard(rule),
            Harm::FenceAndDisconnect => {
                self.stage.trace.note("a rival takes the transactional id");
                self.stage.command(fence())?;
                return self.discard(rule);
            }
            Harm::Delay => {
                self.wait(LONG_WAIT, |stage| !stage.worker().is_running())?;
                true
            }
            Harm::Fence => self.stage.attempt([fence()]),
            Harm::TimeOut => self.stage.expire_transactions(process),
            Harm::Evict => self.stage.evict(process),
            Harm::MoveLeaders => self.move_leaders()?,
            Harm::MoveCoordinators => self.move_coordinators(),
        };
        if !took_effect {
            self.struck = None;
        }
        self.release(rule)
    }

    fn release(&mut self, rule: &str) -> anyhow::Result<()> {
        self.stage.command(Command::FaultRemove { name: rule.to_owned() })
    }

    /// Drops what is held, and closes its connections.
    fn discard(&mut self, rule: &str) -> anyhow::Result<()> {
        self.stage.command(Command::FaultRelease { name: rule.to_owned(), discard: true })?;
        self.release(rule)
    }

    fn crash(&mut self, rule: &str) -> anyhow::Result<()> {
        self.stage.trace.note("the app is killed, and started again");
        self.stage.kill(0);
        self.discard(rule)?;
        self.stage.restart()
    }

    fn late_crash(&mut self, rule: &str) -> anyhow::Result<()> {
        let before = self.stage.progress.plain_commits;
        self.wait(LONG_WAIT, |stage| {
            stage.progress.plain_commits > before || !stage.worker().is_running()
        })?;
        self.crash(rule)
    }

    /// The producer's epoch is left alone, or we would do the app's fencing for it.
    fn zombie(&mut self, rule: &str) -> anyhow::Result<()> {
        let zombie = self.stage.worker().process;
        let freeze = Fault::new(FREEZE, "*").listener(listener_of(0)).always().hold();
        self.stage.command(freeze)?;
        self.stage.evict(zombie);
        // Normally there is none. One that is open would block the successor until it timed out.
        self.stage.expire_transactions(zombie);
        self.stage.trace.note("the app is frozen, and a second instance starts");
        self.stage.add_instance(1)?;
        self.await_rest(Rest::Wave).context(
            "a second instance could not work beside the first. Give each its own {tmp} and \
             {port}, or pass --skip zombie",
        )?;

        let ended = |stage: &Stage| stage.progress.client(zombie).map(|it| it.ended_transactions);
        let ended_before = ended(&self.stage);
        self.stage.trace.note("the first instance wakes up");
        self.release(FREEZE)?;
        self.release(rule)?;
        self.stage.progress.stir();
        self.wait(self.script.pace.stall, |stage| {
            let is_done = ended(stage) > ended_before && !stage.is_rebalancing(zombie);
            let needed = if is_done { Duration::from_secs(1) } else { ZOMBIE_SILENCE };
            !stage.supervisor.instances[0].is_running() || stage.progress.silence() >= needed
        })?;
        self.stage.kill(0);
        Ok(())
    }

    fn slow_markers(&mut self, rule: &str) -> anyhow::Result<()> {
        self.stage.command(Command::HoldMarkers { topic: None })?;
        self.release(rule)?;
        if self.fed < self.script.waves.len() {
            self.feed()?;
        }
        self.wait(MARKER_DELAY, |_| false)?;
        self.stage.command(Command::ReleaseMarkers {})
    }

    fn move_leaders(&mut self) -> anyhow::Result<bool> {
        self.stage.trace.note("every partition gets a new leader");
        let partitions = self.stage.inspect(|cluster| cluster.view().partitions)?;
        Ok(self.stage.attempt(partitions.into_iter().map(|view| Command::MoveLeader {
            node: next_node(view.leader),
            partition: view.partition,
            unclean: false,
        })))
    }

    fn move_coordinators(&mut self) -> bool {
        self.stage.trace.note("the coordinators move");
        let (node, all) =
            (next_node(self.stage.progress.transaction_coordinator), Some("*".to_owned()));
        self.stage.attempt([(all.clone(), None), (None, all)].map(|(group, transactional_id)| {
            Command::MoveCoordinator { group, transactional_id, node, loading: None }
        }))
    }
}

fn next_node(node: Option<NodeId>) -> NodeId {
    NodeId(node.unwrap_or_default().0 % i32::from(BROKERS) + 1)
}
