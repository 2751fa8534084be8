//! Produce. v7 allows zstd; v8 names refused records; v10 points to the new leader; v11 knows
//! TRANSACTION_ABORTABLE; v12 adds its partitions to the transaction; v13 uses topic ids.

mod acks;
mod checks;
mod decode;
mod failure;

use std::time::Duration;

pub(crate) use acks::ParkedProduce;
use acks::Unreplicated;
use bytes::Bytes;
use checks::{mention, parse_all, screen, should_retry, transactional_producer, verify};
use failure::{Unwritten, error_response, failed, for_producer};
use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::produce_response::{PartitionProduceResponse, TopicProduceResponse};
use kafka_protocol::messages::{ProduceRequest, ProduceResponse};

use crate::api::prelude::*;
use crate::api::{Wait, Waiting};
use crate::cluster::Acks;
use crate::log::Appended;
use crate::model::records::Batch;
use crate::model::{Name, TopicPartition, is_internal, millis};
use crate::replication::{LeaderError, Topic};

/// Kafka's `add.partitions.to.txn.retry.backoff.ms`.
const RETRY_BACKOFF: Duration = Duration::from_millis(20);

impl Api for ProduceRequest {
    const ERRORS: &[ResponseError] = &[
        UnknownServerError,
        CorruptMessage,
        UnknownTopicOrPartition,
        UnknownTopicId,
        LeaderNotAvailable,
        NotLeaderOrFollower,
        RequestTimedOut,
        MessageTooLarge,
        NetworkException,
        InvalidTopicException,
        RecordListTooLarge,
        NotEnoughReplicas,
        NotEnoughReplicasAfterAppend,
        InvalidRequiredAcks,
        TopicAuthorizationFailed,
        ClusterAuthorizationFailed,
        InvalidTimestamp,
        InvalidRequest,
        UnsupportedForMessageFormat,
        PolicyViolation,
        OutOfOrderSequenceNumber,
        DuplicateSequenceNumber,
        InvalidProducerEpoch,
        InvalidTxnState,
        InvalidProducerIdMapping,
        ConcurrentTransactions,
        TransactionalIdAuthorizationFailed,
        KafkaStorageError,
        UnknownProducerId,
        UnsupportedCompressionType,
        InvalidRecord,
        TransactionAbortable,
    ];

    fn handle(mut self, cluster: &mut Cluster, call: &Call) -> Progress<ProduceResponse> {
        let id = self.transactional_id.as_deref().map(|id| cluster.transactions().name(id));
        let screened = screen(&self);
        let (mut writes, mut overruling) = parse_all(&mut self, cluster, call.version);
        match screened.and_then(|()| transactional_producer(&writes)) {
            Ok(producer) => {
                if let Some((id, producer)) = id.as_ref().zip(producer) {
                    verify(cluster, call, id, producer, &mut writes);
                }
            }
            Err(failure) => {
                failure.report(cluster, call, About { transactional_id: id, ..About::default() });
                return match self.expects_reply() {
                    true => Reply(self.refuse(failure.error, call.version)),
                    false => Progress::Close,
                };
            }
        }
        if should_retry(cluster, call, &writes) {
            let (waiting, watches) = (Waiting::Retry, Vec::new());
            return Progress::Wait(Wait { waiting, watches, at_most: RETRY_BACKOFF });
        }

        let mut writes = writes.into_iter();
        let mut unreplicated = Vec::new();
        let response = respond(&self, |place, topic, data| {
            let write = writes.next().expect("there is one write for each entry");
            let appended = write.and_then(|(target, batch)| {
                append(cluster, call, self.acks, target, &batch, id.as_ref())
            });
            match overruling
                .remove(&mention(topic, data))
                .map(Unwritten::Early)
                .map_or(appended, Err)
            {
                Ok((response, awaited)) => {
                    unreplicated
                        .extend((self.acks == -1).then_some(Unreplicated { place, ..awaited }));
                    response
                }
                Err(failure) => {
                    let name = resolve(cluster, topic, call.version)
                        .map_or(topic.name.as_str().into(), |t| t.name.clone());
                    failed(
                        cluster,
                        call,
                        TopicPartition::new(name, data.index),
                        id.clone(),
                        failure,
                    )
                }
            }
        });
        let produce = ParkedProduce { response, unreplicated };
        if self.expects_reply() {
            produce.await_replicas(cluster, call, millis(self.timeout_ms))
        } else if Self::succeeded(&produce.response) {
            Progress::NoReply
        } else {
            // The only way to make such a client refresh its metadata.
            Progress::Close
        }
    }

