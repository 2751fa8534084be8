//! How epochs rise, and what a producer at the wrong one is told.

use std::time::Duration;

use super::*;

const TIMEOUT: Duration = Duration::from_secs(60);

#[track_caller]
fn assert_fenced(kafka: &mut Harness, producer: Producer) {
    let code = |knows_producer_fenced| {
        if knows_producer_fenced { PRODUCER_FENCED } else { INVALID_PRODUCER_EPOCH }
    };
    (3..=13)
        .for_each(|version| assert_eq!(kafka.write(version, producer, 0), INVALID_PRODUCER_EPOCH));
    (0..=5).for_each(|version| {
        assert_eq!(kafka.stage_offset(version, producer), INVALID_PRODUCER_EPOCH)
    });
    for version in 0..=3 {
        assert_eq!(kafka.add_partition(version, ID, producer), code(version >= 2));
        assert_eq!(kafka.add_offsets(version, ID, producer, "readers"), code(version >= 2));
    }
    for version in 0..=5 {
        assert_eq!(kafka.end_txn(version, ID, producer, COMMIT), Err(code(version >= 2)));
    }
}

#[test]
fn fencing_code_depends_on_the_api_and_its_version() {
    let kafka = &mut Harness::new(1);
    let (zombie, live) = (kafka.init(ID), kafka.init(ID));
    for wrong in [zombie, later(live, 1)] {
        assert_fenced(kafka, wrong);
        assert_eq!(kafka.try_init(3, ID, Some(wrong)), Err(INVALID_PRODUCER_EPOCH));
        assert_eq!(kafka.try_init(4, ID, Some(wrong)), Err(PRODUCER_FENCED));
    }
    assert_eq!(kafka.coordinator_state(), ("Empty".into(), 1));
}

#[test]
fn wrong_producer_id_or_unknown_transactional_id_is_a_bad_mapping() {
    for id_exists in [false, true] {
        let kafka = &mut Harness::new(1);
        if id_exists {
            kafka.init(ID);
        }
        let stranger = Producer::new(4242, 0);
        (3..=13).for_each(|version| {
            assert_eq!(kafka.write(version, stranger, 0), INVALID_PRODUCER_ID_MAPPING)
        });
        (0..=5).for_each(|version| {
            assert_eq!(kafka.stage_offset(version, stranger), INVALID_PRODUCER_ID_MAPPING)
        });
        (0..=5).for_each(|version| {
            assert_eq!(
                kafka.end_txn(version, ID, stranger, ABORT),
                Err(INVALID_PRODUCER_ID_MAPPING)
            )
        });
        assert_eq!(kafka.add_partition(3, ID, stranger), INVALID_PRODUCER_ID_MAPPING);
        assert_eq!(kafka.add_offsets(3, ID, stranger, "readers"), INVALID_PRODUCER_ID_MAPPING);
    }
}

#[test]
fn takeover_aborts_at_the_next_epoch_and_succeeds_at_the_one_after() {
    for (level, style) in [(1, OLD), (2, OLD), (1, NEW), (2, NEW)] {
        let kafka = &mut at_level(level);
        let producer = kafka.init_and_begin(style);
        assert_eq!(kafka.try_init(5, ID, None), Err(CONCURRENT_TRANSACTIONS));
        assert_eq!(kafka.coordinator_state(), ("CompleteAbort".into(), 1));
        assert_eq!(kafka.producer_state(), Some((1, -1, -1)));
        assert_eq!(kafka.init(ID), later(producer, 2));
    }
}

#[test]
fn producer_that_aborts_itself_through_init_recovers_only_at_level_2() {
    for (level, expected) in [(1, Err(PRODUCER_FENCED)), (2, Ok(1))] {
        let kafka = &mut at_level(level);
        let producer = kafka.init_and_begin(OLD);
        let mut init = || kafka.try_init(5, ID, Some(producer)).map(|next| next.epoch.0);
        assert_eq!([init(), init(), init()], [Err(CONCURRENT_TRANSACTIONS), expected, expected]);
    }
}

#[test]
fn timeout_runs_from_the_first_added_partition() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init(ID);
    kafka.wait(TIMEOUT * 2);
    kafka.begin(OLD, producer, 0);
    kafka.wait(TIMEOUT - Duration::from_secs(1));
    assert_eq!(kafka.write(11, producer, 1), 0);
    kafka.wait(Duration::from_secs(2));
    assert_eq!(kafka.coordinator_state(), ("CompleteAbort".into(), 1));
}

