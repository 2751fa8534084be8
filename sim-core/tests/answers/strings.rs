//! Strings that are not UTF-8, or too long.

use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::protocol::Request;

use super::*;

/// The codec writes only UTF-8, so this stands in for [`BAD`] until the frame is made.
const STAND_IN: &str = "a???b";
const BAD: &[u8] = b"a\xff\xe2\x82b";
const MENDED: &str = "a\u{fffd}\u{fffd}b";

fn call_spoiled<R: Request>(kafka: &mut Harness, version: i16, request: R) -> R::Response {
    let mut frame = encode(version, &request, STAND_IN).to_vec();
    while let Some(at) = frame.windows(BAD.len()).position(|it| it == STAND_IN.as_bytes()) {
        frame[at..][..BAD.len()].copy_from_slice(BAD);
    }
    let sent = kafka.send_encoded::<R>(1, version, frame.into());
    kafka.reply(&sent).expect("no reply")
}

fn commit(group: &str, metadata: &str) -> OffsetCommitRequest {
    let partition =
        OffsetCommitRequestPartition::default().with_committed_metadata(Some(text(metadata)));
    let topic = OffsetCommitRequestTopic::default()
        .with_name(text("orders"))
        .with_partitions(vec![partition]);
    OffsetCommitRequest::default().with_group_id(text(group)).with_topics(vec![topic])
}

#[test]
fn bytes_that_are_not_utf8_become_replacement_characters() {
    for version in [2, 8] {
        let kafka = &mut Harness::new(1);
        let reply = call_spoiled(kafka, version, commit(STAND_IN, STAND_IN));
        assert_eq!(reply.topics[0].partitions[0].error_code, 0);
        let fetch = OffsetFetchRequest::default().with_group_id(text(MENDED)).with_topics(None);
        assert_eq!(kafka.call(1, 7, fetch).topics[0].partitions[0].metadata, Some(text(MENDED)));
    }
}

#[test]
fn transactional_id_is_read_alike_by_its_coordinator_and_by_produce() {
    let kafka = &mut Harness::new(1);
    let batch = transactional(kafka.init(MENDED), 0, &["x"]);
    let reply = call_spoiled(kafka, 12, produce_request(Some(STAND_IN), &batch));
    assert_eq!(reply.responses[0].partition_responses[0].error_code, 0);
}

#[test]
fn binary_fields_beside_such_strings_stay_as_they_are() {
    let kafka = &mut Harness::new(1);
    let binary = bytes::Bytes::from(BAD.repeat(10_000));
    let protocol =
        JoinGroupRequestProtocol::default().with_name(text(STAND_IN)).with_metadata(binary.clone());
    let join = JoinGroupRequest::default()
        .with_group_id(text("g"))
        .with_group_instance_id(Some(text("i")))
        .with_session_timeout_ms(30_000)
        .with_rebalance_timeout_ms(30_000)
        .with_protocol_type(text("other"))
        .with_protocols(vec![protocol]);
    let member_id = call_spoiled(kafka, 9, join).member_id;
    let assignment = SyncGroupRequestAssignment::default()
        .with_member_id(member_id.clone())
        .with_assignment(binary.clone());
    let sync = SyncGroupRequest::default()
        .with_group_id(text("g"))
        .with_member_id(member_id)
        .with_generation_id(1)
        .with_assignments(vec![assignment]);
    assert!(call_spoiled(kafka, 3, sync).assignment == binary);
    let describe = DescribeGroupsRequest::default().with_groups(vec![text("g")]);
    let group = kafka.call(1, 5, describe).groups.remove(0);
    assert_eq!((&*group.protocol_data, &*group.members[0].client_id), (MENDED, MENDED));
    assert!(group.members[0].member_metadata == binary);
}

#[test]
fn string_past_32767_bytes_closes_the_connection_even_in_a_flexible_version() {
    let kafka = &mut Harness::new(1);
    let reply = kafka.call(1, 8, commit("g", &"x".repeat(32_767)));
    assert_eq!(reply.topics[0].partitions[0].error_code, OFFSET_METADATA_TOO_LARGE);
    let sent = kafka.send(1, 8, commit("g", &"x".repeat(32_768)));
    assert_eq!(kafka.closed, [sent.connection]);
}
