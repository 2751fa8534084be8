//! Getting a batch or a marker into a partition, past all that can refuse them.

use super::Cluster;
use crate::group::GroupError;
use crate::log::{AppendError, Appended, Validator};
use crate::model::records::{Batch, Marker};
use crate::model::settings::TopicConfig;
use crate::model::{
    CoordinatorKind, EventKind, Name, Offset, Producer, TopicPartition, is_internal,
};
use crate::replication::{LeaderError, Nodes, Partition};
use crate::txn::{TransactionVersion, TxnError};

#[derive(Debug, thiserror::Error)]
pub(crate) enum WriteError {
    #[error(transparent)]
    Leader(#[from] LeaderError),
    #[error(transparent)]
    Append(#[from] AppendError),
    #[error(transparent)]
    Transaction(#[from] TxnError),
    #[error(transparent)]
    Group(#[from] GroupError),
    #[error("{in_sync} replicas are in sync, and min.insync.replicas needs {needed}")]
    NotEnoughReplicas { in_sync: usize, needed: usize },
    #[error("the cluster would store over {0} bytes; fencepost.max.stored.bytes sets that limit")]
    StoreIsFull(usize),
}

/// What a write waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Acks {
    /// Followers copy it a little later.
    Leader,
    All,
    /// A command's: the followers that can, copy it at once, however few they are.
    Available,
}

impl Cluster {
    /// Whether the coordinator must be asked before this transactional write.
    pub fn start_verification(
        &mut self,
        id: &TopicPartition,
        producer: Producer,
        sequence: i32,
        version: TransactionVersion,
    ) -> Result<bool, WriteError> {
        let bumps_epoch = version == TransactionVersion::V2;
        if !bumps_epoch && !self.settings.transaction_partition_verification_enable {
            return Ok(false);
        }
        let (partition, _) = self.topics.partition_mut(id).ok_or(LeaderError::UnknownPartition)?;
        Ok(partition.log.producers.start_verification(
            producer,
            sequence,
            bumps_epoch,
            self.clock.now(),
        )?)
    }

    /// Version 2 adds the partitions to the transaction. Version 1 checks that the client has.
    pub fn ask_coordinator(
        &mut self,
        id: &str,
        producer: Producer,
        partitions: &[TopicPartition],
        version: TransactionVersion,
    ) -> Vec<Result<(), TxnError>> {
        let ready = self.reach_transaction_coordinator(id);
        if ready.is_ok() && version == TransactionVersion::V1 {
            return partitions.iter().map(|p| self.transactions.verify(id, producer, p)).collect();
        }
        let add = |()| self.add_to_transaction(id, producer, partitions);
        // The write goes ahead only once the coordinator's own is replicated, so it is told to come again.
        let added = ready.and_then(add);
        let is_pending = added.is_ok() && !self.pending_state.is_empty();
        vec![if is_pending { Err(TxnError::Unreplicated) } else { added }; partitions.len()]
    }

    fn reach_transaction_coordinator(&mut self, id: &str) -> Result<(), TxnError> {
        self.find_coordinator(CoordinatorKind::Transaction, id)?;
        TxnError::check_id(id)?;
        Ok(self.check_loaded(CoordinatorKind::Transaction, id)?)
    }

    /// TxnOffsetCommit's first check, before the group looks at the member.
    pub fn verify_offsets_transaction(
        &mut self,
        id: &str,
        producer: Producer,
        group: &str,
        version: TransactionVersion,
    ) -> Result<(), WriteError> {
        let home = self.coordinator_partition(CoordinatorKind::Group, group);
        if self.start_verification(&home, producer, -1, version)? {
            self.ask_coordinator(id, producer, &[home], version)
                .into_iter()
                .collect::<Result<(), _>>()?;
        }
        Ok(())
    }

    pub fn append(
        &mut self,
        id: &TopicPartition,
        batch: &Batch,
        acks: Acks,
        transactional_id: Option<&Name>,
    ) -> Result<Appended, WriteError> {
        self.check_room_for(batch.bytes().len())?;
        let (partition, config) =
            self.topics.partition_mut(id).ok_or(LeaderError::UnknownPartition)?;
        check_writable(partition, config, &self.nodes, acks == Acks::All)?;
        let max_expanded_bytes = self.settings.max_expanded_batch_bytes;
        let validator = Validator { config, clock: &self.clock, max_expanded_bytes };
        let appended = partition.log.append(batch, partition.leader_epoch, &validator)?;
        match (&appended, batch.producer()) {
            (Appended::New(stored), _) => self.stored(id, stored.clone(), acks, transactional_id),
            (Appended::Duplicate(original), Some(producer)) => {
                let offset = original.base_offset;
                self.emit(EventKind::Duplicate { partition: id.clone(), producer, offset });
            }
            (Appended::Duplicate(_), None) => {}
        }
        Ok(appended)
    }

    /// Returns the marker's offset.
    pub fn write_marker(
        &mut self,
        id: &TopicPartition,
        marker: &Marker,
        transactional_id: Option<&Name>,
    ) -> Result<Offset, WriteError> {
        if self.loading.contains(id) {
            return Err(LeaderError::Leaderless.into());
        }
        let now = self.clock.now();
        let (partition, config) =
            self.topics.partition_mut(id).ok_or(LeaderError::UnknownPartition)?;
        check_writable(partition, config, &self.nodes, true)?;
        let batch = partition.log.append_marker(marker, partition.leader_epoch, config, now)?;
        let offset = batch.base_offset();
        self.stored(id, batch, Acks::All, transactional_id);
        if CoordinatorKind::of_topic(&id.topic) == Some(CoordinatorKind::Group) {
            self.with_groups(|groups| {
                groups.end_transaction(id.partition, marker.producer.id, marker.outcome)
            });
        }
        Ok(offset)
    }

    pub(super) fn stored(
        &mut self,
        id: &TopicPartition,
        batch: Batch,
        acks: Acks,
        transactional_id: Option<&Name>,
    ) {
        if acks == Acks::Leader {
            self.delay_replication(id, batch.base_offset());
        }
        let is_immediate = self.is_immediate();
        if let Some((partition, config)) = self.topics.partition_mut(id) {
            if acks != Acks::Leader {
                partition.release_followers();
            }
            if is_internal(&id.topic) {
                if is_immediate {
                    partition.copy_to_stalled(&self.nodes);
                }
                partition.log.keep_small(config, self.clock.now());
            } else {
                self.stored_bytes_bound += batch.bytes().len();
            }
            partition.update_high_watermark(config);

            let transactional_id = transactional_id.filter(|_| batch.is_transactional()).cloned();
            self.report_partition(id, |state| EventKind::Appended {
                batch,
                transactional_id,
                state,
            });
        }
    }

    pub fn check_room_for(&mut self, bytes: usize) -> Result<(), WriteError> {
        let limit = self.settings.max_stored_bytes;
        if self.stored_bytes_bound + bytes > limit {
            self.stored_bytes_bound = self.topics.stored_bytes();
        }
        if self.stored_bytes_bound + bytes > limit {
            Err(WriteError::StoreIsFull(limit))
        } else {
            Ok(())
        }
    }
}

fn check_writable(
    partition: &Partition,
    config: &TopicConfig,
    nodes: &Nodes,
    acks_all: bool,
) -> Result<(), WriteError> {
    if !partition.is_served(nodes) {
        return Err(LeaderError::Leaderless.into());
    }
    if acks_all && partition.is_under_min_isr(config) {
        let (in_sync, needed) = (partition.isr.len(), partition.min_isr(config));
        return Err(WriteError::NotEnoughReplicas { in_sync, needed });
    }
    Ok(())
}
