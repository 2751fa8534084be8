//! Keeps the latest record of each key, by the rules of Kafka's `Cleaner`.
//!
//! Tombstones, and the markers of transactions that have no records left, go in two rounds: the
//! first stamps their batch with a delete horizon, and a round after that time removes them. A
//! reader who has seen the data thus has `delete.retention.ms` to see how it ended.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;
use std::ops::Range;

use super::segments::SegmentView;
use crate::log::read::records_of;
use crate::log::{Fate, Log, StoredBatch};
use crate::model::records::{Batch, Record};
use crate::model::settings::TopicConfig;
use crate::model::{Offset, PartitionChange, ProducerId, Timestamp};

/// Below this size, a coordinator's log keeps all of its history.
const SMALL_BYTES: usize = 128 << 10;

impl Log {
    /// For a coordinator's log, which Kafka lets grow by a hundred megabytes and keeps markers in for
    /// a day. Here that would be memory, so it is compacted whenever it has grown by half.
    pub fn keep_small(&mut self, config: &TopicConfig, now: Timestamp) {
        if self.size_in_bytes() > SMALL_BYTES.max(self.segments.size_when_clean / 2 * 3) {
            let (delete_retention, min_compaction_lag) = Default::default();
            self.compact(
                &TopicConfig { delete_retention, min_compaction_lag, ..config.clone() },
                now,
                true,
            );
            self.segments.size_when_clean = self.size_in_bytes();
        }
    }

    /// `forced` takes in the active segment and ignores the dirty ratio, but not the last stable
    /// offset or `min.compaction.lag.ms`.
    pub fn compact(
        &mut self,
        config: &TopicConfig,
        now: Timestamp,
        forced: bool,
    ) -> Option<PartitionChange> {
        if !config.compact || self.batches.is_empty() {
            return None;
        }
        self.trim_segments();
        if forced {
            let unstable = self.batches_from(self.last_stable_offset()).next();
            self.roll_at(unstable.map_or(self.end, Batch::base_offset), now);
        }
        let end = self.first_uncleanable_offset(config, now);
        if !forced && !self.is_due_for_compaction(end, config, now) {
            return None;
        }
        self.merge_segments(end, config);
        self.segments.first_dirty = self.segments.first_dirty.max(end);
        let mut round = Round::new(self, end, config, now);
        let cleaned: Vec<Option<Batch>> =
            self.fates_before(end).map(|(batch, fate)| round.clean(batch, fate)).collect();
        let Round { removed, empty_transactions, .. } = round;
        self.aborted.retain(|txn| !empty_transactions.contains(&txn.marker_offset));
        self.replace_batches(cleaned).then_some(removed.into_change())
    }

    /// The base of the first segment that is active, unstable or too young.
    fn first_uncleanable_offset(&self, config: &TopicConfig, now: Timestamp) -> Offset {
        let (stable, lag) = (self.last_stable_offset(), config.min_compaction_lag);
        let mut segments = self.segment_views();
        let active = segments.next_back().map_or(self.start, |active| active.offsets.start);
        segments
            .filter(|segment| self.is_dirty(segment))
            .find(|segment| {
                segment.offsets.end > stable
                    || (!lag.is_zero() && segment.has_any(|time| now.since(time) < lag))
            })
            .map_or(active, |segment| segment.offsets.start)
    }

    fn is_dirty(&self, segment: &SegmentView<'_>) -> bool {
        segment.offsets.end > self.segments.first_dirty
    }

    fn is_due_for_compaction(&self, end: Offset, config: &TopicConfig, now: Timestamp) -> bool {
        let cleanable = || self.segment_views().take_while(|segment| segment.offsets.start < end);
        let dirty = || cleanable().filter(|segment| self.is_dirty(segment));
        let dirty_bytes: usize = dirty().map(|segment| segment.size()).sum();
        let total_bytes: usize = cleanable().map(|segment| segment.size()).sum();
        let oldest = dirty().filter_map(|segment| segment.first_timestamp()).min();
        oldest.is_some_and(|oldest| now.since(oldest) > config.max_compaction_lag)
            || dirty_bytes as f64 > config.min_cleanable_dirty_ratio * total_bytes as f64
    }

    fn fates_before(&self, end: Offset) -> impl Iterator<Item = (&Batch, Fate)> {
        self.fates_from(self.start).take_while(move |(batch, _)| batch.base_offset() < end)
    }

