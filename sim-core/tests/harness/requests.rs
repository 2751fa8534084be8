//! The requests that most tests need, each sent to the right node.

use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::produce_response::PartitionProduceResponse;
use kafka_protocol::messages::*;
use sim_core::{Batch, BatchBuilder, Isolation, PartitionView, Producer, Record, TopicPartition};

use super::{Harness, text};

pub fn records(values: &[&str]) -> Vec<Record> {
    let timestamp = sim_core::Config::new(1).started_at;
    let record = |value: &&str| Record {
        timestamp,
        value: Some(value.to_string().into()),
        ..Record::default()
    };
    values.iter().map(record).collect()
}

pub fn plain(values: &[&str]) -> Batch {
    BatchBuilder::default().build(&records(values))
}

pub fn idempotent(producer: Producer, base_sequence: i32, values: &[&str]) -> Batch {
    BatchBuilder { producer: Some(producer), base_sequence, ..BatchBuilder::default() }
        .build(&records(values))
}

pub fn transactional(producer: Producer, base_sequence: i32, values: &[&str]) -> Batch {
    let builder = BatchBuilder {
        producer: Some(producer),
        base_sequence,
        transactional: true,
        ..BatchBuilder::default()
    };
    builder.build(&records(values))
}

/// With `acks=all`, to `orders:0`.
pub fn produce_request(transactional_id: Option<&str>, batch: &Batch) -> ProduceRequest {
    let data = PartitionProduceData::default().with_records(Some(batch.bytes().clone()));
    ProduceRequest::default()
        .with_transactional_id(transactional_id.map(text))
        .with_acks(-1)
        .with_timeout_ms(60_000)
        .with_topic_data(vec![
            TopicProduceData::default().with_name(text("orders")).with_partition_data(vec![data]),
        ])
}

/// From `orders:0`, without waiting.
pub fn fetch_request(offset: i64, isolation: Isolation) -> FetchRequest {
    let partition =
        FetchPartition::default().with_fetch_offset(offset).with_partition_max_bytes(1 << 20);
    FetchRequest::default()
        .with_min_bytes(1)
        .with_isolation_level((isolation == Isolation::ReadCommitted).into())
        .with_topics(vec![
            FetchTopic::default().with_topic(text("orders")).with_partitions(vec![partition]),
        ])
}

pub fn end_txn_request(id: &str, producer: Producer, commit: bool) -> EndTxnRequest {
    EndTxnRequest::default()
        .with_transactional_id(text(id))
        .with_producer_id(producer.id.0.into())
        .with_producer_epoch(producer.epoch.0)
        .with_committed(commit)
}

impl Harness {
    pub fn partition(&self, topic: &str, index: i32) -> PartitionView {
        let id = TopicPartition::new(topic, index);
        self.cluster.view().partitions.into_iter().find(|view| view.partition == id).unwrap()
    }

    pub fn orders(&self) -> PartitionView {
        self.partition("orders", 0)
    }

    pub fn leader(&self) -> i32 {
        self.orders().leader.unwrap().0
    }

    /// The values that a consumer of `orders:0` gets.
    pub fn values(&self, isolation: Isolation) -> Vec<String> {
        let records = self.cluster.visible_records(&TopicPartition::new("orders", 0), isolation);
        records
            .into_iter()
            .map(|record| String::from_utf8(record.value.unwrap().into()).unwrap())
            .collect()
    }

    fn any_node(&self) -> i32 {
        self.cluster.view().nodes.iter().find(|node| node.running).unwrap().id.0
    }

    pub fn topic_id(&mut self, topic: &str) -> uuid::Uuid {
        let asked = MetadataRequestTopic::default().with_name(Some(text(topic)));
        self.call(self.any_node(), 12, MetadataRequest::default().with_topics(Some(vec![asked])))
            .topics[0]
            .topic_id
    }

    fn coordinator(&mut self, key_type: i8, key: &str) -> i32 {
        let request = FindCoordinatorRequest::default().with_key(text(key)).with_key_type(key_type);
        self.call(self.any_node(), 3, request).node_id.0
    }

    pub fn group_coordinator(&mut self, group: &str) -> i32 {
        self.coordinator(0, group)
    }

    pub fn transaction_coordinator(&mut self, id: &str) -> i32 {
        self.coordinator(1, id)
    }

    /// With a timeout of a minute. The error is Kafka's code.
    pub fn try_init(
        &mut self,
        version: i16,
        id: &str,
        expected: Option<Producer>,
    ) -> Result<Producer, i16> {
        let expected = expected.unwrap_or(Producer::new(-1, -1));
        let request = InitProducerIdRequest::default()
            .with_transactional_id(Some(text(id)))
            .with_transaction_timeout_ms(60_000)
            .with_producer_id(expected.id.0.into())
            .with_producer_epoch(expected.epoch.0);
        let node = self.transaction_coordinator(id);
        let response = self.call(node, version, request);
        producer_or_code(response.error_code, response.producer_id, response.producer_epoch)
    }

    #[track_caller]
    pub fn init(&mut self, id: &str) -> Producer {
        self.try_init(5, id, None).unwrap()
    }

    /// Adds `orders:0`, and returns the error code.
    pub fn add_partition(&mut self, version: i16, id: &str, producer: Producer) -> i16 {
        let topic =
            AddPartitionsToTxnTopic::default().with_name(text("orders")).with_partitions(vec![0]);
        let request = AddPartitionsToTxnRequest::default()
            .with_v3_and_below_transactional_id(text(id))
            .with_v3_and_below_producer_id(producer.id.0.into())
            .with_v3_and_below_producer_epoch(producer.epoch.0)
            .with_v3_and_below_topics(vec![topic]);
        let node = self.transaction_coordinator(id);
        self.call(node, version, request).results_by_topic_v3_and_below[0].results_by_partition[0]
            .partition_error_code
    }

    pub fn add_offsets(&mut self, version: i16, id: &str, producer: Producer, group: &str) -> i16 {
        let request = AddOffsetsToTxnRequest::default()
            .with_transactional_id(text(id))
            .with_producer_id(producer.id.0.into())
            .with_producer_epoch(producer.epoch.0)
            .with_group_id(text(group));
        let node = self.transaction_coordinator(id);
        self.call(node, version, request).error_code
    }

    /// Returns what to use next: at v5 the bumped epoch, and before that `producer` itself.
    pub fn end_txn(
        &mut self,
        version: i16,
        id: &str,
        producer: Producer,
        commit: bool,
    ) -> Result<Producer, i16> {
        let node = self.transaction_coordinator(id);
        let response = self.call(node, version, end_txn_request(id, producer, commit));
        let next =
            producer_or_code(response.error_code, response.producer_id, response.producer_epoch)?;
        Ok(if version >= 5 { next } else { producer })
    }

    #[track_caller]
    pub fn produce(
        &mut self,
        version: i16,
        transactional_id: Option<&str>,
        batch: &Batch,
    ) -> PartitionProduceResponse {
        let mut request = produce_request(transactional_id, batch);
        request.topic_data[0].topic_id = self.topic_id("orders");
        self.call(self.leader(), version, request).responses.remove(0).partition_responses.remove(0)
    }

    pub fn fetch(&mut self, offset: i64, isolation: Isolation) -> PartitionData {
        self.call(self.leader(), 12, fetch_request(offset, isolation))
            .responses
            .remove(0)
            .partitions
            .remove(0)
    }
}

fn producer_or_code(error_code: i16, id: ProducerId, epoch: i16) -> Result<Producer, i16> {
    if error_code == 0 { Ok(Producer::new(id.0, epoch)) } else { Err(error_code) }
}
