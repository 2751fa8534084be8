use std::time::Duration;

use serde_json::{Value, json};
use sim_core::CommandError;
use sim_core::Isolation::ReadCommitted;

use crate::harness::*;
use crate::{open_transaction, refusal};

fn add_rule(kafka: &mut Harness, mut rule: Value) {
    rule["name"] = "rule".into();
    kafka.command(json!({ "fault-add": rule }));
}

#[test]
fn commit_stands_although_its_reply_is_lost() {
    let kafka = &mut Harness::new(3);
    let producer = open_transaction(kafka, "tx-app");
    add_rule(
        kafka,
        json!({ "api": "endtxn", "transactional-id": "tx-*", "after": true, "disconnect": true }),
    );
    let node = kafka.transaction_coordinator("tx-app");
    let sent = kafka.send(node, 5, end_txn_request("tx-app", producer, true));

    assert_eq!(kafka.closed, [sent.connection]);
    assert_eq!(kafka.values(ReadCommitted), ["tx-app"]);
    assert_eq!(kafka.end_txn(5, "tx-app", producer, true).unwrap().epoch.0, 1);
}

#[test]
fn after_rule_waits_for_a_request_that_took_effect() {
    let kafka = &mut Harness::new(3);
    let producer = open_transaction(kafka, "tx-app");
    add_rule(
        kafka,
        json!({ "api": "EndTxn", "after": true, "error": "COORDINATOR_NOT_AVAILABLE" }),
    );
    assert_eq!(kafka.end_txn(5, "unknown", producer, true), Err(INVALID_PRODUCER_ID_MAPPING));
    assert_eq!(kafka.end_txn(5, "tx-app", producer, true), Err(COORDINATOR_NOT_AVAILABLE));
    assert_eq!(kafka.values(ReadCommitted), ["tx-app"]);
}

#[test]
fn held_request_takes_effect_after_its_connection_closed() {
    let kafka = &mut Harness::new(1);
    add_rule(kafka, json!({ "api": "Produce", "hold": true, "disconnect": true }));
    let sent = kafka.send(1, 11, produce_request(None, &plain(&["late"])));
    assert_eq!(kafka.closed, [sent.connection]);
    kafka.produce(11, None, &plain(&["early"]));

    kafka.command(json!({ "fault-release": { "name": "rule" } }));
    assert_eq!(kafka.values(ReadCommitted), ["early", "late"]);
}

#[test]
fn delay_ends_even_while_the_clock_is_paused() {
    let kafka = &mut Harness::new(1);
    kafka.command(json!({ "clock-pause": {} }));
    add_rule(kafka, json!({ "api": "Produce", "delay": "2s" }));
    let sent = kafka.send(1, 11, produce_request(None, &plain(&["a"])));
    kafka.wait(Duration::from_millis(1999));
    assert!(kafka.reply(&sent).is_none());
    kafka.wait(Duration::from_millis(1));
    assert!(kafka.reply(&sent).is_some());
}

#[test]
fn rule_skips_then_fires_as_often_as_told() {
    let kafka = &mut Harness::new(1);
    add_rule(
        kafka,
        json!({ "api": "Produce", "topic": "ord*", "skip": 1, "times": 2, "error": "not_enough_replicas" }),
    );
    let codes = [(); 4].map(|()| kafka.produce(13, None, &plain(&["a"])).error_code);
    assert_eq!(codes, [0, NOT_ENOUGH_REPLICAS, NOT_ENOUGH_REPLICAS, 0]);
}

#[test]
fn rule_leaves_other_requests_alone() {
    let others = [
        ("topic", json!("other")),
        ("partition", json!(1)),
        ("client-id", json!("x*")),
        ("node", json!(2)),
        ("group", json!("*")),
    ];
    for (matcher, value) in others {
        let kafka = &mut Harness::new(3);
        add_rule(
            kafka,
            json!({ "api": "Produce", matcher: value, "error": "NOT_ENOUGH_REPLICAS" }),
        );
        assert_eq!(kafka.produce(11, None, &plain(&["a"])).error_code, 0, "{matcher}");
    }
}

#[test]
fn probability_follows_the_seed() {
    let codes = |seed| {
        let kafka = &mut Harness::with(1, |config| config.seed = seed);
        add_rule(
            kafka,
            json!({ "api": "Produce", "always": true, "probability": 0.5, "error": "REQUEST_TIMED_OUT" }),
        );
        [(); 24].map(|()| kafka.produce(11, None, &plain(&["a"])).error_code)
    };
    assert_eq!(codes(1), codes(1));
    assert_ne!(codes(1), codes(2));
}

#[test]
fn wait_ends_when_the_rule_fires_or_says_that_it_never_did() {
    let kafka = &mut Harness::new(1);
    add_rule(kafka, json!({ "api": "Produce", "silence": true }));
    let wait = |timeout| json!({ "fault-wait": { "name": "rule", "timeout": timeout } });
    let (short, long) = (kafka.start_command(wait("1s")), kafka.start_command(wait("1m")));
    kafka.wait(Duration::from_secs(1));
    assert!(matches!(kafka.command_results[&short], Err(CommandError::NeverFired { .. })));
    assert!(!kafka.command_results.contains_key(&long));

    kafka.send(1, 11, produce_request(None, &plain(&["a"])));
    assert!(kafka.command_results[&long].is_ok());
    assert!(kafka.closed.is_empty() && kafka.values(ReadCommitted).is_empty());
}

#[test]
fn mistaken_rule_is_refused_with_the_valid_choices() {
    let kafka = &mut Harness::new(3);
    let mistakes = [
        (json!({ "api": "EndTx", "hold": true }), "Did you mean EndTxn?"),
        (json!({ "api": "EndTxn", "error": "FENCED" }), "PRODUCER_FENCED"),
        (
            json!({ "api": "Produce", "error": "PRODUCER_FENCED" }),
            "Produce cannot carry PRODUCER_FENCED",
        ),
        (json!({ "api": "EndTxn", "node": 4, "hold": true }), "Valid choices: 1, 2, 3"),
        (json!({ "api": "EndTxn" }), "give one action"),
        (json!({ "api": "EndTxn", "hold": true, "silence": true }), "give one action"),
        (json!({ "api": "EndTxn", "hold": true, "probability": 1.5 }), "from 0 to 1"),
    ];
    for (mut rule, words) in mistakes {
        rule["name"] = "rule".into();
        let error = refusal(kafka, json!({ "fault-add": rule }));
        assert!(error.contains(words), "{error}");
    }
    assert!(kafka.cluster.view().faults.is_empty());
}

#[test]
fn holding_past_the_limit_closes_the_connection() {
    let kafka = &mut Harness::new(1);
    add_rule(kafka, json!({ "api": "Fetch", "always": true, "hold": true }));
    for _ in 0..4097 {
        kafka.send(1, 12, fetch_request(0, ReadCommitted));
    }
    assert_eq!((kafka.cluster.view().faults[0].held, kafka.closed.len()), (4096, 1));
    assert!(kafka.said("limit of 4096"));
}

#[test]
fn name_that_nobody_could_have_typed_gets_no_suggestion() {
    let long = "a".repeat(40_000);
    assert_eq!(sim_core::nearest(&long, [&long[1..], "orders"]), None);
    assert_eq!(sim_core::nearest("ordres", [&long[1..], "orders"]), Some("orders"));
}
