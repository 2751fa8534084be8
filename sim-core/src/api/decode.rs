//! Decoding that cannot be made to allocate more than a frame could justify.
//!
//! The codec reserves room for whatever count an array claims, so four bytes can abort the
//! process. We run it over a buffer that caps every length by the bytes that remain, on which a
//! frame that claims too much fails.
//!
//! The codec also refuses a string that is not UTF-8, where Java puts in U+FFFD, and takes one of
//! any length, where Java refuses. So the same buffer hands it every run of bytes as Java would read
//! a string, and the few fields that are binary get their own bytes back afterwards.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use bytes::{Buf, Bytes, TryGetError};
use kafka_protocol::messages::RequestHeader;
use kafka_protocol::protocol::Decodable;
use kafka_protocol::protocol::buf::ByteBuf;

use super::Api;

/// As on Kafka, even in the versions whose lengths could say more.
const MAX_STRING_BYTES: usize = i16::MAX as usize;
pub(super) const LONG_STRING: &str = "a string is longer than 32767 bytes";

/// A tag is a varint too, and may be larger than the frame. Kafka's own are all below 100.
const LARGEST_TAG: usize = 1 << 16;

/// An entry of one byte can cost hundreds in the reply, so a frame's size alone is no bound.
const MAX_FIELDS: usize = 1_000_000;

/// Takes the header off a frame.
pub(crate) fn read_header(frame: &mut Bytes, version: i16) -> Result<RequestHeader, String> {
    let mut guard = Guard::new(frame, Numbers::Exact);
    let header = guard.decode(version)?;
    guard.check_strings()?;
    frame.advance(frame.len() - guard.remaining());
    Ok(header)
}

pub(super) fn guarded<A: Api>(body: &Bytes, version: i16) -> Result<A, String> {
    let is_flexible = A::header_version(version) >= 2;
    let mut guard = Guard::new(body, if is_flexible { Numbers::Exact } else { Numbers::Capped });
    let mut request: A = guard.decode(version)?;
    if guard.spoiled {
        drop(request);
        guard = Guard::new(body, Numbers::Exact);
        request = guard.decode(version)?;
    }
    for field in request.binary_fields() {
        if let Some(original) = guard.suspects.remove(&field.as_ptr()) {
            *field = original.bytes;
        }
    }
    guard.check_strings().map(|()| request)
}

/// The text that Java makes of these bytes, and whether a reply could not carry it.
pub(super) fn as_java_string(bytes: &Bytes) -> (Bytes, bool) {
    let text = match String::from_utf8_lossy(bytes) {
        Cow::Borrowed(_) => bytes.clone(),
        Cow::Owned(mended) => mended.into(),
    };
    let is_too_long = text.len() > MAX_STRING_BYTES;
    (text, is_too_long)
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
    /// By the address of what the codec was given.
    suspects: BTreeMap<*const u8, Suspect>,
}

/// Bytes that are either binary, or not a sound string.
struct Suspect {
    bytes: Bytes,
    is_too_long: bool,
    _text: Bytes,
}

impl<'a> Guard<'a> {
    fn new(body: &'a Bytes, numbers: Numbers) -> Self {
        Self { body, rest: body, numbers, fields: 0, spoiled: false, suspects: BTreeMap::new() }
    }

    fn decode<T: Decodable>(&mut self, version: i16) -> Result<T, String> {
        let decoded = T::decode(self, version);
        if self.fields > MAX_FIELDS {
            return Err(format!("it has more than the limit of {MAX_FIELDS} fields"));
        }
        decoded.map_err(|error| error.to_string().trim().to_owned())
    }

    fn check_strings(&self) -> Result<(), String> {
        let has_long = self.suspects.values().any(|string| string.is_too_long);
        if has_long { Err(LONG_STRING.to_owned()) } else { Ok(()) }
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
        let (text, is_too_long) = as_java_string(&bytes);
        if is_too_long || text.as_ptr() != bytes.as_ptr() {
            // The clone keeps that address from being used again.
            self.suspects
                .insert(text.as_ptr(), Suspect { bytes, is_too_long, _text: text.clone() });
        }
        text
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
