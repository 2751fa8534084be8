//! DescribeProducers: what a partition knows of its producers, by which hanging transactions are found.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::describe_producers_response::{
    PartitionResponse, ProducerState, TopicResponse,
};
use kafka_protocol::messages::{DescribeProducersRequest, DescribeProducersResponse};

use crate::api::prelude::*;
use crate::model::TopicPartition;
use crate::replication::check_topic_name;

impl Api for DescribeProducersRequest {
    const ERRORS: &[ResponseError] = &[
        UnknownServerError,
        UnknownTopicOrPartition,
        NotLeaderOrFollower,
        InvalidTopicException,
        TopicAuthorizationFailed,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<DescribeProducersResponse> {
        Reply(respond(&self, |topic, index| {
            check_topic_name(topic).map_err(|error| error.code())?;
            let partition = cluster
                .topics()
                .get(topic)
                .and_then(|topic| topic.partition(index))
                .ok_or(UnknownTopicOrPartition)?;
            partition.check_replica(call.node, None).map_err(|error| error.code())?;
            let producers = partition.log.producers.iter().map(|(id, entry)| {
                ProducerState::default()
                    .with_producer_id(id.0.into())
                    .with_producer_epoch(entry.epoch.0.into())
                    .with_last_sequence(entry.last_sequence().unwrap_or(-1))
                    .with_last_timestamp(entry.last_timestamp.0)
                    .with_coordinator_epoch(entry.coordinator_epoch.unwrap_or(-1))
                    .with_current_txn_start_offset(
                        entry.transaction_start.map_or(-1, |start| start.0),
                    )
            });
            Ok(producers.collect())
        }))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> DescribeProducersResponse {
        respond(self, |_, _| Err(error))
    }

    fn subject(&self, _: &Cluster) -> Subject {
        Subject::of_partitions(
            self.topics
                .iter()
                .flat_map(|topic| TopicPartition::each(&topic.name, &topic.partition_indexes)),
        )
    }
}

fn respond(
    request: &DescribeProducersRequest,
    describe: impl Fn(&str, i32) -> Result<Vec<ProducerState>, ResponseError>,
) -> DescribeProducersResponse {
    let topics = request.topics.iter().map(|topic| {
        let partitions = topic.partition_indexes.iter().map(|&index| {
            let response = PartitionResponse::default().with_partition_index(index);
            match describe(&topic.name, index) {
                Ok(producers) => response.with_active_producers(producers),
                Err(error) => response.with_error_code(error.code()),
            }
        });
        TopicResponse::default().with_name(topic.name.clone()).with_partitions(partitions.collect())
    });
    DescribeProducersResponse::default().with_topics(topics.collect())
}
