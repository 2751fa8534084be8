//! What Kafka 4.3 answers at the edges of producing, transactions and reading.
//!
//! Many of these are mistakes that other Kafka-compatible brokers have made.

mod batches;
mod codecs;
mod coordinator_logs;
mod crashes;
mod endings;
mod epochs;
mod failover;
mod handshake;
#[path = "../harness/mod.rs"]
mod harness;
mod late_writes;
mod patterns;
mod races;
mod reads;
mod repeats;
mod sequences;
mod strings;

use harness::*;
use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};
use kafka_protocol::messages::*;
use sim_core::Isolation::{self, ReadCommitted};
use sim_core::Producer;

const ID: &str = "tx";
const COMMIT: bool = true;
const ABORT: bool = false;

/// The versions that a client of one transaction protocol sends.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Style {
    produce: i16,
    end_txn: i16,
}

const OLD: Style = Style { produce: 11, end_txn: 4 };
const NEW: Style = Style { produce: 12, end_txn: 5 };

fn with_settings(settings: &[(&str, &str)]) -> Harness {
    Harness::with(1, |config| {
        for (name, value) in settings {
            config.settings.set(name, value).unwrap();
        }
    })
}

/// With the timing that a server has by default.
fn realistic(brokers: u16, seed: u64) -> Harness {
    Harness::with(brokers, |config| (config.marker_delay, config.seed) = (None, seed))
}

fn at_level(transaction_version: i16) -> Harness {
    with_settings(&[("transaction.version", &transaction_version.to_string())])
}

const LATEST: i64 = -1;

fn list_offset(kafka: &mut Harness, timestamp: i64, isolation: Isolation) -> i64 {
    let topic = ListOffsetsTopic::default()
        .with_name(text("orders"))
        .with_partitions(vec![ListOffsetsPartition::default().with_timestamp(timestamp)]);
    let request = ListOffsetsRequest::default()
        .with_replica_id((-1).into())
        .with_isolation_level((isolation == ReadCommitted).into())
        .with_topics(vec![topic]);
    kafka.call(1, 10, request).topics[0].partitions[0].offset
}

fn later(producer: Producer, epochs: i16) -> Producer {
    Producer::new(producer.id.0, producer.epoch.0 + epochs)
}

impl Harness {
    /// A transactional produce of one record, whether or not the partition was added.
    fn write(&mut self, version: i16, producer: Producer, sequence: i32) -> i16 {
        self.produce(version, Some(ID), &transactional(producer, sequence, &["x"])).error_code
    }

    fn on_node(&mut self, verb: &str, node: i32) {
        self.command(serde_json::json!({ verb: { "node": node } }));
    }

    /// Opens a transaction with one record.
    #[track_caller]
    fn begin(&mut self, style: Style, producer: Producer, sequence: i32) {
        if style == OLD {
            assert_eq!(self.add_partition(3, ID, producer), 0);
        }
        assert_eq!(self.write(style.produce, producer, sequence), 0);
    }

    #[track_caller]
    fn init_and_begin(&mut self, style: Style) -> Producer {
        let producer = self.init(ID);
        self.begin(style, producer, 0);
        producer
    }

    fn stage_offset(&mut self, version: i16, producer: Producer) -> i16 {
        let topic = TxnOffsetCommitRequestTopic::default()
            .with_name(text("orders"))
            .with_partitions(vec![TxnOffsetCommitRequestPartition::default()]);
        let request = TxnOffsetCommitRequest::default()
            .with_transactional_id(text(ID))
            .with_group_id(text("readers"))
            .with_producer_id(producer.id.0.into())
            .with_producer_epoch(producer.epoch.0)
            .with_topics(vec![topic]);
        let node = self.group_coordinator("readers");
        self.call(node, version, request).topics[0].partitions[0].error_code
    }

    /// The coordinator's state and epoch.
    fn coordinator_state(&mut self) -> (String, i16) {
        let request = DescribeTransactionsRequest::default().with_transactional_ids(vec![text(ID)]);
        let state = self.call(1, 0, request).transaction_states.remove(0);
        (state.transaction_state.to_string(), state.producer_epoch)
    }

    /// The epoch, last sequence and open transaction of the only producer of `orders:0`.
    fn producer_state(&mut self) -> Option<(i32, i32, i64)> {
        let topic =
            TopicRequest::default().with_name(text("orders")).with_partition_indexes(vec![0]);
        let mut reply =
            self.call(1, 0, DescribeProducersRequest::default().with_topics(vec![topic]));
        let state = reply.topics[0].partitions[0].active_producers.pop()?;
        Some((state.producer_epoch, state.last_sequence, state.current_txn_start_offset))
    }

    fn delete_records_before(&mut self, offset: i64) {
        use delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
        let topic = DeleteRecordsTopic::default()
            .with_name(text("orders"))
            .with_partitions(vec![DeleteRecordsPartition::default().with_offset(offset)]);
        let reply = self.call(1, 2, DeleteRecordsRequest::default().with_topics(vec![topic]));
        assert_eq!(reply.topics[0].partitions[0].error_code, 0);
    }

    fn set_topic_config(&mut self, name: &str, value: &str) {
        use incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
        let resource = AlterConfigsResource::default()
            .with_resource_type(2)
            .with_resource_name(text("orders"))
            .with_configs(vec![
                AlterableConfig::default().with_name(text(name)).with_value(Some(text(value))),
            ]);
        let reply = self.call(
            1,
            1,
            IncrementalAlterConfigsRequest::default().with_resources(vec![resource]),
        );
        assert_eq!(reply.responses[0].error_code, 0);
    }
}
