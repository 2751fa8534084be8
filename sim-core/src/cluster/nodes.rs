//! Nodes dying, returning and stalling, and the elections that follow.

use super::{Cluster, ClusterTimer, Notice};
use crate::model::{
    Address, EventKind, ListenerId, NodeId, Output, PartitionChange, TopicPartition,
};

impl Cluster {
    pub fn set_running(&mut self, node: NodeId, running: bool) {
        self.nodes.set_running(node, running);
        self.notices.extend((!running).then_some(Notice::Stopped(node)));
        self.outputs.push(Output::Listen { node, accepting: running });
        self.node_changed(node);
    }

    pub fn set_stalled(&mut self, node: NodeId, stalled: bool) {
        let timer = ClusterTimer::ReplicaLag(node);
        self.nodes.set_stalled(node, stalled);
        if stalled {
            self.repeat(timer, self.settings.replica_lag_time_max);
        } else {
            self.timers.cancel(&timer);
        }
        self.node_changed(node);
    }

    pub fn set_listeners(&mut self, advertised: Vec<Vec<Address>>) {
        self.nodes.set_listeners(advertised);
    }

    pub fn advertise(&mut self, node: NodeId, listener: ListenerId, address: Address) {
        self.nodes.advertise(node, listener, address);
        self.emit(EventKind::Node { state: self.nodes.view(node) });
    }

    fn node_changed(&mut self, node: NodeId) {
        self.emit(EventKind::Node { state: self.nodes.view(node) });
        self.reconcile_topics(|_| true);
    }

    pub(super) fn reconcile_topics(&mut self, chosen: impl Fn(&str) -> bool) {
        let mut changes = Vec::new();
        for topic in self.topics.iter_mut().filter(|topic| chosen(&topic.name)) {
            for partition in &mut topic.partitions {
                changes
                    .push((partition.id.clone(), partition.reconcile(&self.nodes, &topic.config)));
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
        changes.extend(partition.reconcile(&self.nodes, config));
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
