//! WriteTxnMarkers: how an operator aborts a hanging transaction. No coordinator hears of it.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::write_txn_markers_request::WritableTxnMarker;
use kafka_protocol::messages::write_txn_markers_response::{
    WritableTxnMarkerPartitionResult, WritableTxnMarkerResult, WritableTxnMarkerTopicResult,
};
use kafka_protocol::messages::{WriteTxnMarkersRequest, WriteTxnMarkersResponse};

use crate::api::prelude::*;
use crate::api::repeats::merge_topics;
use crate::cluster::WriteError;
use crate::model::records::Marker;
use crate::model::{NodeId, Outcome, Producer, TopicPartition};
use crate::replication::LeaderError;

impl Api for WriteTxnMarkersRequest {
    const ERRORS: &[ResponseError] = &[
        UnknownServerError,
        UnknownTopicOrPartition,
        NotLeaderOrFollower,
        RequestTimedOut,
        NotEnoughReplicas,
        NotEnoughReplicasAfterAppend,
        ClusterAuthorizationFailed,
        InvalidProducerEpoch,
        TransactionCoordinatorFenced,
        KafkaStorageError,
    ];

    fn handle(mut self, cluster: &mut Cluster, call: &Call) -> Progress<WriteTxnMarkersResponse> {
        for marker in &mut self.markers {
            merge_topics(
                &mut marker.topics,
                |topic| topic.name.clone(),
                |topic| &mut topic.partition_indexes,
                |&index| index,
            );
        }
        Reply(respond(&self, |marker, id| match write(cluster, call.node, marker, &id) {
            Ok(()) => 0,
            Err(error) => cluster.refuse(call, error.code(), &error, About::partition(id)),
        }))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> WriteTxnMarkersResponse {
        respond(self, |_, _| error.code())
    }

    fn subject(&self, _: &Cluster) -> Subject {
        let topics = self.markers.iter().flat_map(|marker| &marker.topics);
        Subject::of_partitions(
            topics.flat_map(|topic| TopicPartition::each(&topic.name, &topic.partition_indexes)),
        )
    }
}

fn write(
    cluster: &mut Cluster,
    node: NodeId,
    asked: &WritableTxnMarker,
    id: &TopicPartition,
) -> Result<(), WriteError> {
    // Kafka looks only among the partitions that this node stores.
    let stored_here =
        cluster.topics().partition(id).filter(|partition| partition.replicas.contains(&node));
    stored_here.ok_or(LeaderError::UnknownPartition)?.check_leader(node, None)?;
    let marker = Marker {
        producer: Producer::new(asked.producer_id.0, asked.producer_epoch),
        outcome: Outcome::of(asked.transaction_result),
        coordinator_epoch: asked.coordinator_epoch,
        bumps_epoch: false,
    };
    cluster.write_marker(id, &marker, None).map(drop)
}

fn respond(
    request: &WriteTxnMarkersRequest,
    mut write: impl FnMut(&WritableTxnMarker, TopicPartition) -> i16,
) -> WriteTxnMarkersResponse {
    let markers = request.markers.iter().map(|marker| {
        let topics = marker.topics.iter().map(|topic| {
            let partitions =
                TopicPartition::each(&topic.name, &topic.partition_indexes).map(|id| {
                    WritableTxnMarkerPartitionResult::default()
                        .with_partition_index(id.partition)
                        .with_error_code(write(marker, id))
                });
            WritableTxnMarkerTopicResult::default()
                .with_name(topic.name.clone())
                .with_partitions(partitions.collect())
        });
        WritableTxnMarkerResult::default()
            .with_producer_id(marker.producer_id)
            .with_topics(topics.collect())
    });
    WriteTxnMarkersResponse::default().with_markers(markers.collect())
}