    fn refuse(&self, error: ResponseError, version: i16) -> ProduceResponse {
        respond(self, |_, _, _| error_response(for_producer(error, version).code()))
    }

    fn succeeded(response: &ProduceResponse) -> bool {
        response
            .responses
            .iter()
            .flat_map(|topic| &topic.partition_responses)
            .all(|p| p.error_code == 0)
    }

    fn subject(&self, cluster: &Cluster) -> Subject {
        let partition = |(topic, data): (&TopicProduceData, &PartitionProduceData)| {
            (
                TopicPartition::new(
                    cluster.topics().name_of(&topic.name, topic.topic_id),
                    data.index,
                ),
                None,
            )
        };
        Subject {
            transactional_id: self.transactional_id.as_ref().map(|id| id.as_str().into()),
            partitions: entries(self).map(partition).collect(),
            ..Subject::default()
        }
    }

    fn expects_reply(&self) -> bool {
        self.acks != 0
    }

    fn read(body: &Bytes, version: i16) -> Result<Self, String> {
        decode::read(body.clone(), version).map_err(String::from)
    }
}

fn entries(
    request: &ProduceRequest,
) -> impl Iterator<Item = (&TopicProduceData, &PartitionProduceData)> {
    request
        .topic_data
        .iter()
        .flat_map(|topic| topic.partition_data.iter().map(move |data| (topic, data)))
}

/// `answer` also gets the entry's place in the reply: its topic's index, then its own.
fn respond(
    request: &ProduceRequest,
    mut answer: impl FnMut(
        (usize, usize),
        &TopicProduceData,
        &PartitionProduceData,
    ) -> PartitionProduceResponse,
) -> ProduceResponse {
    let topics = request.topic_data.iter().filter(|topic| !topic.partition_data.is_empty());
    let topics = topics.enumerate().map(|(t, topic)| {
        let partitions = topic.partition_data.iter().enumerate();
        let partitions =
            partitions.map(|(p, data)| answer((t, p), topic, data).with_index(data.index));
        TopicProduceResponse::default()
            .with_name(topic.name.clone())
            .with_topic_id(topic.topic_id)
            .with_partition_responses(partitions.collect())
    });
    ProduceResponse::default().with_responses(topics.collect())
}

fn resolve<'a>(
    cluster: &'a Cluster,
    topic: &TopicProduceData,
    version: i16,
) -> Result<&'a Topic, LeaderError> {
    cluster.topics().resolve(&topic.name, (version >= 13).then_some(topic.topic_id))
}

fn append(
    cluster: &mut Cluster,
    call: &Call,
    acks: i16,
    target: TopicPartition,
    batch: &Batch,
    id: Option<&Name>,
) -> Result<(PartitionProduceResponse, Unreplicated), Unwritten> {
    if !(-1..=1).contains(&acks) {
        return Err(Unwritten::early(
            InvalidRequiredAcks,
            format!("acks is {acks}, and must be 0, 1 or -1"),
        ));
    }
    if is_internal(&target.topic) {
        return Err(Unwritten::early(
            InvalidTopicException,
            "clients may not write to an internal topic",
        ));
    }
    let partition = cluster.topics().led_by(call.node, &target.topic, target.partition, None)?;
    let acks = if acks == -1 { Acks::All } else { Acks::Leader };
    let (log_start, leader_epoch) = (partition.log.start(), partition.leader_epoch);
    let (base_offset, last_offset, timestamp) =
        match cluster.append(&target, batch, acks, id).map_err(Unwritten::Append)? {
            Appended::New(stored) => (
                stored.base_offset(),
                stored.last_offset(),
                stored.has_log_append_time().then(|| stored.max_timestamp()),
            ),
            // Kafka reports a duplicate's timestamp even on a CreateTime topic.
            Appended::Duplicate(original) => {
                (original.base_offset, original.last_offset, Some(original.timestamp))
            }
        };
    let response = PartitionProduceResponse::default()
        .with_base_offset(base_offset.0)
        .with_log_append_time_ms(timestamp.map_or(-1, |timestamp| timestamp.0))
        .with_log_start_offset(log_start.0);
    Ok((response, Unreplicated { place: (0, 0), partition: target, leader_epoch, last_offset }))
}
