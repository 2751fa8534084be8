//! What one partition remembers of each producer: its epoch, last batches and open transaction.

use std::collections::{BTreeMap, VecDeque};

use super::AppendError;
use crate::model::records::{Batch, Marker};
use crate::model::{Offset, Producer, ProducerEpoch, ProducerId, Timestamp};

/// Producers keep at most five requests in flight, so a retry is one of the last five.
const BATCHES_TO_RETAIN: usize = 5;

#[derive(Clone, Debug, Default)]
pub(crate) struct ProducerStates {
    entries: BTreeMap<ProducerId, ProducerEntry>,
    verifications: BTreeMap<ProducerId, Verification>,
    open_transactions: BTreeMap<Offset, ProducerId>,
}

#[derive(Clone, Debug)]
pub(crate) struct ProducerEntry {
    pub epoch: ProducerEpoch,
    /// Of the last marker.
    pub coordinator_epoch: Option<i32>,
    pub last_timestamp: Timestamp,
    /// `last_timestamp` on the cluster's clock.
    pub last_active: Timestamp,
    pub transaction_start: Option<Offset>,
    batches: VecDeque<RecentBatch>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RecentBatch {
    first_sequence: i32,
    last_sequence: i32,
    pub base_offset: Offset,
    pub last_offset: Offset,
    pub timestamp: Timestamp,
}

/// A first write that was checked with the coordinator. If it failed, it must not be overtaken.
#[derive(Clone, Debug)]
struct Verification {
    epoch: ProducerEpoch,
    lowest_sequence: i32,
    supports_epoch_bump: bool,
    started: Timestamp,
}

impl ProducerEntry {
    pub fn last_batch(&self) -> Option<&RecentBatch> {
        self.batches.back()
    }

