//! Finding what a command names, and listing the valid choices when nothing fits.

use std::fmt;

use crate::cluster::Cluster;
use crate::model::words::first_of;
use crate::model::{Name, NodeId, PartitionPattern, Pattern, TopicPartition, is_internal};
use crate::replication::Nodes;

/// How many of the valid choices an error lists.
const MAX_CHOICES: usize = 20;

/// The names that match, or an error that lists the ones there are.
pub(super) fn select<'a>(
    what: &str,
    text: &str,
    names: impl Iterator<Item = &'a Name>,
) -> Result<Vec<Name>, String> {
    let pattern = Pattern::new(text);
    let (chosen, others): (Vec<_>, Vec<_>) = names.cloned().partition(|name| pattern.matches(name));
    if chosen.is_empty() { Err(none_like(what, text, &others)) } else { Ok(chosen) }
}

pub(crate) fn none_like(
    what: &str,
    text: impl fmt::Display,
    choices: &[impl fmt::Display],
) -> String {
    match choices {
        [] => format!("no {what} matches \"{text}\": there is none"),
        _ => format!("no {what} matches \"{text}\". Valid choices: {}", list(choices)),
    }
}

pub(crate) fn list(items: &[impl fmt::Display]) -> String {
    first_of(items, MAX_CHOICES)
}

/// The partitions that `TOPIC` or `TOPIC:PARTITION` names, of which there must be one.
pub(super) fn select_partitions(
    cluster: &Cluster,
    text: &str,
) -> Result<Vec<TopicPartition>, String> {
    let pattern = PartitionPattern::parse(text)?;
    let topics =
        cluster.topics().iter().filter(|topic| !is_internal(&topic.name) || text.starts_with("__"));
    let all = topics.flat_map(|topic| &topic.partitions).map(|partition| partition.id.clone());
    let (chosen, others): (Vec<_>, Vec<_>) = all.partition(|id| pattern.matches(id));
    if chosen.is_empty() { Err(none_like("partition", text, &others)) } else { Ok(chosen) }
}

pub(super) fn no_such_partition(cluster: &Cluster, id: &TopicPartition) -> String {
    let all = cluster.topics().user_partitions();
    none_like("partition", id, &all.map(|partition| &partition.id).collect::<Vec<_>>())
}

pub(crate) fn check_node(node: NodeId, nodes: &Nodes) -> Result<(), String> {
    if nodes.exists(node) {
        Ok(())
    } else {
        Err(none_like("node", node, &nodes.all().collect::<Vec<_>>()))
    }
}

pub(crate) fn check_listener(listener: usize, nodes: &Nodes) -> Result<(), String> {
    let listeners: Vec<_> = (0..nodes.listeners()).collect();
    if listeners.contains(&listener) {
        Ok(())
    } else {
        Err(none_like("listener", listener, &listeners))
    }
}
