//! Writing batches: markers, fed records, and the few changes that Kafka makes to a producer's.

use std::borrow::Cow;

use bytes::{BufMut, BytesMut};

use super::batch::{Batch, at, attribute};
use super::{Compression, Record, StateRecord};
use crate::model::{Offset, Outcome, Producer, Timestamp};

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

    pub(crate) fn draft(&self, records: &[Record]) -> Draft<'static> {
        let base_timestamp = records.first().map_or(Timestamp(-1), |first| first.timestamp);
        let max_timestamp = records.iter().map(|record| record.timestamp).max();
        let mut body = Vec::new();
        for (offset_delta, record) in (0..).zip(records) {
            record.encode(offset_delta, base_timestamp, &mut body);
        }
        let timestamps = [base_timestamp, max_timestamp.unwrap_or(base_timestamp)];
        let header = self.header(records.len() as i32, timestamps);
        Draft { header, records: self.compression.compress(&body).into(), checksum_is_stale: true }
    }

    fn header(&self, count: i32, [base, max]: [Timestamp; 2]) -> [u8; at::RECORDS] {
        let transactional = if self.transactional { attribute::TRANSACTIONAL } else { 0 };
        let producer = self.producer.unwrap_or(Producer::new(-1, -1));
        let mut header = [0; at::RECORDS];
        let mut fields = &mut header[at::LEADER_EPOCH..];
        fields.put_i32(-1);
        fields.put_u8(2);
        fields.put_u32(0);
        fields.put_i16(self.compression as i16 | transactional);
        fields.put_i32(count - 1);
        fields.put_i64(base.0);
        fields.put_i64(max.0);
        fields.put_i64(producer.id.0);
        fields.put_i16(producer.epoch.0);
        fields.put_i32(self.producer.map_or(-1, |_| self.base_sequence));
        fields.put_i32(count);
        header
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
    pub(crate) fn draft(&self, timestamp: Timestamp) -> Draft<'static> {
        let builder = BatchBuilder {
            producer: Some(self.producer),
            base_sequence: -1,
            ..BatchBuilder::default()
        };
        // Every transaction has one, so it skips the general encoder. Lengths are zigzag: doubled.
        let record = [
            &[2 * 16, 0, 0, 0][..], // Size, attributes, timestamp and offset.
            &[2 * 4, 0, 0, 0, u8::from(self.outcome == Outcome::Commit)], // Key: version and type.
            &[2 * 6, 0, 0],         // Value: version, and the epoch below.
            &self.coordinator_epoch.to_be_bytes(),
            &[0], // No headers.
        ];
        let header = builder.header(1, [timestamp; 2]);
        let mut draft = Draft { header, records: record.concat().into(), checksum_is_stale: true };
        draft.set(at::ATTRIBUTES, (attribute::TRANSACTIONAL | attribute::CONTROL).to_be_bytes());
        draft
    }
}

/// A batch whose header can still change. A producer's records are not copied until it is sealed.
#[derive(Debug)]
pub(crate) struct Draft<'a> {
    header: [u8; at::RECORDS],
    records: Cow<'a, [u8]>,
    checksum_is_stale: bool,
}

impl<'a> Draft<'a> {
    /// A coordinator's own records, which are transactional if they have a producer.
    pub(crate) fn of_state(
        records: Vec<StateRecord>,
        producer: Option<Producer>,
        timestamp: Timestamp,
    ) -> Self {
        let record =
            |(key, value)| Record { timestamp, key: Some(key), value, ..Record::default() };
        let builder =
            BatchBuilder { producer, transactional: producer.is_some(), ..BatchBuilder::default() };
        builder.draft(&Vec::from_iter(records.into_iter().map(record)))
    }

    pub(crate) fn of(batch: &'a Batch) -> Self {
        let records = batch.bytes()[at::RECORDS..].into();
        Self { header: batch.field(0), records, checksum_is_stale: false }
    }

    pub(crate) fn len(&self) -> usize {
        at::RECORDS + self.records.len()
    }

    pub(crate) fn set<const N: usize>(&mut self, at: usize, value: [u8; N]) {
        let field = &mut self.header[at..at + N];
        self.checksum_is_stale |= at >= at::ATTRIBUTES && *field != value;
        field.copy_from_slice(&value);
    }

    pub(crate) fn set_records(&mut self, records: Vec<u8>, count: usize) {
        (self.records, self.checksum_is_stale) = (records.into(), true);
        self.set(at::RECORD_COUNT, (count as i32).to_be_bytes());
    }

    /// Kafka writes the attributes afresh when it changes either, which clears the unused bits.
    pub(crate) fn set_max_timestamp(&mut self, timestamp: Timestamp, is_log_append_time: bool) {
        let (flag, old) = (attribute::LOG_APPEND_TIME as u8, self.header[at::ATTRIBUTES + 1]);
        let new = if is_log_append_time { old | flag } else { old & !flag };
        let timestamp = timestamp.0.to_be_bytes();
        if new != old || !self.header[at::MAX_TIMESTAMP..].starts_with(&timestamp) {
            self.set(at::ATTRIBUTES, (i16::from(new) & attribute::IN_USE).to_be_bytes());
            self.set(at::MAX_TIMESTAMP, timestamp);
        }
    }

    /// Both fields lie before the checksummed part.
    pub(crate) fn place(&mut self, base_offset: Offset, leader_epoch: i32) {
        self.set(at::BASE_OFFSET, base_offset.0.to_be_bytes());
        self.set(at::LEADER_EPOCH, leader_epoch.to_be_bytes());
    }

    /// The copy also frees the request's frame, which a slice of it would keep alive.
    pub(crate) fn seal(mut self) -> Batch {
        let mut memory = BytesMut::with_capacity(self.len());
        self.set(at::LENGTH, ((self.len() - at::LEADER_EPOCH) as i32).to_be_bytes());
        memory.extend_from_slice(&self.header);
        memory.extend_from_slice(&self.records);
        if self.checksum_is_stale {
            let checksum = crc_fast::crc32_iscsi(&memory[at::ATTRIBUTES..]);
            (&mut memory[at::CRC..]).put_u32(checksum);
        }
        Batch(memory.freeze())
    }
}
