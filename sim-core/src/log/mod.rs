//! One partition's batches, with the producers and transactions that they belong to.

mod cleaner;
mod deleted;
mod epochs;
mod error;
mod producers;
mod read;
mod validator;

use std::collections::{BTreeSet, VecDeque};

use epochs::LeaderEpochs;
pub(crate) use error::AppendError;
use producers::{ProducerStates, RecentBatch};
pub(crate) use read::{Fate, Slice};
pub(crate) use validator::{Rejection, Validator};

use crate::model::records::{Batch, Draft, Marker};
use crate::model::settings::TopicConfig;
use crate::model::{Offset, Outcome, ProducerId, Timestamp};

/// Kafka's `index.interval.bytes`. Its sparse index decides how far an aborted list reaches.
const INDEX_INTERVAL_BYTES: usize = 4096;

#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    batches: VecDeque<StoredBatch>,
    start: Offset,
    end: Offset,
    high_watermark: Offset,
    pub producers: ProducerStates,
    /// In the order of their markers.
    aborted: VecDeque<AbortedTransaction>,
    /// First and marker offsets of transactions whose marker is at or above the high watermark.
    unreplicated: BTreeSet<(Offset, Offset)>,
    pub epochs: LeaderEpochs,
    segments: cleaner::Segments,
    bytes_since_index_entry: usize,
    first_index_entry: Option<Offset>,
    /// Of the batches that DeleteRecords took, the one with the largest timestamp.
    deleted_peak: Option<Batch>,
}

#[derive(Clone, Debug)]
struct StoredBatch {
    batch: Batch,
    last_offset: Offset,
    /// How many bytes were stored before it.
    position: usize,
    /// Of this batch and all before it, so that a search by time can bisect.
    max_timestamp_so_far: Timestamp,
    /// Its largest timestamp, on the cluster's clock.
    written_at: Timestamp,
    has_index_entry: bool,
}

