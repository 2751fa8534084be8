//! What a step can do.

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use sim_core::{Command, ErrorName, NodeId, Span, TopicPartition, TransactionState};

use super::values::{At, Expected, OrNone, Text, present};

/// One action or expectation. An action must succeed unless it names an `error`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// `initTransactions()`: take the transactional id, and fence whoever had it.
    Init(Init),
    /// `beginTransaction()`, which sends nothing.
    Begin(By),
    /// Write one batch.
    Send(SendRecords),
    /// `sendOffsetsToTransaction()`: stage a consumer's offsets.
    SendOffsets(SendOffsets),
    /// `commitTransaction()`.
    Commit(End),
    /// `abortTransaction()`.
    Abort(End),
    /// Send the producer's last request again, unchanged.
    Retry(Retry),
    /// Let a request that was held reach the broker at last. Its sender never hears the answer.
    Deliver(Deliver),
    /// Do nothing until the coordinator has aborted the producer's transaction.
    TimeOut(By),
    /// Read on from the consumer's position.
    Poll(Poll),
    /// Go back to the committed offsets, as after a restart.
    Rewind(By),
    /// `commitSync()`: commit the consumer's positions outside any transaction.
    CommitOffsets(CommitOffsets),
    /// Join the consumer's group. The other members rejoin, and partitions are dealt out again.
    Join(Join),
    /// Leave the consumer's group.
    Leave(By),
    /// Die without a word: no abort, no commit and no leaving. The actor may then start afresh.
    Crash(Crash),
    /// Move a partition's log start.
    DeleteRecords(DeleteRecords),
    /// Let time pass. In process it takes none.
    Wait(Span),
    /// Check the cluster's state.
    Expect(Box<Expect>),
    /// Any `fencepost ctl` verb. The scenario then runs only on fencepost's own cluster.
    Control(Box<Command>),
}

/// An action that needs nothing but its actor.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct By {
    /// The actor.
    pub by: At<String>,
}

/// An actor, or a node.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Crash {
    /// The actor.
    pub by: Option<At<String>>,
    /// The node, as for `ctl crash`. The scenario then runs only on fencepost's own cluster.
    pub node: Option<NodeId>,
}

/// InitProducerId.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Init {
    /// The producer.
    pub by: At<String>,
    /// Name its current id and epoch, as a client does to recover without a restart.
    #[serde(default)]
    pub recover: bool,
    /// The error that it must get.
    #[serde(default)]
    pub error: Expected<ErrorName>,
}

/// Produce.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendRecords {
    /// The producer.
    pub by: At<String>,
    /// One of the scenario's topics.
    pub topic: At<String>,
    /// Default: 0.
    #[serde(default)]
    pub partition: i32,
    /// The key of every record.
    pub key: Option<Text>,
    /// One record's value; `null` is a tombstone.
    #[serde(default, deserialize_with = "present")]
    pub value: Option<Option<Text>>,
    /// Several records' values.
    #[serde(default)]
    pub values: Vec<Option<Text>>,
    /// The headers of every record.
    #[serde(default)]
    pub headers: IndexMap<String, Text>,
    /// The key, the values and the headers' values are bytes, written in base64.
    #[serde(default)]
    pub base64: bool,
    /// The offset that the first record must get.
    #[serde(default)]
    pub offset: Expected<i64>,
    /// The error that it must get.
    #[serde(default)]
    pub error: Expected<ErrorName>,
    /// Keep the request back under this name, for `deliver`.
    pub hold: Option<At<String>>,
    /// Lose the request, or its reply.
    pub lose: Option<Loss>,
}

/// TxnOffsetCommit.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendOffsets {
    /// The producer.
    pub by: At<String>,
    /// The actor whose group the offsets are for. Default: the producer itself.
    pub consumer: Option<At<String>>,
    /// Offsets by TOPIC:PARTITION. Default: the consumer's positions.
    #[serde(default)]
    pub offsets: IndexMap<At<TopicPartition>, i64>,
    /// Leave out the consumer's member id and generation, as older clients do.
    #[serde(default)]
    pub anonymous: bool,
    /// The error that it must get.
    #[serde(default)]
    pub error: Expected<ErrorName>,
    /// Keep the request back under this name, for `deliver`.
    pub hold: Option<At<String>>,
    /// Lose the request, or its reply.
    pub lose: Option<Loss>,
}

