use std::time::Duration;

use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};
use kafka_protocol::messages::{JoinGroupRequest, SyncGroupRequest, TxnOffsetCommitRequest};
use serde_json::json;

use crate::harness::*;
use crate::open_transaction;

#[track_caller]
fn assert_explains(kafka: &Harness, about: &str, facts: &[&str]) {
    let all = kafka.cluster.explain();
    let found = all
        .iter()
        .any(|each| each.about == about && facts.iter().all(|fact| each.text.contains(fact)));
    assert!(found, "{all:#?}");
}

#[test]
fn held_lso_names_the_transaction_what_waits_behind_it_and_when_it_ends() {
    let kafka = &mut Harness::new(3);
    assert!(kafka.cluster.explain().is_empty());
    open_transaction(kafka, "tx-a");
    for (id, commit) in [("tx-b", true), ("tx-c", false)] {
        let producer = open_transaction(kafka, id);
        kafka.end_txn(5, id, producer, commit).unwrap();
    }
    kafka.wait(Duration::from_secs(15));
    assert_explains(
        kafka,
        "orders:0",
        &["stop at offset 0", "1 committed record ", "tx-a", "15s ago", "times out in 45s"],
    );
}

#[test]
fn fenced_producer_learns_who_took_its_id() {
    let kafka = &mut Harness::new(3);
    let zombie = kafka.init("tx-app");
    kafka.client_id = "successor";
    kafka.init("tx-app");
    kafka.produce(12, Some("tx-app"), &transactional(zombie, 0, &["z"]));
    assert_explains(
        kafka,
        "tx-app",
        &["INVALID_PRODUCER_EPOCH", "epoch 0", "epoch 1", "\"successor\" took the id"],
    );
}

#[test]
fn refused_batch_shows_the_expected_and_received_sequence() {
    let kafka = &mut Harness::new(1);
    for sequence in [0, 5] {
        kafka.produce(11, None, &idempotent(sim_core::Producer::new(7, 0), sequence, &["a"]));
    }
    assert_explains(kafka, "orders:0", &["expected sequence 1", "got 5"]);
}

#[test]
fn staged_offset_explains_a_blocked_fetch_and_its_marker_a_lag_of_one() {
    let kafka = &mut Harness::new(1);
    let producer = open_transaction(kafka, "tx-app");
    let offset = TxnOffsetCommitRequestPartition::default().with_committed_offset(1);
    let request = TxnOffsetCommitRequest::default()
        .with_transactional_id(text("tx-app"))
        .with_group_id(text("eos"))
        .with_producer_id(producer.id.0.into())
        .with_topics(vec![
            TxnOffsetCommitRequestTopic::default()
                .with_name(text("orders"))
                .with_partitions(vec![offset]),
        ]);
    kafka.call(1, 5, request);
    assert_explains(kafka, "eos", &["UNSTABLE_OFFSET_COMMIT", "tx-app has staged offset 1"]);

    kafka.end_txn(5, "tx-app", producer, true).unwrap();
    assert_explains(kafka, "eos", &["lag of 1", "transaction marker"]);
}

#[test]
fn hanging_transaction_comes_with_the_command_that_clears_it() {
    let kafka = &mut Harness::new(1);
    kafka.command(json!({ "hang-transaction": { "partition": "orders:0" } }));
    assert_explains(
        kafka,
        "orders:0",
        &["hanging", "abort --topic orders --partition 0 --start-offset 0"],
    );
}

#[test]
fn names_cannot_drive_a_terminal() {
    let kafka = &mut Harness::new(1);
    open_transaction(kafka, "tx\u{1b}[2J\nforged");
    assert_explains(kafka, "orders:0", &[r"tx\u{1b}[2J\nforged"]);
    assert!(!kafka.said("\u{1b}") && !kafka.said("\n"));
}

