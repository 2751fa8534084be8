//! What each harm does. A rule catches the request, and while it is held we do the rest.

use std::time::Duration;

use anyhow::Context;
use harness::ProcessId;
use server::Fault;
use sim_core::{Command, NodeId};

use super::driver::Driver;
use super::rest::Rest;
use super::stage::Stage;
use crate::schedule::Harm;
use crate::setup::BROKERS;

const FREEZE: &str = "freeze";

/// Longer than the 5 seconds between the auto-commits of every common client.
const LONG_WAIT: Duration = Duration::from_secs(6);
const MARKER_DELAY: Duration = Duration::from_millis(500);
const OUTAGE: Duration = Duration::from_secs(1);
/// Longer than the 3 seconds between heartbeats, by which a zombie learns what it has lost.
const ZOMBIE_SILENCE: Duration = Duration::from_millis(3500);
/// For a signal or a reply to arrive and be acted on.
const MOMENT: Duration = Duration::from_millis(200);
/// From SIGTERM to SIGKILL, as in Docker.
const GRACE: Duration = Duration::from_secs(10);

/// What is left of a harm once the next fault is armed, which must not miss the app's reaction.
pub enum Ending {
    Release,
    /// Drop what is held, and close its connections.
    Discard,
    Restart,
    /// There was nothing to harm, such as a transaction to time out.
    NoEffect,
}

