//! Commands that stop and address nodes, and move leaders and coordinators.

use super::choices::{check_listener, check_node, list, no_such_partition, none_like, select};
use crate::cluster::Cluster;
use crate::model::{
    Address, CoordinatorKind, ListenerId, Name, NodeId, Pattern, Span, TopicPartition,
};

pub(crate) fn start_or_stop(
    cluster: &mut Cluster,
    node: NodeId,
    running: bool,
) -> Result<String, String> {
    check_node(node, cluster.nodes())?;
    let verb = if running { "started" } else { "stopped" };
    if cluster.nodes().is_running(node) == running && !cluster.nodes().has_crashed(node) {
        return Ok(format!("node {node} was already {verb}"));
    }
    cluster.set_running(node, running);
    Ok(format!("{verb} node {node}"))
}

pub(crate) fn crash(cluster: &mut Cluster, node: NodeId) -> Result<String, String> {
    check_node(node, cluster.nodes())?;
    if !cluster.nodes().is_running(node) {
        return Ok(format!("node {node} was already down"));
    }
    Ok(format!("node {node} crashed, and the cluster will notice in {}", Span(cluster.crash(node))))
}

pub(crate) fn stall_or_resume(
    cluster: &mut Cluster,
    node: NodeId,
    stalled: bool,
) -> Result<String, String> {
    check_node(node, cluster.nodes())?;
    if cluster.nodes().is_stalled(node) != stalled {
        cluster.set_stalled(node, stalled);
    }
    Ok(format!(
        "node {node} {} from leaders",
        if stalled { "no longer copies" } else { "copies again" }
    ))
}

pub(crate) fn move_leader(
    cluster: &mut Cluster,
    id: &TopicPartition,
    node: NodeId,
    unclean: bool,
) -> Result<String, String> {
    check_may_lead(cluster, id, node, unclean)?;
    cluster.elect(id, node);
    Ok(format!("node {node} leads {id}"))
}

pub(crate) fn move_coordinator(
    cluster: &mut Cluster,
    group: Option<&str>,
    transactional_id: Option<&str>,
    node: NodeId,
    loading: Option<Span>,
) -> Result<String, String> {
    let (kind, text) = match (group, transactional_id) {
        (Some(group), None) => (CoordinatorKind::Group, group),
        (None, Some(id)) => (CoordinatorKind::Transaction, id),
        _ => return Err("give either a group or a transactional id".into()),
    };
    let keys: Vec<Name> = match (Pattern::new(text).exact(), kind) {
        // It need not exist yet: its coordinator follows from its hash.
        (Some(name), _) => vec![name.into()],
        (None, CoordinatorKind::Group) => {
            select("group", text, cluster.group_views().iter().map(|view| &view.group))?
        }
        (None, CoordinatorKind::Transaction) => {
            select("transactional id", text, cluster.transactions().iter().map(|txn| &txn.id))?
        }
    };
    check_node(node, cluster.nodes())?;
    cluster
        .ensure_internal_topic(kind)
        .map_err(|error| format!("{} cannot be created: {error}", kind.topic()))?;
    let partitions: Vec<_> =
        keys.iter().map(|key| cluster.coordinator_partition(kind, key)).collect();
    partitions.iter().try_for_each(|id| check_may_lead(cluster, id, node, false))?;
    for id in partitions {
        if let Some(Span(loading)) = loading {
            cluster.start_loading(&id, loading);
        }
        cluster.elect(&id, node);
    }
    Ok(format!("node {node} coordinates {}", list(&keys)))
}

fn check_may_lead(
    cluster: &Cluster,
    id: &TopicPartition,
    node: NodeId,
    unclean: bool,
) -> Result<(), String> {
    check_node(node, cluster.nodes())?;
    let partition = cluster.topics().partition(id).ok_or_else(|| no_such_partition(cluster, id))?;
    if !cluster.nodes().is_running(node) {
        return Err(none_like(
            "running node",
            node,
            &cluster.nodes().running().collect::<Vec<_>>(),
        ));
    }
    match partition.replicas.contains(&node) {
        true if unclean || partition.is_clean_candidate(node) => Ok(()),
        true => Err(format!(
            "node {node} is not in sync for {id}. Ask for an unclean election, or choose from: {}",
            list(&partition.isr)
        )),
        false if partition.is_served(cluster.nodes()) => Ok(()),
        false => Err(format!(
            "{id} has no leader that node {node} could copy from; its replicas are {}",
            list(&partition.replicas)
        )),
    }
}

pub(crate) fn advertise(
    cluster: &mut Cluster,
    node: NodeId,
    address: Address,
    listener: usize,
) -> Result<String, String> {
    check_node(node, cluster.nodes())?;
    check_listener(listener, cluster.nodes())?;
    let message = format!("node {node} now advertises {address}");
    cluster.advertise(node, ListenerId(listener), address);
    Ok(message)
}
