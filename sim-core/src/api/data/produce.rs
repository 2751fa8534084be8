//! Produce. v7 allows zstd; v8 names refused records; v10 points to the new leader; v11 knows
//! TRANSACTION_ABORTABLE; v12 adds its partitions to the transaction; v13 uses topic ids.

use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::ResponseError::{self, *};
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::produce_response::{
    BatchIndexAndErrorMessage, PartitionProduceResponse, TopicProduceResponse,
};
use kafka_protocol::messages::{ProduceRequest, ProduceResponse};

use super::produce_acks::{ParkedProduce, Unreplicated};
use super::produce_decode;
use crate::api::errors::{Code, with_old_abortable};
use crate::api::parking::Waiting;
use crate::api::repeats::merge_topics;
use crate::api::{Api, text};
use crate::call::Call;
use crate::cluster::{Cluster, WriteError};
use crate::log::{AppendError, Appended, Batch, Compression, FramingError};
use crate::observe::{About, Subject};
use crate::replication::{LeaderError, Topic, is_internal};
use crate::time::millis;
use crate::txn::{TransactionVersion, TxnError};
use crate::types::{Name, Producer, TopicPartition};

/// Kafka's `add.partitions.to.txn.retry.backoff.ms`.
const RETRY_BACKOFF: Duration = Duration::from_millis(20);

/// One partition's batch, until something refuses it.
type Write = Result<(TopicPartition, Batch), Failure>;

/// Why every partition of a request fails.
type Rejection = (ResponseError, String);

enum Failure {
    /// Kafka trips over an unknown codec where it checks for zstd, and fails the whole request.
    UnknownCodec(FramingError),
    /// The request never reached the log.
    Early(ResponseError, String),
    Verification(WriteError),
    Append(WriteError),
}

impl<E: Code> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Early(error.code(), error.to_string())
    }
}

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

    fn handle(mut self, cluster: &mut Cluster, call: &Call) -> Option<ProduceResponse> {
        let id = self.transactional_id.as_deref().map(|id| cluster.transactional_name(id));
        let screened = screen(&self);
        merge_topics(
            &mut self.topic_data,
            |topic| (topic.name.clone(), topic.topic_id),
            |topic| &mut topic.partition_data,
            |data| data.index,
        );
        let mut writes: Vec<Write> =
            entries(&self).map(|(topic, data)| parse(cluster, topic, data, call.version)).collect();
        match screened.and_then(|()| transactional_producer(&writes)) {
            Ok(producer) => {
                if let Some((id, producer)) = id.as_ref().zip(producer) {
                    verify(cluster, call, id, producer, &mut writes);
                }
            }
            Err((error, reason)) => {
                cluster.refuse(
                    call,
                    error,
                    &reason,
                    About { transactional_id: id, ..About::default() },
                );
                if self.expects_reply() {
                    return Some(self.refuse(error, call.version));
                }
                cluster.close(call.origin.connection);
                return None;
            }
        }
        if should_retry(cluster, call, &writes) {
            cluster.park(call, Waiting::Retry, Vec::new(), RETRY_BACKOFF);
            return None;
        }

        let mut writes = writes.into_iter();
        let mut unreplicated = Vec::new();
        let response = respond(&self, |place, topic, data| {
            let write = writes.next().expect("there is one write for each entry");
            match write.and_then(|(target, batch)| {
                append(cluster, call, self.acks, target, &batch, id.as_ref())
            }) {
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
            produce.await_replicas(cluster, call, millis(self.timeout_ms));
        } else if Self::succeeded(&produce.response) {
            cluster.send(call.origin.connection, None);
        } else {
            // The only way to make such a client refresh its metadata.
            cluster.close(call.origin.connection);
        }
        None
    }

    fn refuse(&self, error: ResponseError, version: i16) -> ProduceResponse {
        respond(self, |_, _, _| error_response(with_old_abortable(error, version >= 11).code()))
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
                    cluster.topics.name_of(&topic.name, topic.topic_id),
                    data.index,
                ),
                None,
            )
        };
        let producer = |(_, data): (_, &PartitionProduceData)| {
            Batch::take(&mut data.records.clone()?).ok()?.producer()
        };
        Subject {
            transactional_id: self.transactional_id.as_ref().map(|id| id.as_str().into()),
            producer: entries(self).find_map(producer),
            partitions: entries(self).map(partition).collect(),
            ..Subject::default()
        }
    }

    fn expects_reply(&self) -> bool {
        self.acks != 0
    }

    fn read(body: Bytes, version: i16) -> Result<Self, String> {
        produce_decode::read(body, version).map_err(String::from)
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
    cluster.topics.resolve(&topic.name, (version >= 13).then_some(topic.topic_id))
}

