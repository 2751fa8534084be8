//! `retention.bytes` and `retention.ms`. Neither waits for an open transaction.

use super::segments::SegmentView;
use crate::log::Log;
use crate::model::Timestamp;
use crate::model::settings::TopicConfig;

impl Log {
    /// Returns whether the log start moved.
    pub fn apply_retention(&mut self, config: &TopicConfig, now: Timestamp) -> bool {
        let start = self.start;
        if let Some(limit) = config.retention_bytes {
            let mut size = self.size_in_bytes();
            self.delete_segments_while(now, |segment| {
                size -= segment.size();
                size >= limit
            });
        }
        if let Some(limit) = config.retention {
            self.delete_segments_while(now, |segment| {
                !segment.has_any(|timestamp| now.since(timestamp) <= limit)
            });
        }
        self.start > start
    }

    /// The active segment goes too, but nothing that followers may still need.
    fn delete_segments_while(
        &mut self,
        now: Timestamp,
        mut is_surplus: impl FnMut(&SegmentView<'_>) -> bool,
    ) {
        self.trim_segments();
        let new_start = self
            .segment_views()
            .take_while(|segment| segment.offsets.end <= self.high_watermark && is_surplus(segment))
            .map(|segment| segment.offsets.end)
            .last();
        if let Some(new_start) = new_start {
            self.roll_at(new_start, now);
            self.raise_start(new_start);
        }
    }
}
