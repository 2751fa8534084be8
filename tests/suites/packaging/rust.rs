//! Every control of `Server`, by what it does to the state.

use std::time::Duration;

use fencepost::view::{Partition, Record, Transaction};
use fencepost::{Error, Fault, Server};
use fencepost_tests::{PATIENCE, wait_for, wait_until};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message};

fn start() -> Server {
    Server::builder().topic("orders", 1).start().unwrap()
}

fn config(kafka: &Server) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", kafka.bootstrap_servers());
    config
}

fn send(producer: &BaseProducer, topic: &str) {
    producer.send(BaseRecord::to(topic).key("key").payload("value")).unwrap();
    producer.flush(PATIENCE).unwrap();
}

fn open_transaction(kafka: &Server) -> BaseProducer {
    let producer: BaseProducer = config(kafka).set("transactional.id", "shop").create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    send(&producer, "orders");
    producer
}

fn orders(kafka: &Server) -> Partition {
    kafka.state().unwrap().partitions.remove(0)
}

fn shop(kafka: &Server) -> Transaction {
    kafka.state().unwrap().transactions.remove(0)
}

fn happened(kafka: &Server, words: &str) -> bool {
    kafka.events().unwrap().iter().any(|event| event.message.contains(words))
}

#[test]
fn transactions_are_held_timed_out_forgotten_and_planted() -> Result<(), Error> {
    let kafka = &start();
    kafka.set_epoch("shop", 7)?;
    let _producer = open_transaction(kafka);
    assert_eq!(shop(kafka).producer.epoch, 8);
    assert!(kafka.explain()?.iter().any(|it| it.about == "orders:0" && it.text.contains("shop")));

    kafka.hold_markers(Some("orders"))?;
    kafka.expire_transaction("shop")?;
    assert_eq!(shop(kafka).state, "PrepareAbort");
    kafka.release_markers()?;
    assert_eq!(shop(kafka).state, "CompleteAbort");

    let producer = Some(shop(kafka).producer.id);
    kafka.expire_producer("orders", producer)?;
    assert!(matches!(kafka.expire_producer("orders", producer), Err(Error::Invalid(_))));
    kafka.expire_id("shop")?;
    assert_eq!(kafka.state()?.transactions, []);

    kafka.hang_transaction("orders", 0)?;
    assert_eq!((orders(kafka).last_stable_offset, orders(kafka).high_watermark), (2, 3));
    kafka.reset()?;
    assert_eq!(orders(kafka).log_end, 0);
    Ok(())
}

#[test]
fn nodes_stall_and_return_and_leadership_moves() -> Result<(), Error> {
    let kafka = &start();
    kafka.move_leader("orders", 0, 2)?;
    assert_eq!(orders(kafka).leader, Some(2));
    kafka.stop(3)?;
    kafka.stall(3)?;
    kafka.start(3)?;
    let node = kafka.state()?.nodes.remove(2);
    assert_eq!((node.running, node.stalled), (true, true));
    assert!(kafka.move_leader("orders", 0, 3).is_err());
    kafka.move_leader_uncleanly("orders", 0, 3)?;
    kafka.resume(3)?;
    assert_eq!((orders(kafka).leader, kafka.state()?.nodes[2].stalled), (Some(3), false));

    kafka.move_group_coordinator("readers", 1, Duration::ZERO)?;
    kafka.move_transaction_coordinator("shop", 2, Duration::ZERO)?;
    assert!(happened(kafka, "node 1 coordinates readers"));
    assert!(happened(kafka, "node 2 coordinates shop"));
    kafka.advertise(1, "example:1234")?;
    assert_eq!(kafka.state()?.nodes[0].address, "example:1234");
    Ok(())
}

