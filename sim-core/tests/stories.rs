//! The two stories, with the offsets and epochs that Kafka 4.3 gives, under both protocols.

mod harness;

use harness::*;
use sim_core::Isolation::{ReadCommitted, ReadUncommitted};
use sim_core::{Batch, Producer};

#[derive(Clone, Copy, PartialEq)]
enum Protocol {
    Old,
    New,
}

impl Protocol {
    fn send(
        self,
        kafka: &mut Harness,
        id: &str,
        producer: Producer,
        sequence: i32,
        values: &[&str],
    ) -> i16 {
        if self == Self::Old {
            kafka.add_partition(3, id, producer);
        }
        let version = if self == Self::Old { 11 } else { 13 };
        kafka.produce(version, Some(id), &transactional(producer, sequence, values)).error_code
    }

    fn end(
        self,
        kafka: &mut Harness,
        id: &str,
        producer: Producer,
        commit: bool,
    ) -> Result<Producer, i16> {
        kafka.end_txn(if self == Self::Old { 4 } else { 5 }, id, producer, commit)
    }
}

fn marks(kafka: &Harness) -> (i64, i64) {
    (kafka.orders().high_watermark.0, kafka.orders().last_stable_offset.0)
}

fn aborted_from(kafka: &mut Harness, offset: i64) -> Vec<(i64, i64)> {
    let aborted = kafka.fetch(offset, ReadCommitted).aborted_transactions.unwrap();
    aborted.iter().map(|txn| (txn.producer_id.0, txn.first_offset)).collect()
}

#[test]
fn zombie_is_fenced_and_leaves_no_trace() {
    for protocol in [Protocol::Old, Protocol::New] {
        let kafka = &mut Harness::new(3);
        let (zombie, live) = (kafka.init("tx-app"), kafka.init("tx-app"));
        assert_eq!((zombie.id, zombie.epoch.0, live.epoch.0), (live.id, 0, 1));

        assert_eq!(protocol.send(kafka, "tx-app", live, 0, &["a", "b"]), 0);
        assert_eq!(marks(kafka), (2, 0));
        assert_eq!(kafka.fetch(0, ReadCommitted).records.unwrap().len(), 0);

        protocol.end(kafka, "tx-app", live, true).unwrap();
        assert_eq!(marks(kafka), (3, 3));
        let marker = Batch::split(kafka.fetch(2, ReadCommitted).records.unwrap()).next().unwrap();
        let marker_epoch = if protocol == Protocol::Old { 1 } else { 2 };
        assert_eq!((marker.bytes().len(), marker.producer().unwrap().epoch.0), (78, marker_epoch));

        assert_eq!(protocol.send(kafka, "tx-app", zombie, 0, &["z"]), INVALID_PRODUCER_EPOCH);
        assert_eq!(kafka.end_txn(1, "tx-app", zombie, true), Err(INVALID_PRODUCER_EPOCH));
        assert_eq!(kafka.end_txn(4, "tx-app", zombie, true), Err(PRODUCER_FENCED));
        assert_eq!(kafka.values(ReadUncommitted), ["a", "b"]);
    }
}

#[test]
fn younger_commit_stays_hidden_behind_older_open_transaction() {
    for protocol in [Protocol::Old, Protocol::New] {
        let kafka = &mut Harness::new(3);
        let (a, b) = (kafka.init("tx-a"), kafka.init("tx-b"));
        protocol.send(kafka, "tx-a", a, 0, &["a"]);
        protocol.send(kafka, "tx-b", b, 0, &["b"]);
        protocol.end(kafka, "tx-b", b, true).unwrap();
        assert_eq!(marks(kafka), (3, 0));
        assert_eq!(kafka.values(ReadUncommitted), ["a", "b"]);
        assert!(kafka.values(ReadCommitted).is_empty());

        protocol.end(kafka, "tx-a", a, true).unwrap();
        assert_eq!(marks(kafka), (4, 4));
        assert_eq!(kafka.values(ReadCommitted), ["a", "b"]);
    }
}

#[test]
fn aborted_list_is_in_marker_order() {
    for protocol in [Protocol::Old, Protocol::New] {
        let kafka = &mut Harness::new(3);
        let (a, b) = (kafka.init("tx-a"), kafka.init("tx-b"));
        protocol.send(kafka, "tx-a", a, 0, &["a"]);
        protocol.send(kafka, "tx-b", b, 0, &["b"]);
        protocol.end(kafka, "tx-b", b, false).unwrap();
        assert_eq!(aborted_from(kafka, 0), []);

        protocol.end(kafka, "tx-a", a, false).unwrap();
        assert_eq!(aborted_from(kafka, 2), [(b.id.0, 1), (a.id.0, 0)]);
        assert_eq!(aborted_from(kafka, 3), [(a.id.0, 0)]);
        assert_eq!(aborted_from(kafka, 4), []);
        assert_eq!(kafka.fetch(0, ReadUncommitted).aborted_transactions, None);
    }
}
