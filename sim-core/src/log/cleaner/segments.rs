//! Where Kafka would start a new file. Here a segment is only a boundary between stored batches.

use std::collections::vec_deque::Iter;
use std::ops::Range;

use crate::log::{Log, StoredBatch};
use crate::model::records::Batch;
use crate::model::settings::TopicConfig;
use crate::model::{Offset, Timestamp};

#[derive(Clone, Debug, Default)]
pub(in crate::log) struct Segments {
    /// In order, and empty until the first write. The last is the active segment.
    list: Vec<Segment>,
    /// Compaction has seen everything before it.
    pub(super) first_dirty: Offset,
    /// The size of a coordinator's log when it was last kept small.
    pub(super) size_when_clean: usize,
}

#[derive(Clone, Copy, Debug)]
struct Segment {
    base: Offset,
    /// These two stand in for records that have no timestamp.
    created: Timestamp,
    last_modified: Timestamp,
}

/// A segment with its contents.
pub(super) struct SegmentView<'a> {
    pub offsets: Range<Offset>,
    batches: Iter<'a, StoredBatch>,
    last_modified: Timestamp,
}

impl SegmentView<'_> {
    pub fn size(&self) -> usize {
        let first = self.batches.clone().next().map_or(0, |first| first.position);
        self.batches.clone().next_back().map_or(0, StoredBatch::end_position) - first
    }

    pub fn first_timestamp(&self) -> Option<Timestamp> {
        timestamp(self.batches.clone().next()?)
    }

    /// Whether its largest timestamp is one that `is_recent` accepts.
    pub fn has_any(&self, is_recent: impl Fn(Timestamp) -> bool) -> bool {
        let mut timestamps = self.batches.clone().rev().filter_map(timestamp).peekable();
        match timestamps.peek() {
            Some(_) => timestamps.any(is_recent),
            None => is_recent(self.last_modified),
        }
    }
}

fn timestamp(stored: &StoredBatch) -> Option<Timestamp> {
    (stored.batch.max_timestamp().0 >= 0).then_some(stored.written_at)
}

impl Log {
    /// Called before `batch` is stored. A segment's age is measured between its records'
    /// timestamps, so time alone never rolls it.
    pub(in crate::log) fn maybe_roll(
        &mut self,
        batch: &Batch,
        written_at: Timestamp,
        config: &TopicConfig,
        now: Timestamp,
    ) {
        self.trim_segments();
        let stays = self.segments.list.last().zip(self.segment_views().next_back()).is_some_and(
            |(segment, active)| {
                let age = match active.first_timestamp() {
                    Some(first) => written_at.since(first),
                    None => now.since(segment.created),
                };
                age <= config.segment_age
                    && active.size() + batch.bytes().len() <= config.segment_bytes
            },
        );
        match self.segments.list.last_mut() {
            Some(active) if stays => active.last_modified = now,
            _ => self.roll_at(self.end, now),
        }
    }

    /// Starts a segment at `base`, which no batch straddles, unless one starts there.
    pub(super) fn roll_at(&mut self, base: Offset, now: Timestamp) {
        let list = &mut self.segments.list;
        if let Err(position) = list.binary_search_by_key(&base, |segment| segment.base) {
            list.insert(position, Segment { base, created: now, last_modified: now });
        }
    }

    /// Forgets the segments that truncation or a rising log start have taken.
    pub(super) fn trim_segments(&mut self) {
        let Segments { list, first_dirty, .. } = &mut self.segments;
        while list.pop_if(|last| last.base > self.end).is_some() {}
        if list.get(1).is_some_and(|second| second.base <= self.start) {
            list.drain(..list.partition_point(|segment| segment.base <= self.start) - 1);
        }
        *first_dirty = (*first_dirty).clamp(self.start, self.end);
    }

    pub(super) fn segment_views(&self) -> impl DoubleEndedIterator<Item = SegmentView<'_>> {
        let list = &self.segments.list;
        list.iter().enumerate().map(|(index, segment)| {
            let next = list.get(index + 1).map(|next| next.base);
            let from = if index == 0 { 0 } else { self.index_of(segment.base) };
            let to = next.map_or(self.batches.len(), |next| self.index_of(next));
            SegmentView {
                offsets: segment.base..next.unwrap_or(self.end),
                batches: self.batches.range(from..to),
                last_modified: segment.last_modified,
            }
        })
    }

    /// Joins neighbours before `end` for as long as they fit in one segment.
    pub(super) fn merge_segments(&mut self, end: Offset, config: &TopicConfig) {
        let mut merged: Vec<Segment> = Vec::new();
        let mut size = 0;
        for (segment, view) in self.segments.list.iter().zip(self.segment_views()) {
            size += view.size();
            match merged.last_mut() {
                Some(last) if segment.base < end && size <= config.segment_bytes => {
                    last.last_modified = segment.last_modified;
                }
                _ => {
                    merged.push(*segment);
                    size = view.size();
                }
            }
        }
        self.segments.list = merged;
    }
}
