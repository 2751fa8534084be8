use std::time::Duration;

use kafka_protocol::messages::ProduceRequest;
use serde_json::json;
use sim_core::Isolation::{ReadCommitted, ReadUncommitted};
use sim_core::Producer;

use crate::harness::*;
use crate::{open_transaction, refusal};

fn with_min_isr(replicas: &str) -> Harness {
    Harness::with(3, |config| drop(config.settings.set("min.insync.replicas", replicas).unwrap()))
}

fn on_node(kafka: &mut Harness, verb: &str, node: i32) {
    kafka.command(json!({ verb: { "node": node } }));
}

fn answer(kafka: &mut Harness, sent: &Sent<ProduceRequest>) -> Option<i16> {
    kafka.reply(sent).map(|response| response.responses[0].partition_responses[0].error_code)
}

#[test]
fn writes_survive_one_dead_node_and_are_refused_after_the_second() {
    let kafka = &mut with_min_isr("2");
    on_node(kafka, "stop", 1);
    assert_eq!((kafka.leader(), kafka.orders().leader_epoch), (2, 1));
    assert_eq!(kafka.produce(11, None, &plain(&["a"])).error_code, 0);
    on_node(kafka, "stop", 3);
    assert_eq!(kafka.produce(11, None, &plain(&["b"])).error_code, NOT_ENOUGH_REPLICAS);
    on_node(kafka, "start", 1);
    assert_eq!(kafka.produce(11, None, &plain(&["c"])).error_code, 0);
    assert_eq!(kafka.values(ReadCommitted), ["a", "c"]);
}

#[test]
fn stalled_follower_holds_the_high_watermark_until_it_leaves_the_isr() {
    for (min_isr, code, visible) in [("2", 0, 1), ("3", NOT_ENOUGH_REPLICAS_AFTER_APPEND, 0)] {
        let kafka = &mut with_min_isr(min_isr);
        on_node(kafka, "stall", 3);
        let sent = kafka.send(1, 11, produce_request(None, &plain(&["a"])));
        kafka.wait(Duration::from_secs(29));
        assert_eq!((answer(kafka, &sent), kafka.orders().high_watermark.0), (None, 0));
        kafka.wait(Duration::from_secs(1));
        assert_eq!((answer(kafka, &sent), kafka.orders().high_watermark.0), (Some(code), visible));

        on_node(kafka, "resume", 3);
        assert_eq!((kafka.orders().isr.len(), kafka.orders().high_watermark.0), (3, 1));
    }
}

#[test]
fn write_outwaits_an_isr_that_falls_below_its_minimum() {
    for (recovers, code) in [(false, REQUEST_TIMED_OUT), (true, 0)] {
        let kafka = &mut Harness::with(3, |config| {
            config.marker_delay = None;
            config.settings.set("min.insync.replicas", "3").unwrap();
        });
        on_node(kafka, "stall", 3);
        let sent = kafka.send(1, 11, produce_request(None, &plain(&["a"])));
        kafka.wait(Duration::from_secs(59));
        assert_eq!((answer(kafka, &sent), kafka.orders().isr.len()), (None, 2));
        if recovers {
            on_node(kafka, "resume", 3);
        }
        kafka.wait(Duration::from_secs(1));
        assert_eq!(answer(kafka, &sent), Some(code));
    }
}

#[test]
fn unreplicated_write_times_out_and_its_retry_is_not_stored_twice() {
    let kafka = &mut Harness::new(3);
    let batch = idempotent(Producer::new(7, 0), 0, &["a"]);
    on_node(kafka, "stall", 2);
    let sent = kafka.send(1, 11, produce_request(None, &batch).with_timeout_ms(1000));
    kafka.wait(Duration::from_secs(1));
    assert_eq!(answer(kafka, &sent), Some(REQUEST_TIMED_OUT));
    on_node(kafka, "resume", 2);
    assert_eq!(kafka.produce(11, None, &batch).base_offset, 0);
    assert_eq!(kafka.values(ReadUncommitted), ["a"]);
}

