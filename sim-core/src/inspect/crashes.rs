//! Nodes that are dead, and that the cluster still counts on.

use crate::cluster::Cluster;
use crate::model::Span;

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
