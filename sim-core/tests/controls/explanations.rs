use std::time::Duration;

use kafka_protocol::messages::TxnOffsetCommitRequest;
use kafka_protocol::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};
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
