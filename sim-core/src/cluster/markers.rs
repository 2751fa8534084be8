//! The second phase of ending a transaction: a marker in each of its partitions.

use super::{Cluster, CoordinatorKind, WriteError};
use crate::model::records::Marker;
use crate::model::{Name, TopicPartition, TransactionChange};
use crate::txn::{TransactionVersion, WrittenMarker};

enum Progress {
    Done,
    Waiting(Option<WrittenMarker>),
}

impl Cluster {
    /// Writes what markers it can. The transaction completes when all are replicated.
    pub(super) fn send_markers(&mut self, id: &Name) {
        let Some(marker) = self.marker_of(id) else {
            self.blocked_transactions.insert(id.clone());
            return;
        };
        let Some(transaction) = self.transactions.get_mut(id) else {
            return;
        };
        let mut partitions = std::mem::take(&mut transaction.partitions);
        partitions.retain(|partition, written| {
            match self.deliver_marker(id, &marker, partition, *written) {
                Progress::Done => false,
                Progress::Waiting(marker) => {
                    *written = marker;
                    true
                }
            }
        });
        let done = partitions.is_empty()
            && self.check_coordinator_log(CoordinatorKind::Transaction, id).is_ok();
        let Some(transaction) = self.transactions.get_mut(id) else {
            return;
        };
        transaction.partitions = partitions;
        if done {
            transaction.complete(marker.outcome, self.clock.now());
            self.transaction_changed(id, TransactionChange::Completed { outcome: marker.outcome });
            self.let_rival_try(id);
        } else {
            self.blocked_transactions.insert(id.clone());
        }
    }

    /// `None` while no coordinator is there to send it.
    fn marker_of(&self, id: &str) -> Option<Marker> {
        self.check_loaded(CoordinatorKind::Transaction, id).ok()?;
        let home = self.coordinator_partition(CoordinatorKind::Transaction, id);
        let home = self.topics.partition(&home).filter(|home| home.leader.is_some())?;
        let transaction = self.transactions.get(id)?;
        Some(Marker {
            producer: transaction.producer,
            outcome: transaction.decision()?,
            coordinator_epoch: home.leader_epoch,
            bumps_epoch: transaction.version == TransactionVersion::V2,
        })
    }

    fn deliver_marker(
        &mut self,
        id: &Name,
        marker: &Marker,
        target: &TopicPartition,
        written: Option<WrittenMarker>,
    ) -> Progress {
        let Some(partition) = self.topics.partition(target) else {
            return Progress::Done;
        };
        // A new leader may have lost the marker, so it is sent again. A second one does no harm.
        let leader_epoch = partition.leader_epoch;
        let offset = match written.filter(|written| written.leader_epoch == leader_epoch) {
            Some(written) => written.offset,
            None if self.holds_markers(target) => return Progress::Waiting(None),
            None => match self.write_marker(target, marker, Some(id)) {
                Ok(Some(offset)) => offset,
                Ok(None) => return Progress::Done,
                Err(WriteError::Append(error)) => {
                    self.warn(format!("{target} refused the marker of {id:?}, which stays undecided there: {error}"));
                    return Progress::Waiting(None);
                }
                Err(_) => return Progress::Waiting(None),
            },
        };
        match self.topics.partition(target).is_some_and(|p| p.log.high_watermark() > offset) {
            true => Progress::Done,
            false => Progress::Waiting(Some(WrittenMarker { leader_epoch, offset })),
        }
    }

    pub(crate) fn holds_markers(&self, partition: &TopicPartition) -> bool {
        self.marker_holds.iter().any(|hold| hold.matches(partition))
    }

    pub(crate) fn retry_blocked_transactions(&mut self) {
        for id in std::mem::take(&mut self.blocked_transactions) {
            match self.transactions.get(&id) {
                Some(transaction) if transaction.decision().is_some() => self.send_markers(&id),
                Some(transaction) if !transaction.is_idle() => self.time_out_transaction(&id),
                _ => {}
            }
        }
    }
}
