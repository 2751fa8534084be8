//! EndTxn, sent again, too early or too late.

use std::time::Duration;

use sim_core::Isolation::ReadCommitted;

use super::*;

#[test]
fn second_ending_succeeds_only_if_it_repeats_the_first() {
    let cases = [
        (COMMIT, COMMIT, Ok(0), Ok(1)),
        (COMMIT, ABORT, Err(INVALID_TXN_STATE), Err(INVALID_TXN_STATE)),
        (ABORT, ABORT, Ok(0), Ok(1)),
        (ABORT, COMMIT, Err(INVALID_TXN_STATE), Err(PRODUCER_FENCED)),
    ];
    for (first, second, old, new) in cases {
        for (level, style, expected) in [(1, OLD, old), (2, OLD, old), (1, NEW, new), (2, NEW, new)]
        {
            let kafka = &mut at_level(level);
            let producer = kafka.init_and_begin(style);
            kafka.end_txn(style.end_txn, ID, producer, first).unwrap();
            let again = kafka.end_txn(style.end_txn, ID, producer, second);
            assert_eq!(again.map(|next| next.epoch.0), expected, "{first} {second} {style:?}");
            assert_eq!(kafka.orders().high_watermark.0, 2);
        }
    }
}

#[test]
fn pending_markers_are_reported_before_the_epoch_is_checked() {
    for style in [OLD, NEW] {
        let kafka =
            &mut Harness::with(1, |config| config.marker_delay = Some(Duration::from_secs(1)));
        let producer = kafka.init_and_begin(style);
        kafka.end_txn(style.end_txn, ID, producer, COMMIT).unwrap();
        assert_eq!(
            kafka.end_txn(style.end_txn, ID, producer, COMMIT),
            Err(CONCURRENT_TRANSACTIONS)
        );
        assert_eq!(kafka.add_partition(3, ID, producer), CONCURRENT_TRANSACTIONS);
        assert_eq!(kafka.try_init(5, ID, None), Err(CONCURRENT_TRANSACTIONS));
    }
}

#[test]
fn new_style_produce_waits_for_the_last_markers() {
    let delay = Duration::from_millis(30);
    let kafka = &mut Harness::with(1, |config| config.marker_delay = Some(delay));
    let producer = kafka.init_and_begin(NEW);
    let next = kafka.end_txn(5, ID, producer, COMMIT).unwrap();
    let sent = kafka.send(1, 12, produce_request(Some(ID), &transactional(next, 0, &["y"])));
    assert!(kafka.reply(&sent).is_none());
    kafka.wait(delay);
    kafka.wait(delay);
    let reply = kafka.reply(&sent).unwrap().responses[0].partition_responses.remove(0);
    assert_eq!((reply.error_code, reply.base_offset), (0, 2));
}

#[test]
fn late_old_style_ending_ends_the_next_transaction() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init_and_begin(OLD);
    kafka.end_txn(4, ID, producer, COMMIT).unwrap();
    kafka.begin(OLD, producer, 1);
    kafka.end_txn(4, ID, producer, COMMIT).unwrap();
    assert_eq!(kafka.end_txn(4, ID, producer, ABORT), Err(INVALID_TXN_STATE));

    kafka.begin(OLD, producer, 2);
    kafka.end_txn(4, ID, producer, ABORT).unwrap();
    assert_eq!(kafka.values(ReadCommitted).len(), 2);
}

#[test]
fn late_new_style_ending_leaves_the_next_transaction_open() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init_and_begin(NEW);
    let next = kafka.end_txn(5, ID, producer, COMMIT).unwrap();
    kafka.begin(NEW, next, 0);
    assert_eq!(kafka.end_txn(5, ID, producer, COMMIT), Err(PRODUCER_FENCED));
    assert_eq!(kafka.coordinator_state(), ("Ongoing".into(), 1));
}

#[test]
fn empty_transaction_can_only_be_aborted_and_only_in_the_new_style() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init(ID);
    assert_eq!(kafka.end_txn(4, ID, producer, COMMIT), Err(INVALID_TXN_STATE));
    assert_eq!(kafka.end_txn(4, ID, producer, ABORT), Err(INVALID_TXN_STATE));
    assert_eq!(kafka.end_txn(5, ID, producer, COMMIT), Err(INVALID_TXN_STATE));
    assert_eq!(kafka.end_txn(5, ID, producer, ABORT), Ok(later(producer, 1)));
}

#[test]
fn partition_that_was_added_and_never_written_gets_a_marker() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init(ID);
    kafka.add_partition(3, ID, producer);
    kafka.end_txn(4, ID, producer, COMMIT).unwrap();
    let marker = kafka.fetch(0, ReadCommitted).records.unwrap();
    assert_eq!(
        (marker.len(), &marker[21..23], &marker[53..57]),
        (78, &[0, 0x30][..], &[0xff; 4][..])
    );
    assert_eq!(marker[66..], [0, 0, 0, 1, 12, 0, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn zombie_one_epoch_behind_passes_for_a_retry_of_an_old_style_commit() {
    let kafka = &mut Harness::new(1);
    let zombie = kafka.init(ID);
    let live = kafka.init_and_begin(OLD);
    kafka.end_txn(4, ID, live, COMMIT).unwrap();
    assert_eq!(kafka.end_txn(5, ID, zombie, COMMIT), Ok(live));
}

#[test]
fn transaction_is_listed_as_ongoing_until_it_ends() {
    let kafka = &mut Harness::new(1);
    let ongoing = |kafka: &mut Harness| {
        let request = ListTransactionsRequest::default().with_state_filters(vec![text("Ongoing")]);
        let listed = kafka.call(1, 2, request).transaction_states;
        listed.iter().map(|state| state.producer_id.0).collect::<Vec<_>>()
    };
    let producer = kafka.init_and_begin(OLD);
    assert_eq!(ongoing(kafka), [producer.id.0]);
    kafka.end_txn(OLD.end_txn, ID, producer, COMMIT).unwrap();
    assert!(ongoing(kafka).is_empty());
}
