//! Nodes dying, returning and stalling, and the elections that follow.

use std::time::Duration;

use super::{Cluster, ClusterTimer, Notice};
use crate::model::{
    Address, EventKind, ListenerId, NodeId, Output, PartitionChange, TopicPartition,
};
use crate::replication::Topic;

impl Cluster {
    /// The controller knows at once, as after a controlled shutdown.
    pub fn set_running(&mut self, node: NodeId, running: bool) {
        if self.nodes.has_crashed(node) {
            self.fence_node(node);
        }
        if self.nodes.is_running(node) != running {
            self.nodes.set_running(node, running);
            self.open_or_close(node);
            self.reconcile_topics(|_| true, true);
        }
    }

    /// The node stays leader and in sync until its session ends, which this returns the time to.
    pub fn crash(&mut self, node: NodeId) -> Duration {
        self.nodes.crash(node);
        self.open_or_close(node);
        self.reconcile_topics(|_| true, false);
        let led = self.topics.partitions().filter(|partition| partition.leader == Some(node));
        for id in led.map(|partition| partition.id.clone()).collect::<Vec<_>>() {
            self.coordinator_moved(&id);
        }
        // The session runs from its last heartbeat.
        let interval = self.settings.broker_heartbeat_interval.as_millis() as u64;
        let silent = if self.is_immediate() { 0 } else { self.lags.dice.u64(..=interval) };
        let left =
            self.settings.broker_session_timeout.saturating_sub(Duration::from_millis(silent));
        self.repeat(ClusterTimer::BrokerSession(node), left);
        left
    }

    /// The controller gives a crashed node up.
    pub(super) fn fence_node(&mut self, node: NodeId) {
        self.timers.cancel(&ClusterTimer::BrokerSession(node));
        self.nodes.set_running(node, false);
        self.report_node(node);
        self.reconcile_topics(|_| true, true);
    }

    fn open_or_close(&mut self, node: NodeId) {
        let accepting = self.nodes.is_running(node);
        self.notices.extend((!accepting).then_some(Notice::Stopped(node)));
        self.outputs.push(Output::Listen { node, accepting });
        self.report_node(node);
    }

    pub fn set_stalled(&mut self, node: NodeId, stalled: bool) {
        let timer = ClusterTimer::ReplicaLag(node);
        self.nodes.set_stalled(node, stalled);
        if stalled {
            self.repeat(timer, self.settings.replica_lag_time_max);
        } else {
            self.timers.cancel(&timer);
        }
        self.report_node(node);
        self.reconcile_topics(|_| true, false);
    }

    pub fn set_listeners(&mut self, advertised: Vec<Vec<Address>>) {
        self.nodes.set_listeners(advertised);
    }

    pub fn advertise(&mut self, node: NodeId, listener: ListenerId, address: Address) {
        self.nodes.advertise(node, listener, address);
        self.report_node(node);
    }

    fn report_node(&mut self, node: NodeId) {
        self.emit(EventKind::Node { state: self.nodes.view(node) });
    }

    /// For partitions that were leaderless before unclean elections were allowed.
    pub(super) fn elect_unclean_leaders(&mut self) {
        let is_due = |topic: &Topic| {
            topic.config.unclean_leader_election_enable
                && topic.partitions.iter().any(|it| it.leader.is_none())
        };
        if self.topics.iter().any(is_due) {
            self.reconcile_topics(|_| true, true);
        }
    }

    pub(super) fn reconcile_topics(&mut self, chosen: impl Fn(&str) -> bool, may_lose: bool) {
        let mut changes = Vec::new();
        for topic in self.topics.iter_mut().filter(|topic| chosen(&topic.name)) {
            for partition in &mut topic.partitions {
                let made = partition.reconcile(&self.nodes, &topic.config, may_lose);
                changes.push((partition.id.clone(), made));
            }
        }
        for (id, changes) in changes {
            self.replicas_changed(&id, changes);
        }
        self.retry_blocked_transactions();
    }

    /// The caller has checked that `leader` runs, and may lead. A node without a replica gets the
    /// old leader's, so a topic with one replica can move too.
    pub fn elect(&mut self, id: &TopicPartition, leader: NodeId) {
        let found = self.topics.partition_mut(id);
        let Some((partition, config)) = found.filter(|(it, _)| it.leader != Some(leader)) else {
            return;
        };
        if !partition.replicas.contains(&leader) {
            partition.reassign_leader_replica(leader);
        }
        let mut changes = partition.elect(Some(leader), &self.nodes);
        changes.extend(partition.reconcile(&self.nodes, config, false));
        self.replicas_changed(id, changes);
        self.retry_blocked_transactions();
    }

    fn replicas_changed(&mut self, id: &TopicPartition, changes: Vec<PartitionChange>) {
        for change in changes {
            if change == PartitionChange::LeaderElected {
                self.coordinator_moved(id);
            }
            self.partition_changed(id, change);
        }
    }

    /// Kafka looks again twice in each `replica.lag.time.max.ms`.
    pub(super) fn drop_lagging_replica(&mut self, node: NodeId) {
        self.repeat(ClusterTimer::ReplicaLag(node), self.settings.replica_lag_time_max / 2);
        self.change_partitions(
            |_| true,
            |partition, config| {
                let dropped = partition.drop_if_behind(node, config);
                partition.update_high_watermark(config);
                dropped.then_some(PartitionChange::IsrChanged)
            },
        );
        self.retry_blocked_transactions();
    }
}