fn parse(
    cluster: &Cluster,
    topic: &TopicProduceData,
    data: &PartitionProduceData,
    version: i16,
) -> Write {
    let partition = resolve(cluster, topic, version)?
        .partition(data.index)
        .ok_or(LeaderError::UnknownPartition)?;
    let mut records = data.records.clone().unwrap_or_default();
    let batch = Batch::take_with_any_codec(&mut records)?;
    if version < 7 && batch.try_compression().map_err(Failure::UnknownCodec)? == Compression::Zstd {
        return Err(Failure::Early(
            UnsupportedCompressionType,
            "zstd needs Produce v7 or later".into(),
        ));
    }
    match Batch::take_with_any_codec(&mut records) {
        Err(FramingError::Incomplete) => Ok((partition.id.clone(), batch)),
        Err(error) => Err(error.into()),
        Ok(_) => Err(Failure::Early(
            InvalidRecord,
            "a partition may get only one batch in a request".into(),
        )),
    }
}

/// Before anything else, Kafka reads first batches until it finds a transactional one.
fn screen(request: &ProduceRequest) -> Result<(), Rejection> {
    for (_, data) in entries(request) {
        match Batch::take_with_any_codec(&mut data.records.clone().unwrap_or_default()) {
            Ok(batch) if batch.is_transactional() && request.transactional_id.is_some() => break,
            Ok(batch) if batch.is_transactional() => {
                let reason = "transactional records need a transactional id";
                return Err((TransactionalIdAuthorizationFailed, reason.into()));
            }
            Err(error) if error.code() == CorruptMessage => {
                return Err((CorruptMessage, error.to_string()));
            }
            _ => {}
        }
    }
    Ok(())
}

fn transactional_producer(writes: &[Write]) -> Result<Option<Producer>, Rejection> {
    for write in writes {
        if let Err(Failure::UnknownCodec(error)) = write {
            return Err((error.code(), error.to_string()));
        }
    }
    let batches = writes.iter().flatten().map(|(_, batch)| batch);
    let mut producers =
        batches.filter(|batch| batch.is_transactional()).filter_map(Batch::producer);
    let first = producers.next();
    if producers.any(|other| Some(other) != first) {
        let reason = "the transactional records come from several producers";
        return Err((InvalidProducerIdMapping, reason.into()));
    }
    Ok(first)
}

/// A write that opens a transaction in its partition must be known to the coordinator.
fn verify(cluster: &mut Cluster, call: &Call, id: &str, producer: Producer, writes: &mut [Write]) {
    let version = TransactionVersion::of_request(call.version, 12);
    let (mut partitions, mut unverified) = (Vec::new(), Vec::new());
    for write in writes {
        let Ok((target, batch)) = &*write else {
            continue;
        };
        if !batch.is_transactional() || batch.producer().is_none() {
            continue;
        }
        let leader = cluster.topics.led_by(call.node, &target.topic, target.partition, None);
        let started = leader.map(drop).map_err(WriteError::from).and_then(|()| {
            cluster.start_verification(target, producer, batch.base_sequence(), version)
        });
        match started {
            Ok(false) => {}
            Ok(true) => {
                partitions.push(target.clone());
                unverified.push(write);
            }
            Err(error) => *write = Err(Failure::Verification(error)),
        }
    }
    if !partitions.is_empty() {
        for (write, answer) in
            unverified.into_iter().zip(cluster.ask_coordinator(id, producer, &partitions, version))
        {
            if let Err(error) = answer {
                *write = Err(Failure::Verification(error.into()));
            }
        }
    }
}

