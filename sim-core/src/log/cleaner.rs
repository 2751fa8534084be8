//! Retention and compaction.

use super::{Batch, Log};
use crate::observe::PartitionChange;
use crate::settings::TopicConfig;
use crate::time::Timestamp;

/// Where the log's segments begin.
#[derive(Debug, Default)]
pub(super) struct Segments {}

impl Log {
    /// Called before `batch` is stored.
    pub(super) fn maybe_roll(&mut self, _batch: &Batch, _config: &TopicConfig, _now: Timestamp) {}

    /// Returns whether the log start moved.
    pub fn apply_retention(&mut self, _config: &TopicConfig, _now: Timestamp) -> bool {
        let Segments {} = self.segments;
        false
    }

    /// `forced` rolls the active segment first, and ignores the dirty ratio.
    pub fn compact(
        &mut self,
        _config: &TopicConfig,
        _now: Timestamp,
        _forced: bool,
    ) -> Option<PartitionChange> {
        None
    }
}
