//! Record batches: written from a description, sound or flawed, and read back field by field.

use std::io::{Read, Write};

use anyhow::{Result, bail};
use bytes::{Buf, BufMut};
use lz4_flex::frame::{BlockMode, FrameEncoder, FrameInfo};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::codec::{put_varint, take};

/// The base offset and the length, which the length does not count.
const LOG_OVERHEAD: usize = 12;
const JAVA_SNAPPY_HEADER: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Batch {
    producer_id: i64,
    producer_epoch: i16,
    sequence: i32,
    #[serde(default)]
    transactional: bool,
    codec: Option<Codec>,
    flaw: Option<Flaw>,
    records: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Record {
    timestamp: i64,
    key: Option<String>,
    value: Option<String>,
    #[serde(default)]
    headers: Vec<(String, Option<String>)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Codec {
    Gzip,
    Snappy,
    JavaSnappy,
    Lz4,
    Zstd,
    /// Split over two members, or frames.
    GzipMembers,
    ZstdFrames,
    /// Kafka refuses it.
    LinkedLz4,
}

/// Something odd about a batch. Kafka refuses some of these and repairs others.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Flaw {
    BaseOffset(i64),
    LeaderEpoch(i32),
    Magic(i8),
    AttributeBits(i16),
    ExtraLastOffsetDelta(i32),
    /// Changes the count and the last offset delta together.
    ExtraCount(i32),
    ExtraMaxTimestamp(i64),
    ExtraLength(i32),
    TrailingBytes(usize),
    RepeatedOffsetDelta,
    WrongChecksum,
    CutRecord,
    NotCompressed,
}

pub fn encode(batches: &[Batch]) -> Result<Vec<u8>> {
    Ok(batches.iter().map(Batch::encode).collect::<Result<Vec<_>>>()?.concat())
}

/// The header fields that a flaw can change.
#[derive(Default)]
struct Header {
    base_offset: i64,
    extra_length: i32,
    leader_epoch: i32,
    magic: i8,
    checksum_error: u32,
    attributes: i16,
    last_offset_delta: i32,
    max_timestamp: i64,
    count: i32,
}

impl Batch {
    fn encode(&self) -> Result<Vec<u8>> {
        let header = self.header();
        let mut checked = Vec::new();
        checked.put_i16(header.attributes);
        checked.put_i32(header.last_offset_delta);
        checked.put_i64(self.base_timestamp());
        checked.put_i64(header.max_timestamp);
        checked.put_i64(self.producer_id);
        checked.put_i16(self.producer_epoch);
        checked.put_i32(self.sequence);
        checked.put_i32(header.count);
        checked.extend(self.payload()?);

        let mut out = Vec::new();
        out.put_i64(header.base_offset);
        out.put_i32(checked.len() as i32 + 9 + header.extra_length);
        out.put_i32(header.leader_epoch);
        out.put_i8(header.magic);
        out.put_u32(crc32c::crc32c(&checked) ^ header.checksum_error);
        out.extend(checked);
        if let Some(Flaw::TrailingBytes(count)) = self.flaw {
            out.put_bytes(0, count);
        }
        Ok(out)
    }

    fn base_timestamp(&self) -> i64 {
        self.records.first().map_or(-1, |record| record.timestamp)
    }

    fn header(&self) -> Header {
        let count = self.records.len() as i32;
        let mut header = Header {
            leader_epoch: -1,
            magic: 2,
            attributes: self.codec.map_or(0, Codec::id) | (i16::from(self.transactional) << 4),
            last_offset_delta: count - 1,
            max_timestamp: self.records.iter().map(|record| record.timestamp).max().unwrap_or(-1),
            count,
            ..Header::default()
        };
        match self.flaw {
            Some(Flaw::BaseOffset(offset)) => header.base_offset = offset,
            Some(Flaw::LeaderEpoch(epoch)) => header.leader_epoch = epoch,
            Some(Flaw::Magic(magic)) => header.magic = magic,
            Some(Flaw::AttributeBits(bits)) => header.attributes |= bits,
            Some(Flaw::ExtraLastOffsetDelta(extra)) => header.last_offset_delta += extra,
            Some(Flaw::ExtraCount(extra)) => {
                header.count += extra;
                header.last_offset_delta += extra;
            }
            Some(Flaw::ExtraMaxTimestamp(extra)) => header.max_timestamp += extra,
            Some(Flaw::ExtraLength(extra)) => header.extra_length = extra,
            Some(Flaw::WrongChecksum) => header.checksum_error = 1,
            _ => {}
        }
        header
    }

    fn payload(&self) -> Result<Vec<u8>> {
        let stride = i64::from(self.flaw != Some(Flaw::RepeatedOffsetDelta));
        let mut plain = Vec::new();
        for (index, record) in (0..).zip(&self.records) {
            put_field(Some(&record.encode(index * stride, self.base_timestamp())), &mut plain);
        }
        if self.flaw == Some(Flaw::CutRecord) {
            plain.pop();
        }
        match self.codec {
            Some(codec) if self.flaw != Some(Flaw::NotCompressed) => codec.compress(&plain),
            _ => Ok(plain),
        }
    }
}

impl Record {
    fn encode(&self, offset_delta: i64, base_timestamp: i64) -> Vec<u8> {
        let mut out = vec![0];
        put_zigzag(self.timestamp - base_timestamp, &mut out);
        put_zigzag(offset_delta, &mut out);
        put_field(self.key.as_ref(), &mut out);
        put_field(self.value.as_ref(), &mut out);
        put_zigzag(self.headers.len() as i64, &mut out);
        for (key, value) in &self.headers {
            put_field(Some(key), &mut out);
            put_field(value.as_ref(), &mut out);
        }
        out
    }
}

fn put_zigzag(value: i64, out: &mut Vec<u8>) {
    put_varint(((value << 1) ^ (value >> 63)) as u64, out);
}

fn put_field(bytes: Option<&impl AsRef<[u8]>>, out: &mut Vec<u8>) {
    let bytes = bytes.map(AsRef::as_ref);
    put_zigzag(bytes.map_or(-1, |bytes| bytes.len() as i64), out);
    out.put_slice(bytes.unwrap_or_default());
}

impl Codec {
    fn id(self) -> i16 {
        match self {
            Self::Gzip | Self::GzipMembers => 1,
            Self::Snappy | Self::JavaSnappy => 2,
            Self::Lz4 | Self::LinkedLz4 => 3,
            Self::Zstd | Self::ZstdFrames => 4,
        }
    }

    fn compress(self, plain: &[u8]) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Gzip => {
                let mut encoder =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(plain)?;
                encoder.finish()?
            }
            Self::Snappy => snap::raw::Encoder::new().compress_vec(plain)?,
            Self::JavaSnappy => {
                let block = Self::Snappy.compress(plain)?;
                [JAVA_SNAPPY_HEADER, &(block.len() as u32).to_be_bytes(), &block].concat()
            }
            Self::Lz4 => compress_lz4(plain, BlockMode::Independent)?,
            Self::LinkedLz4 => compress_lz4(plain, BlockMode::Linked)?,
            Self::Zstd => zstd::bulk::compress(plain, 1)?,
            Self::GzipMembers => Self::Gzip.compress_halves(plain)?,
            Self::ZstdFrames => Self::Zstd.compress_halves(plain)?,
        })
    }

    fn compress_halves(self, plain: &[u8]) -> Result<Vec<u8>> {
        let (first, second) = plain.split_at(plain.len() / 2);
        Ok([self.compress(first)?, self.compress(second)?].concat())
    }
}

