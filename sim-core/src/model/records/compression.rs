//! The five codecs. Kafka looks inside every batch, so we do too.

use std::io::{self, Read, Write};

use bytes::{Buf, Bytes};
use serde::Serialize;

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
        match self {
            Self::None => Ok(input),
            Self::Gzip => expand_gzip(&input, limit),
            Self::Snappy => expand_snappy(&input, limit),
            Self::Lz4 => read_all(lz4_flex::frame::FrameDecoder::new(&input[..]), limit),
            Self::Zstd => read_all(zstd::Decoder::with_buffer(&input[..])?, limit),
        }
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

fn read_all(decoder: impl Read, limit: usize) -> Result<Bytes, ExpandError> {
    let mut output = Vec::new();
    decoder.take(limit as u64 + 1).read_to_end(&mut output)?;
    if output.len() > limit {
        return Err(ExpandError::TooLarge(limit));
    }
    Ok(output.into())
}

/// The decoder is built on the stack. Inlined, it has every batch touch a dozen pages of it.
#[inline(never)]
fn expand_gzip(input: &[u8], limit: usize) -> Result<Bytes, ExpandError> {
    read_all(flate2::bufread::MultiGzDecoder::new(input), limit)
}

/// librdkafka sends one raw block, and Java a stream of blocks, each behind its length.
fn expand_snappy(input: &[u8], limit: usize) -> Result<Bytes, ExpandError> {
    let mut output = Vec::new();
    let mut expand_block = |block: &[u8]| {
        let start = output.len();
        let end = start + snap::raw::decompress_len(block).map_err(io::Error::from)?;
        if end > limit {
            return Err(ExpandError::TooLarge(limit));
        }
        output.resize(end, 0);
        let expanded = snap::raw::Decoder::new().decompress(block, &mut output[start..]);
        expanded.map(drop).map_err(|error| ExpandError::Garbage(error.into()))
    };
    match input.get(SNAPPY_JAVA_HEADER.len()..) {
        Some(mut blocks) if input.starts_with(SNAPPY_JAVA_MAGIC) => {
            while let Ok(length) = blocks.try_get_u32() {
                let (block, rest) = blocks
                    .split_at_checked(length as usize)
                    .ok_or_else(|| io::Error::from(io::ErrorKind::UnexpectedEof))?;
                expand_block(block)?;
                blocks = rest;
            }
        }
        _ => expand_block(input)?,
    }
    Ok(output.into())
}
