//! Decoding that cannot be made to allocate more than a frame could justify.
//!
//! The codec reserves room for whatever count an array claims, so four bytes can abort the
//! process. We run it over a buffer that caps every length by the bytes that remain, on which a
//! frame that claims too much fails.

use std::ops::Range;

use bytes::{Buf, Bytes, TryGetError};
use kafka_protocol::protocol::buf::ByteBuf;
use kafka_protocol::protocol::{Decodable, HeaderVersion};

/// A tag is a varint too, and may be larger than the frame. Kafka's own are all below 100.
const LARGEST_TAG: usize = 1 << 16;

/// An entry of one byte can cost hundreds in the reply, so a frame's size alone is no bound.
const MAX_FIELDS: usize = 1_000_000;

pub(super) fn guarded<T: Decodable + HeaderVersion>(
    body: &Bytes,
    version: i16,
) -> Result<T, String> {
    let is_flexible = T::header_version(version) >= 2;
    let mut first = Guard::new(body, if is_flexible { Numbers::Exact } else { Numbers::Capped });
    let mut decoded = T::decode(&mut first, version);
    if first.fields > MAX_FIELDS {
        return Err(format!("it has more than the limit of {MAX_FIELDS} fields"));
    }
    if decoded.is_ok() && first.spoiled {
        drop(decoded);
        decoded = T::decode(&mut Guard::new(body, Numbers::Exact), version);
    }
    decoded.map_err(|error| error.to_string().trim().to_owned())
}

/// How 32-bit numbers are read. Any of them may be a length, except in a flexible version.
#[derive(PartialEq, Eq)]
enum Numbers {
    Capped,
    Exact,
}

/// Both runs use this type, so that the codec is compiled once.
struct Guard<'a> {
    body: &'a Bytes,
    rest: &'a [u8],
    numbers: Numbers,
    fields: usize,
    spoiled: bool,
}

impl<'a> Guard<'a> {
    fn new(body: &'a Bytes, numbers: Numbers) -> Self {
        Self { body, rest: body, numbers, fields: 0, spoiled: false }
    }

    fn count_field(&mut self) -> Result<(), TryGetError> {
        self.fields += 1;
        if self.fields > MAX_FIELDS {
            Err(TryGetError { requested: 1, available: 0 })
        } else {
            Ok(())
        }
    }
}

impl Buf for Guard<'_> {
    fn remaining(&self) -> usize {
        self.rest.len()
    }

    fn chunk(&self) -> &[u8] {
        self.rest
    }

    fn advance(&mut self, count: usize) {
        self.rest.advance(count);
    }

    fn try_get_i16(&mut self) -> Result<i16, TryGetError> {
        self.count_field().and_then(|()| self.rest.try_get_i16())
    }

    /// This also spoils numbers that are no lengths, which is why there is a second run.
    fn try_get_i32(&mut self) -> Result<i32, TryGetError> {
        self.count_field()?;
        let value = self.rest.try_get_i32()?;
        let cap = i32::try_from(self.remaining() + 1).unwrap_or(i32::MAX);
        if self.numbers == Numbers::Capped && value > cap {
            self.spoiled = true;
            return Ok(cap);
        }
        Ok(value)
    }

    /// The codec reads varints, and booleans, through this.
    fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
        self.count_field()?;
        let available = self.remaining();
        match unsigned_varint(&mut self.chunk()) {
            Some(requested) if requested > available + LARGEST_TAG => {
                Err(TryGetError { requested, available })
            }
            _ => self.rest.try_get_u8(),
        }
    }
}

impl ByteBuf for Guard<'_> {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.body.slice_ref(&self.rest[range])
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        let bytes = self.peek_bytes(0..size);
        self.advance(size);
        bytes
    }
}

/// Like the codec, this stops after five bytes whatever the last one says.
pub(super) fn unsigned_varint(input: &mut impl Buf) -> Option<usize> {
    let mut value = 0;
    for position in 0..5 {
        let byte = input.try_get_u8().ok()?;
        value |= usize::from(byte & 0x7f) << (7 * position);
        if byte < 0x80 {
            break;
        }
    }
    Some(value)
}
