//! Coordinators write their state to the internal topics, and answer once it is replicated.

use std::time::Duration;

use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use serde_json::json;
use sim_core::{Offset, Record, TopicPartition};

use super::*;

const OFFSETS: &str = "__consumer_offsets";
const TRANSACTIONS: &str = "__transaction_state";
const REPLICA_LAG: Duration = Duration::from_secs(30);

/// Node 1 leads the one partition of each internal topic.
fn cluster(marker_delay: Option<Duration>) -> Harness {
    let mut kafka = Harness::with(3, |config| {
        config.marker_delay = marker_delay;
        config.settings.set("offsets.topic.num.partitions", "1").unwrap();
        config.settings.set("transaction.state.log.num.partitions", "1").unwrap();
    });
    kafka.command(json!({ "move-coordinator": { "group": "readers", "node": 1 } }));
    kafka.command(json!({ "move-coordinator": { "transactional-id": ID, "node": 1 } }));
    kafka
}

fn records_in(kafka: &Harness, topic: &str) -> Vec<Record> {
    kafka.cluster.visible_records(&TopicPartition::new(topic, 0), ReadCommitted)
}

/// Of offset 7, with as many entries of 4,000 bytes of metadata as asked for, or else one of none.
fn commit(heavy: usize) -> OffsetCommitRequest {
    let partition = OffsetCommitRequestPartition::default()
        .with_committed_offset(7)
        .with_committed_metadata(Some(text(&"x".repeat(4000 * heavy.min(1)))));
    let topic = OffsetCommitRequestTopic::default()
        .with_name(text("orders"))
        .with_partitions(vec![partition; heavy.max(1)]);
    OffsetCommitRequest::default().with_group_id(text("readers")).with_topics(vec![topic])
}

fn delete_topic(kafka: &mut Harness, name: &str) -> i16 {
    let request = DeleteTopicsRequest::default().with_topic_names(vec![text(name)]);
    kafka.call(1, 5, request.with_timeout_ms(1000)).responses[0].error_code
}

fn code(reply: OffsetCommitResponse) -> i16 {
    reply.topics[0].partitions[0].error_code
}

#[test]
fn offset_commit_is_one_record_in_kafkas_format_and_its_deletion_a_tombstone() {
    let kafka = &mut cluster(None);
    assert_eq!(code(kafka.call(1, 9, commit(0))), 0);
    let [record] = records_in(kafka, OFFSETS).try_into().unwrap();
    assert_eq!(record.key.as_deref().unwrap(), b"\0\x01\0\x07readers\0\x06orders\0\0\0\0");
    let (time, topic) = (record.timestamp.0.to_be_bytes(), kafka.topic_id("orders"));
    let value: [&[u8]; 7] =
        [&[0, 4], &7_i64.to_be_bytes(), &[0xff; 4], &[1], &time, &[1, 0, 16], topic.as_bytes()];
    assert_eq!(record.value.unwrap(), value.concat());

    kafka.call(1, 2, DeleteGroupsRequest::default().with_groups_names(vec![text("readers")]));
    let tombstone = records_in(kafka, OFFSETS).remove(1);
    assert_eq!((tombstone.key, tombstone.value), (record.key, None));
}

#[test]
fn transaction_log_has_each_state_and_only_committed_offsets_are_visible() {
    for (commits, statuses) in [(COMMIT, [0, 1, 2, 4]), (ABORT, [0, 1, 3, 5])] {
        let kafka = &mut cluster(Some(Duration::ZERO));
        let producer = kafka.init(ID);
        assert_eq!(kafka.stage_offset(5, producer), 0);
        assert_eq!(records_in(kafka, OFFSETS), []);
        kafka.end_txn(5, ID, producer, commits).unwrap();
        assert_eq!(records_in(kafka, OFFSETS).len(), usize::from(commits));
        let records = records_in(kafka, TRANSACTIONS);
        assert!(records.iter().all(|record| record.key.as_deref().unwrap() == b"\0\0\0\x02tx"));
        assert_eq!(Vec::from_iter(records.into_iter().map(|it| it.value.unwrap()[16])), statuses);
    }
}

