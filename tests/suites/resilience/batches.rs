//! The codes are Kafka's. The differential tester sends it the same kinds of batch.

use kafka_protocol::ResponseError::{CorruptMessage, InvalidRecord, MessageTooLarge};
use sim_core::Compression;

use crate::Broker;
use crate::raw::zeros;

const LENGTH: usize = 8;
const MAGIC: usize = 16;
const CRC: usize = 17;
const ATTRIBUTES: usize = 21;
const LAST_OFFSET_DELTA: usize = 23;
const RECORD_COUNT: usize = 57;
const RECORDS: usize = 61;

fn put(batch: &mut [u8], at: usize, value: u32) {
    batch[at..at + 4].copy_from_slice(&value.to_be_bytes());
}

/// With its length and checksum put right, so that the broker has to look further.
fn sealed(mut batch: Vec<u8>) -> Vec<u8> {
    let (length, checksum) = (batch.len() - 12, crc_fast::crc32_iscsi(&batch[ATTRIBUTES..]));
    put(&mut batch, LENGTH, length as u32);
    put(&mut batch, CRC, checksum);
    batch
}

fn edited(edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut batch = zeros(10, Compression::None);
    edit(&mut batch);
    batch
}

fn with_body(compression: Compression, body: &[u8]) -> Vec<u8> {
    sealed([&zeros(1, compression)[..RECORDS], body].concat())
}

#[test]
fn malformed_batch_gets_kafkas_code() {
    let broker = &mut Broker::start(&[]);
    let many_records = |batch: &mut Vec<u8>| {
        put(batch, RECORD_COUNT, 0x7fff_ffff);
        put(batch, LAST_OFFSET_DELTA, 0x7fff_fffe);
    };
    let batches = [
        ("checksum", edited(|batch| batch[CRC] ^= 1), CorruptMessage),
        ("short length", edited(|batch| put(batch, LENGTH, 5)), CorruptMessage),
        ("long length", edited(|batch| put(batch, LENGTH, 5000)), InvalidRecord),
        ("old magic", edited(|batch| batch[MAGIC] = 1), InvalidRecord),
        ("unknown magic", edited(|batch| batch[MAGIC] = 3), CorruptMessage),
        ("count", sealed(edited(|batch| put(batch, RECORD_COUNT, 2))), InvalidRecord),
        ("huge count", sealed(edited(many_records)), InvalidRecord),
        ("record size", sealed(edited(|batch| batch[RECORDS] = 0x7e)), InvalidRecord),
    ];
    for (what, batch, error) in batches {
        assert_eq!(broker.connect().produce(batch), Err(error), "{what}");
        broker.assert_healthy();
    }
    for compression in Compression::ALL {
        assert_ne!(
            broker.connect().produce(with_body(compression, b"neither compressed nor a record")),
            Ok(())
        );
        broker.assert_healthy();
    }
}

#[test]
fn batch_that_expands_to_gigabytes_is_too_large() {
    let broker = &mut Broker::start(&["message.max.bytes=16000000"]);
    let repeated =
        |compression| with_body(compression, &zeros(1 << 20, compression)[RECORDS..].repeat(4096));
    let claims_4_gib = with_body(Compression::Snappy, b"\xff\xff\xff\xff\x0f");
    for bomb in [repeated(Compression::Zstd), repeated(Compression::Gzip), claims_4_gib] {
        assert_eq!(broker.connect().produce(bomb), Err(MessageTooLarge));
        broker.assert_healthy();
    }
    broker.assert_logged("fencepost.max.expanded.batch.bytes");
}
