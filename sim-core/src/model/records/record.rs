//! The records inside a batch. The codec's own reader trusts counts and merges headers.

use bytes::{Buf, BufMut, Bytes};

use crate::model::{Offset, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// Where it was read from. Building a batch numbers its records afresh.
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub key: Option<Bytes>,
    pub value: Option<Bytes>,
    /// In order. A key may repeat.
    pub headers: Vec<(Bytes, Option<Bytes>)>,
}

impl Record {
    /// Of its key, value and headers.
    pub(crate) fn size(&self) -> usize {
        let size = |field: &Option<Bytes>| field.as_ref().map_or(0, Bytes::len);
        let headers = self.headers.iter().map(|(key, value)| key.len() + size(value));
        size(&self.key) + size(&self.value) + headers.sum::<usize>()
    }

    pub(crate) fn encode(&self, offset_delta: i64, base: Timestamp, output: &mut Vec<u8>) {
        let sizes = [&self.key, &self.value].map(|field| field.as_ref().map_or(0, Bytes::len));
        let mut body = Vec::with_capacity(sizes[0] + sizes[1] + 32);
        body.push(0);
        put_varint(&mut body, self.timestamp.0.wrapping_sub(base.0));
        put_varint(&mut body, offset_delta);
        put_field(&mut body, self.key.as_deref());
        put_field(&mut body, self.value.as_deref());
        put_varint(&mut body, self.headers.len() as i64);
        for (key, value) in &self.headers {
            put_field(&mut body, Some(key));
            put_field(&mut body, value.as_deref());
        }
        put_field(output, Some(&body));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a record is malformed: {0}")]
pub struct MalformedRecord(pub &'static str);

const CUT_SHORT: MalformedRecord = MalformedRecord("it ends before its fields do");

/// A record in place, so that checking a batch allocates nothing.
pub(crate) struct RawRecord<'a> {
    /// Without the field that gives it.
    pub size: usize,
    pub offset_delta: i64,
    pub timestamp_delta: i64,
    pub key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
    headers: &'a [u8],
}

impl<'a> RawRecord<'a> {
    pub fn read(input: &mut &'a [u8]) -> Result<Self, MalformedRecord> {
        let body = &mut get_field(input)?.ok_or(MalformedRecord("its size is negative"))?;
        let size = body.len();
        let _attributes = body.try_get_u8().map_err(|_| CUT_SHORT)?;
        let timestamp_delta = get_varint(body, 10)?;
        let offset_delta = get_varint(body, 5)?;
        let (key, value) = (get_field(body)?, get_field(body)?);
        let header_count = get_varint(body, 5)?;
        if header_count < 0 {
            return Err(MalformedRecord("its header count is negative"));
        }
        let headers = *body;
        for _ in 0..header_count {
            get_header(body)?;
        }
        if !body.is_empty() {
            return Err(MalformedRecord("its size is more than its fields take"));
        }
        Ok(Self { size, offset_delta, timestamp_delta, key, value, headers })
    }

    /// `source` is the buffer that this record was read from.
    pub fn to_record(&self, source: &Bytes, offset: Offset, timestamp: Timestamp) -> Record {
        let share = |field: &[u8]| source.slice_ref(field);
        let mut rest = self.headers;
        let headers = std::iter::from_fn(|| get_header(&mut rest).ok());
        Record {
            offset,
            timestamp,
            key: self.key.map(share),
            value: self.value.map(share),
            headers: headers.map(|(key, value)| (share(key), value.map(share))).collect(),
        }
    }
}

fn get_header<'a>(input: &mut &'a [u8]) -> Result<(&'a [u8], Option<&'a [u8]>), MalformedRecord> {
    let key = get_field(input)?.ok_or(MalformedRecord("a header has no key"))?;
    Ok((key, get_field(input)?))
}

fn get_field<'a>(input: &mut &'a [u8]) -> Result<Option<&'a [u8]>, MalformedRecord> {
    let Ok(length) = usize::try_from(get_varint(input, 5)?) else {
        return Ok(None);
    };
    input.split_off(..length).ok_or(CUT_SHORT).map(Some)
}

fn put_field(output: &mut Vec<u8>, field: Option<&[u8]>) {
    put_varint(output, field.map_or(-1, |bytes| bytes.len() as i64));
    output.put_slice(field.unwrap_or_default());
}

fn get_varint(input: &mut &[u8], max_bytes: u32) -> Result<i64, MalformedRecord> {
    let mut zigzag = 0u64;
    for position in 0..max_bytes {
        let byte = *input.split_off_first().ok_or(CUT_SHORT)?;
        zigzag |= u64::from(byte & 0x7f) << (7 * position);
        if byte < 0x80 {
            return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        }
    }
    Err(MalformedRecord("a varint is too long"))
}

fn put_varint(output: &mut Vec<u8>, value: i64) {
    put_unsigned_varint(output, ((value << 1) ^ (value >> 63)) as u64);
}

pub(super) fn put_unsigned_varint(output: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        output.push(value as u8 | 0x80);
        value >>= 7;
    }
    output.push(value as u8);
}
