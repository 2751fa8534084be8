//! The driver for the rdkafka crate, which needs no process of its own.

use std::collections::HashMap;
use std::error::Error;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use fencepost_tests::PATIENCE;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::RDKafkaErrorCode::BrokerTransportFailure;
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::producer::{BaseRecord, DeliveryResult, Producer, ProducerContext, ThreadedProducer};
use rdkafka::{ClientConfig, ClientContext, Message, Offset, TopicPartitionList};

use crate::instance::Driver;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Default)]
pub struct RdkafkaDriver {
    options: HashMap<String, String>,
    producer: Option<ThreadedProducer<Deliveries>>,
    consumer: Option<BaseConsumer>,
}

impl Driver for RdkafkaDriver {
    fn request(&mut self, line: &str) -> Result<String, String> {
        let words: Vec<&str> = line.split(' ').collect();
        self.handle(&words).map_err(|error| error.to_string())
    }
}

impl RdkafkaDriver {
    fn handle(&mut self, words: &[&str]) -> Outcome<String> {
        match *words {
            ["open", ref options @ ..] => self.open(options)?,
            ["create", topic, partitions, replicas] => {
                self.create(topic, partitions.parse()?, replicas.parse()?)?;
            }
            ["begin"] => self.producer().begin_transaction()?,
            ["commit"] => self.producer().commit_transaction(PATIENCE)?,
            ["abort"] => self.producer().abort_transaction(PATIENCE)?,
            ["stage", partition, offset] => self.stage(partition.parse()?, offset.parse()?)?,
            ["send", topic, partition, value] => {
                return self.send(topic, partition.parse()?, value);
            }
            ["poll"] => return self.poll(),
            ["assigned"] => return Ok(self.consumer().assignment()?.count().to_string()),
            _ => panic!("unknown request {words:?}"),
        }
        Ok(String::new())
    }

    fn open(&mut self, options: &[&str]) -> Outcome {
        let pairs = options.iter().filter_map(|word| word.split_once('='));
        self.options = pairs.map(|(key, value)| (key.into(), value.into())).collect();
        if let Some(id) = self.options.get("id") {
            let mut config = self.config();
            config.set("transactional.id", id).set("compression.type", &self.options["codec"]);
            // For a test that keeps a transaction open while slow tools start.
            if let Some(timeout) = self.options.get("timeout") {
                config.set("transaction.timeout.ms", timeout);
            }
            self.producer = Some(config.create_with_context(Deliveries)?);
            self.producer().init_transactions(PATIENCE)?;
        }
        if let Some(group) = self.options.get("group") {
            let mut config = self.config();
            config
                .set("group.id", group)
                .set("group.protocol", &self.options["protocol"])
                .set("isolation.level", &self.options["isolation"])
                .set("auto.offset.reset", "earliest")
                .set("enable.auto.commit", "false");
            self.consumer = Some(config.create()?);
            self.consumer().subscribe(&[&self.options["topic"]])?;
        }
        Ok(())
    }

    fn create(&self, name: &str, partitions: i32, replicas: i32) -> Outcome {
        let admin: AdminClient<DefaultClientContext> = self.config().create()?;
        let topic = NewTopic::new(name, partitions, TopicReplication::Fixed(replicas));
        let created = admin.create_topics([&topic], &AdminOptions::new());
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        runtime.block_on(created)?.remove(0).map_err(|(_, code)| code)?;
        Ok(())
    }

    fn send(&self, topic: &str, partition: i32, value: &str) -> Outcome<String> {
        let (report, offset) = mpsc::channel();
        let record = BaseRecord::<(), _, _>::with_opaque_to(topic, Box::new(report));
        let sent = self.producer().send(record.partition(partition).payload(value));
        sent.map_err(|(error, _)| error)?;
        let offset = offset.recv_timeout(PATIENCE)?;
        // A fatal error purges the record, whose report then says only that.
        match self.producer().client().fatal_error() {
            Some((code, _)) => Err(code.into()),
            None => Ok(offset?.to_string()),
        }
    }

    fn stage(&self, partition: i32, offset: i64) -> KafkaResult<()> {
        let mut offsets = TopicPartitionList::new();
        offsets.add_partition_offset(&self.options["topic"], partition, Offset::Offset(offset))?;
        let member = self.consumer().group_metadata().expect("it has a group");
        self.producer().send_offsets_to_transaction(&offsets, &member, PATIENCE)
    }

    fn poll(&self) -> Outcome<String> {
        let record = match self.consumer().poll(Duration::from_millis(100)) {
            // It only tells of a stopped node, and tries the next by itself.
            None | Some(Err(KafkaError::MessageConsumption(BrokerTransportFailure))) => {
                return Ok(String::new());
            }
            Some(record) => record?,
        };
        let value = str::from_utf8(record.payload().unwrap_or_default())?;
        Ok(format!("{}:{}:{value}", record.partition(), record.offset()))
    }

    fn config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.options["bootstrap"]);
        config
    }

    fn producer(&self) -> &ThreadedProducer<Deliveries> {
        self.producer.as_ref().expect("opened with an id")
    }

    fn consumer(&self) -> &BaseConsumer {
        self.consumer.as_ref().expect("opened with a group")
    }
}

/// Reports each record's offset on the channel that came with it.
struct Deliveries;

impl ClientContext for Deliveries {}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = Box<Sender<KafkaResult<i64>>>;

    fn delivery(&self, result: &DeliveryResult<'_>, report: Self::DeliveryOpaque) {
        let offset = result.as_ref().map(Message::offset);
        let _ = report.send(offset.map_err(|(error, _)| error.clone()));
    }
}
