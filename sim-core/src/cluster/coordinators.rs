//! A coordinator is the leader of a partition of an internal topic, so it moves as leaders do.

use std::sync::LazyLock;

use super::Cluster;
use crate::model::settings::TopicConfig;
use crate::model::{Call, Name, NodeId, TopicPartition};
use crate::replication::{OFFSETS_TOPIC, TRANSACTION_STATE_TOPIC, TopicError, partition_for};
use crate::txn::Transaction;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CoordinatorKind {
    Group,
    Transaction,
}

impl CoordinatorKind {
    pub fn topic(self) -> &'static Name {
        static OFFSETS: LazyLock<Name> = LazyLock::new(|| OFFSETS_TOPIC.into());
        static TRANSACTION_STATE: LazyLock<Name> = LazyLock::new(|| TRANSACTION_STATE_TOPIC.into());
        match self {
            Self::Group => &OFFSETS,
            Self::Transaction => &TRANSACTION_STATE,
        }
    }

    pub fn of_topic(topic: &str) -> Option<Self> {
        [Self::Group, Self::Transaction].into_iter().find(|kind| **kind.topic() == *topic)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum CoordinatorError {
    #[error("node {0} is not the coordinator")]
    NotCoordinator(NodeId),
    #[error("the coordinator is still loading")]
    Loading,
    #[error("{0} has no leader")]
    Leaderless(TopicPartition),
    #[error("{0} has fewer in-sync replicas than its minimum")]
    UnderMinIsr(TopicPartition),
    #[error("{0} cannot be created: {1}")]
    NoTopic(Name, TopicError),
}

impl Cluster {
    /// The partition of the internal topic that holds a group or a transactional id.
    pub(crate) fn coordinator_partition(&self, kind: CoordinatorKind, key: &str) -> TopicPartition {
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
    pub(crate) fn ensure_internal_topic(
        &mut self,
        kind: CoordinatorKind,
    ) -> Result<(), TopicError> {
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
        Ok(())
    }

    pub(crate) fn find_coordinator(
        &mut self,
        kind: CoordinatorKind,
        key: &str,
    ) -> Result<NodeId, CoordinatorError> {
        self.ensure_internal_topic(kind)
            .map_err(|error| CoordinatorError::NoTopic(kind.topic().clone(), error))?;
        let id = self.coordinator_partition(kind, key);
        self.topics
            .partition(&id)
            .and_then(|partition| partition.leader)
            .ok_or(CoordinatorError::Leaderless(id))
    }

    pub(crate) fn coordinates(&self, node: NodeId, kind: CoordinatorKind, key: &str) -> bool {
        let partition = self.topics.partition(&self.coordinator_partition(kind, key));
        partition.is_some_and(|partition| partition.leader == Some(node))
    }

    /// Whether the node that got `call` is the key's coordinator, and is ready.
    pub(crate) fn check_coordinator(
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

    pub(crate) fn check_loaded(
        &self,
        kind: CoordinatorKind,
        key: &str,
    ) -> Result<(), CoordinatorError> {
        let loading = !self.loading.is_empty()
            && self.loading.contains(&self.coordinator_partition(kind, key));
        if loading { Err(CoordinatorError::Loading) } else { Ok(()) }
    }

    /// For requests that list everything a node coordinates.
    pub(crate) fn is_loading_any(&self, node: NodeId, kind: CoordinatorKind) -> bool {
        let loading = self.loading.iter().filter(|id| id.topic == *kind.topic());
        loading
            .filter_map(|id| self.topics.partition(id))
            .any(|partition| partition.leader == Some(node))
    }

    /// Whether the coordinator could write a record for this key.
    pub(crate) fn check_coordinator_log(
        &self,
        kind: CoordinatorKind,
        key: &str,
    ) -> Result<(), CoordinatorError> {
        let id = self.coordinator_partition(kind, key);
        let topic = self.topics.get(&id.topic);
        match topic
            .and_then(|topic| Some(topic.partition(id.partition)?.is_under_min_isr(&topic.config)))
        {
            Some(false) => Ok(()),
            _ => Err(CoordinatorError::UnderMinIsr(id)),
        }
    }

    pub(crate) fn coordinator_moved(&mut self, id: &TopicPartition) {
        match CoordinatorKind::of_topic(&id.topic) {
            Some(CoordinatorKind::Group) => self.group_coordinator_moved(id.partition),
            Some(CoordinatorKind::Transaction) => {
                let logs = self.settings.transaction_state_log_num_partitions;
                let all = self.transactions.values_mut();
                all.filter(|txn| partition_for(&txn.id, logs) == id.partition)
                    .for_each(Transaction::reload);
            }
            None => {}
        }
    }
}