/// Under version 2 the leader itself waits a little for the last transaction's markers.
fn should_retry(cluster: &Cluster, call: &Call, writes: &[Write]) -> bool {
    let busy = |write: &Write| {
        matches!(
            write,
            Err(Failure::Verification(WriteError::Transaction(TxnError::MarkersPending(_))))
        )
    };
    call.version >= 12
        && writes.iter().any(busy)
        && cluster.clock.host()
            < call.received_at + cluster.settings.add_partitions_to_txn_retry_backoff_max
}

fn append(
    cluster: &mut Cluster,
    call: &Call,
    acks: i16,
    target: TopicPartition,
    batch: &Batch,
    id: Option<&Name>,
) -> Result<(PartitionProduceResponse, Unreplicated), Failure> {
    if !(-1..=1).contains(&acks) {
        return Err(Failure::Early(
            InvalidRequiredAcks,
            format!("acks is {acks}, and must be 0, 1 or -1"),
        ));
    }
    if is_internal(&target.topic) {
        return Err(Failure::Early(
            InvalidTopicException,
            "clients may not write to an internal topic".into(),
        ));
    }
    let partition = cluster.topics.led_by(call.node, &target.topic, target.partition, None)?;
    let (log_start, leader_epoch) = (partition.log.start(), partition.leader_epoch);
    let (base_offset, last_offset, timestamp) =
        match cluster.append(&target, batch, acks == -1, id).map_err(Failure::Append)? {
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

fn error_response(error_code: i16) -> PartitionProduceResponse {
    PartitionProduceResponse::default().with_error_code(error_code).with_base_offset(-1)
}

fn failed(
    cluster: &mut Cluster,
    call: &Call,
    target: TopicPartition,
    id: Option<Name>,
    failure: Failure,
) -> PartitionProduceResponse {
    let log_start =
        cluster.topics.partition(&target).map_or(-1, |partition| partition.log.start().0);
    let about = About { transactional_id: id, group: None, partition: Some(target) };
    match failure {
        Failure::UnknownCodec(error) => {
            error_response(cluster.refuse(call, error.code(), &error, about))
        }
        Failure::Early(error, reason) => {
            error_response(cluster.refuse(call, error, &reason, about))
        }
        Failure::Verification(error) => {
            // Producers retry NOT_ENOUGH_REPLICAS, and would not know what to do with the others.
            let code = match error.code() {
                CoordinatorLoadInProgress | CoordinatorNotAvailable | NotCoordinator => {
                    NotEnoughReplicas
                }
                ConcurrentTransactions if call.version < 12 => NotEnoughReplicas,
                code => with_old_abortable(code, call.version >= 11),
            };
            error_response(cluster.refuse_write(call, code, &error, about))
                .with_error_message(Some(text(&error)))
        }
        Failure::Append(error) => {
            let mut response =
                error_response(cluster.refuse_write(call, error.code(), &error, about));
            response.error_message = Some(text(&error));
            if !matches!(error.code(), MessageTooLarge | RecordListTooLarge | CorruptMessage) {
                response.log_start_offset = log_start;
            }
            if let WriteError::Append(AppendError::Rejected(records)) = error {
                let entry = |(index, why)| {
                    BatchIndexAndErrorMessage::default()
                        .with_batch_index(index)
                        .with_batch_index_error_message(Some(text(why)))
                };
                response.record_errors = records.into_iter().map(entry).collect();
            }
            response
        }
    }
}
