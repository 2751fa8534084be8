//! What the cluster holds at one moment. Events carry the same pieces.
//!
//! The libraries' and the page's types are generated from these, doc comments included.

use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    Address, Name, NodeId, Offset, Producer, ProducerId, Record, Timestamp, TopicPartition,
};

/// What the cluster holds.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct View {
    /// Cluster time.
    pub time: Timestamp,
    /// Whether cluster time stands still.
    pub clock_paused: bool,
    /// Whether `hold-markers` is in force anywhere.
    pub markers_held: bool,
    /// In the order of their ids.
    pub nodes: Vec<NodeView>,
    /// Those of Kafka's internal topics are left out.
    pub partitions: Vec<PartitionView>,
    /// One for each transactional id.
    pub transactions: Vec<TransactionView>,
    /// Consumer groups of both protocols.
    pub groups: Vec<GroupView>,
    /// One for each group and partition.
    pub offsets: Vec<OffsetView>,
    /// One for each group and partition that is assigned or has an offset.
    pub lags: Vec<LagView>,
    /// The request rules.
    pub faults: Vec<FaultView>,
}

/// A broker.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct NodeView {
    /// Counted from 1.
    pub id: NodeId,
    /// As advertised on the main listener.
    pub address: Address,
    /// Whether it accepts connections.
    pub running: bool,
    /// Whether it has died, and the cluster has yet to notice.
    pub crashed: bool,
    /// Whether it has stopped copying from leaders.
    pub stalled: bool,
}

/// A partition, as its leader has it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PartitionView {
    /// Which one.
    pub partition: TopicPartition,
    /// There is none while no replica may lead.
    pub leader: Option<NodeId>,
    /// Rises with each election.
    pub leader_epoch: i32,
    /// The first is the preferred leader.
    pub replicas: Arc<[NodeId]>,
    /// The replicas that are in sync.
    pub isr: Arc<[NodeId]>,
    /// The first offset that can be read.
    pub log_start: Offset,
    /// Where a read_committed consumer stops.
    pub last_stable_offset: Offset,
    /// Where a read_uncommitted consumer stops.
    pub high_watermark: Offset,
    /// The offset of the next write.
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
    /// Which one.
    pub transactional_id: Name,
    /// Who holds it.
    pub producer: Producer,
    /// As Kafka's tools print it: `Empty`, `Ongoing`, `PrepareCommit` and so on.
    pub state: TransactionState,
    /// In a prepare state, those that still wait for their marker.
    pub partitions: Vec<TopicPartition>,
    /// The producer's `transaction.timeout.ms`.
    pub timeout_ms: i32,
    /// When the current or last transaction got its first partition.
    pub started_at: Option<Timestamp>,
}

/// A consumer group's membership.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct GroupView {
    /// Its id.
    pub group: Name,
    /// `classic`, or `consumer` for KIP-848.
    pub protocol: &'static str,
    /// As Kafka's tools print it: `Empty`, `PreparingRebalance`, `Stable` and so on.
    pub state: &'static str,
    /// The generation, or the group epoch.
    pub generation: i32,
    /// Who is in it.
    pub members: Vec<MemberView>,
}

/// A member of a group.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct MemberView {
    /// Changes when it restarts.
    pub member_id: Name,
    /// Its `group.instance.id`.
    pub instance_id: Option<Name>,
    /// Its `client.id`.
    pub client_id: Name,
    /// Empty if the assignment is not in the consumer protocol's format.
    pub assignment: Vec<TopicPartition>,
}

/// A group's position in one partition.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct OffsetView {
    /// The group's id.
    pub group: Name,
    /// Which one.
    pub partition: TopicPartition,
    /// Where a new member would start.
    pub committed: Option<Offset>,
    /// Sent to transactions that have not ended.
    pub staged: Vec<StagedOffset>,
}

/// How far a group is behind in one partition.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LagView {
    /// The group's id.
    pub group: Name,
    /// Which one.
    pub partition: TopicPartition,
    /// Who it is assigned to.
    pub member_id: Option<Name>,
    /// From the committed offset, if there is one, to the high watermark. Markers count.
    pub lag: Option<i64>,
}

/// An offset that counts once its transaction commits.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StagedOffset {
    /// Of the transaction.
    pub transactional_id: Name,
    /// Of the transaction.
    pub producer_id: ProducerId,
    /// The next record to read.
    pub offset: Offset,
}

/// A request rule and what it has done.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FaultView {
    /// The name that it was added under.
    pub name: Name,
    /// The rule in words.
    pub rule: String,
    /// How often it has fired.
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
    /// `blocked` if something waits now, and not as a part of ordinary traffic; `refused` for a
    /// refusal or a fencing; `note` for the rest.
    pub concern: Concern,
    /// The partition, if it is about one that is stuck.
    pub partition: Option<TopicPartition>,
    /// The transactional id whose open transaction is in the way.
    pub holder: Option<Name>,
}

/// How much an explanation matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Concern {
    Blocked,
    Refused,
    Note,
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

/// A record, as `produce` takes it back.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RecordView {
    /// Counted from 0.
    pub partition: i32,
    /// Where it stands.
    pub offset: Offset,
    /// Its own, if it has one.
    pub timestamp: Option<Timestamp>,
    /// If it has one, and that is UTF-8.
    pub key: Option<String>,
    /// If it has one, and that is not UTF-8.
    pub key_base64: Option<String>,
    /// If it has one, and that is UTF-8.
    pub value: Option<String>,
    /// If it has one, and that is not UTF-8.
    pub value_base64: Option<String>,
    /// In order. A key may repeat.
    pub headers: Vec<HeaderView>,
}

/// A header of a record.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct HeaderView {
    /// Its name.
    pub key: String,
    /// If it has one, and that is UTF-8.
    pub value: Option<String>,
    /// If it has one, and that is not UTF-8.
    pub value_base64: Option<String>,
}

impl RecordView {
    pub(crate) fn new(partition: i32, record: &Record) -> Self {
        let header = |(key, value): &(Bytes, _)| {
            let (value, value_base64) = text_or_base64(value);
            HeaderView { key: String::from_utf8_lossy(key).into(), value, value_base64 }
        };
        let (key, key_base64) = text_or_base64(&record.key);
        let (value, value_base64) = text_or_base64(&record.value);
        let timestamp = Some(record.timestamp).filter(|time| time.0 >= 0);
        let (offset, headers) = (record.offset, record.headers.iter().map(header).collect());
        Self { partition, offset, timestamp, key, key_base64, value, value_base64, headers }
    }
}

fn text_or_base64(bytes: &Option<Bytes>) -> (Option<String>, Option<String>) {
    match bytes.as_deref().map(|bytes| str::from_utf8(bytes).map_err(|_| bytes)) {
        Some(Ok(text)) => (Some(text.into()), None),
        Some(Err(bytes)) => (None, Some(BASE64_STANDARD.encode(bytes))),
        None => (None, None),
    }
}
