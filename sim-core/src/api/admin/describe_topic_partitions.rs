//! DescribeTopicPartitions: Metadata in pages, which never creates a topic.

use std::collections::BTreeSet;

use kafka_protocol::messages::describe_topic_partitions_response::{
    Cursor, DescribeTopicPartitionsResponsePartition as PartitionEntry,
    DescribeTopicPartitionsResponseTopic as TopicEntry,
};
use kafka_protocol::messages::{
    BrokerId, DescribeTopicPartitionsRequest, DescribeTopicPartitionsResponse,
};

use super::{Failure, about_topics, refuse_all};
use crate::api::metadata::{TOPIC_OPERATIONS, broker_id, broker_ids};
use crate::api::prelude::*;
use crate::model::{NodeId, is_internal};
use crate::replication::{Nodes, Partition, Topic, check_topic_name};

impl Api for DescribeTopicPartitionsRequest {
    const ERRORS: &[ResponseError] = &[
        ResponseError::UnknownTopicOrPartition,
        ResponseError::TopicAuthorizationFailed,
        ResponseError::InvalidRequest,
        ResponseError::UnknownServerError,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Self::Response> {
        match page(&self, cluster, call.node) {
            Ok(response) => Reply(response),
            Err(failure) => refuse_all(&self, cluster, call, &failure),
        }
    }

    fn refuse(&self, error: ResponseError, _version: i16) -> Self::Response {
        let topics = self.topics.iter().map(|topic| {
            TopicEntry::default().with_name(Some(topic.name.clone())).with_error_code(error.code())
        });
        DescribeTopicPartitionsResponse::default().with_topics(topics.collect())
    }

    fn subject(&self, _cluster: &Cluster) -> Subject {
        about_topics(self.topics.iter().map(|topic| topic.name.as_str()))
    }
}

fn page(
    request: &DescribeTopicPartitionsRequest,
    cluster: &Cluster,
    node: NodeId,
) -> Result<DescribeTopicPartitionsResponse, Failure> {
    let mut names: BTreeSet<&str> = request.topics.iter().map(|t| t.name.as_str()).collect();
    let (first_topic, first_partition) = start(request, &names)?;
    if request.cursor.is_none() && names.contains("") {
        let reason = "a topic's name is empty, which Kafka takes for a cursor that is missing";
        return Err(Failure::new(ResponseError::UnknownServerError, reason));
    }
    if names.is_empty() {
        let known = cluster.topics().iter().filter(|topic| topic.is_known_to(node));
        names.extend(known.map(|topic| &*topic.name));
    }
    let asked = request.response_partition_limit.max(1) as usize;
    let mut room = asked.min(cluster.settings().max_request_partition_size_limit);
    let mut response = DescribeTopicPartitionsResponse::default();
    for &name in names.range(first_topic..) {
        let from = if name == first_topic { first_partition } else { 0 };
        let topic = cluster.topics().known_to(node, name);
        let all = topic.map_or(&[][..], |topic| &topic.partitions);
        let rest = all.get(from..).unwrap_or_default();
        let shown = &rest[..rest.len().min(room)];
        if room > 0 {
            let partitions = shown.iter().map(|one| partition_entry(one, cluster.nodes()));
            response.topics.push(topic_entry(name, topic).with_partitions(partitions.collect()));
        }
        if room == 0 || shown.len() < rest.len() {
            let cursor = Cursor::default().with_topic_name(text(name));
            response.next_cursor = Some(cursor.with_partition_index((from + shown.len()) as i32));
            break;
        }
        room -= shown.len();
    }
    Ok(response)
}

/// The topic and partition at which the page begins.
fn start<'a>(
    request: &'a DescribeTopicPartitionsRequest,
    names: &BTreeSet<&str>,
) -> Result<(&'a str, usize), Failure> {
    let Some(cursor) = &request.cursor else {
        return Ok(("", 0));
    };
    let topic = cursor.topic_name.as_str();
    if !names.is_empty() && !names.contains(topic) {
        return Err(Failure::invalid_request("the cursor's topic is not among those asked for"));
    }
    let negative = |_| Failure::invalid_request("the cursor's partition is negative");
    Ok((topic, usize::try_from(cursor.partition_index).map_err(negative)?))
}

fn topic_entry(name: &str, topic: Option<&Topic>) -> TopicEntry {
    let entry = TopicEntry::default()
        .with_name(Some(text(name)))
        .with_is_internal(is_internal(name))
        .with_topic_authorized_operations(TOPIC_OPERATIONS);
    match (topic, check_topic_name(name)) {
        (Some(topic), _) => entry.with_topic_id(topic.id),
        (None, Ok(())) => entry.with_error_code(ResponseError::UnknownTopicOrPartition.code()),
        (None, Err(_)) => entry.with_error_code(ResponseError::InvalidTopicException.code()),
    }
}

/// The Java client fails on a null list, though the schema allows two of them to be.
fn partition_entry(partition: &Partition, nodes: &Nodes) -> PartitionEntry {
    let offline = partition.replicas.iter().filter(|&&id| !nodes.is_active(id));
    // A leader is the last to leave the ISR.
    let last_leader = partition.eligible_leaders.last().filter(|_| partition.leader.is_none());
    PartitionEntry::default()
        .with_partition_index(partition.id.partition)
        .with_leader_id(broker_id(partition.leader))
        .with_leader_epoch(partition.leader_epoch)
        .with_replica_nodes(broker_ids(&partition.replicas))
        .with_isr_nodes(broker_ids(&partition.isr))
        .with_eligible_leader_replicas(Some(broker_ids(&partition.eligible_leaders)))
        .with_last_known_elr(Some(broker_ids(last_leader.copied().as_slice())))
        .with_offline_replicas(offline.map(|id| BrokerId(id.0)).collect())
}
