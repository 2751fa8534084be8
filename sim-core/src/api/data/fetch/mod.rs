//! Fetch. v7 adds sessions, which we decline as a broker with a full cache does; v9 the leader
//! epoch; v11 reads from followers; v12 detects truncation; v13 uses topic ids; v16 points to the
//! new leader.

mod frame;
mod query;

use std::collections::BTreeSet;

use bytes::Bytes;
use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::{
    AbortedTransaction, EpochEndOffset, FetchableTopicResponse, LeaderIdAndEpoch, NodeEndpoint,
    PartitionData,
};
use kafka_protocol::messages::{FetchRequest, FetchResponse, TopicName};
use uuid::Uuid;

use self::frame::{Records, frame};
use self::query::{PartitionRead, Query, Read};
use super::isolation;
use crate::api::metadata::broker_id;
use crate::api::prelude::*;
use crate::api::progress::encoded;
use crate::api::repeats::last_mentions;
use crate::api::{Wait, Waiting};
use crate::cluster;
use crate::log::{Log, Slice};
use crate::model::records::Batch;
use crate::model::{
    EventKind, Isolation, NodeId, Offset, Refusal, TopicPartition, is_internal, millis,
};
use crate::replication::{LeaderError, Partition, Topics};

/// A partition as the request named it: by the topic's name or by its id.
type Mention = ((TopicName, Uuid), i32);

#[derive(Clone, Debug)]
pub(crate) struct ParkedFetch {
    query: Query,
    /// One for each partition of the query.
    mentions: Vec<Mention>,
    /// Partitions that did not exist. Kafka does not wait for them, and lists them last.
    unknown: Vec<(Mention, PartitionData)>,
}

