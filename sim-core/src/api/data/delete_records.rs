//! DeleteRecords: moves a partition's log start. Offset -1 means the high watermark.

use kafka_protocol::ResponseError::{self, *};
use kafka_protocol::messages::delete_records_response::{
    DeleteRecordsPartitionResult, DeleteRecordsTopicResult,
};
use kafka_protocol::messages::{DeleteRecordsRequest, DeleteRecordsResponse};

use crate::api::Api;
use crate::api::errors::Code;
use crate::api::repeats::merge_topics;
use crate::cluster::Cluster;
use crate::model::{About, Call, NodeId, Offset, PartitionChange, Subject, TopicPartition};
use crate::replication::{LeaderError, is_internal};

impl Api for DeleteRecordsRequest {
    const ERRORS: &[ResponseError] = &[
        UnknownServerError,
        OffsetOutOfRange,
        UnknownTopicOrPartition,
        NotLeaderOrFollower,
        RequestTimedOut,
        InvalidTopicException,
        TopicAuthorizationFailed,
        PolicyViolation,
        KafkaStorageError,
    ];

    fn handle(mut self, cluster: &mut Cluster, call: &Call) -> Option<DeleteRecordsResponse> {
        merge_topics(
            &mut self.topics,
            |topic| topic.name.clone(),
            |topic| &mut topic.partitions,
            |asked| asked.partition_index,
        );
        Some(respond(&self, |id, offset| {
            delete(cluster, call.node, &id, offset).map_err(|(error, reason)| {
                cluster.refuse(call, error, &reason, About::partition(id))
            })
        }))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> DeleteRecordsResponse {
        respond(self, |_, _| Err(error.code()))
    }

    fn subject(&self, _: &Cluster) -> Subject {
        let partitions = self.topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|p| {
                (
                    TopicPartition::new(topic.name.as_str(), p.partition_index),
                    Some(Offset(p.offset)),
                )
            })
        });
        Subject { partitions: partitions.collect(), ..Subject::default() }
    }
}

fn delete(
    cluster: &mut Cluster,
    node: NodeId,
    id: &TopicPartition,
    offset: i64,
) -> Result<Offset, (ResponseError, String)> {
    let misdirected = |error: LeaderError| (error.code(), error.to_string());
    let (partition, config) = cluster
        .topics
        .partition_mut(id)
        .ok_or(LeaderError::UnknownPartition)
        .map_err(misdirected)?;
    if is_internal(&id.topic) {
        return Err((
            InvalidTopicException,
            "an internal topic's records cannot be deleted".into(),
        ));
    }
    partition.check_leader(node, None).map_err(misdirected)?;
    if config.compact && !config.delete {
        return Err((PolicyViolation, "the topic's cleanup.policy does not include delete".into()));
    }
    let high_watermark = partition.log.high_watermark();
    let offset = if offset == -1 { high_watermark } else { Offset(offset) };
    if !(Offset(0)..=high_watermark).contains(&offset) {
        return Err((
            OffsetOutOfRange,
            format!("offset {offset} is not from 0 to the high watermark, {high_watermark}"),
        ));
    }
    let (moved, start) = (partition.log.delete_records(offset), partition.log.start());
    if moved {
        cluster.partition_changed(id, PartitionChange::RecordsDeleted);
    }
    Ok(start)
}

fn respond(
    request: &DeleteRecordsRequest,
    mut delete: impl FnMut(TopicPartition, i64) -> Result<Offset, i16>,
) -> DeleteRecordsResponse {
    let topics = request.topics.iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let result =
                DeleteRecordsPartitionResult::default().with_partition_index(asked.partition_index);
            match delete(
                TopicPartition::new(topic.name.as_str(), asked.partition_index),
                asked.offset,
            ) {
                Ok(start) => result.with_low_watermark(start.0),
                Err(code) => result.with_low_watermark(-1).with_error_code(code),
            }
        });
        DeleteRecordsTopicResult::default()
            .with_name(topic.name.clone())
            .with_partitions(partitions.collect())
    });
    DeleteRecordsResponse::default().with_topics(topics.collect())
}
