//! DeleteRecords only moves the log start. The segment stays on Kafka's disk, and two answers
//! still show what is in it.

use super::Log;
use super::read::records_of;
use crate::model::Offset;
use crate::model::records::{Batch, Record};

impl Log {
    /// Returns whether the log start moved.
    pub fn delete_records(&mut self, before: Offset) -> bool {
        let going = self.batches.range(..self.index_of(before));
        let going = going.map(|stored| &stored.batch);
        let peak = latest(self.deleted_peak.iter().chain(going)).cloned();
        let moved = self.raise_start(before);
        self.deleted_peak = peak;
        moved
    }

    /// The first record with the largest timestamp, deleted or not, and its batch's leader epoch.
    pub fn find_latest(&self) -> Option<(Record, i32)> {
        let batch = latest(self.deleted_peak.iter().chain(self.latest_kept()))?;
        let mut records = records_of(batch).into_iter();
        let record = records.find(|record| record.timestamp == batch.max_timestamp())?;
        Some((record, batch.leader_epoch()))
    }

    fn latest_kept(&self) -> Option<&Batch> {
        let ever = self.batches.back()?.max_timestamp_so_far;
        let first = self.batches.partition_point(|stored| stored.max_timestamp_so_far < ever);
        // Only the loss of the batch that had it calls for a search.
        let holder = latest([&self.batches[first].batch].into_iter());
        holder
            .filter(|batch| batch.max_timestamp() == ever)
            .or_else(|| latest(self.batches_from(self.start)))
    }

    /// What clients are told. Kafka rounds it down to a batch, even past the log start.
    pub fn reported_last_stable_offset(&self) -> Offset {
        match self.last_stable_offset() {
            offset if offset == self.start => offset.min(self.batch_start(offset)),
            offset => offset,
        }
    }
}

fn latest<'a>(batches: impl Iterator<Item = &'a Batch>) -> Option<&'a Batch> {
    let with_records = batches.filter(|batch| batch.record_count() > 0);
    with_records.min_by_key(|batch| std::cmp::Reverse(batch.max_timestamp()))
}
