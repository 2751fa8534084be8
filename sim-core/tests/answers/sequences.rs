//! Duplicates, gaps and what a partition remembers of a producer.

use std::time::Duration;

use sim_core::{BatchBuilder, Timestamp};

use super::*;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// Nobody handed this id out, which a partition does not mind.
fn stranger() -> Producer {
    Producer::new(4242, 0)
}

/// The offset of an idempotent batch, or the error code.
fn send(kafka: &mut Harness, producer: Producer, sequence: i32, count: usize) -> Result<i64, i16> {
    let reply = kafka.produce(12, None, &idempotent(producer, sequence, &vec!["x"; count]));
    if reply.error_code == 0 { Ok(reply.base_offset) } else { Err(reply.error_code) }
}

#[test]
fn one_of_the_last_five_batches_gets_its_original_offset() {
    let kafka = &mut Harness::new(1);
    for sequence in (0..6).chain(1..6) {
        assert_eq!(send(kafka, stranger(), sequence, 1), Ok(sequence.into()));
    }
    assert_eq!(send(kafka, stranger(), 0, 1), Err(OUT_OF_ORDER_SEQUENCE_NUMBER));
    assert_eq!(send(kafka, stranger(), 7, 1), Err(OUT_OF_ORDER_SEQUENCE_NUMBER));
    assert_eq!(send(kafka, stranger(), 5, 2), Err(OUT_OF_ORDER_SEQUENCE_NUMBER));
    assert_eq!(kafka.orders().high_watermark.0, 6);
}

#[test]
fn first_batch_may_start_anywhere_and_sequences_wrap() {
    let kafka = &mut Harness::new(1);
    assert_eq!(send(kafka, stranger(), i32::MAX - 1, 1), Ok(0));
    assert_eq!(send(kafka, stranger(), 0, 1), Err(OUT_OF_ORDER_SEQUENCE_NUMBER));
    assert_eq!(send(kafka, stranger(), i32::MAX, 2), Ok(1));
    assert_eq!(send(kafka, stranger(), 1, 1), Ok(3));
}

#[test]
fn first_transactional_batch_must_start_at_zero_only_in_the_new_style() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init(ID);
    kafka.begin(OLD, producer, 5);

    let kafka = &mut Harness::new(1);
    let producer = kafka.init(ID);
    assert_eq!(kafka.write(12, producer, 5), OUT_OF_ORDER_SEQUENCE_NUMBER);
    assert_eq!(kafka.coordinator_state(), ("Ongoing".into(), 0));
}

#[test]
fn batch_that_failed_verification_cannot_be_overtaken() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init(ID);
    assert_eq!(kafka.write(11, producer, 0), TRANSACTION_ABORTABLE);
    kafka.add_partition(3, ID, producer);
    assert_eq!(kafka.write(11, producer, 1), OUT_OF_ORDER_SEQUENCE_NUMBER);
    assert_eq!(kafka.write(11, producer, 0), 0);
}

#[test]
fn idempotent_producer_raises_its_own_epoch_at_sequence_zero() {
    let kafka = &mut Harness::new(1);
    assert_eq!(send(kafka, stranger(), 0, 1), Ok(0));
    assert_eq!(send(kafka, later(stranger(), 3), 1, 1), Err(OUT_OF_ORDER_SEQUENCE_NUMBER));
    assert_eq!(send(kafka, later(stranger(), 3), 0, 1), Ok(1));
    assert_eq!(send(kafka, stranger(), 0, 1), Err(INVALID_PRODUCER_EPOCH));
}

#[test]
fn marker_with_a_higher_epoch_restarts_the_sequence() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init_and_begin(NEW);
    let next = kafka.end_txn(5, ID, producer, COMMIT).unwrap();
    assert_eq!(kafka.producer_state(), Some((1, -1, -1)));
    assert_eq!(kafka.write(12, next, 1), OUT_OF_ORDER_SEQUENCE_NUMBER);
}

#[test]
fn producer_state_outlives_its_records() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init_and_begin(OLD);
    kafka.delete_records_before(1);
    assert_eq!(kafka.write(11, producer, 0), 0);
    assert_eq!(kafka.write(11, producer, 2), OUT_OF_ORDER_SEQUENCE_NUMBER);
    assert_eq!(kafka.producer_state(), Some((0, 0, 0)));
    assert_eq!((kafka.orders().high_watermark.0, kafka.orders().last_stable_offset.0), (1, 1));
}

#[test]
fn retry_after_the_state_expired_is_appended_again() {
    let kafka = &mut Harness::new(1);
    assert_eq!(send(kafka, stranger(), 3, 1), Ok(0));
    kafka.wait(DAY * 2);
    assert_eq!(kafka.producer_state(), None);
    assert_eq!(send(kafka, stranger(), 3, 1), Ok(1));
}

#[test]
fn old_timestamps_expire_a_producer_unless_its_transaction_is_open_or_just_ended() {
    let sweep = Duration::from_secs(1);
    for transactional in [false, true] {
        let kafka = &mut with_settings(&[("producer.id.expiration.check.interval.ms", "500")]);
        let producer = kafka.init(ID);
        let mut old = records(&["x"]);
        old[0].timestamp = Timestamp(old[0].timestamp.0 - 2 * DAY.as_millis() as i64);
        let builder =
            BatchBuilder { producer: Some(producer), transactional, ..BatchBuilder::default() };
        assert_eq!(kafka.produce(12, Some(ID), &builder.build(&old)).error_code, 0);
        kafka.wait(sweep);
        assert_eq!(kafka.producer_state().is_some(), transactional);
        kafka.end_txn(5, ID, producer, ABORT).unwrap();
        kafka.wait(sweep);
        assert_eq!(kafka.producer_state().is_some(), transactional);
    }
}
