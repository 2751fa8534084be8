//! Reading a log: by offset for Fetch, by time for ListOffsets, and by fate for explanations.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{AbortedTransaction, Log, StoredBatch};
use crate::model::records::{Batch, Record};
use crate::model::{Isolation, Offset, ProducerId, Timestamp};

/// A run of stored bytes. It is only positions, so asking how much a fetch would get is cheap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Slice {
    batches: Range<usize>,
    /// As in Kafka, a size limit may cut the last batch short. Clients drop that part.
    pub len: usize,
    /// Whether the size limit kept anything out.
    pub is_cut: bool,
}

/// What became of the transaction that a batch belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// Also a batch outside any transaction.
    Committed,
    Open,
    Aborted,
    Marker,
}

impl Log {
    /// A reader at this level gets what lies before the returned offset.
    pub fn visible_end(&self, isolation: Isolation) -> Offset {
        match isolation {
            Isolation::ReadUncommitted => self.high_watermark,
            Isolation::ReadCommitted => self.last_stable_offset(),
        }
    }

    /// Starts with the batch that holds `offsets.start`. With `at_least_one`, that batch is whole
    /// however large, or a reader with a small limit could never get past it.
    pub fn slice(&self, offsets: Range<Offset>, max_bytes: usize, at_least_one: bool) -> Slice {
        let first = self.index_of(offsets.start);
        let end = self.index_of(offsets.end);
        if offsets.is_empty() || first >= end {
            return Slice::default();
        }
        let start = self.batches[first].position;
        let first_len = self.batches[first].batch.bytes().len();
        let available = self.batches[end - 1].end_position() - start;
        let len = match first_len > max_bytes && !at_least_one {
            true => 0,
            false => available.min(max_bytes.max(first_len)),
        };
        let end = self.batches.partition_point(|stored| stored.position < start + len);
        Slice { batches: first..end, len, is_cut: len < available }
    }

    /// Where the batch that holds `offset` begins, or else the next one, or else the log's end.
    pub fn batch_start(&self, offset: Offset) -> Offset {
        self.batches_from(offset).next().map_or(self.end, Batch::base_offset)
    }

    pub fn batches_in(&self, slice: &Slice) -> impl Iterator<Item = &Batch> + use<'_> {
        self.batches.range(slice.batches.clone()).map(|stored| &stored.batch)
    }

    /// Where a reader of `slice` goes on, unless it is empty.
    pub fn offset_after(&self, slice: &Slice) -> Option<Offset> {
        let batches = || self.batches.range(slice.batches.clone());
        let limit = batches().next()?.position + slice.len;
        batches().rfind(|stored| stored.end_position() <= limit).map(|last| last.last_offset + 1)
    }

    /// What a read_committed reader of `slice` must skip. Like Kafka's, the list runs on to the
    /// next index entry, so it can name transactions that start beyond the slice.
    pub fn aborted_in(&self, from: Offset, slice: &Slice) -> Vec<AbortedTransaction> {
        let mut found = Vec::new();
        if slice.len == 0 && !slice.is_cut {
            return found;
        }
        let later = self.batches.range(slice.batches.end..);
        let mut entries = later.filter(|next| next.has_index_entry);
        let next_entry = entries.nth(self.ends_on_first_index_entry(slice).into());
        let upper_bound = next_entry.map_or(self.end, |entry| entry.last_offset);
        for transaction in self.aborted_from(from) {
            if transaction.first_offset < upper_bound {
                found.push(*transaction);
            }
            if transaction.last_stable_offset >= upper_bound {
                break;
            }
        }
        found
    }

    /// Kafka's search of the index misses an exact match with the first entry, and takes the second.
    fn ends_on_first_index_entry(&self, slice: &Slice) -> bool {
        let end = self.batches[slice.batches.start].position + slice.len;
        let next = self.batches.get(slice.batches.end);
        next.is_some_and(|next| {
            next.position == end && Some(next.last_offset) == self.first_index_entry
        })
    }

    fn aborted_from(&self, offset: Offset) -> impl Iterator<Item = &AbortedTransaction> {
        self.aborted.range(self.aborted.partition_point(|txn| txn.marker_offset < offset)..)
    }

    pub fn batches_from(&self, offset: Offset) -> impl Iterator<Item = &Batch> {
        self.batches.range(self.index_of(offset)..).map(|stored| &stored.batch)
    }

    pub fn fates_from(&self, offset: Offset) -> impl Iterator<Item = (&Batch, Fate)> {
        let aborted: BTreeMap<(ProducerId, Offset), Offset> = self
            .aborted_from(offset)
            .map(|txn| ((txn.producer_id, txn.marker_offset), txn.first_offset))
            .collect();
        self.batches_from(offset).map(move |batch| {
            let base = batch.base_offset();
            let Some(id) = batch.producer().filter(|_| batch.is_transactional()).map(|p| p.id)
            else {
                return (batch, Fate::Committed);
            };
            let next_abort = aborted.range((id, base)..=(id, self.end)).next();
            let open_from = self.producers.get(id).and_then(|entry| entry.transaction_start);
            let fate = if batch.is_control() {
                Fate::Marker
            } else if next_abort.is_some_and(|(_, &first)| first <= base) {
                Fate::Aborted
            } else if open_from.is_some_and(|first| first <= base) {
                Fate::Open
            } else {
                Fate::Committed
            };
            (batch, fate)
        })
    }

    /// What a consumer that starts at the beginning hands to its application.
    pub fn visible_records(
        &self,
        isolation: Isolation,
        from: Offset,
    ) -> impl Iterator<Item = Record> {
        let from = from.max(self.start);
        let end = self.visible_end(isolation);
        let delivered = move |fate| match isolation {
            Isolation::ReadUncommitted => fate != Fate::Marker,
            Isolation::ReadCommitted => fate == Fate::Committed,
        };
        self.fates_from(from)
            .take_while(move |(batch, _)| batch.base_offset() < end)
            .filter(move |&(_, fate)| delivered(fate))
            .flat_map(|(batch, _)| records_of(batch))
            .filter(move |record| record.offset >= from)
    }

    /// The first record at or after `target`, with its batch's leader epoch.
    pub fn find_by_time(&self, target: Timestamp) -> Option<(Record, i32)> {
        let first = self.batches.partition_point(|stored| stored.max_timestamp_so_far < target);
        let candidates = self.batches.range(first..).map(|StoredBatch { batch, .. }| batch);
        candidates.filter(|batch| batch.max_timestamp() >= target).find_map(|batch| {
            let mut records = records_of(batch).into_iter();
            let found = records.find(|r| r.timestamp >= target && r.offset >= self.start)?;
            Some((found, batch.leader_epoch()))
        })
    }
}

pub(super) fn records_of(batch: &Batch) -> Vec<Record> {
    batch.records().expect("a stored batch was validated")
}
