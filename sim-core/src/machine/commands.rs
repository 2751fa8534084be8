//! Takes each command to whatever carries it out.

use super::Machine;
use crate::control;
use crate::inspect;
use crate::model::{Answer, Command, CommandError, EventKind, Output, ProducerId};

impl Machine {
    pub(super) fn execute(&mut self, id: u64, command: Command) {
        if settles(&command) {
            self.cluster.end_all_lags();
        }
        if let Some(result) = self.answer(id, command).map_err(CommandError::Refused).transpose() {
            self.cluster.output(Output::CommandResult { id, result });
        }
    }

    /// `None` if the answer comes later.
    fn answer(&mut self, id: u64, command: Command) -> Result<Option<Answer>, String> {
        let told = (!matches!(command, Command::Feed { .. } | Command::Produce { .. }))
            .then(|| Box::new(command.clone()));
        let (settles, cluster) = (settles(&command), &mut self.cluster);
        let message = match command {
            Command::State { topic, group, transactional_id: id } => {
                let view =
                    control::narrow(self.view(), topic.as_deref(), group.as_deref(), id.as_deref());
                return Ok(Some(Answer::State(Box::new(view?))));
            }
            Command::Consume(read) => {
                return Ok(Some(Answer::Records { records: control::consume(cluster, &read)? }));
            }
            Command::Explain { about } => {
                let explanations = inspect::explain(cluster, &self.rules.views(), about.as_deref());
                return Ok(Some(Answer::Explanations { explanations }));
            }
            Command::Events { after } => return Ok(Some(cluster.journal().lines_after(after))),
            Command::FaultList {} => {
                return Ok(Some(Answer::Faults { faults: self.rules.views() }));
            }
            Command::FaultWait { name, timeout } => return self.wait_for_fault(id, &name, timeout),
            Command::FaultAdd(fault) => self.add_fault(fault)?,
            Command::FaultRelease { name, discard } => self.release_fault(&name, discard)?,
            Command::FaultRemove { name } => self.remove_fault(&name)?,
            Command::Fence { transactional_id } => control::fence(cluster, &transactional_id)?,
            Command::ExpireTransaction { transactional_id } => {
                control::expire_transaction(cluster, &transactional_id)?
            }
            Command::ExpireId { transactional_id } => {
                control::expire_id(cluster, &transactional_id)?
            }
            Command::ExpireProducer { topic, producer_id } => {
                control::expire_producer(cluster, &topic, producer_id.map(ProducerId))?
            }
            Command::SetEpoch { transactional_id, epoch } => {
                control::set_epoch(cluster, &transactional_id, epoch)?
            }
            Command::HangTransaction { partition } => {
                control::hang_transaction(cluster, &partition)?
            }
            Command::HoldMarkers { topic } => control::hold_markers(cluster, topic.as_deref())?,
            Command::ReleaseMarkers {} => {
                cluster.release_markers();
                "released the markers".to_owned()
            }
            Command::Evict { group, member } => {
                control::evict(cluster, &group, member.as_deref().unwrap_or("*"))?
            }
            Command::Rebalance { group } => control::rebalance(cluster, &group)?,
            Command::Stop { node } => control::start_or_stop(cluster, node, false)?,
            Command::Crash { node } => control::crash(cluster, node)?,
            Command::Start { node } => control::start_or_stop(cluster, node, true)?,
            Command::Stall { node } => control::stall_or_resume(cluster, node, true)?,
            Command::Resume { node } => control::stall_or_resume(cluster, node, false)?,
            Command::MoveLeader { partition, node, unclean } => {
                control::move_leader(cluster, &partition, node, unclean)?
            }
            Command::MoveCoordinator { group, transactional_id, node, loading } => {
                control::move_coordinator(
                    cluster,
                    group.as_deref(),
                    transactional_id.as_deref(),
                    node,
                    loading,
                )?
            }
            Command::ClockAdvance { duration } => control::advance_clock(cluster, duration)?,
            Command::ClockPause {} => control::pause_clock(cluster, true),
            Command::ClockResume {} => control::pause_clock(cluster, false),
            Command::CreateTopic { topic, partitions, replicas, config } => {
                control::create_topic(cluster, &topic, partitions.unwrap_or(1), replicas, config)?
            }
            Command::DeleteTopic { topic } => control::delete_topic(cluster, &topic)?,
            Command::Produce { topic, records, transaction, transactional_id: id } => {
                control::produce(cluster, &topic, &records.0, transaction, id.as_deref())?
            }
            Command::EndTransaction { transactional_id, outcome } => {
                control::end_transaction(cluster, &transactional_id, outcome)?
            }
            Command::Compact { topic } => control::compact(cluster, &topic)?,
            Command::Reset {} => self.reset().map(|()| "reset the cluster".to_owned())?,
            Command::Advertise { node, address, listener } => {
                control::advertise(cluster, node, address, listener)?
            }
            Command::Feed { records, outcome } => control::feed(cluster, records, outcome)?,
        };
        if settles {
            self.cluster.end_all_lags();
        }
        self.heed_notices();
        self.cluster.set_origin(None);
        self.cluster.emit(EventKind::Controlled { message: message.clone(), command: told });
        Ok(Some(Answer::Done { message }))
    }

    fn reset(&mut self) -> Result<(), String> {
        self.close_connections(|_| true);
        self.cancel_fault_waits(|_| true, "the cluster was reset");
        (self.parking, self.rules, self.timers) = Default::default();
        self.cluster.reset()?;
        self.set_up()
    }

    pub(super) fn set_up(&mut self) -> Result<(), String> {
        let commands = self.cluster.config().setup.clone();
        commands.into_iter().try_for_each(|command| self.answer(0, command).map(drop))
    }
}

/// Whether the command finds all that clients were told done, and leaves nothing to follow. The
/// others leave Kafka's races alone: they only look, or are there to run into one.
fn settles(command: &Command) -> bool {
    use Command::*;
    let looks = matches!(command, State { .. } | Explain { .. } | Events { .. } | FaultList {});
    let rules = matches!(
        command,
        FaultAdd(_) | FaultWait { .. } | FaultRelease { .. } | FaultRemove { .. }
    );
    !(looks
        || rules
        || matches!(command, Feed { .. } | Crash { .. } | Evict { .. } | Rebalance { .. }))
}