#[test]
fn timeout_fences_but_a_new_style_abort_carries_on() {
    for (level, init) in [(1, Err(PRODUCER_FENCED)), (2, Ok(1))] {
        let kafka = &mut at_level(level);
        let producer = kafka.init_and_begin(NEW);
        kafka.wait(TIMEOUT * 2);
        assert_fenced(kafka, producer);
        assert_eq!(kafka.end_txn(5, ID, producer, ABORT), Ok(later(producer, 1)));
        assert_eq!(kafka.try_init(4, ID, Some(producer)).map(|next| next.epoch.0), init);
        assert_eq!(kafka.init(ID), later(producer, 2));
    }
}

#[test]
fn init_with_ones_own_epoch_can_be_repeated_but_not_from_further_back() {
    let kafka = &mut Harness::new(1);
    let first = kafka.try_init(5, ID, Some(Producer::new(4242, 7))).unwrap();
    assert!(first.id.0 != 4242 && first.epoch.0 == 0);
    let second = later(first, 1);
    assert_eq!(kafka.try_init(5, ID, Some(first)), Ok(second));
    assert_eq!(kafka.try_init(5, ID, Some(first)), Ok(second));
    assert_eq!(kafka.try_init(5, ID, Some(second)), Ok(later(first, 2)));
    assert_eq!(kafka.try_init(5, ID, Some(first)), Err(PRODUCER_FENCED));
    assert_eq!(kafka.try_init(5, ID, Some(Producer::new(4242, 2))), Err(PRODUCER_FENCED));
}

#[test]
fn init_after_a_lost_abort_reply_does_not_raise_the_epoch_again() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init_and_begin(NEW);
    let next = kafka.end_txn(5, ID, producer, ABORT).unwrap();
    assert_eq!(kafka.try_init(5, ID, Some(producer)), Ok(next));
}

#[test]
fn idempotent_producer_always_gets_a_new_id() {
    let request = InitProducerIdRequest::default()
        .with_transactional_id(None)
        .with_producer_id(4242.into())
        .with_producer_epoch(3);
    let reply = Harness::new(1).call(1, 5, request);
    assert!(reply.error_code == 0 && reply.producer_id.0 != 4242 && reply.producer_epoch == 0);
}

#[test]
fn transaction_timeout_must_be_positive_and_within_the_maximum() {
    let kafka = &mut Harness::new(1);
    for (timeout, code) in [
        (0, INVALID_TRANSACTION_TIMEOUT),
        (1, 0),
        (900_000, 0),
        (900_001, INVALID_TRANSACTION_TIMEOUT),
    ] {
        let request = InitProducerIdRequest::default()
            .with_transactional_id(Some(text(ID)))
            .with_transaction_timeout_ms(timeout);
        let node = kafka.transaction_coordinator(ID);
        assert_eq!(kafka.call(node, 5, request).error_code, code);
    }
}

#[test]
fn exhausted_epoch_ends_its_transaction_and_passes_to_a_new_producer_id() {
    let kafka = &mut Harness::new(1);
    let mut last = kafka.init(ID);
    kafka.checks_every_step = false;
    while last.epoch.0 < i16::MAX - 1 {
        let reply = kafka.call(1, 5, end_txn_request(ID, last, ABORT));
        last.epoch.0 = reply.producer_epoch;
    }
    kafka.checks_every_step = true;
    kafka.begin(NEW, last, 0);
    let next = kafka.end_txn(5, ID, last, COMMIT).unwrap();
    assert!(next.id != last.id && next.epoch.0 == 0);
    assert_eq!(kafka.producer_state(), Some((i16::MAX.into(), -1, -1)));
    assert_eq!(kafka.end_txn(5, ID, last, COMMIT), Ok(next));
    kafka.begin(NEW, next, 0);
}

#[test]
fn idle_transactional_id_expires() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init(ID);
    kafka.wait(Duration::from_secs(8 * 24 * 3600));
    assert_eq!(kafka.add_partition(3, ID, producer), INVALID_PRODUCER_ID_MAPPING);
    assert_ne!(kafka.init(ID).id, producer.id);
}