/// EndTxn.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct End {
    /// The producer.
    pub by: At<String>,
    /// The error that it must get.
    #[serde(default)]
    pub error: Expected<ErrorName>,
    /// Keep the request back under this name, for `deliver`.
    pub hold: Option<At<String>>,
    /// Lose the request, or its reply.
    pub lose: Option<Loss>,
}

/// What the network loses. The sender cannot tell the two apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    Request,
    Reply,
}

/// The producer's last `send`, `send-offsets`, `commit` or `abort`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    /// The producer.
    pub by: At<String>,
    /// The offset that a batch must get.
    #[serde(default)]
    pub offset: Expected<i64>,
    /// The error that it must get.
    #[serde(default)]
    pub error: Expected<ErrorName>,
}

/// A request that was held.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Deliver {
    /// The name given in `hold`.
    pub request: At<String>,
    /// The offset that a batch must get.
    #[serde(default)]
    pub offset: Expected<i64>,
    /// The error that it must get.
    #[serde(default)]
    pub error: Expected<ErrorName>,
}

/// Fetch.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Poll {
    /// The consumer.
    pub by: At<String>,
    /// Default: its assignment if it has joined a group, or else every topic.
    pub topic: Option<At<String>>,
    /// Default: every partition.
    pub partition: Option<i32>,
    /// Seek to this offset first, if it reads one partition.
    pub from: Option<i64>,
    /// The values that this poll must return, partition by partition.
    #[serde(default)]
    pub sees: Expected<Vec<Option<Text>>>,
    /// Where it must stand afterwards, if it reads one partition.
    #[serde(default)]
    pub position: Expected<i64>,
    /// The error that it must get.
    #[serde(default)]
    pub error: Expected<ErrorName>,
}

/// OffsetCommit.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommitOffsets {
    /// The consumer.
    pub by: At<String>,
    /// Offsets by TOPIC:PARTITION. Default: its positions.
    #[serde(default)]
    pub offsets: IndexMap<At<TopicPartition>, i64>,
    /// The error that it must get.
    #[serde(default)]
    pub error: Expected<ErrorName>,
}

/// JoinGroup and SyncGroup.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Join {
    /// The consumer.
    pub by: At<String>,
    /// The topic that the group reads.
    pub topic: At<String>,
    /// Members that have stalled. They miss the rebalance, and do not learn that they are out.
    #[serde(default)]
    pub without: Vec<At<String>>,
    /// Each member's partitions, which may be of other topics too. Default: dealt out in turn.
    #[serde(default)]
    pub owners: IndexMap<At<String>, Vec<At<TopicPartition>>>,
}

/// DeleteRecords.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeleteRecords {
    /// TOPIC:PARTITION.
    pub partition: At<TopicPartition>,
    /// The new log start.
    pub before: i64,
}

/// Facts about a `partition`, a `producer`, or a `consumer` in a `partition`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Expect {
    /// TOPIC:PARTITION.
    pub partition: Option<At<TopicPartition>>,
    /// The offset after the last replicated record or marker.
    #[serde(default)]
    pub high_watermark: Expected<i64>,
    /// Where `read_committed` consumers stop.
    #[serde(default)]
    pub last_stable_offset: Expected<i64>,
    /// The first offset that is kept.
    #[serde(default)]
    pub log_start_offset: Expected<i64>,
    /// The leader's node id, or `none`.
    #[serde(default)]
    pub leader: Expected<OrNone>,
    /// The node ids of the in-sync replicas, in any order.
    #[serde(default)]
    pub isr: Expected<Vec<i32>>,
    /// The actor whose transactional id is meant.
    pub producer: Option<At<String>>,
    /// The coordinator's state for that id.
    #[serde(default)]
    pub state: Expected<TransactionState>,
    /// The coordinator's epoch for that id.
    #[serde(default)]
    pub epoch: Expected<i16>,
    /// Whether the coordinator has moved past the actor's own epoch.
    #[serde(default)]
    pub fenced: Expected<bool>,
    /// The actor whose group is meant.
    pub consumer: Option<At<String>>,
    /// The group's committed offset, or `none`.
    #[serde(default)]
    pub committed: Expected<OrNone>,
    /// The offset that waits for a transaction to end, or `none`.
    #[serde(default)]
    pub staged: Expected<OrNone>,
    /// The high watermark less the committed offset, or `none` without one. Markers count.
    #[serde(default)]
    pub lag: Expected<OrNone>,
}

