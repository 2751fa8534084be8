//! A correct transactional producer. It retries, gives up on silence, and starts over when refused.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use fastrand::Rng;
use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Decodable;
use sim_core::{ConnectionId, Input, Producer, TopicPartition};

use crate::harness::codes::*;
use crate::harness::{Harness, encode, end_txn_request, produce_request, text, transactional};
use crate::invent::NAMES;
use crate::ledger::{Attempt, Ledger, Told};

/// Leader and coordinator moves, timeouts, too few replicas, and markers in flight.
const RETRIABLE: [i16; 8] = [
    NOT_LEADER_OR_FOLLOWER,
    REQUEST_TIMED_OUT,
    COORDINATOR_LOAD_IN_PROGRESS,
    COORDINATOR_NOT_AVAILABLE,
    NOT_COORDINATOR,
    NOT_ENOUGH_REPLICAS,
    NOT_ENOUGH_REPLICAS_AFTER_APPEND,
    CONCURRENT_TRANSACTIONS,
];

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    V1,
    V2,
}

enum Move {
    Init,
    AddPartition(TopicPartition),
    Produce(TopicPartition),
    AddOffsets,
    StageOffset,
    End { commit: bool },
}

pub struct Writer {
    name: &'static str,
    id: &'static str,
    protocol: Protocol,
    producer: Producer,
    sequences: BTreeMap<TopicPartition, i32>,
    attempt: usize,
    steps: VecDeque<Move>,
    in_flight: Option<ConnectionId>,
}

impl Writer {
    pub fn new(name: &'static str, id: &'static str, protocol: Protocol) -> Self {
        let (producer, steps) = (Producer::new(-1, -1), [Move::Init].into());
        Self {
            name,
            id,
            protocol,
            producer,
            sequences: BTreeMap::new(),
            attempt: 0,
            steps,
            in_flight: None,
        }
    }

    pub fn act(&mut self, kafka: &mut Harness, ledger: &mut Ledger, random: &mut Rng) {
        if self.steps.is_empty() {
            self.begin(ledger, random);
        }
        let Some(connection) = self.in_flight.or_else(|| self.send(kafka, ledger)) else {
            return;
        };
        self.in_flight = None;
        match kafka.reply_frame(connection).map(|frame| self.read(frame)) {
            Some((0, next)) => self.advance(next, ledger),
            Some((code, _)) if RETRIABLE.contains(&code) => {}
            Some(_) => self.steps = [Move::Init].into(),
            None if random.bool() => self.in_flight = Some(connection),
            None => kafka.step(Input::Disconnected { connection }),
        }
    }

    fn begin(&mut self, ledger: &mut Ledger, random: &mut Rng) {
        let partitions: Vec<_> =
            NAMES.map(|topic| TopicPartition::new(topic, random.i32(0..2))).into();
        for partition in &partitions {
            self.steps.extend(
                (self.protocol == Protocol::V1).then(|| Move::AddPartition(partition.clone())),
            );
            self.steps.push_back(Move::Produce(partition.clone()));
        }
        self.steps.extend((self.protocol == Protocol::V1).then_some(Move::AddOffsets));
        self.steps.extend([Move::StageOffset, Move::End { commit: random.u32(0..4) > 0 }]);
        self.attempt = ledger.0.len();
        ledger.0.push(Attempt { writer: self.name, partitions, told: Told::NotCommitted });
    }

    fn advance(&mut self, next: Option<Producer>, ledger: &mut Ledger) {
        match self.steps.pop_front() {
            Some(Move::Produce(partition)) => *self.sequences.entry(partition).or_default() += 1,
            Some(Move::End { commit: true }) => ledger.0[self.attempt].told = Told::Committed,
            _ => {}
        }
        if let Some(next) = next {
            self.producer = next;
            self.sequences.clear();
        }
    }

    fn version(&self, old: i16) -> i16 {
        old + i16::from(self.protocol == Protocol::V2)
    }

    /// `None` if there is no node to send the next step to.
    fn send(&self, kafka: &mut Harness, ledger: &mut Ledger) -> Option<ConnectionId> {
        let view = kafka.cluster.view();
        let any_node = view.nodes.iter().find(|node| node.running)?.id.0;
        let mut coordinator = |key_type, key| {
            let request =
                FindCoordinatorRequest::default().with_key(text(key)).with_key_type(key_type);
            Some(kafka.call(any_node, 3, request).node_id.0).filter(|&node| node > 0)
        };
        let node = match &self.steps[0] {
            Move::Produce(id) => {
                view.partitions.iter().find(|state| state.partition == *id)?.leader?.0
            }
            Move::StageOffset => coordinator(0, self.name)?,
            _ => coordinator(1, self.id)?,
        };
        if let Move::End { commit: true } = self.steps[0] {
            ledger.0[self.attempt].told = Told::Unknown;
        }
        Some(kafka.send_frame(node, self.request()))
    }

