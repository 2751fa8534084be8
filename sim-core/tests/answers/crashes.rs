//! `kill -9` of a broker, which the controller notices only when the broker's session ends.

use std::time::Duration;

use serde_json::json;
use sim_core::Isolation::ReadUncommitted;

use super::*;

const SESSION: Duration = Duration::from_secs(9);

/// The number of brokers and the leader of `orders:0`, as node 2 has them.
fn metadata(kafka: &mut Harness) -> (usize, i32) {
    let reply = kafka.call(2, 12, MetadataRequest::default().with_topics(None));
    (reply.brokers.len(), reply.topics.last().unwrap().partitions[0].leader_id.0)
}

#[test]
fn crashed_leader_stays_leader_until_its_session_ends_on_the_clusters_clock() {
    let kafka = &mut realistic(3, 0);
    kafka.on_node("crash", 1);
    let sent = kafka.send(1, 12, MetadataRequest::default());
    assert_eq!(kafka.closed, [sent.connection]);
    kafka.wait(Duration::from_millis(6_999));
    kafka.command(json!({ "clock-pause": {} }));
    kafka.wait(SESSION);
    assert_eq!(metadata(kafka), (3, 1));
    assert!(kafka.explains("Node 1 has crashed"));
    kafka.command(json!({ "clock-advance": { "duration": "2001ms" } }));
    assert_eq!(metadata(kafka), (2, 2));
    assert!(!kafka.explains("has crashed"));
}

#[test]
fn crash_loses_a_write_with_one_ack_and_a_shutdown_does_not() {
    for (verb, kept) in [("crash", &["safe"][..]), ("stop", &["safe", "hasty"])] {
        let kafka = &mut realistic(3, 0);
        kafka.produce(11, None, &plain(&["safe"]));
        kafka.write_with_one_ack("hasty");
        kafka.on_node(verb, 1);
        kafka.wait(SESSION);
        kafka.on_node("start", 1);
        assert_eq!(kafka.values(ReadUncommitted), kept);
        assert_eq!((kafka.leader(), kafka.orders().isr.len()), (2, 3));
    }
}

#[test]
fn crashed_follower_holds_up_writes_with_all_acks_until_it_is_noticed() {
    let kafka = &mut realistic(3, 0);
    kafka.on_node("crash", 3);
    let sent = kafka.send(1, 11, produce_request(None, &plain(&["a"])));
    kafka.wait(Duration::from_secs(6));
    assert!(kafka.reply(&sent).is_none());
    kafka.wait(Duration::from_secs(3));
    assert_eq!(kafka.reply(&sent).unwrap().responses[0].partition_responses[0].error_code, 0);
}

#[test]
fn transaction_with_a_short_timeout_does_not_outlive_a_crash() {
    for node in 1..=3 {
        let kafka = &mut realistic(3, 0);
        let request = InitProducerIdRequest::default()
            .with_transactional_id(Some(text(ID)))
            .with_transaction_timeout_ms(5_000);
        let coordinator = kafka.transaction_coordinator(ID);
        let reply = kafka.call(coordinator, 5, request);
        let producer = Producer::new(reply.producer_id.0, reply.producer_epoch);
        kafka.begin(NEW, producer, 0);
        kafka.on_node("crash", node);
        kafka.wait(SESSION + Duration::from_secs(1));
        assert!(kafka.end_txn(5, ID, producer, COMMIT).is_err());
        assert_eq!(kafka.orders().last_stable_offset, kafka.orders().log_end);
        assert_eq!(kafka.values(ReadCommitted).len(), 0);
    }
}

#[test]
fn commit_whose_coordinator_crashes_before_the_markers_is_finished_by_the_next() {
    let kafka = &mut realistic(3, 0);
    let producer = kafka.init_and_begin(NEW);
    kafka.end_txn(5, ID, producer, COMMIT).unwrap();
    let coordinator = kafka.transaction_coordinator(ID);
    kafka.on_node("crash", coordinator);
    kafka.wait(Duration::from_secs(6));
    assert_eq!(kafka.orders().log_end.0, 1);
    kafka.wait(Duration::from_secs(3));
    assert_eq!(kafka.values(ReadCommitted).len(), 1);
}

#[test]
fn only_replica_keeps_its_records_and_start_need_not_wait_for_the_session() {
    let kafka = &mut realistic(1, 0);
    kafka.write_with_one_ack("a");
    kafka.on_node("crash", 1);
    kafka.on_node("start", 1);
    kafka.wait(SESSION);
    assert_eq!((kafka.leader(), kafka.values(ReadUncommitted).len()), (1, 1));
}

#[test]
fn unclean_election_that_is_allowed_late_waits_for_the_controllers_next_round() {
    for (marker_delay, at_once) in [(None, false), (Some(Duration::ZERO), true)] {
        let kafka = &mut Harness::with(2, |config| config.marker_delay = marker_delay);
        kafka.command(json!({ "move-leader": { "partition": "orders:0", "node": 2 } }));
        for (verb, node) in [("stop", 1), ("stop", 2), ("start", 1)] {
            kafka.on_node(verb, node);
        }
        kafka.set_topic_config("unclean.leader.election.enable", "true");
        kafka.wait(Duration::from_secs(10));
        assert_eq!(kafka.orders().leader.is_some(), at_once);
        kafka.wait(Duration::from_secs(300));
        assert_eq!(kafka.leader(), 1);
    }
}
