//! OffsetForLeaderEpoch: where an epoch ended, which tells a consumer whether the log was truncated.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::offset_for_leader_epoch_request::OffsetForLeaderPartition;
use kafka_protocol::messages::offset_for_leader_epoch_response::{
    EpochEndOffset, OffsetForLeaderTopicResult,
};
use kafka_protocol::messages::{OffsetForLeaderEpochRequest, OffsetForLeaderEpochResponse};

use super::leader_epoch;
use crate::api::prelude::*;
use crate::model::{Offset, TopicPartition};

impl Api for OffsetForLeaderEpochRequest {
    const ERRORS: &[ResponseError] = &[
        UnknownServerError,
        UnknownTopicOrPartition,
        NotLeaderOrFollower,
        ReplicaNotAvailable,
        TopicAuthorizationFailed,
        KafkaStorageError,
        FencedLeaderEpoch,
        UnknownLeaderEpoch,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<OffsetForLeaderEpochResponse> {
        Reply(respond(&self, |topic, asked| {
            let epoch = leader_epoch(asked.current_leader_epoch);
            let log = &cluster
                .topics()
                .led_by(call.node, topic, asked.partition, epoch)
                .map_err(|e| e.code())?
                .log;
            Ok(log.epochs.end_offset_for(asked.leader_epoch, log.end()))
        }))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> OffsetForLeaderEpochResponse {
        respond(self, |_, _| Err(error))
    }

    fn subject(&self, _: &Cluster) -> Subject {
        Subject::of_partitions(self.topics.iter().flat_map(|topic| {
            topic
                .partitions
                .iter()
                .map(|asked| TopicPartition::new(topic.topic.as_str(), asked.partition))
        }))
    }
}

fn respond(
    request: &OffsetForLeaderEpochRequest,
    find: impl Fn(&str, &OffsetForLeaderPartition) -> Result<Option<(i32, Offset)>, ResponseError>,
) -> OffsetForLeaderEpochResponse {
    let topics = request.topics.iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let result = EpochEndOffset::default().with_partition(asked.partition);
            match find(&topic.topic, asked) {
                Ok(Some((epoch, end))) => result.with_leader_epoch(epoch).with_end_offset(end.0),
                Ok(None) => result,
                Err(error) => result.with_error_code(error.code()),
            }
        });
        OffsetForLeaderTopicResult::default()
            .with_topic(topic.topic.clone())
            .with_partitions(partitions.collect())
    });
    OffsetForLeaderEpochResponse::default().with_topics(topics.collect())
}