    fn request(&self) -> Bytes {
        let (id, producer_id, epoch) = (
            text::<TransactionalId>(self.id),
            ProducerId(self.producer.id.0),
            self.producer.epoch.0,
        );
        match &self.steps[0] {
            Move::Init => {
                let request = InitProducerIdRequest::default()
                    .with_transactional_id(Some(id))
                    .with_transaction_timeout_ms(60_000);
                encode(5, &request, self.name)
            }
            Move::AddPartition(partition) => {
                let topic = AddPartitionsToTxnTopic::default()
                    .with_name(text(&partition.topic))
                    .with_partitions(vec![partition.partition]);
                let request = AddPartitionsToTxnRequest::default()
                    .with_v3_and_below_transactional_id(id)
                    .with_v3_and_below_producer_id(producer_id)
                    .with_v3_and_below_producer_epoch(epoch)
                    .with_v3_and_below_topics(vec![topic]);
                encode(3, &request, self.name)
            }
            Move::Produce(partition) => {
                let sequence = self.sequences.get(partition).copied().unwrap_or(0);
                let mut request = produce_request(
                    Some(self.id),
                    &transactional(self.producer, sequence, &[&self.attempt.to_string()]),
                );
                request.topic_data[0].name = text(&partition.topic);
                request.topic_data[0].partition_data[0].index = partition.partition;
                encode(self.version(11), &request, self.name)
            }
            Move::AddOffsets => {
                let request = AddOffsetsToTxnRequest::default()
                    .with_transactional_id(id)
                    .with_group_id(text(self.name));
                encode(
                    3,
                    &request.with_producer_id(producer_id).with_producer_epoch(epoch),
                    self.name,
                )
            }
            Move::StageOffset => {
                let offset = TxnOffsetCommitRequestPartition::default()
                    .with_committed_offset(self.attempt as i64);
                let topic = TxnOffsetCommitRequestTopic::default()
                    .with_name(text(NAMES[0]))
                    .with_partitions(vec![offset]);
                let request = TxnOffsetCommitRequest::default()
                    .with_transactional_id(id)
                    .with_group_id(text(self.name))
                    .with_topics(vec![topic]);
                encode(
                    self.version(4),
                    &request.with_producer_id(producer_id).with_producer_epoch(epoch),
                    self.name,
                )
            }
            Move::End { commit } => encode(
                self.version(4),
                &end_txn_request(self.id, self.producer, *commit),
                self.name,
            ),
        }
    }

    /// The error code, and the id and epoch to go on with if they are new.
    fn read(&self, mut frame: Bytes) -> (i16, Option<Producer>) {
        let body = &mut frame;
        ResponseHeader::decode(body, 1).unwrap();
        match &self.steps[0] {
            Move::Init => {
                let response = InitProducerIdResponse::decode(body, 5).unwrap();
                (
                    response.error_code,
                    Some(Producer::new(response.producer_id.0, response.producer_epoch)),
                )
            }
            Move::AddPartition(_) => {
                let topics = AddPartitionsToTxnResponse::decode(body, 3)
                    .unwrap()
                    .results_by_topic_v3_and_below;
                (topics[0].results_by_partition[0].partition_error_code, None)
            }
            Move::Produce(_) => (
                ProduceResponse::decode(body, self.version(11)).unwrap().responses[0]
                    .partition_responses[0]
                    .error_code,
                None,
            ),
            Move::AddOffsets => {
                (AddOffsetsToTxnResponse::decode(body, 3).unwrap().error_code, None)
            }
            Move::StageOffset => (
                TxnOffsetCommitResponse::decode(body, self.version(4)).unwrap().topics[0]
                    .partitions[0]
                    .error_code,
                None,
            ),
            Move::End { .. } => {
                let response = EndTxnResponse::decode(body, self.version(4)).unwrap();
                let next = Producer::new(response.producer_id.0, response.producer_epoch);
                (response.error_code, (self.protocol == Protocol::V2).then_some(next))
            }
        }
    }
}
