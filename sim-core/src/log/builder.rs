//! Writing batches: markers, fed records, and the few changes that Kafka makes to a producer's.

use bytes::{BufMut, Bytes};

use super::batch::{Batch, at, attribute};
use super::{Compression, Record};
use crate::time::Timestamp;
use crate::types::{Offset, Outcome, Producer};

/// Most batches that are built here are markers.
const MARKER_BYTES: usize = 78;

#[derive(Clone, Copy, Debug, Default)]
pub struct BatchBuilder {
    pub producer: Option<Producer>,
    /// Ignored without a producer.
    pub base_sequence: i32,
    pub transactional: bool,
    pub compression: Compression,
}

impl BatchBuilder {
    /// A batch at base offset 0, as a producer sends it.
    pub fn build(&self, records: &[Record]) -> Batch {
        self.draft(records).seal()
    }

    pub(super) fn draft(&self, records: &[Record]) -> Draft {
        let base_timestamp = records.first().map_or(Timestamp(-1), |first| first.timestamp);
        let max_timestamp = records.iter().map(|record| record.timestamp).max();
        let transactional = if self.transactional { attribute::TRANSACTIONAL } else { 0 };
        let producer = self.producer.unwrap_or(Producer::new(-1, -1));

        let mut bytes = Vec::with_capacity(MARKER_BYTES);
        bytes.put_bytes(0, at::LEADER_EPOCH);
        bytes.put_i32(-1);
        bytes.put_u8(2);
        bytes.put_u32(0);
        bytes.put_i16(self.compression as i16 | transactional);
        bytes.put_i32(records.len() as i32 - 1);
        bytes.put_i64(base_timestamp.0);
        bytes.put_i64(max_timestamp.unwrap_or(base_timestamp).0);
        bytes.put_i64(producer.id.0);
        bytes.put_i16(producer.epoch.0);
        bytes.put_i32(self.producer.map_or(-1, |_| self.base_sequence));
        bytes.put_i32(records.len() as i32);

        let mut body = Vec::with_capacity(MARKER_BYTES);
        for (offset_delta, record) in (0..).zip(records) {
            record.encode(offset_delta, base_timestamp, &mut body);
        }
        self.compression.compress(&body, &mut bytes).expect("writing to memory cannot fail");
        Draft { bytes, checksum_is_stale: true }
    }
}

/// The end of a transaction, on its way to one partition.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Marker {
    pub producer: Producer,
    pub outcome: Outcome,
    pub coordinator_epoch: i32,
    /// Whether it comes from transaction version 2, where every marker raises the epoch.
    pub bumps_epoch: bool,
}

impl Marker {
    pub(super) fn draft(&self, timestamp: Timestamp) -> Draft {
        let key: &[u8] = match self.outcome {
            Outcome::Abort => &[0, 0, 0, 0],
            Outcome::Commit => &[0, 0, 0, 1],
        };
        let value = [&[0, 0][..], &self.coordinator_epoch.to_be_bytes()].concat();
        let (key, value) = (Some(Bytes::from_static(key)), Some(value.into()));
        let builder = BatchBuilder {
            producer: Some(self.producer),
            base_sequence: -1,
            ..BatchBuilder::default()
        };
        let mut draft = builder.draft(&[Record { timestamp, key, value, ..Record::default() }]);
        draft.set(at::ATTRIBUTES, (attribute::TRANSACTIONAL | attribute::CONTROL).to_be_bytes());
        draft
    }
}

/// A batch whose header can still change.
#[derive(Debug)]
pub(crate) struct Draft {
    bytes: Vec<u8>,
    checksum_is_stale: bool,
}

impl Draft {
    /// The copy also frees the request's frame, which a slice of it would keep alive.
    pub(super) fn copy_of(batch: &Batch) -> Self {
        Self { bytes: batch.bytes().to_vec(), checksum_is_stale: false }
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn set<const N: usize>(&mut self, at: usize, value: [u8; N]) {
        let field = &mut self.bytes[at..at + N];
        self.checksum_is_stale |= at >= at::ATTRIBUTES && *field != value;
        field.copy_from_slice(&value);
    }

    /// Kafka writes the attributes afresh when it changes either, which clears the unused bits.
    pub(super) fn set_max_timestamp(&mut self, timestamp: Timestamp, is_log_append_time: bool) {
        let (flag, old) = (attribute::LOG_APPEND_TIME as u8, self.bytes[at::ATTRIBUTES + 1]);
        let new = if is_log_append_time { old | flag } else { old & !flag };
        let timestamp = timestamp.0.to_be_bytes();
        if new != old || !self.bytes[at::MAX_TIMESTAMP..].starts_with(&timestamp) {
            self.set(at::ATTRIBUTES, (i16::from(new) & attribute::IN_USE).to_be_bytes());
            self.set(at::MAX_TIMESTAMP, timestamp);
        }
    }

    /// Both fields lie before the checksummed part.
    pub(super) fn place(mut self, base_offset: Offset, leader_epoch: i32) -> Batch {
        self.set(at::BASE_OFFSET, base_offset.0.to_be_bytes());
        self.set(at::LEADER_EPOCH, leader_epoch.to_be_bytes());
        self.seal()
    }

    pub(super) fn seal(mut self) -> Batch {
        self.set(at::LENGTH, ((self.len() - at::LEADER_EPOCH) as i32).to_be_bytes());
        if self.checksum_is_stale {
            let checksum = crc_fast::crc32_iscsi(&self.bytes[at::ATTRIBUTES..]);
            self.set(at::CRC, checksum.to_be_bytes());
        }
        Batch(self.bytes.into_boxed_slice().into())
    }
}