    pub fn last_sequence(&self) -> Option<i32> {
        self.last_batch().map(|batch| batch.last_sequence)
    }
}

impl ProducerStates {
    pub fn get(&self, id: ProducerId) -> Option<&ProducerEntry> {
        self.entries.get(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (ProducerId, &ProducerEntry)> {
        self.entries.iter().map(|(id, entry)| (*id, entry))
    }

    /// The transaction that holds the last stable offset, unless one is unreplicated before it.
    pub fn oldest_open_transaction(&self) -> Option<(Offset, ProducerId)> {
        self.open_transactions.first_key_value().map(|(offset, id)| (*offset, *id))
    }

    pub fn check_epoch(&self, producer: Producer) -> Result<(), AppendError> {
        match self.get(producer.id) {
            Some(entry) if producer.epoch < entry.epoch => {
                Err(AppendError::StaleEpoch { received: producer, current: entry.epoch })
            }
            _ => Ok(()),
        }
    }

    /// Whether the coordinator must be asked first. It need not, once a transaction is open here.
    pub fn start_verification(
        &mut self,
        producer: Producer,
        sequence: i32,
        supports_epoch_bump: bool,
        now: Timestamp,
    ) -> Result<bool, AppendError> {
        self.check_epoch(producer)?;
        let epoch = producer.epoch;
        if self.get(producer.id).is_some_and(|e| e.transaction_start.is_some() && e.epoch == epoch)
        {
            return Ok(false);
        }
        let first =
            Verification { epoch, lowest_sequence: sequence, supports_epoch_bump, started: now };
        let verification = self.verifications.entry(producer.id).or_insert(first);
        if epoch > verification.epoch
            || (epoch == verification.epoch && sequence < verification.lowest_sequence)
        {
            (verification.epoch, verification.lowest_sequence) = (epoch, sequence);
        }
        Ok(true)
    }

    /// They are in no log, so a new leader starts without them.
    pub fn forget_verifications(&mut self) {
        self.verifications.clear();
    }

    pub(super) fn find_duplicate(&self, batch: &Batch) -> Option<RecentBatch> {
        let producer = batch.producer()?;
        let entry = self.get(producer.id).filter(|entry| entry.epoch == producer.epoch)?;
        let range = (batch.base_sequence(), batch.last_sequence());
        entry.batches.iter().find(|old| (old.first_sequence, old.last_sequence) == range).copied()
    }

    pub(super) fn check_batch(&self, batch: &Batch) -> Result<(), AppendError> {
        let Some(producer) = batch.producer() else {
            return Ok(());
        };
        self.check_epoch(producer)?;
        self.check_sequence(producer, batch.base_sequence())?;
        match self.get(producer.id).and_then(|entry| entry.transaction_start) {
            Some(start) if !batch.is_transactional() => Err(AppendError::TransactionIsOpen(start)),
            _ => Ok(()),
        }
    }

    fn check_sequence(&self, producer: Producer, received: i32) -> Result<(), AppendError> {
        let expect = |expected| match received == expected {
            true => Ok(()),
            false => Err(AppendError::OutOfOrderSequence { producer, expected, received }),
        };
        let entry = self.get(producer.id);
        let last_sequence = entry.and_then(ProducerEntry::last_sequence);
        if let Some(verification) = self.verifications.get(&producer.id) {
            if verification.supports_epoch_bump && last_sequence.is_none() {
                expect(0)?;
            }
            if received > verification.lowest_sequence {
                expect(verification.lowest_sequence)?;
            }
        }
        match (entry, last_sequence) {
            (Some(entry), Some(last)) if entry.epoch == producer.epoch => {
                expect(last.wrapping_add(1) & i32::MAX)
            }
            (Some(entry), _) if entry.epoch.0 != -1 => expect(0),
            // The producer's state may have expired, so a stranger may start anywhere.
            _ => Ok(()),
        }
    }

    pub(super) fn check_marker(&self, marker: &Marker) -> Result<(), AppendError> {
        self.check_epoch(marker.producer)?;
        let Some(entry) = self.get(marker.producer.id) else {
            return Ok(());
        };
        // Such a marker is late, and would end the transaction after its own.
        if marker.bumps_epoch
            && marker.producer.epoch == entry.epoch
            && entry.transaction_start.is_some()
            && entry.epoch.0 != i16::MAX
        {
            return Err(AppendError::StaleEpoch {
                received: marker.producer,
                current: entry.epoch,
            });
        }
        match entry.coordinator_epoch {
            Some(current) if marker.coordinator_epoch < current => {
                Err(AppendError::CoordinatorFenced { received: marker.coordinator_epoch, current })
            }
            _ => Ok(()),
        }
    }

    fn touch(
        &mut self,
        producer: Producer,
        at: Timestamp,
        active: Timestamp,
    ) -> &mut ProducerEntry {
        let entry = self.entries.entry(producer.id).or_insert_with(|| ProducerEntry {
            epoch: producer.epoch,
            coordinator_epoch: None,
            last_timestamp: at,
            last_active: active,
            transaction_start: None,
            batches: VecDeque::new(),
        });
        if entry.epoch != producer.epoch {
            entry.epoch = producer.epoch;
            entry.batches.clear();
        }
        (entry.last_timestamp, entry.last_active) = (at, active);
        entry
    }

    pub(super) fn record_batch(&mut self, batch: &Batch, written_at: Timestamp) {
        let Some(producer) = batch.producer() else {
            return;
        };
        let batches = &mut self.touch(producer, batch.max_timestamp(), written_at).batches;
        if batches.len() == BATCHES_TO_RETAIN {
            batches.pop_front();
        }
        batches.push_back(RecentBatch {
            first_sequence: batch.base_sequence(),
            last_sequence: batch.last_sequence(),
            base_offset: batch.base_offset(),
            last_offset: batch.last_offset(),
            timestamp: batch.max_timestamp(),
        });
        if batch.is_transactional() {
            self.open_transaction(producer.id, batch.base_offset());
        }
    }

    fn open_transaction(&mut self, id: ProducerId, offset: Offset) {
        self.verifications.remove(&id);
        if let Some(entry) = self.entries.get_mut(&id).filter(|e| e.transaction_start.is_none()) {
            entry.transaction_start = Some(offset);
            self.open_transactions.insert(offset, id);
        }
    }

    /// Returns where the transaction started, if it wrote anything here.
    pub(super) fn record_marker(&mut self, marker: &Marker, now: Timestamp) -> Option<Offset> {
        let Producer { id, epoch } = marker.producer;
        // Under version 2, the next transaction has the marker's epoch, and may be starting.
        if !self.verifications.get(&id).is_some_and(|v| v.supports_epoch_bump && v.epoch == epoch) {
            self.verifications.remove(&id);
        }
        let entry = self.touch(marker.producer, now, now);
        entry.coordinator_epoch = Some(marker.coordinator_epoch);
        let start = entry.transaction_start.take()?;
        self.open_transactions.remove(&start);
        Some(start)
    }

    pub fn forget(&mut self, id: ProducerId) {
        self.verifications.remove(&id);
        if let Some(start) = self.entries.remove(&id).and_then(|entry| entry.transaction_start) {
            self.open_transactions.remove(&start);
        }
    }

    /// Forgets those with no open transaction that were last active at `cutoff` or before.
    pub fn expire(&mut self, cutoff: Timestamp) {
        self.entries.retain(|_, e| e.transaction_start.is_some() || e.last_active > cutoff);
        self.verifications.retain(|_, verification| verification.started > cutoff);
    }
}
