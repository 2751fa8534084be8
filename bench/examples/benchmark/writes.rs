//! Writing batches, in transactions and outside them.

use std::time::SystemTime;

use anyhow::Result;
use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};
use kafka_protocol::messages::*;
use sim_core::{Batch, BatchBuilder, Outcome, Record, Timestamp};

use crate::client::{Client, CoordinatorOf, Group, TIMEOUT_MS, Topic, unique};

const TRANSACTION_TIMEOUT_MS: i32 = 600_000;
/// From this version of EndTxn, a broker has transaction version 2, and adds partitions itself.
const END_TXN_BUMPS_EPOCH: i16 = 5;

pub fn records(count: usize, value_bytes: usize) -> Vec<Record> {
    let record = Record {
        timestamp: Timestamp(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
        value: Some(vec![b'x'; value_bytes].into()),
        ..Record::default()
    };
    vec![record; count]
}

pub fn plain(records: &[Record]) -> Batch {
    BatchBuilder::default().build(records)
}

fn produce_request(topic: &Topic, batch: &Batch) -> ProduceRequest {
    let partition = PartitionProduceData::default().with_records(Some(batch.bytes().clone()));
    let topic = TopicProduceData::default()
        .with_name(topic.name.clone())
        .with_partition_data(vec![partition]);
    ProduceRequest::default().with_acks(-1).with_timeout_ms(TIMEOUT_MS).with_topic_data(vec![topic])
}

fn base_offset(reply: &ProduceResponse) -> i64 {
    reply.responses[0].partition_responses[0].base_offset
}

impl Client {
    /// Appends `batch` at least once and `times` in all, and returns the offset of the last.
    pub fn fill(&mut self, topic: &Topic, batch: &Batch, times: usize) -> Result<i64> {
        let request = produce_request(topic, batch);
        // By itself, since Kafka's leader may not be ready.
        let mut last = base_offset(&self.ask(topic.leader, &request)?);
        let mut request = [self.encode(&request)?];
        let connection = self.connection(topic.leader)?;
        connection.pipeline(&mut request, times - 1, |reply| {
            last = base_offset(&reply);
            Ok(())
        })?;
        Ok(last)
    }
}

/// A transactional producer that writes to one partition.
pub struct Producer {
    id: TransactionalId,
    coordinator: BrokerId,
    topic: Topic,
    identity: sim_core::Producer,
    next_sequence: i32,
    bumps_epoch: bool,
    in_transaction: bool,
}

impl Producer {
    pub fn new(client: &mut Client, topic: &Topic) -> Result<Self> {
        let id: TransactionalId = unique();
        let coordinator = client.coordinator(CoordinatorOf::Transaction, &id)?;
        let request = InitProducerIdRequest::default()
            .with_transactional_id(Some(id.clone()))
            .with_transaction_timeout_ms(TRANSACTION_TIMEOUT_MS);
        let reply = client.ask(coordinator, &request)?;
        Ok(Self {
            id,
            coordinator,
            topic: topic.clone(),
            identity: sim_core::Producer::new(reply.producer_id.0, reply.producer_epoch),
            next_sequence: 0,
            bumps_epoch: client.version::<EndTxnRequest>() >= Some(END_TXN_BUMPS_EPOCH),
            in_transaction: false,
        })
    }

    /// One batch and a commit. Returns the batch's offset.
    pub fn commit(&mut self, client: &mut Client, records: &[Record]) -> Result<i64> {
        let offset = self.send(client, records)?;
        self.end(client, Outcome::Commit).map(|()| offset)
    }

    /// Returns the batch's offset.
    pub fn send(&mut self, client: &mut Client, records: &[Record]) -> Result<i64> {
        if !std::mem::replace(&mut self.in_transaction, true) && !self.bumps_epoch {
            self.add_partition(client)?;
        }
        let builder = BatchBuilder {
            producer: Some(self.identity),
            base_sequence: self.next_sequence,
            transactional: true,
            ..BatchBuilder::default()
        };
        self.next_sequence += i32::try_from(records.len())?;
        let request = produce_request(&self.topic, &builder.build(records))
            .with_transactional_id(Some(self.id.clone()));
        Ok(base_offset(&client.ask(self.topic.leader, &request)?))
    }

    fn add_partition(&self, client: &mut Client) -> Result<()> {
        let topic = AddPartitionsToTxnTopic::default()
            .with_name(self.topic.name.clone())
            .with_partitions(vec![0]);
        let request = AddPartitionsToTxnRequest::default()
            .with_v3_and_below_transactional_id(self.id.clone())
            .with_v3_and_below_producer_id(self.identity.id.0.into())
            .with_v3_and_below_producer_epoch(self.identity.epoch.0)
            .with_v3_and_below_topics(vec![topic]);
        client.ask(self.coordinator, &request).map(drop)
    }

    pub fn send_offset(
        &self,
        client: &mut Client,
        group: &Group,
        input: &Topic,
        offset: i64,
    ) -> Result<()> {
        if !self.bumps_epoch {
            let request = AddOffsetsToTxnRequest::default()
                .with_transactional_id(self.id.clone())
                .with_producer_id(self.identity.id.0.into())
                .with_producer_epoch(self.identity.epoch.0)
                .with_group_id(group.id.clone());
            client.ask(self.coordinator, &request)?;
        }
        let partition = TxnOffsetCommitRequestPartition::default().with_committed_offset(offset);
        let topic = TxnOffsetCommitRequestTopic::default()
            .with_name(input.name.clone())
            .with_partitions(vec![partition]);
        let request = TxnOffsetCommitRequest::default()
            .with_transactional_id(self.id.clone())
            .with_group_id(group.id.clone())
            .with_producer_id(self.identity.id.0.into())
            .with_producer_epoch(self.identity.epoch.0)
            .with_topics(vec![topic]);
        client.ask(group.coordinator, &request).map(drop)
    }

    pub fn end(&mut self, client: &mut Client, outcome: Outcome) -> Result<()> {
        let request = EndTxnRequest::default()
            .with_transactional_id(self.id.clone())
            .with_producer_id(self.identity.id.0.into())
            .with_producer_epoch(self.identity.epoch.0)
            .with_committed(outcome == Outcome::Commit);
        let reply = client.ask(self.coordinator, &request)?;
        self.in_transaction = false;
        if self.bumps_epoch {
            self.identity = sim_core::Producer::new(reply.producer_id.0, reply.producer_epoch);
            self.next_sequence = 0;
        }
        Ok(())
    }
}
