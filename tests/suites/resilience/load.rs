//! Real transactional clients under random aborts, takeovers and dropped connections, then an audit.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use fencepost::{Fault, Server};
use fencepost_tests::{PATIENCE, full, wait_until};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

const WORKERS: usize = 12;
const PARTITIONS: i32 = 3;
/// For one call. A transaction that takes longer is given up, and its outcome is unknown.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Told {
    NotCommitted,
    Unknown,
    Committed,
}

fn config(kafka: &Server) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", kafka.bootstrap_servers()).set("linger.ms", "0");
    config
        .set("retry.backoff.ms", "10")
        .set("reconnect.backoff.ms", "10")
        .set("reconnect.backoff.max.ms", "50");
    config
}

/// Its name is also its transactional id and its group.
struct Worker<'a> {
    kafka: &'a Server,
    name: String,
    consumer: BaseConsumer,
    random: fastrand::Rng,
}

impl<'a> Worker<'a> {
    fn new(kafka: &'a Server, number: usize) -> Self {
        let name = format!("worker-{number}");
        let consumer = config(kafka).set("group.id", &name).create().unwrap();
        Self { kafka, name, consumer, random: fastrand::Rng::with_seed(number as u64) }
    }

    fn take_the_id(&self) -> BaseProducer {
        let producer: BaseProducer =
            config(self.kafka).set("transactional.id", &self.name).create().unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        producer
    }

    fn work(mut self, transactions: i64) -> Vec<Told> {
        let mut producer = self.take_the_id();
        let mut attempt = |number| {
            let mut told = Told::NotCommitted;
            if self.transact(&producer, number, &mut told).is_err() {
                producer = self.take_the_id();
            }
            told
        };
        let told = (0..transactions).map(&mut attempt).collect();
        drop(self.take_the_id());
        told
    }

    /// Writes its number to every partition, and stages it as the group's offset.
    fn transact(
        &mut self,
        producer: &BaseProducer,
        number: i64,
        told: &mut Told,
    ) -> KafkaResult<()> {
        producer.begin_transaction()?;
        let value = number.to_string();
        for partition in 0..PARTITIONS {
            let record =
                BaseRecord::to("output").partition(partition).key(&self.name).payload(&value);
            producer.send(record).map_err(|(error, _)| error)?;
        }
        let mut offsets = TopicPartitionList::new();
        offsets.add_partition_offset("output", 0, Offset::Offset(number))?;
        producer.send_offsets_to_transaction(
            &offsets,
            &self.consumer.group_metadata().unwrap(),
            CALL_TIMEOUT,
        )?;
        producer.flush(CALL_TIMEOUT)?;
        match self.random.u32(0..12) {
            0 | 1 => return producer.abort_transaction(CALL_TIMEOUT),
            2 => drop(self.take_the_id()),
            _ => *told = Told::Unknown,
        }
        producer.commit_transaction(CALL_TIMEOUT)?;
        assert_eq!(*told, Told::Unknown, "a zombie committed");
        *told = Told::Committed;
        Ok(())
    }
}

/// The numbers that a read_committed consumer sees in one partition, by worker.
fn read_committed(kafka: &Server, partition: i32) -> BTreeMap<String, Vec<i64>> {
    let consumer: BaseConsumer = config(kafka)
        .set("group.id", "audit")
        .set("enable.partition.eof", "true")
        .create()
        .unwrap();
    let mut assignment = TopicPartitionList::new();
    assignment.add_partition_offset("output", partition, Offset::Beginning).unwrap();
    consumer.assign(&assignment).unwrap();
    let mut seen: BTreeMap<String, Vec<i64>> = BTreeMap::new();
    while let Ok(record) = consumer.poll(PATIENCE).expect("the end of the partition") {
        let text = |bytes: Option<&[u8]>| str::from_utf8(bytes.unwrap()).unwrap().to_owned();
        seen.entry(text(record.key())).or_default().push(text(record.payload()).parse().unwrap());
    }
    seen
}

#[test]
fn every_acknowledged_commit_is_seen_once_in_order_and_agrees_with_its_offset() {
    let kafka = &Server::builder().topic("output", PARTITIONS).seed(1).start().unwrap();
    // Replies only: these clients speak version 1, where a late request may tear a transaction.
    kafka
        .add_fault(
            Fault::new("drop", "Produce,EndTxn,AddPartitionsToTxn")
                .after()
                .disconnect()
                .always()
                .probability(0.02),
        )
        .unwrap();
    let transactions = if full() { 200 } else { 25 };
    let told: Vec<Vec<Told>> = thread::scope(|scope| {
        let workers: Vec<_> = (0..WORKERS)
            .map(|number| scope.spawn(move || Worker::new(kafka, number).work(transactions)))
            .collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).collect()
    });
    wait_until("every transaction to end", || {
        kafka.state().unwrap().partitions.iter().all(|p| p.last_stable_offset == p.log_end)
    });

    let state = kafka.state().unwrap();
    let seen = read_committed(kafka, 0);
    (1..PARTITIONS).for_each(|partition| {
        assert_eq!(read_committed(kafka, partition), seen, "a transaction is torn")
    });
    for (number, told) in told.iter().enumerate() {
        let name = format!("worker-{number}");
        let stood = |number: &i64| match told[*number as usize] {
            Told::Unknown => seen[&name].contains(number),
            told => told == Told::Committed,
        };
        assert_eq!(seen[&name], (0..transactions).filter(stood).collect::<Vec<_>>(), "{name}");
        let offset = state
            .offsets
            .iter()
            .find(|offset| *offset.group == name)
            .and_then(|offset| offset.committed);
        assert_eq!(offset, seen[&name].last().copied(), "{name}");
    }
    assert!(state.faults[0].fired > 0);
}
