//! The five codecs. Kafka looks inside every batch, so we do too.
//!
//! Each of Java's readers takes a little more or less than its format allows, and so do these.

use std::io::{self, Read, Write};

use bytes::{Buf, Bytes};
use flate2::bufread::GzDecoder;
use lz4_flex::frame::Error::{ContentChecksumError, ContentLengthError};
use serde::Serialize;

/// A header and a trailer. Java does not look for a further member in less.
const GZIP_OVERHEAD: usize = 18;

const LZ4_MAGIC: &[u8] = b"\x04\x22\x4d\x18";
/// In the flags, which follow the magic.
const LZ4_INDEPENDENT_BLOCKS: u8 = 0x20;

/// Java's snappy stream opens with these bytes, then two version numbers.
const SNAPPY_JAVA_MAGIC: &[u8] = b"\x82SNAPPY\0";
const SNAPPY_JAVA_HEADER: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Compression {
    #[default]
    None,
    Gzip,
    Snappy,
    Lz4,
    Zstd,
}

#[derive(Debug, thiserror::Error)]
pub enum ExpandError {
    #[error("the batch expands past {0} bytes; fencepost.max.expanded.batch.bytes sets that limit")]
    TooLarge(usize),
    #[error("the batch does not decompress: {0}")]
    Garbage(#[from] io::Error),
}

impl Compression {
    /// In the order of their ids.
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    pub(crate) fn expand(self, input: Bytes, limit: usize) -> Result<Bytes, ExpandError> {
        let mut output = Output { bytes: Vec::new(), limit };
        match self {
            Self::None => return Ok(input),
            Self::Gzip => expand_gzip(&input, &mut output)?,
            Self::Snappy => expand_snappy(&input, &mut output)?,
            Self::Lz4 => expand_lz4(&input, &mut output)?,
            Self::Zstd if input.is_empty() => {}
            Self::Zstd => output.append(zstd::Decoder::with_buffer(&input[..])?)?,
        }
        Ok(output.bytes.into())
    }

    pub(crate) fn compress(self, input: &[u8]) -> Vec<u8> {
        let mut output = Vec::new();
        self.write(input, &mut output).expect("writing to memory cannot fail");
        output
    }

    fn write(self, input: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::None => output.write_all(input),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(output, Default::default());
                encoder.write_all(input)?;
                encoder.try_finish()
            }
            Self::Snappy => {
                let block = snap::raw::Encoder::new().compress_vec(input)?;
                output.write_all(SNAPPY_JAVA_HEADER)?;
                output.write_all(&(block.len() as u32).to_be_bytes())?;
                output.write_all(&block)
            }
            Self::Lz4 => {
                let mut encoder = lz4_flex::frame::FrameEncoder::new(output);
                encoder.write_all(input)?;
                Ok(encoder.try_finish()?)
            }
            Self::Zstd => zstd::stream::copy_encode(input, output, 0),
        }
    }
}

struct Output {
    bytes: Vec<u8>,
    limit: usize,
}

impl Output {
    fn append(&mut self, decoder: impl Read) -> Result<(), ExpandError> {
        let room = self.limit - self.bytes.len();
        if decoder.take(room as u64 + 1).read_to_end(&mut self.bytes)? > room {
            return Err(ExpandError::TooLarge(self.limit));
        }
        Ok(())
    }

    fn append_snappy(&mut self, block: &[u8]) -> Result<(), ExpandError> {
        let start = self.bytes.len();
        let end = start + snap::raw::decompress_len(block).map_err(io::Error::from)?;
        if end > self.limit {
            return Err(ExpandError::TooLarge(self.limit));
        }
        self.bytes.resize(end, 0);
        let expanded = snap::raw::Decoder::new().decompress(block, &mut self.bytes[start..]);
        expanded.map(drop).map_err(garbage)
    }
}

fn garbage(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> ExpandError {
    io::Error::other(cause).into()
}

/// Members follow each other, and whatever is not a member ends the batch.
///
/// The decoder is built on the stack. Inlined, it has every batch touch a dozen pages of it.
#[inline(never)]
fn expand_gzip(mut input: &[u8], output: &mut Output) -> Result<(), ExpandError> {
    output.append(GzDecoder::new(&mut input))?;
    while input.len() > GZIP_OVERHEAD
        && let member = GzDecoder::new(&mut input)
        && member.header().is_some()
    {
        output.append(member)?;
    }
    Ok(())
}

/// librdkafka sends one raw block, and Java a stream of blocks, each behind its length. Streams
/// may follow each other.
fn expand_snappy(input: &[u8], output: &mut Output) -> Result<(), ExpandError> {
    let stream = input.get(SNAPPY_JAVA_HEADER.len()..);
    let Some(mut blocks) = stream.filter(|_| input.starts_with(SNAPPY_JAVA_MAGIC)) else {
        return output.append_snappy(input);
    };
    loop {
        if let Some(next_stream) = blocks.strip_prefix(SNAPPY_JAVA_HEADER) {
            blocks = next_stream;
        } else if let Ok(length) = blocks.try_get_u32() {
            let block = blocks.split_off(..length as usize);
            output.append_snappy(block.ok_or_else(|| garbage("a snappy block is cut short"))?)?;
        } else {
            return Ok(());
        }
    }
}

/// Kafka reads the first frame to its end mark, and checks neither its content's size nor checksum.
fn expand_lz4(input: &[u8], output: &mut Output) -> Result<(), ExpandError> {
    match input.strip_prefix(LZ4_MAGIC).and_then(<[u8]>::first) {
        Some(flags) if flags & LZ4_INDEPENDENT_BLOCKS != 0 => {}
        Some(_) => return Err(garbage("its LZ4 blocks are linked; Kafka needs independent ones")),
        None => return Err(garbage("it does not begin with a standard LZ4 frame")),
    }
    // The decoder takes the end of the input for an end mark, but gives itself away by reading on.
    let mut beyond = &[0][..];
    let read = output.append(lz4_flex::frame::FrameDecoder::new(Read::chain(input, &mut beyond)));
    let is_unchecked = |error: &io::Error| {
        let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
        matches!(cause, Some(ContentChecksumError | ContentLengthError { .. }))
    };
    match read {
        _ if beyond.is_empty() => Err(garbage("its LZ4 frame is cut short")),
        Err(ExpandError::Garbage(error)) if is_unchecked(&error) => Ok(()),
        read => read,
    }
}
