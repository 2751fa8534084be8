//! What a new coordinator or leader knows, and answers while it loads.

use std::time::Duration;

use serde_json::json;

use super::*;

fn load_group_coordinator(kafka: &mut Harness) {
    kafka.command(json!({"move-coordinator": {"group": "readers", "node": 1, "loading": "5s"}}));
}

#[test]
fn producer_recovers_from_a_timeout_only_at_the_coordinator_that_saw_it() {
    for moves in [false, true] {
        let kafka = &mut Harness::new(3);
        let producer = kafka.init_and_begin(OLD);
        kafka.wait(Duration::from_secs(60));
        if moves {
            let node = kafka.transaction_coordinator(ID) % 3 + 1;
            kafka.command(json!({"move-coordinator": {"transactional-id": ID, "node": node}}));
        }
        let expected = if moves { Err(PRODUCER_FENCED) } else { Ok(later(producer, 1)) };
        assert_eq!(kafka.try_init(4, ID, Some(producer)), expected);
    }
}

#[test]
fn marker_waits_until_the_group_coordinator_has_loaded() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init(ID);
    assert_eq!(kafka.stage_offset(5, producer), 0);
    load_group_coordinator(kafka);
    kafka.end_txn(NEW.end_txn, ID, producer, COMMIT).unwrap();
    assert_eq!(kafka.coordinator_state().0, "PrepareCommit");
    kafka.wait(Duration::from_secs(5));
    assert_eq!(kafka.coordinator_state().0, "CompleteCommit");
}

#[test]
fn old_offset_commit_is_told_that_a_loading_coordinator_is_not_available() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init(ID);
    load_group_coordinator(kafka);
    assert_eq!(
        [1, 2].map(|version| kafka.stage_offset(version, producer)),
        [COORDINATOR_NOT_AVAILABLE, COORDINATOR_LOAD_IN_PROGRESS]
    );
}

#[test]
fn refused_first_write_can_be_overtaken_only_on_a_new_leader() {
    let kafka = &mut Harness::new(3);
    let producer = kafka.init(ID);
    assert_eq!(kafka.write(OLD.produce, producer, 0), TRANSACTION_ABORTABLE);
    assert_eq!(kafka.add_partition(3, ID, producer), 0);
    assert_eq!(kafka.write(OLD.produce, producer, 1), OUT_OF_ORDER_SEQUENCE_NUMBER);
    kafka.command(json!({"move-leader": {"partition": "orders:0", "node": 2}}));
    assert_eq!(kafka.write(OLD.produce, producer, 1), 0);
}

#[test]
fn new_leader_says_where_the_old_epoch_ended() {
    use offset_for_leader_epoch_request::{OffsetForLeaderPartition, OffsetForLeaderTopic};
    let kafka = &mut Harness::new(3);
    kafka.produce(11, None, &plain(&["old"]));
    kafka.command(json!({"move-leader": {"partition": "orders:0", "node": 2}}));
    kafka.produce(11, None, &plain(&["new"]));
    let ends = [0, 1].map(|epoch| {
        let topic = OffsetForLeaderTopic::default()
            .with_topic(text("orders"))
            .with_partitions(vec![OffsetForLeaderPartition::default().with_leader_epoch(epoch)]);
        let request = OffsetForLeaderEpochRequest::default().with_topics(vec![topic]);
        kafka.call(2, 4, request).topics[0].partitions[0].end_offset
    });
    assert_eq!(ends, [1, 2]);
}
