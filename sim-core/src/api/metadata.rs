//! Metadata. In v0 an empty list means all topics; v4 can forbid creation; v12 looks up by id.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{BrokerId, MetadataRequest, MetadataResponse};

use crate::api::prelude::*;
use crate::cluster::Read;
use crate::model::{CoordinatorKind, NodeId, is_internal};
use crate::replication::{Partition, Topic, TopicError, check_topic_name};

/// Without an authorizer, every operation that applies is allowed. One bit for each.
pub(super) const TOPIC_OPERATIONS: i32 = 0b1101_1111_1000;
pub(super) const CLUSTER_OPERATIONS: i32 = 0b1_1111_1010_0000;

impl Api for MetadataRequest {
    const ERRORS: &[ResponseError] = &[
        UnknownTopicOrPartition,
        UnknownTopicId,
        LeaderNotAvailable,
        InvalidTopicException,
        InvalidReplicationFactor,
        TopicAuthorizationFailed,
        InvalidRequest,
        UnknownServerError,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<MetadataResponse> {
        let asked = self.topics.as_deref().filter(|topics| call.version > 0 || !topics.is_empty());
        let by_id = |topic: &MetadataRequestTopic| topic.name.is_none() || !topic.topic_id.is_nil();
        if call.version < 12 && asked.is_some_and(|topics| topics.iter().any(by_id)) {
            cluster.refuse(
                call,
                InvalidRequest,
                &"topics are looked up by id only from v12",
                About::default(),
            );
            return Reply(self.refuse(InvalidRequest, call.version));
        }
        let mut topics = match asked {
            None => cluster
                .topics()
                .iter()
                .filter(|topic| topic.is_known_to(call.node))
                .map(|topic| describe(cluster, topic, call.version))
                .collect(),
            Some(asked) if asked.iter().any(|topic| !topic.topic_id.is_nil()) => {
                look_up_ids(cluster, asked, call)
            }
            Some(asked) if asked.iter().any(|topic| topic.name.is_none()) => {
                return Reply(self.refuse(UnknownServerError, call.version));
            }
            Some(asked) => look_up_names(cluster, asked, self.allow_auto_topic_creation, call),
        };
        if self.include_topic_authorized_operations {
            let named = topics.iter_mut().filter(|topic| topic.name.is_some());
            named.for_each(|topic| topic.topic_authorized_operations = TOPIC_OPERATIONS);
        }
        let brokers = cluster.nodes().active().map(|node| {
            let address = cluster.nodes().address(node, call.origin.listener);
            MetadataResponseBroker::default()
                .with_node_id(node.0.into())
                .with_host(text(&address.host))
                .with_port(address.port.into())
                .with_rack(cluster.settings().broker_rack.as_ref().map(text))
        });
        let mut response = MetadataResponse::default()
            .with_brokers(brokers.collect())
            .with_cluster_id(Some(text(cluster.id())))
            .with_controller_id(broker_id(cluster.nodes().controller()))
            .with_topics(topics);
        if self.include_cluster_authorized_operations {
            response.cluster_authorized_operations = CLUSTER_OPERATIONS;
        }
        Reply(response)
    }

    fn refuse(&self, error: ResponseError, _: i16) -> MetadataResponse {
        let topics = self.topics.iter().flatten().map(|topic| {
            failed(error)
                .with_name(Some(topic.name.clone().unwrap_or_default()))
                .with_topic_id(topic.topic_id)
        });
        MetadataResponse::default().with_topics(topics.collect()).with_error_code(error.code())
    }

    fn subject(&self, cluster: &Cluster) -> Subject {
        let name = |topic: &MetadataRequestTopic| match cluster.topics().by_id(topic.topic_id) {
            Some(found) => Some(found.name.clone()),
            None => Some(topic.name.as_ref()?.as_str().into()),
        };
        Subject {
            topics: self.topics.iter().flatten().filter_map(name).collect(),
            ..Subject::default()
        }
    }
}

/// Once one topic is given by id, Kafka ignores those given by name.
fn look_up_ids(
    cluster: &Cluster,
    asked: &[MetadataRequestTopic],
    call: &Call,
) -> Vec<MetadataResponseTopic> {
    let ids: BTreeSet<_> =
        asked.iter().map(|topic| topic.topic_id).filter(|id| !id.is_nil()).collect();
    let look_up = |id| match cluster.topics().by_id(id).filter(|it| it.is_known_to(call.node)) {
        Some(topic) => describe(cluster, topic, call.version),
        None => failed(UnknownTopicId).with_name(None).with_topic_id(id),
    };
    ids.into_iter().map(look_up).collect()
}

fn look_up_names(
    cluster: &mut Cluster,
    asked: &[MetadataRequestTopic],
    may_create: bool,
    call: &Call,
) -> Vec<MetadataResponseTopic> {
    let mut seen = BTreeSet::new();
    let names =
        asked.iter().filter_map(|topic| topic.name.as_ref()).filter(|name| seen.insert(*name));
    let look_up = |name: &kafka_protocol::messages::TopicName| {
        if let Some(topic) = cluster.topics().known_to(call.node, name) {
            return describe(cluster, topic, call.version);
        }
        let error = match check_topic_name(name) {
            Err(error) => error.code(),
            Ok(()) if cluster.topics().get(name).is_some() => {
                cluster.note_read(call, Read::Topic(name.as_str().into()));
                UnknownTopicOrPartition
            }
            // Kafka creates the topic in the background, so only a later try finds it.
            Ok(()) => {
                if may_create
                    && cluster.settings().auto_create_topics_enable
                    && let Err(error) = auto_create(cluster, name)
                {
                    cluster.warn(format!(
                        "cannot create topic {name:?} automatically: {error}",
                        name = name.as_str()
                    ));
                }
                UnknownTopicOrPartition
            }
        };
        failed(error).with_name(Some(name.clone())).with_is_internal(is_internal(name))
    };
    names.map(look_up).collect()
}

fn auto_create(cluster: &mut Cluster, name: &str) -> Result<(), TopicError> {
    let (partitions, replicas) =
        (cluster.settings().num_partitions, cluster.settings().default_replication_factor);
    match CoordinatorKind::of_topic(name) {
        Some(kind) => cluster.ensure_internal_topic(kind),
        None => {
            cluster.create_plain_topic(name, partitions, replicas)?;
            cluster.delay_topic(name, None);
            Ok(())
        }
    }
}

fn failed(error: ResponseError) -> MetadataResponseTopic {
    MetadataResponseTopic::default().with_error_code(error.code())
}

fn describe(cluster: &Cluster, topic: &Topic, version: i16) -> MetadataResponseTopic {
    MetadataResponseTopic::default()
        .with_name(Some(text(&topic.name)))
        .with_topic_id(topic.id)
        .with_is_internal(is_internal(&topic.name))
        .with_partitions(
            topic.partitions.iter().map(|p| describe_partition(cluster, p, version)).collect(),
        )
}

fn describe_partition(
    cluster: &Cluster,
    partition: &Partition,
    version: i16,
) -> MetadataResponsePartition {
    let (online, offline): (Vec<_>, Vec<_>) =
        partition.replicas.iter().partition(|&&node| cluster.nodes().is_active(node));
    // v0 has no way to list a replica whose broker is not in the reply.
    let hides_offline = version == 0 && !offline.is_empty();
    let error = match partition.leader {
        None => LeaderNotAvailable.code(),
        Some(_) if hides_offline => ReplicaNotAvailable.code(),
        Some(_) => 0,
    };
    MetadataResponsePartition::default()
        .with_error_code(error)
        .with_partition_index(partition.id.partition)
        .with_leader_id(broker_id(partition.leader))
        .with_leader_epoch(partition.leader_epoch)
        .with_replica_nodes(broker_ids(if hides_offline { &online } else { &partition.replicas }))
        .with_isr_nodes(broker_ids(&partition.isr))
        .with_offline_replicas(broker_ids(&offline))
}

pub(super) fn broker_id(node: Option<NodeId>) -> BrokerId {
    node.map_or(-1, |node| node.0).into()
}

pub(super) fn broker_ids(nodes: &[NodeId]) -> Vec<BrokerId> {
    nodes.iter().map(|node| node.0.into()).collect()
}