impl Driver<'_> {
    /// `rule` holds a request of the instance `victim`.
    pub fn inflict(&mut self, harm: Harm, rule: &str, victim: usize) -> anyhow::Result<Ending> {
        let process = self.stage.supervisor.instances[victim].process;
        let has_ended = |stage: &Stage| !stage.supervisor.is_running(process);
        let fence = || [Command::Fence { transactional_id: "*".to_owned() }];
        self.is_cut_off |=
            matches!(harm, Harm::Disconnect | Harm::FenceAndDisconnect | Harm::CrashBroker);
        let took_effect = match harm {
            Harm::Refuse | Harm::TimeOut | Harm::Fail => unreachable!("the rule itself answers"),
            Harm::Kill | Harm::LateKill => {
                if harm == Harm::LateKill {
                    self.await_auto_commit(process)?;
                }
                self.stage.trace.note("the app is killed, and started again");
                self.stage.kill(victim);
                return Ok(Ending::Restart);
            }
            Harm::Sigterm => return self.terminate(victim, rule).map(|()| Ending::Restart),
            Harm::Disconnect => return Ok(Ending::Discard),
            Harm::FenceAndDisconnect => {
                self.stage.trace.note("a rival takes the transactional id");
                let is_fenced = self.stage.attempt(fence());
                return Ok(if is_fenced { Ending::Discard } else { Ending::NoEffect });
            }
            Harm::CrashBroker => return self.crash_broker(rule).map(|()| Ending::Release),
            Harm::Delay => self.wait(LONG_WAIT, has_ended).map(|_| true)?,
            Harm::Fence => self.stage.attempt(fence()),
            Harm::ExpireTransaction => self.stage.expire_transactions(process),
            Harm::Evict => self.stage.evict(process),
            Harm::Zombie => self.zombie(victim, rule).map(|()| true)?,
            Harm::JoinAndLeave => self.join_and_leave(rule)?,
            Harm::RollingRestart => self.rolling_restart(rule).map(|()| true)?,
            Harm::MoveLeaders => self.move_leaders()?,
            Harm::MoveCoordinators => self.move_coordinators(),
            Harm::SlowMarkers => self.hold_markers(rule, process, 0)?,
            Harm::RebalanceDuringMarkers => self.hold_markers(rule, process, 1)?,
            Harm::RebalanceTwiceDuringMarkers => self.hold_markers(rule, process, 2)?,
        };
        Ok(if took_effect { Ending::Release } else { Ending::NoEffect })
    }

    /// A process that has worked for that long with no plain commit has no such timer.
    fn await_auto_commit(&mut self, process: ProcessId) -> anyhow::Result<()> {
        let before = self.stage.progress.plain_commits;
        let client = self.stage.progress.client(process).filter(|it| !it.commits_plainly);
        let worked = client.and_then(|it| it.first_records).map(|at| at.elapsed());
        let done = |stage: &Stage| {
            stage.progress.plain_commits > before || !stage.supervisor.is_running(process)
        };
        self.wait(LONG_WAIT.saturating_sub(worked.unwrap_or_default()), done).map(drop)
    }

    /// What `rule` holds goes on once the signal has arrived.
    fn terminate(&mut self, instance: usize, rule: &str) -> anyhow::Result<()> {
        let has_ended = |stage: &Stage| !stage.supervisor.instances[instance].is_running();
        self.stage.trace.note("the app gets SIGTERM");
        self.stage.supervisor.instances[instance].ask_to_end();
        if self.wait(MOMENT, has_ended)? {
            self.stage.discard(rule);
        }
        self.stage.release(rule);
        if !self.wait(GRACE, has_ended)? {
            self.stage.trace.note("the app has not ended, so it is killed");
        }
        self.stage.kill(instance);
        Ok(())
    }

    /// The producer's epoch is left alone, or we would do the app's fencing for it.
    fn zombie(&mut self, victim: usize, rule: &str) -> anyhow::Result<()> {
        let frozen = &self.stage.supervisor.instances[victim];
        let zombie = frozen.process;
        self.stage.command(Fault::new(FREEZE, "*").listener(frozen.listener.0).always().hold())?;
        self.stage.evict(zombie);
        // Normally there is none. One that is open would block the successor until it timed out.
        self.stage.expire_transactions(zombie);
        self.stage.trace.note("the app is frozen, and a second instance starts");
        let successor = self.stage.add_instance(0)?;
        self.stage.serving.retain(|it| *it != victim);
        self.stage.start(successor)?;
        self.await_rest(Rest::Wave).context(
            "a second instance could not work beside the first. Give each its own {tmp} and \
             {port}, or pass --skip zombie",
        )?;

        let ended = |stage: &Stage| stage.progress.client(zombie).map(|it| it.ended_transactions);
        let ended_before = ended(&self.stage);
        self.stage.trace.note("the first instance wakes up");
        self.stage.release(FREEZE);
        self.stage.release(rule);
        self.stage.progress.stir();
        self.wait(self.pace.stall, |stage| {
            let is_done = ended(stage) > ended_before && !stage.is_rebalancing(zombie);
            let needed = if is_done { Duration::from_secs(1) } else { ZOMBIE_SILENCE };
            !stage.supervisor.is_running(zombie) || stage.progress.silence() >= needed
        })?;
        self.stage.kill(victim);
        Ok(())
    }

    /// Nobody is restarted meanwhile: instances that share a transactional id would fence each
    /// other for ever.
    fn join_and_leave(&mut self, rule: &str) -> anyhow::Result<bool> {
        self.stage.trace.note("another instance starts");
        let guest = self.stage.add_instance(0)?;
        self.stage.start(guest)?;
        let process = self.stage.supervisor.instances[guest].process;
        let has_joined = |stage: &Stage| stage.supervisor.holdings.has_joined(process);
        let has_ended = |stage: &Stage| !stage.supervisor.is_running(process);
        // It may first wait for the transaction that we hold up.
        self.wait(LONG_WAIT, |stage| has_joined(stage) || has_ended(stage))?;
        self.stage.release(rule);
        let pace = self.pace.clone();
        self.wait(pace.connect, |stage| has_joined(stage) || has_ended(stage))?;
        self.wait(LONG_WAIT * 2, |stage| stage.progress.has_fetched(process) || has_ended(stage))?;
        self.wait(pace.stall, |stage| stage.is_at(Rest::Wave, &pace))?;
        self.feed(1)?;
        self.wait(pace.stall, |stage| stage.is_at(Rest::Wave, &pace))?;
        self.terminate(guest, rule)?;
        self.stage.serving.retain(|it| *it != guest);
        Ok(has_joined(&self.stage))
    }

    fn rolling_restart(&mut self, rule: &str) -> anyhow::Result<()> {
        for instance in self.stage.serving.clone() {
            self.terminate(instance, rule)?;
            self.stage.trace.note("it is started again");
            self.stage.start(instance)?;
            // The last wave is kept for what follows.
            self.feed(usize::from(self.waves.len() > 1))?;
            self.await_rest(Rest::Wave)?;
        }
        Ok(())
    }

    /// Meanwhile the group rebalances, or else more input arrives.
    fn hold_markers(
        &mut self,
        rule: &str,
        process: ProcessId,
        rebalances: usize,
    ) -> anyhow::Result<bool> {
        self.stage.command(Command::HoldMarkers { topic: None })?;
        self.stage.release(rule);
        let mut took_effect = true;
        for _ in 0..rebalances {
            let asked = |stage: &Stage| stage.progress.client(process).map(|it| it.offset_fetches);
            let before = asked(&self.stage);
            self.stage.trace.note("the group rebalances while the markers are on their way");
            took_effect &= self.stage.attempt([Command::Rebalance { group: "*".to_owned() }]);
            let is_back = |stage: &Stage| !stage.is_rebalancing(process);
            self.wait(LONG_WAIT, is_back)?;
            // A member that keeps its partitions does not ask.
            self.wait(MARKER_DELAY, |stage| asked(stage) > before)?;
        }
        self.feed(usize::from(rebalances == 0))?;
        // After two, a request from before the second has time to be retried.
        self.wait([MARKER_DELAY, MOMENT, 2 * OUTAGE][rebalances], |_| false)?;
        self.stage.command(Command::ReleaseMarkers {})?;
        Ok(took_effect)
    }

    /// The transaction's coordinator, which leads some of the output as well.
    fn crash_broker(&mut self, rule: &str) -> anyhow::Result<()> {
        let node = self.stage.progress.transaction_coordinator.unwrap_or(NodeId(1));
        self.stage.trace.note(format!("broker {node} dies"));
        self.stage.command(Command::Crash { node })?;
        self.stage.release(rule);
        self.wait(OUTAGE, |_| false)?;
        self.stage.trace.note(format!("broker {node} is back"));
        self.stage.command(Command::Start { node })?;
        self.stage.gather_input();
        Ok(())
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
        let node = next_node(self.stage.progress.transaction_coordinator);
        let all = Some("*".to_owned());
        self.stage.attempt([(all.clone(), None), (None, all)].map(|(group, transactional_id)| {
            Command::MoveCoordinator { group, transactional_id, node, loading: None }
        }))
    }
}

fn next_node(node: Option<NodeId>) -> NodeId {
    NodeId(node.unwrap_or_default().0 % i32::from(BROKERS) + 1)
}
