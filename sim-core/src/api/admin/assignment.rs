//! Replicas that a client chose itself, for a new topic or new partitions.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::BrokerId;

use super::{Failure, repeated};
use crate::model::NodeId;
use crate::replication::Nodes;

pub(super) fn invalid(reason: impl std::fmt::Display) -> Failure {
    Failure::new(ResponseError::InvalidReplicaAssignment, reason)
}

/// Every partition of a topic has the same `replication_factor`.
pub(super) fn check_replicas(
    brokers: &[BrokerId],
    replication_factor: usize,
    nodes: &Nodes,
) -> Result<Vec<NodeId>, Failure> {
    let replicas: Vec<NodeId> = brokers.iter().map(|broker| NodeId(broker.0)).collect();
    if let Some(unknown) = replicas.iter().find(|&&node| !nodes.exists(node)) {
        return Err(invalid(format!("there is no node {unknown}")));
    }
    if let Some(twice) = repeated(&replicas).first() {
        return Err(invalid(format!("a partition has node {twice} more than once")));
    }
    if replicas.len() != replication_factor {
        let count = replicas.len();
        let reason =
            format!("one partition has {count} replicas, and another {replication_factor}");
        return Err(invalid(reason));
    }
    if !replicas.iter().any(|&node| nodes.is_active(node)) {
        return Err(invalid("a partition has no replica on a running node"));
    }
    Ok(replicas)
}