#[test]
fn offset_commit_fails_after_five_seconds_behind_a_frozen_follower_and_takes_effect() {
    let kafka = &mut cluster(None);
    kafka.on_node("stall", 3);
    let sent = kafka.send(1, 9, commit(0));
    kafka.wait(Duration::from_millis(4_999));
    assert!(kafka.reply(&sent).is_none() && kafka.explains("node 3 is stalled"));
    kafka.wait(Duration::from_millis(1));
    assert_eq!(kafka.reply(&sent).map(code), Some(COORDINATOR_NOT_AVAILABLE));
    kafka.on_node("resume", 3);
    assert_eq!(kafka.fetch_offset(true), Ok(7));
}

#[test]
fn coordinator_that_moves_while_a_commit_waits_says_that_it_is_not_the_coordinator() {
    let kafka = &mut cluster(None);
    kafka.on_node("stall", 3);
    let sent = kafka.send(1, 9, commit(0));
    kafka.command(json!({ "move-coordinator": { "group": "readers", "node": 2 } }));
    assert_eq!(kafka.reply(&sent).map(code), Some(NOT_COORDINATOR));
}

#[test]
fn end_txn_and_its_markers_wait_for_a_frozen_follower() {
    let kafka = &mut cluster(None);
    let producer = kafka.init_and_begin(NEW);
    kafka.on_node("crash", 3);
    let sent = kafka.send(1, 5, end_txn_request(ID, producer, COMMIT));
    kafka.wait(Duration::from_secs(6));
    assert!(kafka.reply(&sent).is_none() && kafka.orders().log_end == Offset(1));
    assert_eq!(kafka.end_txn(5, ID, producer, COMMIT), Err(CONCURRENT_TRANSACTIONS));
    kafka.wait(Duration::from_secs(3));
    assert_eq!(kafka.reply(&sent).unwrap().error_code, 0);
    assert_eq!(kafka.values(ReadCommitted).len(), 1);
}

#[test]
fn write_that_begins_a_transaction_is_stored_only_once_the_coordinator_has_replicated_that() {
    let kafka = &mut cluster(None);
    let producer = kafka.init(ID);
    kafka.on_node("stall", 3);
    let sent = kafka.send(1, 12, produce_request(Some(ID), &transactional(producer, 0, &["x"])));
    assert!(kafka.reply(&sent).is_none() && kafka.orders().log_end == Offset(0));
    kafka.on_node("resume", 3);
    let reply = kafka.reply(&sent).unwrap();
    assert_eq!(reply.responses[0].partition_responses[0].error_code, CONCURRENT_TRANSACTIONS);
    assert_eq!(kafka.write(12, producer, 0), 0);
}

#[test]
fn two_frozen_followers_leave_the_transaction_coordinator_unavailable() {
    let kafka = &mut cluster(None);
    [2, 3].into_iter().for_each(|node| kafka.on_node("stall", node));
    let init = InitProducerIdRequest::default()
        .with_transactional_id(Some(text(ID)))
        .with_transaction_timeout_ms(60_000);
    let sent = kafka.send(1, 5, init);
    kafka.wait(REPLICA_LAG);
    assert_eq!(kafka.reply(&sent).unwrap().error_code, COORDINATOR_NOT_AVAILABLE);
    assert_eq!(kafka.try_init(5, ID, None), Err(COORDINATOR_NOT_AVAILABLE));
    kafka.on_node("resume", 2);
    kafka.init(ID);
}

