//! Retention and compaction. Both go by whole segments, as in Kafka, so a log that has never
//! rolled loses nothing to compaction, and everything at once to retention.

mod compaction;
mod retention;

mod segments;

pub(super) use segments::Segments;
