//! A batch after compaction. It keeps its first and last offsets, and so its sequence numbers.

use super::batch::{at, attribute};
use super::builder::Draft;
use super::{Batch, Record};
use crate::model::Timestamp;

/// With this attribute, the base timestamp is the delete horizon.
const DELETE_HORIZON: i16 = 0x40;

impl Batch {
    pub(crate) fn delete_horizon(&self) -> Option<Timestamp> {
        (self.attributes() & DELETE_HORIZON != 0).then(|| self.base_timestamp())
    }

    /// `records` are some of its own, and at least one.
    pub(crate) fn retaining(&self, records: &[Record], horizon: Option<Timestamp>) -> Self {
        let base_timestamp = horizon.unwrap_or(records[0].timestamp);
        let max_timestamp = records.iter().map(|record| record.timestamp).max();
        let mut body = Vec::new();
        for record in records {
            record.encode(record.offset - self.base_offset(), base_timestamp, &mut body);
        }
        let attributes = self.attributes() | horizon.map_or(0, |_| DELETE_HORIZON);
        let mut draft = self.with_header(attributes, base_timestamp);
        draft.set_records(self.compression().compress(&body), records.len());
        draft.set(at::MAX_TIMESTAMP, max_timestamp.unwrap_or(base_timestamp).0.to_be_bytes());
        draft.seal()
    }

    pub(crate) fn emptied(&self) -> Self {
        let attributes = self.attributes() & !(attribute::COMPRESSION | DELETE_HORIZON);
        let mut draft = self.with_header(attributes, Timestamp(-1));
        draft.set_records(Vec::new(), 0);
        draft.seal()
    }

    fn with_header(&self, attributes: i16, base_timestamp: Timestamp) -> Draft<'_> {
        let mut draft = Draft::of(self);
        draft.set(at::ATTRIBUTES, attributes.to_be_bytes());
        draft.set(at::BASE_TIMESTAMP, base_timestamp.0.to_be_bytes());
        draft
    }
}
