//! ListOffsets. v2 adds the isolation level; v4 leader epochs; v7 to v9 one special timestamp each.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::list_offsets_request::ListOffsetsPartition;
use kafka_protocol::messages::list_offsets_response::{
    ListOffsetsPartitionResponse, ListOffsetsTopicResponse,
};
use kafka_protocol::messages::{ListOffsetsRequest, ListOffsetsResponse};

use super::{isolation, leader_epoch};
use crate::api::prelude::*;
use crate::api::repeats::merge_topics;
use crate::cluster::Read;
use crate::model::{Isolation, Offset, Timestamp, TopicPartition};
use crate::replication::Partition;

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const MAX_TIMESTAMP: i64 = -3;
const EARLIEST_LOCAL: i64 = -4;
const LATEST_TIERED: i64 = -5;

const CONSUMER: i32 = -1;

impl Api for ListOffsetsRequest {
    const ERRORS: &[ResponseError] = &[
        UnknownServerError,
        UnknownTopicOrPartition,
        LeaderNotAvailable,
        NotLeaderOrFollower,
        RequestTimedOut,
        ReplicaNotAvailable,
        TopicAuthorizationFailed,
        UnsupportedVersion,
        InvalidRequest,
        UnsupportedForMessageFormat,
        KafkaStorageError,
        FencedLeaderEpoch,
        UnknownLeaderEpoch,
        OffsetNotAvailable,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<ListOffsetsResponse> {
        let Some(isolation) = isolation(self.isolation_level) else {
            return Reply(self.refuse(UnknownServerError, call.version));
        };
        let mut mentions: BTreeMap<(&str, i32), usize> = BTreeMap::new();
        for (topic, asked) in entries(&self) {
            *mentions.entry((topic, asked.partition_index)).or_default() += 1;
        }
        let mut merged = self.clone();
        merge_topics(
            &mut merged.topics,
            |topic| topic.name.clone(),
            |topic| &mut topic.partitions,
            |asked| asked.partition_index,
        );
        for (topic, asked) in entries(&merged).filter(|(_, asked)| asked.timestamp == LATEST) {
            let id = TopicPartition::new(topic, asked.partition_index);
            cluster.note_read(call, Read::Partition(id, isolation));
        }
        Reply(respond(&merged, |topic, asked| {
            if mentions[&(topic, asked.partition_index)] > 1 {
                return Err(InvalidRequest);
            }
            if call.version < first_version_with(asked.timestamp) {
                return Err(UnsupportedVersion);
            }
            let epoch = leader_epoch(asked.current_leader_epoch);
            let partition = cluster
                .topics()
                .led_by(call.node, topic, asked.partition_index, epoch)
                .map_err(|e| e.code())?;
            let log = &partition.log;
            let is_consumer = self.replica_id.0 == CONSUMER;
            let visible_end = match isolation {
                _ if !is_consumer => log.end(),
                Isolation::ReadCommitted => log.reported_last_stable_offset(),
                Isolation::ReadUncommitted => log.high_watermark(),
            };
            let found = look_up(partition, asked.timestamp, visible_end);
            // A new leader's high watermark could be behind what the old one showed (KIP-207).
            let unsettled = is_consumer && log.epochs.latest_start() > log.high_watermark();
            if unsettled && (asked.timestamp == LATEST || found.offset < 0) {
                return Err(if call.version >= 5 {
                    OffsetNotAvailable
                } else {
                    LeaderNotAvailable
                });
            }
            Ok(if call.version >= 4 { found } else { found.with_leader_epoch(-1) })
        }))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> ListOffsetsResponse {
        respond(self, |_, _| Err(error))
    }

    fn subject(&self, _: &Cluster) -> Subject {
        let partitions = entries(self).map(|(topic, asked)| {
            (TopicPartition::new(topic, asked.partition_index), Some(Offset(asked.timestamp)))
        });
        Subject {
            partitions: partitions.collect(),
            isolation: isolation(self.isolation_level),
            ..Subject::default()
        }
    }
}

fn entries(request: &ListOffsetsRequest) -> impl Iterator<Item = (&str, &ListOffsetsPartition)> {
    request
        .topics
        .iter()
        .flat_map(|topic| topic.partitions.iter().map(|asked| (topic.name.as_str(), asked)))
}

fn first_version_with(timestamp: i64) -> i16 {
    match timestamp {
        EARLIEST.. => 0,
        MAX_TIMESTAMP => 7,
        EARLIEST_LOCAL => 8,
        LATEST_TIERED => 9,
        _ => i16::MAX,
    }
}

fn look_up(
    partition: &Partition,
    timestamp: i64,
    visible_end: Offset,
) -> ListOffsetsPartitionResponse {
    let log = &partition.log;
    let at = |offset: Offset, epoch| {
        ListOffsetsPartitionResponse::default().with_offset(offset.0).with_leader_epoch(epoch)
    };
    let found = match timestamp {
        LATEST => return at(visible_end, partition.leader_epoch),
        EARLIEST | EARLIEST_LOCAL => return at(log.start(), log.epochs.earliest().unwrap_or(-1)),
        LATEST_TIERED => None,
        MAX_TIMESTAMP => log.find_latest(),
        _ => log.find_by_time(Timestamp(timestamp)),
    };
    let found = found.filter(|(record, _)| record.offset < visible_end);
    found
        .map(|(record, epoch)| at(record.offset, epoch).with_timestamp(record.timestamp.0))
        .unwrap_or_default()
}

fn respond<'a>(
    request: &'a ListOffsetsRequest,
    answer: impl Fn(
        &'a str,
        &ListOffsetsPartition,
    ) -> Result<ListOffsetsPartitionResponse, ResponseError>,
) -> ListOffsetsResponse {
    let topics = request.topics.iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| {
            answer(&topic.name, asked)
                .unwrap_or_else(|error| {
                    ListOffsetsPartitionResponse::default().with_error_code(error.code())
                })
                .with_partition_index(asked.partition_index)
        });
        ListOffsetsTopicResponse::default()
            .with_name(topic.name.clone())
            .with_partitions(partitions.collect())
    });
    ListOffsetsResponse::default().with_topics(topics.collect())
}