#[test]
fn unclean_election_loses_records_and_the_producer_state_that_came_with_them() {
    let kafka = &mut Harness::new(3);
    let batch = |sequence, value| idempotent(Producer::new(7, 0), sequence, &[value]);
    kafka.produce(11, None, &batch(0, "kept"));
    on_node(kafka, "stop", 2);
    kafka.produce(11, None, &batch(1, "lost"));
    on_node(kafka, "stall", 2);
    on_node(kafka, "start", 2);
    assert!(
        refusal(kafka, json!({ "move-leader": { "partition": "orders:0", "node": 2 } }))
            .contains("not in sync")
    );

    kafka
        .command(json!({ "move-leader": { "partition": "orders:0", "node": 2, "unclean": true } }));
    assert_eq!(kafka.values(ReadUncommitted), ["kept"]);
    assert_eq!(kafka.produce(11, None, &batch(2, "next")).error_code, OUT_OF_ORDER_SEQUENCE_NUMBER);
}

#[test]
fn partition_waits_for_a_replica_that_has_everything() {
    let kafka = &mut Harness::new(3);
    [2, 3].into_iter().for_each(|node| on_node(kafka, "stop", node));
    kafka.produce(11, None, &plain(&["a"]));
    on_node(kafka, "stop", 1);
    on_node(kafka, "start", 2);
    assert_eq!(kafka.orders().leader, None);
    on_node(kafka, "start", 1);
    assert_eq!((kafka.leader(), kafka.values(ReadCommitted)), (1, vec!["a".to_owned()]));
}

#[test]
fn old_leader_points_to_the_new_one_and_wakes_its_waiting_fetch() {
    let kafka = &mut Harness::new(3);
    let mut request = fetch_request(0, ReadCommitted).with_max_wait_ms(10_000);
    request.topics[0].partitions[0].current_leader_epoch = 0;
    let fetch = kafka.send(1, 12, request);
    kafka.command(json!({ "move-leader": { "partition": "orders:0", "node": 3 } }));
    assert_eq!(
        kafka.reply(&fetch).unwrap().responses[0].partitions[0].error_code,
        FENCED_LEADER_EPOCH
    );

    let response = kafka.call(1, 11, produce_request(None, &plain(&["a"])));
    let refused = &response.responses[0].partition_responses[0];
    assert_eq!(
        (refused.error_code, refused.current_leader.leader_id.0, response.node_endpoints[0].port),
        (6, 3, 9094)
    );
}

#[test]
fn new_coordinator_loads_and_then_finishes_a_decided_transaction() {
    let kafka = &mut Harness::with(3, |config| config.marker_delay = Some(Duration::from_secs(1)));
    let producer = open_transaction(kafka, "tx-app");
    kafka.end_txn(5, "tx-app", producer, true).unwrap();
    let old = kafka.transaction_coordinator("tx-app");
    kafka.command(json!({ "move-coordinator": { "transactional-id": "tx-app", "node": old % 3 + 1, "loading": "5s" } }));
    kafka.wait(Duration::from_secs(2));
    assert_eq!(
        kafka.call(old, 5, end_txn_request("tx-app", producer, true)).error_code,
        NOT_COORDINATOR
    );
    assert_eq!(kafka.end_txn(5, "tx-app", producer, true), Err(COORDINATOR_LOAD_IN_PROGRESS));
    assert!(kafka.values(ReadCommitted).is_empty());

    kafka.wait(Duration::from_secs(3));
    assert_eq!(kafka.values(ReadCommitted), ["tx-app"]);
}

#[test]
fn coordinator_cannot_decide_while_its_log_lacks_replicas() {
    let kafka = &mut Harness::new(3);
    let producer = open_transaction(kafka, "tx-app");
    [2, 3].into_iter().for_each(|node| on_node(kafka, "stop", node));
    assert_eq!(kafka.end_txn(5, "tx-app", producer, true), Err(COORDINATOR_NOT_AVAILABLE));
    on_node(kafka, "start", 2);
    assert!(kafka.end_txn(5, "tx-app", producer, true).is_ok());
}
