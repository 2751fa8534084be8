//! A batch from its attributes on. What precedes them is filled in, or the checksum would stop all.

#![no_main]

use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{ProduceRequest, TopicName};
use kafka_protocol::protocol::Encodable;
use sim_core::{Isolation, TopicPartition};

/// Produce v8, with no client id.
const REQUEST_HEADER: &[u8] = b"\0\0\0\x08\0\0\0\0\xff\xff";

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let (length, checksum) = (body.len() as u32 + 9, crc_fast::crc32_iscsi(body));
    let batch =
        [&[0; 8][..], &length.to_be_bytes(), &[0, 0, 0, 0, 2], &checksum.to_be_bytes(), body]
            .concat();
    let data = PartitionProduceData::default().with_records(Some(batch.into()));
    let topic = TopicProduceData::default()
        .with_name(TopicName("t".into()))
        .with_partition_data(vec![data]);
    let mut frame = REQUEST_HEADER.to_vec();
    let request = ProduceRequest::default().with_acks(1).with_topic_data(vec![topic]);
    request.encode(&mut frame, 8).expect("a valid request");

    // Whatever was accepted must be readable.
    let cluster = fencepost_fuzz::serve([&frame[..], &frame[..]]);
    cluster.visible_records(&TopicPartition::new("t", 0), Isolation::ReadUncommitted);
});
