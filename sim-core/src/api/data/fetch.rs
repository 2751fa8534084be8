//! Fetch. v7 adds sessions, which we decline as a broker with a full cache does; v9 the leader
//! epoch; v11 reads from followers; v12 detects truncation; v13 uses topic ids; v16 points to the
//! new leader.

use std::collections::BTreeSet;

use bytes::Bytes;
use kafka_protocol::ResponseError::{self, *};
use kafka_protocol::messages::fetch_request::FetchPartition;
use kafka_protocol::messages::fetch_response::{
    AbortedTransaction, EpochEndOffset, FetchableTopicResponse, LeaderIdAndEpoch, NodeEndpoint,
    PartitionData,
};
use kafka_protocol::messages::{FetchRequest, FetchResponse};

use super::fetch_plan::{Plan, Read, entries, plan};
use super::isolation;
use crate::api::errors::Code;
use crate::api::metadata::broker_id;
use crate::api::parking::Waiting;
use crate::api::{Api, text};
use crate::call::Call;
use crate::cluster::Cluster;
use crate::log::{Log, Slice};
use crate::observe::{About, EventKind, Refusal, Subject};
use crate::replication::{Partition, Topics};
use crate::time::millis;
use crate::types::{Isolation, Offset, TopicPartition};

#[derive(Debug)]
pub(in crate::api) struct ParkedFetch {
    request: FetchRequest,
    isolation: Isolation,
    /// How many of its partitions existed when it arrived. Kafka waits for those alone.
    known_partitions: usize,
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

    fn handle(mut self, cluster: &mut Cluster, call: &Call) -> Option<FetchResponse> {
        if !matches!(self.session_epoch, -1 | 0) {
            return Some(self.refuse(FetchSessionIdNotFound, call.version));
        }
        let Some(isolation) = isolation(self.isolation_level) else {
            return Some(self.refuse(UnknownServerError, call.version));
        };
        self.max_bytes = self.max_bytes.min(
            cluster
                .settings
                .fetch_max_bytes
                .try_into()
                .unwrap_or(i32::MAX),
        );
        let partitions =
            plan(&self, isolation, &cluster.topics, call).filter_map(|plan| plan.partition);
        let watches: Vec<_> = partitions.map(|partition| partition.id.clone()).collect();
        let max_wait = millis(self.max_wait_ms);
        let fetch = ParkedFetch {
            request: self,
            isolation,
            known_partitions: watches.len(),
        };
        if max_wait.is_zero() || watches.is_empty() || fetch.is_ready(&cluster.topics, call) {
            fetch.finish(cluster, call);
        } else {
            cluster.park(call, Waiting::Fetch(fetch), watches, max_wait);
        }
        None
    }

    fn refuse(&self, error: ResponseError, _: i16) -> FetchResponse {
        match error {
            FetchSessionIdNotFound | InvalidFetchSessionEpoch => {
                FetchResponse::default().with_error_code(error.code())
            }
            _ => respond(self, |_| failed(error)),
        }
    }

    fn succeeded(response: &FetchResponse) -> bool {
        let mut partitions = response
            .responses
            .iter()
            .flat_map(|topic| &topic.partitions);
        partitions.any(|data| {
            data.records
                .as_ref()
                .is_some_and(|records| !records.is_empty())
        })
    }

    fn subject(&self, cluster: &Cluster) -> Subject {
        let partitions = entries(self).map(|(topic, asked)| {
            let name = cluster.topics.name_of(&topic.topic, topic.topic_id);
            (
                TopicPartition::new(name, asked.partition),
                Some(Offset(asked.fetch_offset)),
            )
        });
        Subject {
            partitions: partitions.collect(),
            isolation: isolation(self.isolation_level),
            ..Subject::default()
        }
    }
}

impl ParkedFetch {
    pub fn is_ready(&self, topics: &Topics, call: &Call) -> bool {
        let (mut bytes, mut known_partitions) = (0, 0);
        for plan in plan(&self.request, self.isolation, topics, call)
            .filter(|plan| plan.partition.is_some())
        {
            let Ok(Read::Records(slice)) = plan.read else {
                return true;
            };
            bytes += slice.len as i64;
            known_partitions += 1;
        }
        bytes >= self.request.min_bytes.min(self.request.max_bytes).into()
            || known_partitions != self.known_partitions
    }