/// What becomes of a producer's request on its way.
#[derive(Clone, Copy, Debug)]
pub struct Fate<'a> {
    pub hold: Option<&'a At<String>>,
    pub lose: Option<Loss>,
}

impl Action {
    /// The actor that performs it.
    pub fn by(&self) -> Option<&At<String>> {
        match self {
            Self::Init(Init { by, .. })
            | Self::Begin(By { by })
            | Self::Send(SendRecords { by, .. })
            | Self::SendOffsets(SendOffsets { by, .. })
            | Self::Commit(End { by, .. })
            | Self::Abort(End { by, .. })
            | Self::Retry(Retry { by, .. })
            | Self::TimeOut(By { by })
            | Self::Poll(Poll { by, .. })
            | Self::Rewind(By { by })
            | Self::CommitOffsets(CommitOffsets { by, .. })
            | Self::Join(Join { by, .. })
            | Self::Leave(By { by }) => Some(by),
            Self::Crash(crash) => crash.by.as_ref(),
            Self::Deliver(_)
            | Self::DeleteRecords(_)
            | Self::Wait(_)
            | Self::Expect(_)
            | Self::Control(_) => None,
        }
    }

    /// The consumer whose offsets it sends or commits.
    pub fn offsets_owner(&self) -> Option<&At<String>> {
        match self {
            Self::SendOffsets(send) => Some(send.consumer()),
            Self::CommitOffsets(commit) => Some(&commit.by),
            _ => None,
        }
    }

    /// The error that it must get, if it can name one.
    pub fn error(&self) -> Option<&Expected<ErrorName>> {
        match self {
            Self::Init(Init { error, .. })
            | Self::Send(SendRecords { error, .. })
            | Self::SendOffsets(SendOffsets { error, .. })
            | Self::Commit(End { error, .. })
            | Self::Abort(End { error, .. })
            | Self::Retry(Retry { error, .. })
            | Self::Deliver(Deliver { error, .. })
            | Self::Poll(Poll { error, .. })
            | Self::CommitOffsets(CommitOffsets { error, .. }) => Some(error),
            _ => None,
        }
    }

    /// `None` unless it is a request that can be held, lost and retried.
    pub fn fate(&self) -> Option<Fate<'_>> {
        match self {
            Self::Send(SendRecords { hold, lose, .. })
            | Self::SendOffsets(SendOffsets { hold, lose, .. })
            | Self::Commit(End { hold, lose, .. })
            | Self::Abort(End { hold, lose, .. }) => {
                Some(Fate { hold: hold.as_ref(), lose: *lose })
            }
            _ => None,
        }
    }
}

impl Fate<'_> {
    pub fn arrives(self) -> bool {
        self.hold.is_none() && self.lose != Some(Loss::Request)
    }

    pub fn is_answered(self) -> bool {
        self.hold.is_none() && self.lose.is_none()
    }
}

impl SendRecords {
    pub fn target(&self) -> TopicPartition {
        TopicPartition::new(self.topic.as_str(), self.partition)
    }

    pub fn all_values(&self) -> Vec<Option<String>> {
        Text::unwrap_all(self.value.iter().chain(&self.values))
    }

    /// All that `base64` applies to.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let values = self.value.iter().chain(&self.values).flatten();
        values.chain(&self.key).chain(self.headers.values()).map(|text| text.0.as_str())
    }

    pub fn decode(&self, text: &str) -> Option<Vec<u8>> {
        if self.base64 { BASE64_STANDARD.decode(text).ok() } else { Some(text.into()) }
    }
}

impl SendOffsets {
    pub fn consumer(&self) -> &At<String> {
        self.consumer.as_ref().unwrap_or(&self.by)
    }
}

impl Poll {
    pub fn topic(&self) -> Option<&str> {
        self.topic.as_ref().map(|topic| topic.as_str())
    }
}

impl Expect {
    pub fn is_about_log(&self) -> bool {
        self.high_watermark.is_given()
            || self.last_stable_offset.is_given()
            || self.log_start_offset.is_given()
            || self.leader.is_given()
            || self.isr.is_given()
    }

    pub fn is_about_transaction(&self) -> bool {
        self.state.is_given() || self.epoch.is_given() || self.fenced.is_given()
    }

    pub fn is_about_offsets(&self) -> bool {
        self.committed.is_given() || self.staged.is_given() || self.lag.is_given()
    }
}
