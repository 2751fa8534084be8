//! Nodes that are dead or stalled, and that the cluster still counts on.

use crate::cluster::Cluster;
use crate::model::{CoordinatorKind, Span};
use crate::replication::Partition;

/// Each with the node that it is about.
pub(super) fn unnoticed_crashes(cluster: &Cluster) -> impl Iterator<Item = (String, String)> {
    let (nodes, session) = (cluster.nodes(), Span(cluster.settings().broker_session_timeout));
    nodes.all().filter(|&node| nodes.has_crashed(node)).map(move |node| {
        let text = format!(
            "Node {node} has crashed, but stays leader and in sync until its session ends, at most {session} \
             later. Until then its partitions and coordinators answer nothing, and writes with acks=all wait for it."
        );
        (format!("node {node}"), text)
    })
}

/// Each with the internal topic that it is about.
pub(super) fn stalled_coordinators(cluster: &Cluster) -> impl Iterator<Item = (String, String)> {
    [CoordinatorKind::Group, CoordinatorKind::Transaction].into_iter().filter_map(|kind| {
        let topic = cluster.topics().get(kind.topic())?;
        let holds_up = |node, it: &Partition| it.isr.contains(&node) && it.end_of(node) < it.log.end();
        let mut stalled = cluster.nodes().all().filter(|&node| cluster.nodes().is_stalled(node));
        let node = stalled.find(|&node| topic.partitions.iter().any(|it| holds_up(node, it)))?;
        let text = format!(
            "A coordinator has written to {}, but node {node} is stalled. The change counts, while its answer \
             waits until the node resumes, or leaves the ISR after {}.",
            topic.name,
            Span(cluster.settings().replica_lag_time_max),
        );
        Some((topic.name.to_string(), text))
    })
}
