//! What the cluster holds at one moment. Events carry the same pieces.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    Address, Name, NodeId, Offset, Producer, ProducerId, Timestamp, TopicPartition,
};

/// What the cluster holds.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct View {
    /// Cluster time.
    pub time: Timestamp,
    pub clock_paused: bool,
    pub nodes: Vec<NodeView>,
    /// Those of Kafka's internal topics are left out.
    pub partitions: Vec<PartitionView>,
    pub transactions: Vec<TransactionView>,
    pub groups: Vec<GroupView>,
    pub offsets: Vec<OffsetView>,
    pub faults: Vec<FaultView>,
}

/// A broker.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct NodeView {
    pub id: NodeId,
    /// As advertised on the main listener.
    pub address: Address,
    pub running: bool,
    /// Whether it has stopped copying from leaders.
    pub stalled: bool,
}

/// A partition, as its leader has it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PartitionView {
    pub partition: TopicPartition,
    pub leader: Option<NodeId>,
    pub leader_epoch: i32,
    pub replicas: Arc<[NodeId]>,
    pub isr: Arc<[NodeId]>,
    pub log_start: Offset,
    pub last_stable_offset: Offset,
    pub high_watermark: Offset,
    pub log_end: Offset,
}

/// The coordinator's states, spelled as Kafka's tools print them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum TransactionState {
    Empty,
    Ongoing,
    PrepareCommit,
    PrepareAbort,
    CompleteCommit,
    CompleteAbort,
}

impl fmt::Display for TransactionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A transactional id, as its coordinator has it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct TransactionView {
    pub transactional_id: Name,
    pub producer: Producer,
    pub state: TransactionState,
    /// In a prepare state, those that still wait for their marker.
    pub partitions: Vec<TopicPartition>,
    pub timeout_ms: i32,
    /// When the current or last transaction got its first partition.
    pub started_at: Option<Timestamp>,
}

/// A consumer group's membership.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct GroupView {
    pub group: Name,
    /// `classic`, or `consumer` for KIP-848.
    pub protocol: &'static str,
    /// As Kafka's tools print it: `Empty`, `PreparingRebalance`, `Stable` and so on.
    pub state: &'static str,
    /// The generation, or the group epoch.
    pub generation: i32,
    pub members: Vec<MemberView>,
}

/// A member of a group.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct MemberView {
    pub member_id: Name,
    pub instance_id: Option<Name>,
    pub client_id: Name,
    /// Empty if the assignment is not in the consumer protocol's format.
    pub assignment: Vec<TopicPartition>,
}

/// A group's position in one partition.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct OffsetView {
    pub group: Name,
    pub partition: TopicPartition,
    pub committed: Option<Offset>,
    /// Sent to transactions that have not ended.
    pub staged: Vec<StagedOffset>,
}

/// An offset that counts once its transaction commits.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StagedOffset {
    pub transactional_id: Name,
    pub producer_id: ProducerId,
    pub offset: Offset,
}

/// A request rule and what it has done.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FaultView {
    pub name: Name,
    /// The rule in words.
    pub rule: String,
    pub fired: u64,
    /// Requests or replies that wait to be released.
    pub held: usize,
}

/// Why something is blocked or was refused.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Explanation {
    /// The partition, transactional id, group or fault that it is about.
    pub about: String,
    /// Plain sentences, whose wording may change.
    pub text: String,
}

/// An event, for people and scripts.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LogLine {
    /// Counts up from 1, and on through a reset.
    pub seq: u64,
    /// Cluster time.
    pub time: Timestamp,
    /// Such as `appended`, `transaction` or `refused`. New kinds may appear.
    pub kind: &'static str,
    /// A plain sentence, whose wording may change.
    pub message: String,
}
