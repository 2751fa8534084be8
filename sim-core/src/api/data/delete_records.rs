//! DeleteRecords: moves a partition's log start. Offset -1 means the high watermark.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::delete_records_response::{
    DeleteRecordsPartitionResult, DeleteRecordsTopicResult,
};
use kafka_protocol::messages::{DeleteRecordsRequest, DeleteRecordsResponse};

use crate::api::failure::Failure;
use crate::api::prelude::*;
use crate::api::repeats::merge_topics;
use crate::model::{NodeId, Offset, TopicPartition, is_internal};
use crate::replication::LeaderError;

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

    fn handle(mut self, cluster: &mut Cluster, call: &Call) -> Progress<DeleteRecordsResponse> {
        merge_topics(
            &mut self.topics,
            |topic| topic.name.clone(),
            |topic| &mut topic.partitions,
            |asked| asked.partition_index,
        );
        Reply(respond(&self, |id, offset| {
            delete(cluster, call.node, &id, offset)
                .map_err(|failure| failure.report(cluster, call, About::partition(id)))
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
) -> Result<Offset, Failure> {
    let topic = cluster.topics().resolve(&id.topic, None)?;
    let partition = topic.partition(id.partition).ok_or(LeaderError::UnknownPartition)?;
    if is_internal(&id.topic) {
        return Err(Failure::new(
            InvalidTopicException,
            "an internal topic's records cannot be deleted",
        ));
    }
    partition.check_leader(node, None)?;
    if topic.config.compact && !topic.config.delete {
        return Err(Failure::new(
            PolicyViolation,
            "the topic's cleanup.policy does not include delete",
        ));
    }
    let high_watermark = partition.log.high_watermark();
    let offset = if offset == -1 { high_watermark } else { Offset(offset) };
    if !(Offset(0)..=high_watermark).contains(&offset) {
        let reason =
            format!("offset {offset} is not from 0 to the high watermark, {high_watermark}");
        return Err(Failure::new(OffsetOutOfRange, reason));
    }
    Ok(cluster.delete_records(id, offset).ok_or(LeaderError::UnknownPartition)?)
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
