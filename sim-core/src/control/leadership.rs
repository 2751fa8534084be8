//! Commands that stop nodes, and move leaders and coordinators.

use super::pattern::{list, none_like, select};
use super::rule::check_node;
use crate::cluster::{Cluster, CoordinatorKind, HostTimer};
use crate::model::{Name, NodeId, Span, TopicPartition};

impl Cluster {
    pub(super) fn start_or_stop(&mut self, node: NodeId, running: bool) -> Result<String, String> {
        check_node(node, &self.nodes)?;
        let verb = if running { "started" } else { "stopped" };
        if self.nodes.is_running(node) == running {
            return Ok(format!("node {node} was already {verb}"));
        }
        self.set_running(node, running);
        Ok(format!("{verb} node {node}"))
    }

    pub(super) fn stall_or_resume(
        &mut self,
        node: NodeId,
        stalled: bool,
    ) -> Result<String, String> {
        check_node(node, &self.nodes)?;
        if self.nodes.stalled.contains(&node) != stalled {
            self.set_stalled(node, stalled);
        }
        Ok(format!(
            "node {node} {} from leaders",
            if stalled { "no longer copies" } else { "copies again" }
        ))
    }

    pub(super) fn move_leader(
        &mut self,
        id: &TopicPartition,
        node: NodeId,
        unclean: bool,
    ) -> Result<String, String> {
        self.check_may_lead(id, node, unclean)?;
        self.hand_over(id, node);
        Ok(format!("node {node} leads {id}"))
    }

    pub(super) fn move_coordinator(
        &mut self,
        group: Option<&str>,
        transactional_id: Option<&str>,
        node: NodeId,
        loading: Option<Span>,
    ) -> Result<String, String> {
        // A name without `*` need not exist yet: its coordinator follows from its hash.
        let (kind, keys): (_, Vec<Name>) = match (group, transactional_id) {
            (Some(group), None) if group.contains('*') => (
                CoordinatorKind::Group,
                select("group", group, self.group_views().iter().map(|view| &view.group))?,
            ),
            (None, Some(id)) if id.contains('*') => (
                CoordinatorKind::Transaction,
                select("transactional id", id, self.transactions.keys())?,
            ),
            (Some(group), None) => (CoordinatorKind::Group, vec![group.into()]),
            (None, Some(id)) => (CoordinatorKind::Transaction, vec![id.into()]),
            _ => return Err("give either a group or a transactional id".into()),
        };
        check_node(node, &self.nodes)?;
        self.ensure_internal_topic(kind)
            .map_err(|error| format!("{} cannot be created: {error}", kind.topic()))?;
        let partitions: Vec<_> =
            keys.iter().map(|key| self.coordinator_partition(kind, key)).collect();
        partitions.iter().try_for_each(|id| self.check_may_lead(id, node, false))?;
        for id in partitions {
            if let Some(Span(loading)) = loading {
                self.loading.insert(id.clone());
                self.set_host_timer(HostTimer::CoordinatorLoaded(id.clone()), loading);
                // A node that already leads holds no election, and must still let go of its state.
                self.coordinator_moved(&id);
            }
            self.hand_over(&id, node);
        }
        Ok(format!("node {node} coordinates {}", list(&keys)))
    }

    fn check_may_lead(
        &self,
        id: &TopicPartition,
        node: NodeId,
        unclean: bool,
    ) -> Result<(), String> {
        check_node(node, &self.nodes)?;
        let partition = self.topics.partition(id).ok_or_else(|| self.no_such_partition(id))?;
        if !self.nodes.is_running(node) {
            return Err(none_like("running node", node, &self.nodes.running().collect::<Vec<_>>()));
        }
        match partition.replicas.contains(&node) {
            true if unclean || partition.is_clean_candidate(node) => Ok(()),
            true => Err(format!(
                "node {node} is not in sync for {id}. Ask for an unclean election, or choose from: {}",
                list(&partition.isr)
            )),
            false if partition.leader.is_some() => Ok(()),
            false => Err(format!(
                "{id} has no leader that node {node} could copy from; its replicas are {}",
                list(&partition.replicas)
            )),
        }
    }

    /// A node without a replica gets the old leader's, so a topic with one replica can move too.
    fn hand_over(&mut self, id: &TopicPartition, node: NodeId) {
        let Some((partition, _)) =
            self.topics.partition_mut(id).filter(|(p, _)| p.leader != Some(node))
        else {
            return;
        };
        if !partition.replicas.contains(&node) {
            partition.reassign_leader_replica(node);
        }
        self.elect(id, node);
    }

    pub(super) fn no_such_partition(&self, id: &TopicPartition) -> String {
        let all = self.topics.user_topics().flat_map(|topic| &topic.partitions);
        none_like("partition", id, &all.map(|partition| &partition.id).collect::<Vec<_>>())
    }
}
