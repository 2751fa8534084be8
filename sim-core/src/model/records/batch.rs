//! A record batch, kept as the bytes that travel on the wire.

use std::fmt;

use bytes::Bytes;

use super::compression::{Compression, ExpandError};
use super::record::{MalformedRecord, RawRecord, Record};
use crate::model::{Offset, Outcome, Producer, Timestamp};

/// Where each field of the header starts.
pub(crate) mod at {
    pub const BASE_OFFSET: usize = 0;
    pub const LENGTH: usize = 8;
    pub const LEADER_EPOCH: usize = 12;
    pub const MAGIC: usize = 16;
    pub const CRC: usize = 17;
    pub const ATTRIBUTES: usize = 21;
    pub const LAST_OFFSET_DELTA: usize = 23;
    pub const BASE_TIMESTAMP: usize = 27;
    pub const MAX_TIMESTAMP: usize = 35;
    pub const PRODUCER_ID: usize = 43;
    pub const PRODUCER_EPOCH: usize = 51;
    pub const BASE_SEQUENCE: usize = 53;
    pub const RECORD_COUNT: usize = 57;
    pub const RECORDS: usize = 61;
}

/// The bits of the attributes field.
pub(crate) mod attribute {
    pub const COMPRESSION: i16 = 0x07;
    pub const LOG_APPEND_TIME: i16 = 0x08;
    pub const TRANSACTIONAL: i16 = 0x10;
    pub const CONTROL: i16 = 0x20;
    pub const IN_USE: i16 = 0x7f;
}

/// The smallest length field that any message format allows.
const MIN_LENGTH: usize = 14;

/// Always magic 2, with a whole header, and as many bytes as the header claims.
#[derive(Clone, PartialEq, Eq)]
pub struct Batch(pub(crate) Bytes);

/// Why bytes are not a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FramingError {
    #[error("the records hold no whole batch")]
    Incomplete,
    #[error("the batch's length of {0} is less than a header")]
    TooShort(i32),
    #[error("the batch has unknown magic {0}")]
    UnknownMagic(u8),
    #[error("the batch has magic {0}, and only message format 2 is allowed")]
    OldMagic(u8),
    #[error("the batch has unknown compression type {0}")]
    UnknownCompression(i16),
}

#[derive(Debug, thiserror::Error)]
pub enum RecordsError {
    #[error(transparent)]
    Expand(#[from] ExpandError),
    #[error(transparent)]
    Malformed(#[from] MalformedRecord),
}

impl Batch {
    /// Takes the first batch off `input`, checking its framing and nothing inside it.
    pub fn take(input: &mut Bytes) -> Result<Self, FramingError> {
        let batch = Self::take_with_any_codec(input)?;
        batch.try_compression().map(|_| batch)
    }

    /// For Produce, which comes to the codec late. Nothing may look at the records before it has.
    pub(crate) fn take_with_any_codec(input: &mut Bytes) -> Result<Self, FramingError> {
        let length = input.get(at::LENGTH..).and_then(<[u8]>::first_chunk);
        let length = i32::from_be_bytes(*length.ok_or(FramingError::Incomplete)?);
        let size = usize::try_from(length).ok().filter(|&length| length >= MIN_LENGTH);
        let size = at::LEADER_EPOCH + size.ok_or(FramingError::TooShort(length))?;
        match *input.get(at::MAGIC).ok_or(FramingError::Incomplete)? {
            magic @ 3.. => return Err(FramingError::UnknownMagic(magic)),
            _ if input.len() < size => return Err(FramingError::Incomplete),
            magic @ (0 | 1) => return Err(FramingError::OldMagic(magic)),
            _ if size < at::RECORDS => return Err(FramingError::TooShort(length)),
            _ => {}
        }
        Ok(Self(input.split_to(size)))
    }

    /// The whole batches in a Fetch reply, which may end in the middle of one.
    pub fn split(mut records: Bytes) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || Self::take(&mut records).ok())
    }

    pub fn bytes(&self) -> &Bytes {
        &self.0
    }