#[test]
fn old_events_are_folded_into_the_state_before_the_kept_ones() {
    let kafka = &mut Harness::new(1);
    open_transaction(kafka, "tx-app");
    (0..10_000).for_each(|_| drop(kafka.command(json!({ "clock-pause": {} }))));
    let history = kafka.cluster.history();
    assert_eq!((history.events.len(), history.dropped), (10_000, 4));
    assert_eq!((history.base.partitions[0].log_end.0, history.base.transactions.len()), (1, 1));
}

/// Ten quick transactions, which set the cluster's pace.
fn traffic(kafka: &mut Harness) {
    for id in (0..10).map(|round| format!("quick-{round}")) {
        let producer = open_transaction(kafka, &id);
        kafka.end_txn(5, &id, producer, true).unwrap();
    }
}

/// Leaves a transaction open on a new topic with the same name as its id.
fn open_on_own_topic(kafka: &mut Harness, id: &str) {
    kafka.command(json!({ "create-topic": { "topic": id } }));
    let producer = kafka.init(id);
    let mut request = produce_request(Some(id), &transactional(producer, 0, &["x"]));
    request.topic_data[0].name = text(id);
    kafka.call(1, 12, request);
}

fn concerns(kafka: &Harness) -> Vec<String> {
    kafka.cluster.explain().iter().map(|it| format!("{} {:?}", it.about, it.concern)).collect()
}

#[test]
fn what_never_ends_comes_first_and_then_the_oldest_transaction() {
    let kafka = &mut Harness::new(1);
    for id in ["z-old", "a-young"] {
        open_on_own_topic(kafka, id);
        kafka.wait(Duration::from_secs(1));
    }
    kafka.command(json!({ "hang-transaction": { "partition": "orders:0" } }));
    assert_eq!(concerns(kafka), ["orders:0 Blocked", "z-old:0 Blocked", "a-young:0 Blocked"]);
    assert_eq!(kafka.cluster.explain()[1].holder.as_deref(), Some("z-old"));
}

#[test]
fn amid_traffic_only_a_transaction_older_than_is_usual_is_raised() {
    let kafka = &mut Harness::new(1);
    traffic(kafka);
    open_on_own_topic(kafka, "stuck");
    assert_eq!(concerns(kafka), ["stuck:0 Note"]);
    kafka.wait(Duration::from_secs(3));
    ["a", "b", "c"].iter().for_each(|id| open_on_own_topic(kafka, id));
    assert_eq!(concerns(kafka), ["stuck:0 Blocked", "ordinary traffic Note"]);
}

#[test]
fn held_markers_are_never_ordinary() {
    let kafka = &mut Harness::new(1);
    traffic(kafka);
    kafka.command(json!({ "hold-markers": {} }));
    let producer = open_transaction(kafka, "tx-app");
    kafka.end_txn(5, "tx-app", producer, true).unwrap();
    assert_eq!(concerns(kafka), ["orders:0 Blocked", "tx-app Blocked", "markers Note"]);
}

#[test]
fn stable_group_with_nothing_assigned_is_raised_once_records_wait() {
    let kafka = &mut Harness::new(1);
    // Version 0 of a subscription to `orders`.
    let subscription = &b"\0\0\0\0\0\x01\0\x06orders\xff\xff\xff\xff"[..];
    let protocol = JoinGroupRequestProtocol::default()
        .with_name(text("range"))
        .with_metadata(subscription.into());
    let join = JoinGroupRequest::default()
        .with_group_id(text("idle"))
        .with_session_timeout_ms(30_000)
        .with_rebalance_timeout_ms(30_000)
        .with_protocol_type(text("consumer"))
        .with_protocols(vec![protocol]);
    let joined = kafka.call(1, 3, join);
    let sync = SyncGroupRequest::default()
        .with_group_id(text("idle"))
        .with_generation_id(joined.generation_id)
        .with_member_id(joined.member_id);
    kafka.call(1, 2, sync);
    assert_explains(kafka, "idle", &["nothing is assigned"]);
    assert_eq!(concerns(kafka), ["idle Note"]);
    kafka.produce(11, None, &plain(&["a"]));
    assert_eq!(concerns(kafka), ["idle Blocked"]);
    assert_explains(kafka, "idle", &["nothing is assigned", "records wait in orders:0"]);
}
