//! Injecting a fault: a rule catches the request, and while it is held we do the rest.

use std::time::Duration;

use anyhow::Context;
use sim_core::{Command, NodeId};

use super::rest::Rest;
use super::stage::{BROKERS, Stage, listener_of};
use super::{Injection, Run};
use crate::cases::{Action, Place, Step};
use server::Fault;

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
    let step = fault.place.step();
    let on_output = |api| Fault::new(fault.name, api).topic(&fault.topic);
    let rule = match step {
        Step::Write => on_output("Produce"),
        Step::TransactionalWrite => on_output("Produce").transactional_id("*"),
        Step::Offsets => Fault::new(fault.name, "TxnOffsetCommit,OffsetCommit"),
        Step::TransactionalOffsets => Fault::new(fault.name, "TxnOffsetCommit"),
        Step::Commit => on_output("EndTxn").commits(),
        Step::Begin => {
            Fault::new(fault.name, "AddPartitionsToTxn,AddOffsetsToTxn,Produce,TxnOffsetCommit")
        }
    };
    let rule = if matches!(fault.place, Place::After(_)) { rule.after() } else { rule };
    let is_old =
        step == Step::TransactionalOffsets && fault.offsets_version < ABORTABLE_OFFSETS_VERSION;
    match fault.action {
        // Old clients abort on this too. Unlike ILLEGAL_GENERATION it promises no rebalance.
        Action::AbortableError if is_old => rule.error("GROUP_AUTHORIZATION_FAILED"),
        Action::AbortableError => rule.error("TRANSACTION_ABORTABLE"),
        Action::RetriableError => rule.error("REQUEST_TIMED_OUT"),
        // Its requests to the other brokers must wait too.
        _ => rule.listener(listener_of(0)).always().hold(),
    }
}

impl Run<'_> {
    /// Does what the rule cannot, now that it has fired.
    pub(super) fn strike(&mut self, fault: &Injection) -> anyhow::Result<()> {
        let (rule, process) = (fault.name, self.stage.worker().process);
        let fence = || Command::Fence { transactional_id: "*".to_owned() };
        let took_effect = match fault.action {
            Action::AbortableError | Action::RetriableError => return Ok(()),
            Action::Crash => return self.crash(rule),
            Action::LateCrash => return self.late_crash(rule),
            Action::Zombie => return self.zombie(rule),
            Action::SlowMarkers => return self.slow_markers(rule),
            Action::Disconnect => return self.discard(rule),
            Action::FenceAndDisconnect => {
                self.stage.trace.note("a rival takes the transactional id");
                self.stage.command(fence())?;
                return self.discard(rule);
            }
            Action::Delay => {
                self.wait(LONG_WAIT, |stage| !stage.worker().is_running())?;
                true
            }
            Action::Fence => self.stage.attempt(fence()),
            Action::TimeOut => self.stage.expire_transactions(process),
            Action::Evict => self.stage.evict(process),
            Action::MoveLeaders => self.move_leaders()?,
            Action::MoveCoordinators => self.move_coordinators(),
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
        let before = self.stage.wire.plain_commits;
        self.wait(LONG_WAIT, |stage| {
            stage.wire.plain_commits > before || !stage.worker().is_running()
        })?;
        self.crash(rule)
    }

    /// The producer's epoch is left alone, or we would do the app's fencing for it.
    fn zombie(&mut self, rule: &str) -> anyhow::Result<()> {
        let zombie = self.stage.worker().process;
        let freeze = Fault::new(FREEZE, "*").listener(listener_of(0)).always().hold();
        self.stage.command(freeze.into())?;
        self.stage.evict(zombie);
        // Normally there is none. One that is open would block the successor until it timed out.
        self.stage.expire_transactions(zombie);
        self.stage.trace.note("the app is frozen, and a second instance starts");
        self.stage.add_instance(1)?;
        self.await_rest(Rest::Wave).context(
            "a second instance could not work beside the first. Give each its own {tmp} and \
             {port}, or pass --skip zombie",
        )?;

        let ended = |stage: &Stage| stage.wire.client(zombie).map(|it| it.ended_transactions);
        let ended_before = ended(&self.stage);
        self.stage.trace.note("the first instance wakes up");
        self.release(FREEZE)?;
        self.release(rule)?;
        self.stage.wire.stir();
        self.wait(self.plan.pace.stall, |stage| {
            let is_done = ended(stage) > ended_before && !stage.wire.is_rebalancing(zombie);
            let needed = if is_done { Duration::from_secs(1) } else { ZOMBIE_SILENCE };
            !stage.instances[0].is_running() || stage.wire.silence() >= needed
        })?;
        self.stage.kill(0);
        Ok(())
    }

    fn slow_markers(&mut self, rule: &str) -> anyhow::Result<()> {
        self.stage.command(Command::HoldMarkers { topic: None })?;
        self.release(rule)?;
        if self.fed < self.plan.waves.len() {
            self.feed()?;
        }
        self.wait(MARKER_DELAY, |_| false)?;
        self.stage.command(Command::ReleaseMarkers {})
    }

    fn move_leaders(&mut self) -> anyhow::Result<bool> {
        self.stage.trace.note("every partition gets a new leader");
        let partitions = self.stage.inspect(|cluster| cluster.view().partitions)?;
        Ok(self.stage.attempt_each(partitions.into_iter().map(|view| Command::MoveLeader {
            node: next_node(view.leader),
            partition: view.partition,
            unclean: false,
        })))
    }

    fn move_coordinators(&mut self) -> bool {
        self.stage.trace.note("the coordinators move");
        let (node, all) =
            (next_node(self.stage.wire.transaction_coordinator), Some("*".to_owned()));
        self.stage.attempt_each([(all.clone(), None), (None, all)].map(
            |(group, transactional_id)| Command::MoveCoordinator {
                group,
                transactional_id,
                node,
                loading: None,
            },
        ))
    }
}

fn next_node(node: Option<NodeId>) -> NodeId {
    NodeId(node.unwrap_or_default().0 % i32::from(BROKERS) + 1)
}
