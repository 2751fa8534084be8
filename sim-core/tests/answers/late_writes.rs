//! Writes that arrive outside their transaction.

use sim_core::Isolation::ReadCommitted;

use super::*;

#[test]
fn old_style_write_outside_a_transaction_is_refused_in_the_words_of_its_version() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init(ID);
    (3..=10).for_each(|version| assert_eq!(kafka.write(version, producer, 0), INVALID_TXN_STATE));
    assert_eq!(kafka.write(11, producer, 0), TRANSACTION_ABORTABLE);
    (0..=3)
        .for_each(|version| assert_eq!(kafka.stage_offset(version, producer), INVALID_TXN_STATE));
    assert_eq!(kafka.stage_offset(4, producer), TRANSACTION_ABORTABLE);
}

#[test]
fn retry_of_a_stored_batch_is_refused_after_the_marker() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init_and_begin(OLD);
    kafka.end_txn(4, ID, producer, COMMIT).unwrap();
    assert_eq!(kafka.write(11, producer, 0), TRANSACTION_ABORTABLE);
}

#[test]
fn old_style_write_from_an_aborted_transaction_joins_the_next_one() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init_and_begin(OLD);
    kafka.end_txn(4, ID, producer, ABORT).unwrap();
    kafka.add_partition(3, ID, producer);
    assert_eq!(kafka.write(11, producer, 1), 0);
    kafka.end_txn(4, ID, producer, COMMIT).unwrap();
    assert_eq!(kafka.values(ReadCommitted).len(), 1);
}

#[test]
fn without_verification_a_late_old_style_write_hangs() {
    let kafka = &mut with_settings(&[("transaction.partition.verification.enable", "false")]);
    let producer = kafka.init_and_begin(OLD);
    kafka.end_txn(4, ID, producer, ABORT).unwrap();
    assert_eq!(kafka.write(11, producer, 1), 0);
    assert_eq!(kafka.orders().last_stable_offset.0, 2);
    assert_eq!(kafka.producer_state(), Some((0, 1, 2)));
    assert_eq!(kafka.coordinator_state(), ("CompleteAbort".into(), 0));
}

#[test]
fn late_new_style_write_has_a_stale_epoch() {
    for verification in ["true", "false"] {
        let kafka =
            &mut with_settings(&[("transaction.partition.verification.enable", verification)]);
        let producer = kafka.init_and_begin(NEW);
        let next = kafka.end_txn(5, ID, producer, ABORT).unwrap();
        assert_eq!(kafka.write(12, producer, 1), INVALID_PRODUCER_EPOCH);
        kafka.begin(NEW, next, 0);
        assert_eq!(kafka.write(12, producer, 1), INVALID_PRODUCER_EPOCH);
    }
}

#[test]
fn batch_without_the_flag_cannot_join_an_open_transaction() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init_and_begin(NEW);
    assert_eq!(
        kafka.produce(12, None, &idempotent(producer, 1, &["x"])).error_code,
        INVALID_TXN_STATE
    );
}
