//! The two kinds of coordinator, and the internal topics whose leaders they are.

use std::sync::LazyLock;

use super::{Name, NodeId, TopicPartition};

const OFFSETS_TOPIC: &str = "__consumer_offsets";
const TRANSACTION_STATE_TOPIC: &str = "__transaction_state";

pub(crate) fn is_internal(topic: &str) -> bool {
    topic == OFFSETS_TOPIC || topic == TRANSACTION_STATE_TOPIC
}

/// Which partition of an internal topic owns a group or transactional id.
pub(crate) fn partition_for(key: &str, partitions: i32) -> i32 {
    java_hash(key).checked_abs().unwrap_or(0) % partitions
}

pub(crate) fn java_hash(text: &str) -> i32 {
    let step = |hash: i32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
    // Every transactional request hashes its id several times, and transcoding is most of that.
    if text.is_ascii() {
        text.bytes().map(u16::from).fold(0, step)
    } else {
        text.encode_utf16().fold(0, step)
    }
}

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
    #[error("its coordinator, node {0}, has crashed")]
    Crashed(NodeId),
    #[error(
        "the change is stored in {0}, but the node lost that partition before it was replicated"
    )]
    Moved(TopicPartition),
    #[error("the change is stored in {0}, but an in-sync replica has not copied it")]
    Unreplicated(TopicPartition),
    #[error("{0} has no leader")]
    Leaderless(TopicPartition),
    #[error("{0} has fewer in-sync replicas than its minimum")]
    UnderMinIsr(TopicPartition),
    #[error("{0} cannot be created: {1}")]
    NoTopic(Name, String),
}