#[test]
fn without_delays_no_coordinator_waits_for_a_stalled_follower() {
    let kafka = &mut cluster(Some(Duration::ZERO));
    [2, 3].into_iter().for_each(|node| kafka.on_node("stall", node));
    let producer = kafka.init(ID);
    assert_eq!(kafka.stage_offset(5, producer), 0);
    kafka.wait(REPLICA_LAG);
    kafka.end_txn(5, ID, producer, COMMIT).unwrap();
    assert_eq!(kafka.fetch_offset(true), Ok(0));
}

#[test]
fn deleting_a_topic_does_not_wait_for_the_tombstones_of_its_offsets() {
    let kafka = &mut cluster(None);
    assert_eq!(code(kafka.call(1, 9, commit(0))), 0);
    kafka.on_node("stall", 3);
    assert_eq!(delete_topic(kafka, "orders"), 0);
}

#[test]
fn transactional_id_outlives_the_deletion_of_the_transaction_log() {
    let kafka = &mut cluster(None);
    kafka.init(ID);
    assert_eq!(delete_topic(kafka, TRANSACTIONS), 0);
    kafka.init(ID);
}

#[test]
fn produce_command_has_its_transaction_behind_a_frozen_follower() {
    let kafka = &mut cluster(None);
    kafka.on_node("stall", 3);
    let produce =
        json!({ "topic": "orders", "records": [{ "value": "x" }], "transactional-id": ID });
    kafka.command(json!({ "produce": produce }));
    kafka.on_node("resume", 3);
    assert_eq!(kafka.values(ReadCommitted), ["x"]);
}

#[test]
fn produce_command_writes_no_transaction_that_it_cannot_end() {
    let kafka = &mut cluster(None);
    kafka.set_topic_config("min.insync.replicas", "3");
    kafka.on_node("stop", 3);
    let produce =
        json!({ "topic": "orders", "records": [{ "value": "x" }], "transaction": "commit" });
    assert!(kafka.try_command(json!({ "produce": produce })).is_err());
    assert_eq!(kafka.orders().log_end, Offset(0));
}

#[test]
fn commit_must_fit_in_one_batch_of_the_offsets_topic() {
    let kafka = &mut cluster(None);
    assert_eq!(code(kafka.call(1, 9, commit(300))), UNKNOWN_SERVER_ERROR);
    assert_eq!(kafka.fetch_offset(true), Ok(-1));
    assert_eq!(code(kafka.call(1, 9, commit(225))), 0);

    let producer = kafka.init(ID);
    let partition = TxnOffsetCommitRequestPartition::default()
        .with_committed_metadata(Some(text(&"x".repeat(4000))));
    let topic = TxnOffsetCommitRequestTopic::default()
        .with_name(text("orders"))
        .with_partitions(vec![partition; 300]);
    let request = TxnOffsetCommitRequest::default()
        .with_transactional_id(text(ID))
        .with_group_id(text("readers"))
        .with_producer_id(producer.id.0.into())
        .with_producer_epoch(producer.epoch.0)
        .with_topics(vec![topic]);
    assert_eq!(kafka.call(1, 5, request).topics[0].partitions[0].error_code, UNKNOWN_SERVER_ERROR);
    assert_eq!(kafka.fetch_offset(true), Ok(7));
}

#[test]
fn internal_topics_stay_small_over_a_long_run() {
    let kafka = &mut cluster(None);
    let mut producer = kafka.init(ID);
    kafka.checks_every_step = false;
    for number in 0..3_000 {
        assert_eq!(kafka.stage_offset(5, producer), 0);
        producer = kafka.end_txn(5, ID, producer, number % 3 != 0).unwrap();
    }
    kafka.checks_every_step = true;
    kafka.wait(Duration::from_secs(1));
    for topic in [OFFSETS, TRANSACTIONS] {
        let batches = kafka.cluster.batches(&TopicPartition::new(topic, 0), Offset(0));
        let size: usize = batches.map(|batch| batch.bytes().len()).sum();
        assert!(size < 200 << 10, "{topic} has {size} bytes");
        assert!(records_in(kafka, topic).last().unwrap().offset >= Offset(5_998));
    }
}
