//! The second phase of ending a transaction: a marker in each of its partitions.

use super::{Cluster, WriteError};
use crate::model::records::Marker;
use crate::model::{CoordinatorKind, Name, PartitionPattern, TopicPartition, ensure};
use crate::txn::{Transaction, TransactionVersion, WrittenMarker};

const MAX_HOLDS: usize = 256;

enum Delivery {
    Done,
    Waiting(Option<WrittenMarker>),
}

impl Cluster {
    /// Writes what markers it can. The transaction completes when all are replicated.
    pub(super) fn send_markers(&mut self, id: &Name) {
        let Some(marker) = self.marker_of(id) else {
            return self.transactions.block(id);
        };
        let mut left = self.transactions.take_markers(id);
        left.retain(|partition, written| {
            match self.deliver_marker(id, &marker, partition, *written) {
                Delivery::Done => false,
                Delivery::Waiting(marker) => {
                    *written = marker;
                    true
                }
            }
        });
        if self.with_transaction(id, |all, cx| all.markers_sent(cx, left)) && self.rivals.remove(id)
        {
            self.send_rival(id);
        }
    }

    /// `None` while no coordinator is there to send it, or the decision is not replicated.
    fn marker_of(&self, id: &str) -> Option<Marker> {
        self.check_loaded(CoordinatorKind::Transaction, id).ok()?;
        let home = self.coordinator_partition(CoordinatorKind::Transaction, id);
        let home = self.topics.partition(&home).filter(|home| home.leader.is_some())?;
        let is_replicated = |txn: &&Transaction| txn.logged_to <= home.log.high_watermark();
        let transaction = self.transactions.get(id).filter(is_replicated)?;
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
    ) -> Delivery {
        let Some(partition) = self.topics.partition(target) else {
            return Delivery::Done;
        };
        // A new leader may have lost the marker, so it is sent again. A second one does no harm.
        let leader_epoch = partition.leader_epoch;
        let offset = match written.filter(|written| written.leader_epoch == leader_epoch) {
            Some(written) => written.offset,
            None if self.holds_markers(target) => return Delivery::Waiting(None),
            None => match self.write_marker(target, marker, Some(id)) {
                Ok(offset) => offset,
                Err(WriteError::Append(error)) => {
                    self.warn(format!("{target} refused the marker of {id:?}, which stays undecided there: {error}"));
                    return Delivery::Waiting(None);
                }
                Err(_) => return Delivery::Waiting(None),
            },
        };
        match self.topics.partition(target).is_some_and(|p| p.log.high_watermark() > offset) {
            true => Delivery::Done,
            false => Delivery::Waiting(Some(WrittenMarker { leader_epoch, offset })),
        }
    }

    pub fn holds_markers(&self, partition: &TopicPartition) -> bool {
        self.marker_holds.iter().any(|hold| hold.matches(partition))
    }

    pub fn holds_any_markers(&self) -> bool {
        !self.marker_holds.is_empty()
    }

    pub fn hold_markers(&mut self, hold: PartitionPattern) -> Result<(), String> {
        if !self.marker_holds.contains(&hold) {
            ensure!(
                self.marker_holds.len() < MAX_HOLDS,
                "there are already {MAX_HOLDS} marker holds, which is the limit"
            );
            self.marker_holds.push(hold);
        }
        Ok(())
    }

    pub fn release_markers(&mut self) {
        self.marker_holds.clear();
        self.retry_blocked_transactions();
    }

    pub(super) fn retry_blocked_transactions(&mut self) {
        for id in self.transactions.take_blocked() {
            match self.transactions.get(&id) {
                Some(transaction) if transaction.decision().is_some() => self.send_markers(&id),
                Some(transaction) if !transaction.is_idle() => self.time_out_transaction(&id),
                _ => {}
            }
        }
        // What led here is a change to topics or replicas, whose request waits for no coordinator.
        self.pending_state.clear();
    }
}
