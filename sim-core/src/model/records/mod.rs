//! Kafka's record format: batches, the records in them, and their codecs.

mod batch;
mod builder;
mod compression;
mod fields;
mod record;
mod rewrite;
mod text;

pub(crate) use batch::at;
pub use batch::{Batch, FramingError, RecordsError};
pub use builder::BatchBuilder;
pub(crate) use builder::{Draft, Marker};
pub use compression::{Compression, ExpandError};
pub(crate) use fields::{Fields, StateRecord};
pub use record::Record;
pub(crate) use record::{MalformedRecord, RawRecord};
pub(crate) use text::partitions_named;
pub use text::{MAX_RECORDS_BYTES, parse_records};