    pub fn finish(self, cluster: &mut Cluster, call: &Call) {
        let mut events = Vec::new();
        let mut response = {
            let mut plans = plan(&self.request, self.isolation, &cluster.topics, call);
            respond(&self.request, |asked| {
                let plan = plans.next().expect("there is one plan for each entry");
                self.answer(plan, Offset(asked.fetch_offset), call, &mut events)
            })
        };
        let hints = response
            .responses
            .iter()
            .flat_map(|topic| &topic.partitions)
            .map(|data| data.current_leader.leader_id.0);
        let leaders: BTreeSet<i32> = hints.filter(|&id| id >= 0).collect();
        response
            .node_endpoints
            .extend(leaders.into_iter().map(|id| {
                let address = cluster
                    .nodes
                    .address(crate::types::NodeId(id), call.origin.listener);
                NodeEndpoint::default()
                    .with_node_id(id.into())
                    .with_host(text(&address.host))
                    .with_port(address.port.into())
            }));
        events.into_iter().for_each(|event| cluster.emit(event));
        cluster.reply::<FetchRequest>(call, response);
    }

    fn answer(
        &self,
        plan: Plan<'_>,
        from: Offset,
        call: &Call,
        events: &mut Vec<EventKind>,
    ) -> PartitionData {
        let (partition, read) = match (plan.partition, plan.read) {
            (Some(partition), Ok(read)) => (partition, read),
            (None, read) => {
                return failed(read.map_or_else(|error| error.code(), |_| UnknownTopicOrPartition));
            }
            (Some(partition), Err(error)) => {
                let about = About::partition(partition.id.clone());
                let (api, reason) = (call.api, error.to_string());
                events.push(EventKind::Refused(Refusal {
                    api,
                    error: error.code().into(),
                    reason,
                    about,
                }));
                return failed_read(partition, error.code(), call.version);
            }
        };
        let (log, replica_end) = (&partition.log, partition.end_of(call.node));
        let data = PartitionData::default()
            .with_high_watermark(log.high_watermark().min(replica_end).0)
            .with_last_stable_offset(log.last_stable_offset().min(replica_end).0)
            .with_log_start_offset(log.start().0)
            .with_aborted_transactions(None);
        match read {
            Read::Diverged { epoch, end } => data.with_diverging_epoch(
                EpochEndOffset::default()
                    .with_epoch(epoch)
                    .with_end_offset(end.0),
            ),
            Read::Records(slice) => {
                let isolation = self.isolation;
                let fetched = |to| EventKind::Fetched {
                    partition: partition.id.clone(),
                    isolation,
                    from,
                    to,
                };
                events.extend(log.offset_after(&slice).map(fetched));
                data.with_aborted_transactions(
                    (isolation == Isolation::ReadCommitted).then(|| aborted(log, from, &slice)),
                )
                .with_records(Some(records(log, &slice)))
            }
        }
    }
}

fn respond(
    request: &FetchRequest,
    mut answer: impl FnMut(&FetchPartition) -> PartitionData,
) -> FetchResponse {
    let topics = request
        .topics
        .iter()
        .filter(|topic| !topic.partitions.is_empty())
        .map(|topic| {
            let partitions = topic
                .partitions
                .iter()
                .map(|asked| answer(asked).with_partition_index(asked.partition));
            FetchableTopicResponse::default()
                .with_topic(topic.topic.clone())
                .with_topic_id(topic.topic_id)
                .with_partitions(partitions.collect())
        });
    FetchResponse::default().with_responses(topics.collect())
}

fn records(log: &Log, slice: &Slice) -> Bytes {
    let mut pieces: Vec<Bytes> = log.bytes_of(slice).collect();
    if pieces.len() == 1 {
        pieces.remove(0)
    } else {
        pieces.concat().into()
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
    PartitionData::default()
        .with_error_code(error.code())
        .with_high_watermark(-1)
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
