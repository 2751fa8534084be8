//! Typed facts, each with the new state of what it changed. `words.rs` turns them into sentences.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Command, Fault, GroupView, NodeView, OffsetView, PartitionView, TransactionView};
use crate::model::records::Batch;
use crate::model::{
    ApiName, ConnectionId, ErrorName, Isolation, ListenerId, Name, NodeId, Offset, Outcome,
    Producer, Timestamp, TopicPartition,
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Event {
    /// Counts up from 1. A traced request repeats the number before it, as it is not kept.
    pub seq: u64,
    pub time: Timestamp,
    /// The request that caused it; none for a timer or a command.
    pub origin: Option<Origin>,
    #[serde(flatten)]
    pub kind: EventKind,
}

/// Who sent a request.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Origin {
    pub connection: ConnectionId,
    pub listener: ListenerId,
    pub client_id: Name,
    #[serde(skip)]
    pub host: std::net::IpAddr,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EventKind {
    /// Also emitted for partitions added to a topic.
    TopicCreated {
        topic: Name,
        partitions: Vec<PartitionView>,
    },
    TopicDeleted {
        topic: Name,
    },
    /// Records or a marker reached a partition's leader.
    Appended {
        #[serde(skip)]
        batch: Batch,
        transactional_id: Option<Name>,
        state: PartitionView,
    },
    /// A retried batch was answered with its first offset, and not stored again.
    Duplicate {
        partition: TopicPartition,
        producer: Producer,
        offset: Offset,
    },
    Partition {
        change: PartitionChange,
        state: PartitionView,
    },
    /// A consumer was sent the offsets `from..to`, markers and aborted records included.
    Fetched {
        partition: TopicPartition,
        isolation: Isolation,
        from: Offset,
        to: Offset,
    },
    Transaction {
        change: TransactionChange,
        state: TransactionView,
    },
    Group {
        change: GroupChange,
        state: GroupView,
    },
    Offsets {
        change: OffsetsChange,
        state: Vec<OffsetView>,
    },
    Refused(Refusal),
    Node {
        state: NodeView,
    },
    /// `action` is in words: "hold the request".
    FaultFired {
        fault: Name,
        api: ApiName,
        action: String,
        #[serde(skip)]
        firing: Box<Firing>,
    },
    /// A command took effect. It follows the events that it caused.
    Controlled {
        message: String,
        /// `None` for one that carries records.
        #[serde(skip)]
        command: Option<Box<Command>>,
    },
    /// The cluster is empty again; events for its starting topics follow.
    Reset,
    /// Something an operator should see: a malformed frame, a missing API, a limit that was hit.
    Warning {
        message: String,
    },
    /// Only with `Config::trace_requests`: a request arrived, and no rule has seen it yet.
    Request {
        api: ApiName,
        version: i16,
        node: NodeId,
        subject: Box<Subject>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum PartitionChange {
    /// Followers caught up, so the high watermark moved.
    Replicated,
    LeaderElected,
    IsrChanged,
    /// An election dropped everything from the new log end up to `old_end`.
    Truncated {
        old_end: Offset,
    },
    /// DeleteRecords or retention moved the log start.
    RecordsDeleted,
    /// `removed` has the last thousand runs of offsets that went.
    Compacted {
        records_removed: usize,
        removed: Vec<Range<Offset>>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TransactionChange {
    /// InitProducerId handed out an epoch. `fenced` is the earlier holder, if it was not the caller.
    Initialized {
        fenced: Option<Producer>,
    },
    /// The first partition was added.
    Began,
    PartitionsAdded,
    /// The outcome is final, and the markers are on their way.
    Decided {
        outcome: Outcome,
        cause: EndCause,
    },
    /// Every marker is written.
    Completed {
        outcome: Outcome,
    },
    /// The id was forgotten.
    Expired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EndCause {
    EndTxn,
    Timeout,
    /// InitProducerId found the transaction open.
    Takeover,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum GroupChange {
    /// Also emitted when a static member's new id replaces its old one.
    Joined {
        member: Name,
    },
    Left {
        member: Name,
    },
    /// Its session or the rebalance timed out, or a command evicted it.
    Evicted {
        member: Name,
    },
    Rebalancing {
        reason: String,
    },
    /// Members were given partitions, or gave some up. `state` says whether the group is stable.
    Assigned,
    /// Its offsets went with it.
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum OffsetsChange {
    /// By OffsetCommit, outside any transaction.
    Committed,
    /// `identified` is false if the request named no member and no generation.
    Staged {
        transactional_id: Name,
        identified: bool,
    },
    /// The marker arrived: staged offsets count now, or are gone.
    Completed {
        transactional_id: Name,
        outcome: Outcome,
    },
    Deleted,
}

/// A rule, and the request that it matched.
#[derive(Debug)]
pub struct Firing {
    pub fault: Fault,
    pub subject: Subject,
}

/// A request that was answered with an error, and why.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Refusal {
    pub api: ApiName,
    /// As sent, so it depends on the request's version.
    pub error: ErrorName,
    /// Such as "expected sequence 7, got 9".
    pub reason: String,
    #[serde(flatten)]
    pub about: About,
}

/// The names that a refusal concerns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct About {
    pub transactional_id: Option<Name>,
    pub group: Option<Name>,
    pub partition: Option<TopicPartition>,
}

impl About {
    pub(crate) fn transaction(id: &str) -> Self {
        Self { transactional_id: Some(id.into()), ..Self::default() }
    }

    pub(crate) fn group(id: &str) -> Self {
        Self { group: Some(id.into()), ..Self::default() }
    }

    pub(crate) fn partition(id: TopicPartition) -> Self {
        Self { partition: Some(id), ..Self::default() }
    }
}

/// What a request is about: all that rules match on and that a trace shows.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Subject {
    pub transactional_id: Option<Name>,
    pub group: Option<Name>,
    /// Topics named without a partition: in Metadata, admin requests and subscriptions.
    pub topics: Vec<Name>,
    /// With the offset to fetch or commit; for ListOffsets, the timestamp field (-1 is latest).
    /// For EndTxn, the partitions of the transaction.
    pub partitions: Vec<(TopicPartition, Option<Offset>)>,
    pub isolation: Option<Isolation>,
    pub outcome: Option<Outcome>,
}

impl Subject {
    pub(crate) fn of_partitions(partitions: impl Iterator<Item = TopicPartition>) -> Self {
        Self { partitions: partitions.map(|id| (id, None)).collect(), ..Self::default() }
    }
}
