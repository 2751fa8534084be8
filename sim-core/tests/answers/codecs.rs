//! What Java's readers take of each codec's format.

use std::io::Write;

use lz4_flex::frame::{BlockMode, FrameEncoder, FrameInfo};
use sim_core::Compression::{self, Gzip, Lz4, Snappy, Zstd};
use sim_core::Isolation::ReadUncommitted;

use super::batches::{ATTRIBUTES, RECORDS, produce_edited};
use super::*;

const VALUES: [&str; 2] = ["first", "other"];
const UNREADABLE: i16 = UNKNOWN_SERVER_ERROR;
const JUNK: &[u8] = b"this is not part of any format";
/// The same in LZ4 and zstd.
const SKIPPABLE: &[u8] = b"\x50\x2a\x4d\x18\x02\0\0\0hi";

/// The records of a batch, uncompressed. Each half is one record.
fn body() -> Vec<u8> {
    plain(&VALUES).bytes()[RECORDS..].to_vec()
}

fn in_halves(compress: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    body().chunks(body().len() / 2).flat_map(compress).collect()
}

fn without_last(count: usize, bytes: &[u8]) -> Vec<u8> {
    bytes[..bytes.len() - count].to_vec()
}

fn spoiled(from_end: usize, bytes: &[u8]) -> Vec<u8> {
    let mut spoiled = bytes.to_vec();
    spoiled[bytes.len() - from_end] ^= 1;
    spoiled
}

fn produce(kafka: &mut Harness, codec: Compression, payload: &[u8]) -> i16 {
    let edit = |bytes: &mut Vec<u8>| {
        bytes.splice(RECORDS.., payload.to_vec());
        bytes[ATTRIBUTES + 1] = codec as u8;
    };
    produce_edited(kafka, &plain(&VALUES), edit).error_code
}

#[track_caller]
fn assert_answers(codec: Compression, cases: &[(&str, Vec<u8>, i16)]) {
    for (case, payload, code) in cases {
        let kafka = &mut Harness::new(1);
        assert_eq!(produce(kafka, codec, payload), *code, "{case}");
        assert_eq!(kafka.values(ReadUncommitted) == VALUES, *code == 0, "{case}");
    }
}

fn lz4(frame: FrameInfo, input: &[u8]) -> Vec<u8> {
    let mut encoder = FrameEncoder::with_frame_info(frame, Vec::new());
    encoder.write_all(input).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn lz4_is_one_whole_frame_of_independent_blocks() {
    let with = |frame| lz4(frame, &body());
    let frame = with(FrameInfo::new());
    let summed = with(FrameInfo::new().content_checksum(true));
    let block_summed = with(FrameInfo::new().block_checksums(true));
    let sized = |input: &[u8]| lz4(FrameInfo::new().content_size(Some(input.len() as u64)), input);
    let wrong_size = [&sized(b"short")[..15], &sized(&body())[15..]].concat();
    let block = lz4_flex::compress(&body());
    let legacy = [b"\x02\x21\x4c\x18", &(block.len() as u32).to_le_bytes(), &*block].concat();
    assert_answers(
        Lz4,
        &[
            ("linked blocks", with(FrameInfo::new().block_mode(BlockMode::Linked)), UNREADABLE),
            ("the legacy format", legacy, UNREADABLE),
            ("a content size", sized(&body()), 0),
            ("a wrong content size", wrong_size, 0),
            ("a content checksum", summed.clone(), 0),
            ("a wrong content checksum", spoiled(1, &summed), 0),
            ("a missing content checksum", without_last(4, &summed), UNREADABLE),
            ("block checksums", block_summed.clone(), 0),
            ("a wrong block checksum", spoiled(5, &block_summed), UNREADABLE),
            ("no end mark", without_last(4, &frame), UNREADABLE),
            ("half an end mark", without_last(2, &frame), UNREADABLE),
            ("junk after the frame", [&frame, JUNK].concat(), 0),
            ("a skippable frame first", [SKIPPABLE, &frame].concat(), UNREADABLE),
            ("two frames", in_halves(|half| lz4(FrameInfo::new(), half)), INVALID_RECORD),
            ("nothing", Vec::new(), UNREADABLE),
        ],
    );
}

fn gzip(input: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(input).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn gzip_is_any_number_of_members_and_then_anything_else() {
    let member = gzip(&body());
    assert_answers(
        Gzip,
        &[
            ("two members", in_halves(gzip), 0),
            ("an empty member first", [gzip(b""), member.clone()].concat(), 0),
            ("junk after the member", [&member, JUNK].concat(), 0),
            ("a header after the member", [&member, &member[..10]].concat(), 0),
            ("a bad second member", [&member, &member[..10], &[0xff; 30]].concat(), UNREADABLE),
            ("the records twice", member.repeat(2), INVALID_RECORD),
            ("a wrong checksum", spoiled(8, &member), UNREADABLE),
            ("no trailer", without_last(8, &member), UNREADABLE),
            ("nothing", Vec::new(), UNREADABLE),
        ],
    );
}

fn snappy_stream(input: &[u8]) -> Vec<u8> {
    let block = snap::raw::Encoder::new().compress_vec(input).unwrap();
    [&b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01"[..], &(block.len() as u32).to_be_bytes(), &block].concat()
}

#[test]
fn snappy_is_one_raw_block_or_javas_streams() {
    let stream = snappy_stream(&body());
    let raw = &stream[20..];
    let mut framed = Vec::new();
    snap::write::FrameEncoder::new(&mut framed).write_all(&body()).unwrap();
    assert_answers(
        Snappy,
        &[
            ("a raw block", raw.to_vec(), 0),
            ("junk after a raw block", [raw, JUNK].concat(), UNREADABLE),
            ("a stream", stream.clone(), 0),
            ("two streams", in_halves(snappy_stream), 0),
            ("less than a length after a stream", [&stream, &JUNK[..3]].concat(), 0),
            ("junk after a stream", [&stream, JUNK].concat(), UNREADABLE),
            ("a block cut short", without_last(2, &stream), UNREADABLE),
            ("Google's framing", framed, UNREADABLE),
        ],
    );
}

#[test]
fn zstd_is_any_number_of_frames_with_windows_up_to_128_mib() {
    let zstd = |input: &[u8]| zstd::bulk::compress(input, 1).unwrap();
    let frame = zstd(&body());
    let with_window = |log: u8| {
        let last_raw_block = ((body().len() as u32) << 3 | 1).to_le_bytes();
        [&frame[..4], &[0, (log - 10) << 3], &last_raw_block[..3], &body()].concat()
    };
    assert_answers(
        Zstd,
        &[
            ("two frames", in_halves(zstd), 0),
            ("skippable frames", [SKIPPABLE, &frame, SKIPPABLE].concat(), 0),
            ("junk after the frame", [&frame, JUNK].concat(), UNREADABLE),
            ("a frame cut short", without_last(3, &frame), UNREADABLE),
            ("a window of 128 MiB", with_window(27), 0),
            ("a window of 256 MiB", with_window(28), UNREADABLE),
            ("nothing", Vec::new(), INVALID_RECORD),
        ],
    );
}

#[test]
fn size_limit_for_a_record_counts_only_in_a_compressed_batch() {
    let record_size = body().len() / 2 - 1;
    for (limit, code) in [(record_size, 0), (record_size - 1, INVALID_RECORD)] {
        let kafka = &mut Harness::new(1);
        kafka.set_topic_config("max.decompressed.message.bytes", &limit.to_string());
        assert_eq!(produce(kafka, Gzip, &gzip(&body())), code);
        assert_eq!(produce(kafka, Compression::None, &body()), 0);
    }
}
