//! As much of each batch as fits a budget, so that what the page is sent has a bounded size.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;
use sim_core::{Batch, Offset, Outcome, Producer, Record, Timestamp};

/// Roughly what a record or a header adds to the JSON, besides its bytes.
const OVERHEAD: usize = 100;
const HEADERS_PER_RECORD: usize = 32;

/// What may still be spent on the contents of records. Batch headers are free.
pub struct Budget {
    /// Bytes of batches to decode.
    input: usize,
    /// Bytes to send.
    output: usize,
    records_per_batch: usize,
    bytes_per_field: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct BatchPreview {
    base_offset: Offset,
    last_offset: Offset,
    producer: Option<Producer>,
    base_sequence: Option<i32>,
    transactional: bool,
    marker: Option<Outcome>,
    /// Every record from `records_from` on, so a missing one was compacted away.
    records: Vec<RecordPreview>,
    records_from: Offset,
}

#[derive(Serialize, JsonSchema)]
struct RecordPreview {
    offset: Offset,
    timestamp: Timestamp,
    key: Option<Excerpt>,
    value: Option<Excerpt>,
    headers: Vec<(Excerpt, Option<Excerpt>)>,
    header_count: usize,
}

/// The first bytes of something that is `size` bytes long.
#[derive(Serialize, JsonSchema)]
struct Excerpt {
    base64: String,
    size: usize,
}

impl Budget {
    /// The live page needs only captions, as it can ask for any one record.
    pub const FEED: Self =
        Self { input: 8 << 20, output: 512 << 10, records_per_batch: 24, bytes_per_field: 256 };
    pub const ONE_RECORD: Self = Self {
        input: usize::MAX,
        output: 256 << 10,
        records_per_batch: 1,
        bytes_per_field: 16 << 10,
    };
    pub const RECORDING: Self = Self {
        input: 64 << 20,
        output: 2 << 20,
        records_per_batch: 1000,
        bytes_per_field: 4 << 10,
    };

    /// `batch` with its last records, as those are the ones that a row shows.
    pub fn preview(&mut self, batch: &Batch) -> BatchPreview {
        self.preview_through(batch, batch.last_offset())
    }

    /// `batch` with its last records at or below `last`.
    pub fn preview_through(&mut self, batch: &Batch, last: Offset) -> BatchPreview {
        let (records, records_from) =
            self.records(batch, last).unwrap_or_else(|| (Vec::new(), last + 1));
        BatchPreview {
            base_offset: batch.base_offset(),
            last_offset: batch.last_offset(),
            producer: batch.producer(),
            base_sequence: Some(batch.base_sequence()).filter(|&sequence| sequence >= 0),
            transactional: batch.is_transactional(),
            marker: batch.marker(),
            records,
            records_from,
        }
    }

    fn records(&mut self, batch: &Batch, last: Offset) -> Option<(Vec<RecordPreview>, Offset)> {
        if batch.is_control() || self.input == 0 || self.output == 0 {
            return None;
        }
        let mut earlier = batch.records().ok()?;
        self.input = self.input.saturating_sub(earlier.iter().map(expanded_size).sum());
        earlier.retain(|record| record.offset <= last);
        let mut records = Vec::new();
        while records.len() < self.records_per_batch
            && self.output > 0
            && let Some(record) = earlier.pop()
        {
            records.push(self.record(&record));
        }
        records.reverse();
        Some((records, earlier.last().map_or(batch.base_offset(), |record| record.offset + 1)))
    }

    fn record(&mut self, record: &Record) -> RecordPreview {
        let key = record.key.as_ref().map(|key| self.excerpt(key));
        let value = record.value.as_ref().map(|value| self.excerpt(value));
        let headers = (record.headers.iter().take(HEADERS_PER_RECORD))
            .map(|(key, value)| {
                (self.excerpt(key), value.as_ref().map(|value| self.excerpt(value)))
            })
            .collect::<Vec<_>>();
        self.output = self.output.saturating_sub(OVERHEAD * (1 + headers.len()));
        let Record { offset, timestamp, .. } = *record;
        RecordPreview { offset, timestamp, key, value, headers, header_count: record.headers.len() }
    }

    fn excerpt(&mut self, bytes: &Bytes) -> Excerpt {
        let base64 = BASE64_STANDARD.encode(&bytes[..bytes.len().min(self.bytes_per_field)]);
        self.output = self.output.saturating_sub(base64.len());
        Excerpt { base64, size: bytes.len() }
    }
}

/// A compressed batch's own size says little about the work of decoding it.
fn expanded_size(record: &Record) -> usize {
    let size = |bytes: &Option<Bytes>| bytes.as_ref().map_or(0, Bytes::len);
    let headers = record.headers.iter().map(|(key, value)| OVERHEAD + key.len() + size(value));
    OVERHEAD + size(&record.key) + size(&record.value) + headers.sum::<usize>()
}