#[test]
fn a_group_is_rebalanced_and_loses_its_member() -> Result<(), Error> {
    let kafka = &start();
    let consumer: BaseConsumer = config(kafka).set("group.id", "readers").create().unwrap();
    consumer.subscribe(&["orders"]).unwrap();
    let group = || kafka.state().unwrap().groups.pop();
    wait_until("a stable group", || {
        consumer.poll(Duration::ZERO);
        group().is_some_and(|group| group.state == "Stable")
    });
    let before = group().unwrap();
    kafka.rebalance("readers")?;
    assert_ne!(group().unwrap(), before);
    kafka.evict("readers", Some("rdkafka"))?;
    let member = &before.members[0].member_id;
    assert!(group().unwrap().members.iter().all(|it| it.member_id != *member));
    Ok(())
}

#[test]
fn a_discarded_commit_is_sent_again() -> Result<(), Error> {
    let kafka = &start();
    let producer = open_transaction(kafka);
    kafka.add_fault(Fault::new("aborts", "EndTxn").aborts().hold())?;
    kafka.add_fault(Fault::new("commits", "EndTxn").commits().hold())?;
    let commit = std::thread::spawn(move || producer.commit_transaction(PATIENCE));
    kafka.wait_for_fault("commits", PATIENCE)?;
    kafka.discard_held("commits")?;
    commit.join().unwrap().unwrap();
    kafka.remove_fault("commits")?;
    let left: Vec<_> = kafka.faults()?.into_iter().map(|rule| (rule.name, rule.fired)).collect();
    assert_eq!(left, [("aborts".to_owned(), 0)]);
    Ok(())
}

#[test]
fn the_clock_stands_and_jumps_and_a_topic_is_compacted() -> Result<(), Error> {
    let kafka = &start();
    kafka.pause_clock()?;
    let before = kafka.state()?.time;
    kafka.advance_clock(Duration::from_secs(5))?;
    assert_eq!(kafka.state()?.time, before + 5000);
    kafka.resume_clock()?;
    assert!(!kafka.state()?.clock_paused);

    kafka.create_topic_with_replicas("pair", 1, 2, &[])?;
    assert_eq!(kafka.state()?.partitions[1].replicas.len(), 2);
    kafka.create_topic("table", 1, &[("cleanup.policy", "compact")])?;
    let producer = config(kafka).create().unwrap();
    (0..2).for_each(|_| send(&producer, "table"));
    kafka.compact("table")?;
    assert!(happened(kafka, "compaction removed 1 record"), "{:#?}", kafka.events()?);
    Ok(())
}

#[test]
fn records_go_in_and_come_out_as_a_client_sees_them() -> Result<(), Error> {
    let kafka = &Server::builder().records("orders", r#"{"value": "a"}"#).start()?;
    kafka.produce_in_transaction("orders", r#"{"value": "b"}"#, "one")?;
    kafka.produce_in_transaction("orders", r#"{"value": "c"}"#, "two")?;
    kafka.abort_transaction("one")?;
    kafka.commit_transaction("two")?;
    send(&config(kafka).create().unwrap(), "orders");
    let values =
        |records: Vec<Record>| String::from_iter(records.into_iter().flat_map(|it| it.value));
    assert_eq!(values(kafka.consume_uncommitted("orders")?), "abcvalue");
    assert_eq!(values(kafka.consume("orders")?), "acvalue");

    let mut config = config(kafka);
    config.set("group.id", "readers").set("auto.offset.reset", "earliest");
    let consumer: BaseConsumer = config.set("enable.auto.commit", "false").create().unwrap();
    consumer.subscribe(&["orders"]).unwrap();
    let read = [(); 2]
        .map(|()| wait_for("a record", || consumer.poll(Duration::from_millis(50))).unwrap());
    assert_eq!(read.each_ref().map(|it| it.payload().unwrap()), [b"a", b"c"]);
    consumer.commit_message(&read[1], CommitMode::Sync).unwrap();
    let lag = kafka.state()?.lags.remove(0);
    assert_eq!((lag.lag, lag.member_id.is_some()), (Some(3), true), "two markers and a record");

    kafka.delete_topic("orders")?;
    assert!(matches!(kafka.consume("orders"), Err(Error::Invalid(_))));
    Ok(())
}
