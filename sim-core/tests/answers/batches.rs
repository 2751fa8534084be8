//! What Kafka refuses in a batch, and what it quietly repairs.

use kafka_protocol::messages::produce_response::PartitionProduceResponse;
use sim_core::Isolation::ReadUncommitted;
use sim_core::{Batch, BatchBuilder, Compression};

use super::*;

const LEADER_EPOCH: usize = 12;
const CRC: usize = 17;
pub const ATTRIBUTES: usize = 21;
const MAX_TIMESTAMP: usize = 35;
pub const RECORDS: usize = 61;

/// Produces `batch` after `edit`, with its length and checksum put right.
pub fn produce_edited(
    kafka: &mut Harness,
    batch: &Batch,
    edit: impl FnOnce(&mut Vec<u8>),
) -> PartitionProduceResponse {
    let mut bytes = batch.bytes().to_vec();
    edit(&mut bytes);
    let (length, checksum) =
        (bytes.len() - LEADER_EPOCH, crc_fast::crc32_iscsi(&bytes[ATTRIBUTES..]));
    bytes[8..LEADER_EPOCH].copy_from_slice(&(length as u32).to_be_bytes());
    bytes[CRC..ATTRIBUTES].copy_from_slice(&checksum.to_be_bytes());
    let mut request = produce_request(None, batch);
    request.topic_data[0].partition_data[0].records = Some(bytes.into());
    kafka.call(1, 12, request).responses[0].partition_responses.remove(0)
}

fn compressed(compression: Compression) -> Batch {
    BatchBuilder { compression, ..BatchBuilder::default() }.build(&records(&["x"]))
}

#[test]
fn leader_epoch_and_largest_timestamp_are_overwritten_and_not_checked() {
    let kafka = &mut Harness::new(1);
    let batch = plain(&["x"]);
    let reply = produce_edited(kafka, &batch, |bytes| {
        bytes[LEADER_EPOCH..][..4].copy_from_slice(&7i32.to_be_bytes());
        bytes[MAX_TIMESTAMP..][..8].fill(0xff);
    });
    assert_eq!(reply.error_code, 0);
    let stored = Batch::split(kafka.fetch(0, ReadUncommitted).records.unwrap()).next().unwrap();
    assert_eq!((stored.leader_epoch(), stored.max_timestamp()), (0, batch.max_timestamp()));
}

#[test]
fn zstd_needs_v7() {
    let kafka = &mut Harness::new(1);
    let batch = compressed(Compression::Zstd);
    assert_eq!(
        [6, 7].map(|version| kafka.produce(version, None, &batch).error_code),
        [UNSUPPORTED_COMPRESSION_TYPE, 0]
    );
}

#[test]
fn oversized_batch_and_keyless_record_on_a_compacted_topic_are_refused() {
    let kafka = &mut Harness::new(1);
    assert_eq!(
        kafka.produce(12, None, &plain(&[&"x".repeat(1_048_588)])).error_code,
        MESSAGE_TOO_LARGE
    );
    kafka.set_topic_config("cleanup.policy", "compact");
    let reply = kafka.produce(12, None, &plain(&["a", "b"]));
    assert_eq!(
        (reply.error_code, reply.record_errors.len(), reply.base_offset),
        (INVALID_RECORD, 2, -1)
    );
}

#[test]
fn acks_0_gets_no_reply_and_a_failure_closes_the_connection() {
    let kafka = &mut Harness::new(1);
    let mut request = produce_request(None, &plain(&["x"])).with_acks(0);
    let sent = kafka.send(1, 12, request.clone());
    assert!(kafka.reply(&sent).is_none() && kafka.closed.is_empty());
    request.topic_data[0].name = text("missing");
    let sent = kafka.send(1, 12, request);
    assert_eq!(kafka.closed, [sent.connection]);
}

#[test]
fn marker_takes_the_timestamp_type_of_its_topic() {
    let kafka = &mut Harness::new(1);
    kafka.set_topic_config("message.timestamp.type", "LogAppendTime");
    let producer = kafka.init_and_begin(NEW);
    kafka.end_txn(5, ID, producer, COMMIT).unwrap();
    assert_eq!(kafka.fetch(1, ReadUncommitted).records.unwrap()[ATTRIBUTES + 1], 0x38);
}

#[test]
fn unknown_codec_is_noticed_by_the_log() {
    let reply =
        produce_edited(&mut Harness::new(1), &plain(&["x"]), |bytes| bytes[ATTRIBUTES + 1] = 7);
    assert_eq!((reply.error_code, reply.log_start_offset), (UNKNOWN_SERVER_ERROR, 0));
}

#[test]
fn unknown_magic_fails_every_partition_of_the_request() {
    let kafka = &mut Harness::new(1);
    let mut request = produce_request(None, &plain(&["x"]));
    let mut bytes = plain(&["x"]).bytes().to_vec();
    bytes[CRC - 1] = 3;
    let partitions = &mut request.topic_data[0].partition_data;
    partitions.push(partitions[0].clone().with_index(9).with_records(Some(bytes.into())));
    let reply = kafka.call(1, 12, request).responses.remove(0);
    assert!(
        reply.partition_responses.iter().all(|partition| partition.error_code == CORRUPT_MESSAGE)
    );
    assert!(kafka.values(ReadUncommitted).is_empty());
}

#[test]
fn transactional_batch_without_a_producer_passes_unless_it_must_be_recompressed() {
    let kafka = &mut Harness::new(1);
    let batch =
        BatchBuilder { transactional: true, ..BatchBuilder::default() }.build(&records(&["x"]));
    assert_eq!(kafka.produce(12, Some(ID), &batch).error_code, 0);
    kafka.set_topic_config("compression.type", "gzip");
    assert_eq!(kafka.produce(12, Some(ID), &batch).error_code, UNKNOWN_SERVER_ERROR);
}

#[test]
fn records_out_of_order_pass_only_if_they_are_not_compressed() {
    const FIRST_OFFSET_DELTA: usize = RECORDS + 3;
    let kafka = &mut Harness::new(1);
    let codes = [false, true].map(|is_snappy| {
        let edit = |bytes: &mut Vec<u8>| {
            bytes[FIRST_OFFSET_DELTA] = 2;
            if is_snappy {
                // One literal run, behind its length.
                let length = (bytes.len() - RECORDS) as u8;
                bytes.splice(RECORDS..RECORDS, [length, (length - 1) << 2]);
                bytes[ATTRIBUTES + 1] = 2;
            }
        };
        produce_edited(kafka, &plain(&["x", "y"]), edit).error_code
    });
    assert_eq!(codes, [0, UNKNOWN_SERVER_ERROR]);
}
