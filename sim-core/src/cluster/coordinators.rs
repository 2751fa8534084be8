//! A coordinator is the leader of a partition of an internal topic, so it moves as leaders do.

use std::time::Duration;

use super::{Cluster, HostTimer};
use crate::model::settings::TopicConfig;
use crate::model::{
    Call, CoordinatorError, CoordinatorKind, NodeId, TopicPartition, partition_for,
};
use crate::replication::TopicError;

impl Cluster {
    /// The partition of the internal topic that holds a group or a transactional id.
    pub fn coordinator_partition(&self, kind: CoordinatorKind, key: &str) -> TopicPartition {
        TopicPartition::new(kind.topic().clone(), partition_for(key, self.internal_layout(kind).0))
    }

    fn internal_layout(&self, kind: CoordinatorKind) -> (i32, i16) {
        let s = &self.settings;
        match kind {
            CoordinatorKind::Group => {
                (s.offsets_topic_num_partitions, s.offsets_topic_replication_factor)
            }
            CoordinatorKind::Transaction => {
                (s.transaction_state_log_num_partitions, s.transaction_state_log_replication_factor)
            }
        }
    }

    /// Internal topics appear on first use, as in Kafka, but without making the client retry.
    pub fn ensure_internal_topic(&mut self, kind: CoordinatorKind) -> Result<(), TopicError> {
        if self.topics.get(kind.topic()).is_some() {
            return Ok(());
        }
        let (partitions, replicas) = self.internal_layout(kind);
        let assignment = self.topics.place(partitions, replicas, &self.nodes, usize::MAX)?;
        let config = match kind {
            CoordinatorKind::Group => TopicConfig::of_offsets_topic(&self.settings),
            CoordinatorKind::Transaction => TopicConfig::of_transaction_state_topic(&self.settings),
        };
        self.create_topic(kind.topic(), assignment, config);
        // It may have been deleted under transactions that have waited for it since.
        self.retry_blocked_transactions();
        Ok(())
    }

    pub fn find_coordinator(
        &mut self,
        kind: CoordinatorKind,
        key: &str,
    ) -> Result<NodeId, CoordinatorError> {
        self.ensure_internal_topic(kind)
            .map_err(|error| CoordinatorError::NoTopic(kind.topic().clone(), error.to_string()))?;
        let id = self.coordinator_partition(kind, key);
        self.topics
            .partition(&id)
            .and_then(|partition| partition.leader)
            .ok_or(CoordinatorError::Leaderless(id))
    }

    pub fn coordinates(&self, node: NodeId, kind: CoordinatorKind, key: &str) -> bool {
        let partition = self.topics.partition(&self.coordinator_partition(kind, key));
        partition.is_some_and(|partition| partition.leader == Some(node))
    }

    /// Whether the node that got `call` is the key's coordinator, and is ready.
    pub fn check_coordinator(
        &mut self,
        call: &Call,
        kind: CoordinatorKind,
        key: &str,
    ) -> Result<(), CoordinatorError> {
        if self.find_coordinator(kind, key) != Ok(call.node) {
            return Err(CoordinatorError::NotCoordinator(call.node));
        }
        self.check_loaded(kind, key)
    }

    pub fn check_loaded(&self, kind: CoordinatorKind, key: &str) -> Result<(), CoordinatorError> {
        if self.loading.is_empty() && self.nodes.stopped().next().is_none() {
            return Ok(());
        }
        let id = self.coordinator_partition(kind, key);
        match self.topics.partition(&id).and_then(|partition| partition.leader) {
            Some(node) if self.nodes.has_crashed(node) => Err(CoordinatorError::Crashed(node)),
            _ if self.loading.contains(&id) => Err(CoordinatorError::Loading),
            _ => Ok(()),
        }
    }

    /// For requests that list everything a node coordinates.
    pub fn is_loading_any(&self, node: NodeId, kind: CoordinatorKind) -> bool {
        let loading = self.loading.iter().filter(|id| id.topic == *kind.topic());
        loading
            .filter_map(|id| self.topics.partition(id))
            .any(|partition| partition.leader == Some(node))
    }

    /// Whether the coordinator could write a record for this key.
    pub fn check_coordinator_log(
        &self,
        kind: CoordinatorKind,
        key: &str,
    ) -> Result<(), CoordinatorError> {
        self.check_writable_log(&self.coordinator_partition(kind, key))
    }

    pub(super) fn check_writable_log(&self, id: &TopicPartition) -> Result<(), CoordinatorError> {
        let topic = self.topics.get(&id.topic);
        match topic
            .and_then(|topic| Some(topic.partition(id.partition)?.is_under_min_isr(&topic.config)))
        {
            Some(false) => Ok(()),
            _ => Err(CoordinatorError::UnderMinIsr(id.clone())),
        }
    }

    /// Whether the key's coordinator is ready, and could write a record for it.
    pub fn check_can_act(&self, kind: CoordinatorKind, key: &str) -> Result<(), CoordinatorError> {
        self.check_loaded(kind, key)?;
        self.check_coordinator_log(kind, key)
    }

    /// The coordinator on this partition lets go of its state, and takes that long to read it again.
    pub fn start_loading(&mut self, id: &TopicPartition, duration: Duration) {
        self.loading.insert(id.clone());
        self.set_host_timer(HostTimer::CoordinatorLoaded(id.clone()), duration);
        self.coordinator_moved(id);
    }

    pub(super) fn finish_loading(&mut self, id: &TopicPartition) {
        self.loading.remove(id);
        self.coordinator_moved(id);
        self.retry_blocked_transactions();
    }

    pub(super) fn coordinator_moved(&mut self, id: &TopicPartition) {
        match CoordinatorKind::of_topic(&id.topic) {
            Some(CoordinatorKind::Group) => self.reload_groups(id),
            Some(CoordinatorKind::Transaction) => self.transactions.reload(id.partition),
            None => {}
        }
    }
}
