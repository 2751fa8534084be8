//! Coordinators write each change to their partition of an internal topic, and answer once it is
//! replicated. The change counts whatever the answer, which is how an outcome becomes unknown.

use std::time::Duration;

use super::{Acks, Cluster, WriteError};
use crate::group::{Committer, GroupError, Position};
use crate::model::records::Draft;
use crate::model::{CoordinatorError, CoordinatorKind, Name, Offset, Producer, TopicPartition};
use crate::replication::Partition;
use crate::txn::TxnError;

/// What a coordinator's answer waits for.
#[derive(Clone, Debug)]
pub(crate) struct PendingState {
    pub partition: TopicPartition,
    pub timeout: Duration,
    leader_epoch: i32,
    end: Offset,
}

impl Cluster {
    /// What has no coordinator to write it is lost, as the tombstones of a deleted topic can be.
    pub(super) fn write_state(&mut self, home: &TopicPartition, draft: Draft, timeout: Duration) {
        let found = self.topics.partition_mut(home);
        let Some((partition, config)) = found.filter(|(it, _)| it.is_served(&self.nodes)) else {
            return;
        };
        let batch =
            partition.log.append_state(draft, partition.leader_epoch, config, self.clock.now());
        self.stored(home, batch, Acks::All, None);
        self.pending_state.extend(self.unreplicated_state(home, timeout));
    }

    fn unreplicated_state(&self, home: &TopicPartition, timeout: Duration) -> Option<PendingState> {
        let Partition { log, leader_epoch, .. } = self.topics.partition(home)?;
        let (leader_epoch, end) = (*leader_epoch, log.end());
        (log.high_watermark() < end).then(|| PendingState {
            partition: home.clone(),
            timeout,
            leader_epoch,
            end,
        })
    }

    /// What was written for the request being served, and is not replicated.
    pub fn take_pending_state(&mut self) -> Vec<PendingState> {
        std::mem::take(&mut self.pending_state)
    }

    pub fn pending_state_of_group(&self, group: &str) -> Option<PendingState> {
        let home = self.coordinator_partition(CoordinatorKind::Group, group);
        self.unreplicated_state(&home, self.settings.offsets_commit_timeout)
    }

    /// While there is still hope, the error is `Unreplicated`.
    pub fn check_replicated(&self, pending: &PendingState) -> Result<(), CoordinatorError> {
        let id = &pending.partition;
        match self.topics.partition(id).filter(|it| it.leader_epoch == pending.leader_epoch) {
            None => Err(CoordinatorError::Moved(id.clone())),
            Some(partition) if partition.log.high_watermark() >= pending.end => Ok(()),
            Some(_) => {
                self.check_writable_log(id).and(Err(CoordinatorError::Unreplicated(id.clone())))
            }
        }
    }

    /// The largest batch that the group's coordinator could write now.
    pub fn room_in_group_log(&self, group: &str) -> Result<usize, CoordinatorError> {
        self.check_coordinator_log(CoordinatorKind::Group, group)?;
        let topic = self.topics.get(CoordinatorKind::Group.topic());
        Ok(topic.map_or(0, |topic| topic.config.max_message_bytes))
    }

    /// Stores what the group has admitted, or stages it in the transaction of `producer`.
    pub fn commit_offsets(
        &mut self,
        group: &Name,
        committer: &Committer,
        producer: Option<Producer>,
        positions: Vec<(TopicPartition, Position)>,
    ) -> Result<(), WriteError> {
        let limit = self.room_in_group_log(group).map_err(TxnError::from)?;
        if positions.is_empty() {
            return Ok(());
        }
        let records = positions.iter().map(|(id, position)| {
            position.record(
                group,
                id,
                self.topics.get(&id.topic).map(|it| it.id).unwrap_or_default(),
            )
        });
        let draft = Draft::of_state(records.collect(), producer, self.clock.now());
        if draft.len() > limit {
            return Err(GroupError::TooLarge { size: draft.len(), limit }.into());
        }
        let home = self.coordinator_partition(CoordinatorKind::Group, group);
        if let Some((producer, partition)) = producer.zip(self.topics.partition(&home)) {
            partition.log.producers.check_epoch(producer)?;
        }
        self.write_state(&home, draft, self.settings.offsets_commit_timeout);
        self.with_groups(|groups| groups.commit(group, committer, positions));
        Ok(())
    }
}