impl Api for FetchRequest {
    const ERRORS: &[ResponseError] = &[
        UnknownServerError,
        OffsetOutOfRange,
        CorruptMessage,
        UnknownTopicOrPartition,
        NotLeaderOrFollower,
        ReplicaNotAvailable,
        TopicAuthorizationFailed,
        KafkaStorageError,
        FetchSessionIdNotFound,
        InvalidFetchSessionEpoch,
        FencedLeaderEpoch,
        UnknownLeaderEpoch,
        UnsupportedCompressionType,
        OffsetNotAvailable,
        UnknownTopicId,
        InconsistentTopicId,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<FetchResponse> {
        if !matches!(self.session_epoch, -1 | 0) {
            return Reply(self.refuse(FetchSessionIdNotFound, call.version));
        }
        let isolation = isolation(self.isolation_level);
        let fetch =
            ParkedFetch::new(&self, isolation.unwrap_or(Isolation::ReadUncommitted), cluster, call);
        let (partitions, max_wait) = (&fetch.query.partitions, millis(self.max_wait_ms));
        if isolation.is_none() && !partitions.is_empty() {
            return Reply(failed_as_a_whole(&self, UnknownServerError, call.version));
        }
        let waits = !partitions.is_empty()
            && !max_wait.is_zero()
            && !fetch.query.is_satisfied(cluster.topics(), call);
        let (watches, at_most) = match waits {
            true => (partitions.iter().map(|(id, _)| id.clone()).collect(), max_wait),
            false => Default::default(),
        };
        Progress::Wait(Wait { waiting: Waiting::Fetch(fetch), watches, at_most })
    }

    fn refuse(&self, error: ResponseError, _: i16) -> FetchResponse {
        match error {
            FetchSessionIdNotFound | InvalidFetchSessionEpoch => {
                FetchResponse::default().with_error_code(error.code())
            }
            _ => respond(entries(self).map(|entry| (mention(&entry), failed(error)))),
        }
    }

    /// Only a refusal is judged by this. [`ParkedFetch::finish`] speaks for the other replies.
    fn succeeded(_: &FetchResponse) -> bool {
        false
    }

    fn subject(&self, cluster: &Cluster) -> Subject {
        let partitions = entries(self).map(|(topic, asked)| {
            let name = cluster.topics().name_of(&topic.topic, topic.topic_id);
            (TopicPartition::new(name, asked.partition), Some(Offset(asked.fetch_offset)))
        });
        Subject {
            partitions: partitions.collect(),
            isolation: isolation(self.isolation_level),
            ..Subject::default()
        }
    }
}

impl ParkedFetch {
    fn new(request: &FetchRequest, isolation: Isolation, cluster: &Cluster, call: &Call) -> Self {
        let (mut partitions, mut mentions, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
        for entry @ (topic, asked) in last_mentions(entries(request).collect(), mention) {
            let id = (call.version >= 13).then_some(topic.topic_id);
            let found = cluster.topics().resolve(&topic.topic, id);
            match found.and_then(|found| {
                found.partition(asked.partition).ok_or(LeaderError::UnknownPartition)
            }) {
                Ok(partition) => {
                    partitions.push((partition.id.clone(), asked.clone()));
                    mentions.push(mention(&entry));
                }
                Err(error) => unknown.push((mention(&entry), failed(error.code()))),
            }
        }
        // Kafka resolves every id before it looks for any partition.
        unknown.sort_by_key(|(_, data)| data.error_code != UnknownTopicId.code());
        let most = i32::try_from(cluster.settings().fetch_max_bytes).unwrap_or(i32::MAX);
        let query = Query {
            partitions,
            isolation,
            min_bytes: request.min_bytes,
            max_bytes: request.max_bytes.min(most),
        };
        Self { query, mentions, unknown }
    }

    pub fn is_ready(&self, topics: &Topics, call: &Call) -> bool {
        self.query.is_ready(topics, call)
    }

    pub fn finish(self, cluster: &mut Cluster, call: &Call) -> Progress {
        let (mut events, mut read) = (Vec::new(), Vec::new());
        let answers = self
            .query
            .plan(cluster.topics(), call)
            .inspect(|plan| read.push(plan.as_ref().and_then(records)))
            .map(|plan| match plan {
                Some(plan) => answer(plan, self.query.isolation, call, &mut events),
                None => failed(UnknownTopicOrPartition).with_aborted_transactions(None),
            });
        let mut response = respond(self.mentions.into_iter().zip(answers).chain(self.unknown));
        response.node_endpoints = hinted_leaders(&response, cluster, call);
        let has_records = read.iter().any(Option::is_some);
        let frame = frame(call.correlation_id, &response, read, call.version);
        for (id, _) in self.query.partitions.into_iter().filter(|_| !has_records) {
            cluster.note_read(call, cluster::Read::Partition(id, self.query.isolation));
        }
        events.into_iter().for_each(|event| cluster.emit(event));
        encoded(call, frame, has_records)
    }
}

fn entries(request: &FetchRequest) -> impl Iterator<Item = (&FetchTopic, &FetchPartition)> {
    let topics = request.topics.iter();
    topics.flat_map(|topic| topic.partitions.iter().map(move |asked| (topic, asked)))
}

fn mention((topic, asked): &(&FetchTopic, &FetchPartition)) -> Mention {
    ((topic.topic.clone(), topic.topic_id), asked.partition)
}

/// All but the records.
fn answer(
    plan: PartitionRead<'_>,
    isolation: Isolation,
    call: &Call,
    events: &mut Vec<EventKind>,
) -> PartitionData {
    let PartitionRead { partition, from, read } = plan;
    let (log, replica_end) = (&partition.log, partition.end_of(call.node));
    let data = PartitionData::default()
        .with_high_watermark(log.high_watermark().min(replica_end).0)
        .with_last_stable_offset(log.reported_last_stable_offset().min(replica_end).0)
        .with_log_start_offset(log.start().0)
        .with_aborted_transactions(None);
    let lists_aborted = isolation == Isolation::ReadCommitted;
    match read {
        Ok(Read::CaughtUp) => data.with_aborted_transactions(lists_aborted.then(Vec::new)),
        Ok(Read::TooLarge) => data,
        Ok(Read::Diverged { epoch, end }) => data.with_diverging_epoch(
            EpochEndOffset::default().with_epoch(epoch).with_end_offset(end.0),
        ),
        Ok(Read::Records(slice)) => {
            let to = log.offset_after(&slice).filter(|_| !is_internal(&partition.id.topic));
            events.extend(to.map(|to| EventKind::Fetched {
                partition: partition.id.clone(),
                isolation,
                from,
                to,
            }));
            data.with_aborted_transactions(lists_aborted.then(|| aborted(log, from, &slice)))
        }
        Err(error) => {
            events.push(EventKind::Refused(Refusal {
                api: call.api,
                error: error.code().into(),
                reason: error.to_string(),
                about: About::partition(partition.id.clone()),
            }));
            failed_read(partition, error.code(), call.version)
        }
    }
}

/// Neighbours from one topic share an entry.
fn respond(answers: impl Iterator<Item = (Mention, PartitionData)>) -> FetchResponse {
    let mut topics: Vec<FetchableTopicResponse> = Vec::new();
    for (((name, id), index), data) in answers {
        let data = data.with_partition_index(index);
        match topics.last_mut() {
            Some(last) if last.topic == name && last.topic_id == id => last.partitions.push(data),
            _ => topics.push(
                FetchableTopicResponse::default()
                    .with_topic(name)
                    .with_topic_id(id)
                    .with_partitions(vec![data]),
            ),
        }
    }
    FetchResponse::default().with_responses(topics)
}

fn hinted_leaders(response: &FetchResponse, cluster: &Cluster, call: &Call) -> Vec<NodeEndpoint> {
    let partitions = response.responses.iter().flat_map(|topic| &topic.partitions);
    let hints = partitions.map(|data| data.current_leader.leader_id.0);
    let leaders: BTreeSet<i32> = hints.filter(|&id| id >= 0).collect();
    let endpoint = |id| {
        let address = cluster.nodes().address(NodeId(id), call.origin.listener);
        NodeEndpoint::default()
            .with_node_id(id.into())
            .with_host(text(&address.host))
            .with_port(address.port.into())
            .with_rack(cluster.settings().broker_rack.as_ref().map(text))
    };
    leaders.into_iter().map(endpoint).collect()
}

/// From v13 only the top-level code says so.
fn failed_as_a_whole(request: &FetchRequest, error: ResponseError, version: i16) -> FetchResponse {
    let named = entries(request).filter(|_| version < 13);
    respond(named.map(|entry| (mention(&entry), failed(error))))
        .with_error_code(error.code())
        .with_session_id(request.session_id)
}

fn records<'a>(
    plan: &PartitionRead<'a>,
) -> Option<Records<impl Iterator<Item = &'a Bytes> + use<'a>>> {
    match &plan.read {
        Ok(Read::Records(slice)) if slice.len > 0 => Some(Records {
            batches: plan.partition.log.batches_in(slice).map(Batch::bytes),
            len: slice.len,
        }),
        _ => None,
    }
}

fn aborted(log: &Log, from: Offset, slice: &Slice) -> Vec<AbortedTransaction> {
    let entry = |txn: crate::log::AbortedTransaction| {
        AbortedTransaction::default()
            .with_producer_id(txn.producer_id.0.into())
            .with_first_offset(txn.first_offset.0)
    };
    log.aborted_in(from, slice).into_iter().map(entry).collect()
}

/// The records are empty and not null even here, or librdkafka cannot parse the reply.
fn failed(error: ResponseError) -> PartitionData {
    PartitionData::default().with_error_code(error.code()).with_high_watermark(-1)
}

fn failed_read(partition: &Partition, error: ResponseError, version: i16) -> PartitionData {
    let mut data = failed(error).with_aborted_transactions(None);
    if version >= 16 && matches!(error, NotLeaderOrFollower | FencedLeaderEpoch) {
        data.current_leader = LeaderIdAndEpoch::default()
            .with_leader_id(broker_id(partition.leader))
            .with_leader_epoch(partition.leader_epoch);
    }
    data
}