impl StoredBatch {
    fn end_position(&self) -> usize {
        self.position + self.batch.bytes().len()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct AbortedTransaction {
    pub producer_id: ProducerId,
    pub first_offset: Offset,
    marker_offset: Offset,
    /// Once the marker was written. Every later abort starts at or after it.
    last_stable_offset: Offset,
}

pub(crate) enum Appended {
    New(Batch),
    Duplicate(RecentBatch),
}

impl Log {
    pub fn start(&self) -> Offset {
        self.start
    }

    pub fn end(&self) -> Offset {
        self.end
    }

    pub fn high_watermark(&self) -> Offset {
        self.high_watermark
    }

    /// Nothing at or after the oldest undecided transaction is stable, even if it is committed.
    pub fn last_stable_offset(&self) -> Offset {
        let open = self.producers.oldest_open_transaction().map(|(first, _)| first);
        let unreplicated = self.unreplicated.first().map(|&(first, _)| first);
        let unstable = open.into_iter().chain(unreplicated).map(|first| first.max(self.start));
        unstable.fold(self.high_watermark, Offset::min)
    }

    pub fn size_in_bytes(&self) -> usize {
        let first = self.batches.front().map_or(0, |first| first.position);
        self.batches.back().map_or(0, StoredBatch::end_position) - first
    }

    pub fn append(
        &mut self,
        batch: &Batch,
        leader_epoch: i32,
        validator: &Validator<'_>,
    ) -> Result<Appended, AppendError> {
        let mut draft = validator.validate(batch)?;
        let (size, limit) = (draft.len(), validator.config.segment_bytes);
        if size > limit {
            return Err(AppendError::LargerThanSegment { size, limit });
        }
        if let Some(original) = self.producers.find_duplicate(batch) {
            return Ok(Appended::Duplicate(original));
        }
        self.producers.check_batch(batch)?;
        draft.place(self.end, leader_epoch);
        let batch = draft.seal();
        let written_at = match batch.has_log_append_time() {
            true => batch.max_timestamp(),
            false => validator.clock.adopt(batch.max_timestamp()),
        };
        self.maybe_roll(&batch, written_at, validator.config, validator.clock.now());
        self.producers.record_batch(&batch, written_at);
        self.store(batch.clone(), written_at);
        Ok(Appended::New(batch))
    }

    pub fn append_marker(
        &mut self,
        marker: &Marker,
        leader_epoch: i32,
        config: &TopicConfig,
        now: Timestamp,
    ) -> Result<Batch, AppendError> {
        self.producers.check_marker(marker)?;
        let marker_offset = self.end;
        let mut draft = marker.draft(now);
        draft.set_max_timestamp(now, config.log_append_time);
        draft.place(marker_offset, leader_epoch);
        let batch = draft.seal();
        self.maybe_roll(&batch, now, config, now);
        self.store(batch.clone(), now);
        if let Some(first_offset) = self.producers.record_marker(marker, now) {
            self.unreplicated.insert((first_offset, marker_offset));
            if marker.outcome == Outcome::Abort {
                let next_open = self.producers.oldest_open_transaction();
                self.aborted.push_back(AbortedTransaction {
                    producer_id: marker.producer.id,
                    first_offset,
                    marker_offset,
                    last_stable_offset: next_open.map_or(self.end, |(first, _)| first),
                });
            }
        }
        Ok(batch)
    }

    /// A coordinator's own batch, which needs none of the checks that a client's does.
    pub fn append_state(
        &mut self,
        mut draft: Draft,
        leader_epoch: i32,
        config: &TopicConfig,
        now: Timestamp,
    ) -> Batch {
        draft.place(self.end, leader_epoch);
        let batch = draft.seal();
        self.maybe_roll(&batch, now, config, now);
        self.producers.record_batch(&batch, now);
        self.store(batch.clone(), now);
        batch
    }

    fn store(&mut self, batch: Batch, written_at: Timestamp) {
        let previous = self.batches.back();
        let earlier_max = previous.map_or(Timestamp(-1), |last| last.max_timestamp_so_far);
        let has_index_entry = self.bytes_since_index_entry > INDEX_INTERVAL_BYTES;
        if has_index_entry {
            self.bytes_since_index_entry = 0;
            self.first_index_entry.get_or_insert(batch.last_offset());
        }
        self.bytes_since_index_entry += batch.bytes().len();
        self.end = self.end.max(batch.last_offset() + 1);
        self.batches.push_back(StoredBatch {
            last_offset: batch.last_offset(),
            position: previous.map_or(0, StoredBatch::end_position),
            max_timestamp_so_far: earlier_max.max(batch.max_timestamp()),
            written_at,
            has_index_entry,
            batch,
        });
    }

    /// Returns whether it moved.
    pub fn raise_high_watermark(&mut self, offset: Offset) -> bool {
        if offset <= self.high_watermark {
            return false;
        }
        self.high_watermark = offset;
        self.unreplicated.retain(|&(_, marker_offset)| marker_offset >= offset);
        true
    }

    /// Drops whole batches before `offset`. Producer state outlives its records.
    fn raise_start(&mut self, offset: Offset) -> bool {
        self.deleted_peak = None;
        if offset <= self.start {
            return false;
        }
        self.start = offset;
        self.batches.drain(..self.index_of(offset));
        self.aborted.drain(..self.aborted.partition_point(|txn| txn.marker_offset < offset));
        self.batches.shrink_to(2 * self.batches.len());

        self.epochs.truncate_from_start(offset);
        true
    }

    /// Loses everything from `offset` on, and what the partition had learnt from it.
    pub fn truncate(&mut self, offset: Offset) {
        let lost = self.batches.split_off(self.index_of(offset));
        self.end = lost.front().map_or(offset, |first| first.batch.base_offset().min(offset));
        self.start = self.start.min(self.end);
        self.high_watermark = self.high_watermark.min(self.end);
        self.aborted.retain(|txn| txn.marker_offset < self.end);
        self.unreplicated.retain(|&(_, marker_offset)| marker_offset < self.end);
        let affected = lost.iter().filter_map(|stored| Some(stored.batch.producer()?.id));
        self.reload_producers(&affected.collect());
    }

    fn reload_producers(&mut self, ids: &BTreeSet<ProducerId>) {
        ids.iter().for_each(|&id| self.producers.forget(id));
        for StoredBatch { batch, written_at, .. } in &self.batches {
            let Some(producer) = batch.producer().filter(|producer| ids.contains(&producer.id))
            else {
                continue;
            };
            if let Some((outcome, coordinator_epoch)) = batch.marker_with_coordinator_epoch() {
                let marker = Marker { producer, outcome, coordinator_epoch, bumps_epoch: false };
                self.producers.record_marker(&marker, *written_at);
            } else if !batch.is_control() {
                self.producers.record_batch(batch, *written_at);
            }
        }
    }

    /// Of the batch that holds `offset`, or else the first after it.
    fn index_of(&self, offset: Offset) -> usize {
        self.batches.partition_point(|stored| stored.last_offset < offset)
    }
}