    pub(crate) fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        *self.0[at..].first_chunk().expect("a batch has a whole header")
    }

    pub fn base_offset(&self) -> Offset {
        Offset(i64::from_be_bytes(self.field(at::BASE_OFFSET)))
    }

    /// Stays as written when compaction removes the last record.
    pub fn last_offset(&self) -> Offset {
        self.base_offset() + self.last_offset_delta().into()
    }

    pub(crate) fn last_offset_delta(&self) -> i32 {
        i32::from_be_bytes(self.field(at::LAST_OFFSET_DELTA))
    }

    pub fn leader_epoch(&self) -> i32 {
        i32::from_be_bytes(self.field(at::LEADER_EPOCH))
    }

    pub(crate) fn attributes(&self) -> i16 {
        i16::from_be_bytes(self.field(at::ATTRIBUTES))
    }

    pub(crate) fn has_valid_checksum(&self) -> bool {
        crc_fast::crc32_iscsi(&self.0[at::ATTRIBUTES..]) == u32::from_be_bytes(self.field(at::CRC))
    }

    pub fn compression(&self) -> Compression {
        self.try_compression().expect("the codec was checked")
    }

    pub(crate) fn try_compression(&self) -> Result<Compression, FramingError> {
        let id = self.attributes() & attribute::COMPRESSION;
        Compression::ALL.get(id as usize).copied().ok_or(FramingError::UnknownCompression(id))
    }

    pub fn has_log_append_time(&self) -> bool {
        self.attributes() & attribute::LOG_APPEND_TIME != 0
    }

    pub fn is_transactional(&self) -> bool {
        self.attributes() & attribute::TRANSACTIONAL != 0
    }

    pub fn is_control(&self) -> bool {
        self.attributes() & attribute::CONTROL != 0
    }

    pub(crate) fn base_timestamp(&self) -> Timestamp {
        Timestamp(i64::from_be_bytes(self.field(at::BASE_TIMESTAMP)))
    }

    pub fn max_timestamp(&self) -> Timestamp {
        Timestamp(i64::from_be_bytes(self.field(at::MAX_TIMESTAMP)))
    }

    pub fn producer(&self) -> Option<Producer> {
        let id = i64::from_be_bytes(self.field(at::PRODUCER_ID));
        (id >= 0).then(|| Producer::new(id, i16::from_be_bytes(self.field(at::PRODUCER_EPOCH))))
    }

    pub fn base_sequence(&self) -> i32 {
        i32::from_be_bytes(self.field(at::BASE_SEQUENCE))
    }

    /// Sequences wrap to 0 after `i32::MAX`.
    pub(crate) fn last_sequence(&self) -> i32 {
        self.base_sequence().wrapping_add(self.last_offset_delta()) & i32::MAX
    }

    pub fn record_count(&self) -> i32 {
        i32::from_be_bytes(self.field(at::RECORD_COUNT))
    }

    /// What this batch says, if it is a transaction marker.
    pub fn marker(&self) -> Option<Outcome> {
        self.marker_with_coordinator_epoch().map(|(outcome, _)| outcome)
    }

    pub(crate) fn marker_with_coordinator_epoch(&self) -> Option<(Outcome, i32)> {
        let record = self.is_control().then(|| self.records())?.ok()?.pop()?;
        let outcome = match record.key?.get(2..4)? {
            [0, 0] => Outcome::Abort,
            [0, 1] => Outcome::Commit,
            _ => return None,
        };
        Some((outcome, i32::from_be_bytes(*record.value?.last_chunk()?)))
    }

    pub fn records(&self) -> Result<Vec<Record>, RecordsError> {
        let body = self.expand(i32::MAX as usize)?;
        let mut rest = &body[..];
        let mut read = |_| {
            let raw = RawRecord::read(&mut rest)?;
            let offset = self.base_offset() + raw.offset_delta;
            Ok(raw.to_record(&body, offset, self.timestamp_of(&raw)))
        };
        (0..self.record_count()).map(&mut read).collect()
    }

    pub(crate) fn expand(&self, limit: usize) -> Result<Bytes, ExpandError> {
        self.compression().expand(self.0.slice(at::RECORDS..), limit)
    }

    pub(crate) fn timestamp_of(&self, record: &RawRecord<'_>) -> Timestamp {
        if self.has_log_append_time() {
            return self.max_timestamp();
        }
        Timestamp(self.base_timestamp().0.wrapping_add(record.timestamp_delta))
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let checksum = u32::from_be_bytes(self.field(at::CRC));
        write!(f, "Batch({}..={}, crc {checksum:08x})", self.base_offset(), self.last_offset())
    }
}