    /// `cleaned` stands for the first batches of the log. Returns whether any of them differs.
    fn replace_batches(&mut self, cleaned: Vec<Option<Batch>>) -> bool {
        if self.batches.iter().zip(&cleaned).all(|(old, new)| new.as_ref() == Some(&old.batch)) {
            return false;
        }
        self.bytes_since_index_entry = 0;
        let mut cleaned = cleaned.into_iter();
        for StoredBatch { batch, written_at, .. } in mem::take(&mut self.batches) {
            let clock_skew = written_at.0.saturating_sub(batch.max_timestamp().0);
            if let Some(batch) = cleaned.next().unwrap_or(Some(batch)) {
                let written_at = Timestamp(batch.max_timestamp().0.saturating_add(clock_skew));
                self.store(batch, written_at);
            }
        }
        true
    }
}

/// One pass over the batches before `end`.
struct Round<'a> {
    log: &'a Log,
    end: Offset,
    now: Timestamp,
    delete_horizon: Timestamp,
    /// Aborted records supersede nothing.
    latest: BTreeMap<Vec<u8>, Offset>,
    /// Producers with a transactional batch since their last marker.
    in_transaction: BTreeSet<ProducerId>,
    /// Offsets of markers whose transaction had no batch left when this round began.
    empty_transactions: BTreeSet<Offset>,
    removed: Removed,
}

impl<'a> Round<'a> {
    fn new(log: &'a Log, end: Offset, config: &TopicConfig, now: Timestamp) -> Self {
        let committed = log.fates_before(end).filter(|&(_, fate)| fate == Fate::Committed);
        let mut latest = BTreeMap::new();
        for record in committed.flat_map(|(batch, _)| records_of(batch)) {
            latest.extend(record.key.map(|key| (key.to_vec(), record.offset)));
        }
        Self {
            log,
            end,
            now,
            delete_horizon: now + config.delete_retention,
            latest,
            in_transaction: BTreeSet::new(),
            empty_transactions: BTreeSet::new(),
            removed: Removed::default(),
        }
    }

    /// What is left of `batch`.
    fn clean(&mut self, batch: &Batch, fate: Fate) -> Option<Batch> {
        let ends_empty_transaction = self.track_transaction(batch);
        let past_horizon = batch.delete_horizon().is_some_and(|horizon| horizon <= self.now);
        let (records, removed): (Vec<_>, Vec<_>) =
            records_of(batch).into_iter().partition(|record| match fate {
                Fate::Marker => !(ends_empty_transaction && past_horizon),
                Fate::Aborted => false,
                Fate::Committed | Fate::Open => {
                    self.is_latest(record) && (record.value.is_some() || !past_horizon)
                }
            });
        removed.iter().for_each(|record| self.removed.push(record.offset));
        if records.is_empty() {
            return self.must_keep_header(batch).then(|| batch.emptied());
        }
        let is_doomed = ends_empty_transaction || records.iter().any(|r| r.value.is_none());
        let horizon = batch.delete_horizon().or(is_doomed.then_some(self.delete_horizon));
        let is_unchanged = removed.is_empty() && horizon == batch.delete_horizon();
        Some(if is_unchanged { batch.clone() } else { batch.retaining(&records, horizon) })
    }

    /// Returns whether `batch` is the marker of a transaction with no batches.
    fn track_transaction(&mut self, batch: &Batch) -> bool {
        let Some(producer) = batch.producer().filter(|_| batch.is_transactional()) else {
            return false;
        };
        if !batch.is_control() {
            self.in_transaction.insert(producer.id);
            return false;
        }
        !self.in_transaction.remove(&producer.id)
            && self.empty_transactions.insert(batch.base_offset())
    }

    /// A record without a key, from before the topic was compacted, never is.
    fn is_latest(&self, record: &Record) -> bool {
        record.key.as_deref().and_then(|key| self.latest.get(key)) == Some(&record.offset)
    }

    /// The round's last batch lets readers reach its end, and a producer's last batch carries its
    /// epoch and sequence through a change of leader.
    fn must_keep_header(&self, batch: &Batch) -> bool {
        let is_producers_last = batch.producer().is_some_and(|producer| {
            self.log.producers.get(producer.id).is_some_and(|entry| match entry.last_batch() {
                Some(last) => last.last_offset == batch.last_offset(),
                None => batch.is_control() && entry.epoch == producer.epoch,
            })
        });
        is_producers_last || batch.last_offset() + 1 == self.end
    }
}

/// What a round took, for its event.
#[derive(Default)]
struct Removed {
    records: usize,
    last_runs: VecDeque<Range<Offset>>,
}

impl Removed {
    const MAX_RUNS: usize = 1000;

    fn push(&mut self, offset: Offset) {
        self.records += 1;
        match self.last_runs.back_mut() {
            Some(run) if run.end == offset => run.end = offset + 1,
            _ => self.last_runs.push_back(offset..offset + 1),
        }
        if self.last_runs.len() > Self::MAX_RUNS {
            self.last_runs.pop_front();
        }
    }

    fn into_change(self) -> PartitionChange {
        PartitionChange::Compacted { records_removed: self.records, removed: self.last_runs.into() }
    }
}