fn compress_lz4(plain: &[u8], mode: BlockMode) -> Result<Vec<u8>> {
    let mut encoder = FrameEncoder::with_frame_info(FrameInfo::new().block_mode(mode), Vec::new());
    encoder.write_all(plain)?;
    Ok(encoder.finish()?)
}

fn decompress(codec: i16, mut bytes: &[u8]) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    match codec {
        0 => bytes.read_to_end(&mut plain)?,
        1 => flate2::read::MultiGzDecoder::new(bytes).read_to_end(&mut plain)?,
        2 => return decompress_snappy(bytes),
        3 => lz4_flex::frame::FrameDecoder::new(bytes).read_to_end(&mut plain)?,
        4 => zstd::Decoder::new(bytes)?.read_to_end(&mut plain)?,
        _ => bail!("unknown codec {codec}"),
    };
    Ok(plain)
}

fn decompress_snappy(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut decoder = snap::raw::Decoder::new();
    let Some(mut blocks) = bytes.strip_prefix(JAVA_SNAPPY_HEADER) else {
        return Ok(decoder.decompress_vec(bytes)?);
    };
    let mut plain = Vec::new();
    while let Ok(length) = blocks.try_get_u32() {
        plain.extend(decoder.decompress_vec(take(&mut blocks, length as usize)?)?);
    }
    Ok(plain)
}

/// Describes each batch of a fetch. A batch that the size limit cut short counts as its length.
pub fn decode(mut bytes: &[u8]) -> Result<Value> {
    let mut batches = Vec::new();
    while !bytes.is_empty() {
        let length = bytes.get(8..LOG_OVERHEAD).map(|mut field| field.get_u32() as usize);
        let Some(batch) = length.and_then(|length| bytes.split_off(..LOG_OVERHEAD + length)) else {
            batches.push(json!({"PartialBatchBytes": bytes.len()}));
            break;
        };
        batches.push(decode_batch(batch)?);
    }
    Ok(batches.into())
}

fn decode_batch(mut bytes: &[u8]) -> Result<Value> {
    let base_offset = bytes.try_get_i64()?;
    let _length = bytes.try_get_i32()?;
    let (leader_epoch, magic) = (bytes.try_get_i32()?, bytes.try_get_i8()?);
    let checksum_holds = bytes.try_get_u32()? == crc32c::crc32c(bytes);
    let attributes = bytes.try_get_i16()?;
    Ok(json!({
        "BaseOffset": base_offset,
        "LeaderEpoch": leader_epoch,
        "Magic": magic,
        "ChecksumHolds": checksum_holds,
        "Attributes": attributes,
        "LastOffsetDelta": bytes.try_get_i32()?,
        "BaseTimestamp": bytes.try_get_i64()?,
        "MaxTimestamp": bytes.try_get_i64()?,
        "ProducerId": bytes.try_get_i64()?,
        "ProducerEpoch": bytes.try_get_i16()?,
        "Sequence": bytes.try_get_i32()?,
        "Count": bytes.try_get_i32()?,
        "Payload": decompress(attributes & 7, bytes)?.escape_ascii().to_string(),
    }))
}
