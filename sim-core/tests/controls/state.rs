use std::time::Duration;

use serde_json::json;
use sim_core::Isolation::ReadCommitted;
use sim_core::TransactionState;

use crate::harness::*;
use crate::{open_transaction, refusal};

fn state_of(kafka: &Harness) -> TransactionState {
    kafka.cluster.view().transactions[0].state
}

#[test]
fn fenced_producer_cannot_recover_as_it_can_after_a_timeout() {
    for (verb, recovers) in [("fence", false), ("expire-transaction", true)] {
        let kafka = &mut Harness::new(3);
        let producer = open_transaction(kafka, "tx-app");
        kafka.command(json!({ verb: { "transactional-id": "tx-*" } }));
        assert_eq!(kafka.orders().last_stable_offset.0, 2);
        assert_eq!(kafka.end_txn(5, "tx-app", producer, true), Err(PRODUCER_FENCED));
        assert_eq!(kafka.end_txn(5, "tx-app", producer, false).is_ok(), recovers, "{verb}");
    }
}

#[test]
fn forgotten_id_refuses_its_producer_and_starts_afresh() {
    let kafka = &mut Harness::new(1);
    let producer = open_transaction(kafka, "tx-app");
    let expire = json!({ "expire-id": { "transactional-id": "tx-app" } });
    assert!(refusal(kafka, expire.clone()).contains("with no open transaction"));
    let producer = kafka.end_txn(5, "tx-app", producer, true).unwrap();

    kafka.command(expire);
    assert_eq!(kafka.add_partition(3, "tx-app", producer), INVALID_PRODUCER_ID_MAPPING);
    assert_ne!(kafka.init("tx-app").id, producer.id);
}

#[test]
fn forgotten_producer_has_its_retry_stored_twice() {
    let kafka = &mut Harness::new(1);
    let batch = idempotent(sim_core::Producer::new(7, 0), 0, &["a"]);
    assert_eq!([(); 2].map(|()| kafka.produce(11, None, &batch).base_offset), [0, 0]);
    kafka.command(json!({ "expire-producer": { "topic": "orders", "producer-id": 7 } }));
    assert_eq!(kafka.produce(11, None, &batch).base_offset, 1);
}

#[test]
fn held_markers_keep_a_commit_prepared_and_hidden() {
    let kafka = &mut Harness::new(3);
    let producer = open_transaction(kafka, "tx-app");
    kafka.command(json!({ "hold-markers": { "topic": "orders:0" } }));
    kafka.end_txn(4, "tx-app", producer, true).unwrap();
    assert_eq!(state_of(kafka), TransactionState::PrepareCommit);
    assert_eq!(kafka.add_partition(3, "tx-app", producer), CONCURRENT_TRANSACTIONS);
    assert!(kafka.values(ReadCommitted).is_empty());

    kafka.command(json!({ "release-markers": {} }));
    assert_eq!(state_of(kafka), TransactionState::CompleteCommit);
    assert_eq!(kafka.values(ReadCommitted), ["tx-app"]);
}

#[test]
fn paused_clock_times_nothing_out_until_it_is_advanced() {
    let kafka = &mut Harness::new(1);
    open_transaction(kafka, "tx-app");
    kafka.command(json!({ "clock-pause": {} }));
    kafka.wait(Duration::from_secs(600));
    assert_eq!(state_of(kafka), TransactionState::Ongoing);
    kafka.command(json!({ "clock-advance": { "duration": "1m" } }));
    assert_eq!(state_of(kafka), TransactionState::CompleteAbort);
}

#[test]
fn jump_ages_old_records_but_not_those_written_after_it() {
    let kafka = &mut Harness::new(1);
    kafka.produce(11, None, &plain(&["old"]));
    kafka.command(json!({ "clock-advance": { "duration": "8d" } }));
    kafka.produce(11, None, &plain(&["new"]));
    kafka.command(json!({ "clock-advance": { "duration": "1h" } }));
    assert_eq!(kafka.values(ReadCommitted), ["new"]);
}

#[test]
fn exhausted_epoch_gives_way_to_a_new_producer_id() {
    let kafka = &mut Harness::new(1);
    kafka.command(json!({ "set-epoch": { "transactional-id": "tx-app", "epoch": 32765 } }));
    let producer = open_transaction(kafka, "tx-app");
    let next = kafka.end_txn(5, "tx-app", producer, true).unwrap();
    assert_eq!((producer.epoch.0, next.epoch.0), (32766, 0));
    assert_ne!(next.id, producer.id);
}

#[test]
fn reset_empties_the_cluster_and_reuses_no_id() {
    let kafka = &mut Harness::new(3);
    let (producer, topic_id) = (open_transaction(kafka, "tx-app"), kafka.topic_id("orders"));
    kafka.command(json!({ "stop": { "node": 2 } }));
    kafka.command(json!({ "reset": {} }));
    assert_eq!((kafka.orders().log_end.0, kafka.orders().isr.len()), (0, 3));
    assert_ne!(kafka.topic_id("orders"), topic_id);
    assert_ne!(kafka.init("tx-app").id, producer.id);
}

#[test]
fn unknown_name_is_refused_with_the_valid_choices() {
    let kafka = &mut Harness::new(3);
    kafka.init("tx-app");
    let events = kafka.events.len();
    let mistakes = [
        (json!({ "fence": { "transactional-id": "tx-ap" } }), "Valid choices: tx-app"),
        (json!({ "stop": { "node": 0 } }), "Valid choices: 1, 2, 3"),
        (
            json!({ "move-leader": { "partition": "orders:1", "node": 2 } }),
            "Valid choices: orders:0",
        ),
        (json!({ "hold-markers": { "topic": "order" } }), "Valid choices: orders:0"),
        (json!({ "evict": { "group": "g" } }), "there is none"),
        (json!({ "compact": { "topic": "orders" } }), "cleanup.policy=compact"),
        (json!({ "move-coordinator": { "node": 1 } }), "either a group or a transactional id"),
    ];
    for (command, words) in mistakes {
        let error = refusal(kafka, command);
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(kafka.events.len(), events);
}
