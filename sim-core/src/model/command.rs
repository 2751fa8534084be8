//! One vocabulary: a `Command` is the `ctl` verb, the HTTP body and the scenario step.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fault;
use crate::model::records::Record;
use crate::model::{
    Address, Explanation, FaultView, Isolation, LogLine, NodeId, Offset, Outcome, RecordView, Span,
    TopicPartition, View,
};

// Doc comments here are the help text and the API description, so they are written for users.
// A required field is a positional argument of `ctl` and any other a flag, unless `x-positional`
// says otherwise. `x-gives` marks a verb that only looks, and names the part of its answer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", rename_all_fields = "kebab-case", deny_unknown_fields)]
pub enum Command {
    /// Show what the cluster holds.
    #[schemars(extend("x-gives" = "state"))]
    State {
        /// Only this topic, and the transactions and groups that use it; may contain `*`.
        topic: Option<String>,
        /// Only this group, what it reads, and who stages its offsets; may contain `*`.
        group: Option<String>,
        /// Only this id, what it writes to, and the offsets that it stages; may contain `*`.
        transactional_id: Option<String>,
    },
    /// Say why anything is blocked or was refused, the worst first.
    #[schemars(extend("x-gives" = "explanations"))]
    Explain {
        /// Only what mentions this, such as a partition, a topic, a transactional id or a group.
        #[schemars(extend("x-positional" = true))]
        about: Option<String>,
    },
    /// List what happened, oldest first.
    #[schemars(extend("x-gives" = "events"))]
    Events {
        /// Only events with a higher `seq`.
        #[serde(default)]
        after: u64,
    },
    /// Let a rival take a transactional id, aborting its open transaction.
    Fence {
        /// May contain `*`.
        transactional_id: String,
    },
    /// Time out an open transaction now.
    ExpireTransaction {
        /// May contain `*`.
        transactional_id: String,
    },
    /// Forget a transactional id, as Kafka does after a week of silence.
    ExpireId {
        /// May contain `*`.
        transactional_id: String,
    },
    /// Make partitions forget the epochs and sequences of producers with no open transaction.
    ExpireProducer {
        /// TOPIC or TOPIC:PARTITION; the topic may contain `*`.
        topic: String,
        /// Only this producer id.
        producer_id: Option<i64>,
    },
    /// Give a transactional id a higher epoch, to rehearse running out of them at 32766.
    SetEpoch {
        /// An id with no open transaction. A new one is created.
        transactional_id: String,
        /// The next InitProducerId gets the epoch after this one.
        epoch: i16,
    },
    /// Plant an open transaction that no coordinator knows of.
    HangTransaction {
        /// TOPIC:PARTITION.
        partition: TopicPartition,
    },
    /// Expire a member's session now.
    Evict {
        /// May contain `*`.
        group: String,
        /// A member id, instance id or client id, which may contain `*`. Default: every member.
        #[schemars(extend("x-positional" = true))]
        member: Option<String>,
    },
    /// Begin a new generation of a group.
    Rebalance {
        /// May contain `*`.
        group: String,
    },
    /// Shut a node down. Its partitions move at once.
    Stop {
        /// The node's id, from 1.
        node: NodeId,
    },
    /// Kill a node. It stays leader until its session ends, and what it alone had is lost.
    Crash {
        /// The node's id, from 1.
        node: NodeId,
    },
    /// Bring a node back, on the same port.
    Start {
        /// The node's id, from 1.
        node: NodeId,
    },
    /// Stop a node from copying from leaders.
    Stall {
        /// The node's id, from 1.
        node: NodeId,
    },
    /// Let a stalled node copy from leaders again.
    Resume {
        /// The node's id, from 1.
        node: NodeId,
    },
    /// Elect another leader for a partition.
    MoveLeader {
        /// TOPIC:PARTITION.
        partition: TopicPartition,
        /// The new leader.
        node: NodeId,
        /// Allow a replica that is out of sync, and lose what it lacks.
        #[serde(default)]
        unclean: bool,
    },
    /// Move the coordinator of a group or of a transactional id.
    MoveCoordinator {
        /// The group whose coordinator moves; may contain `*`.
        group: Option<String>,
        /// The transactional id whose coordinator moves; may contain `*`.
        transactional_id: Option<String>,
        /// The new coordinator.
        node: NodeId,
        /// How long it answers COORDINATOR_LOAD_IN_PROGRESS first.
        loading: Option<Span>,
    },
    /// Keep decided transactions in their prepare state.
    HoldMarkers {
        /// TOPIC or TOPIC:PARTITION; the topic may contain `*`. Default: everywhere.
        #[schemars(extend("x-positional" = true))]
        topic: Option<String>,
    },
    /// Write the markers that were held.
    ReleaseMarkers {},
    /// Add a request rule. It needs an action: error, delay, hold, disconnect or silence.
    FaultAdd(Fault),
    /// Wait until a rule has fired, and fail if it does not in time.
    FaultWait {
        /// The rule's name.
        name: String,
        /// How long to wait. Default: 10s.
        #[serde(default = "default_wait")]
        timeout: Span,
    },
    /// Let go of the requests or replies that a rule holds.
    FaultRelease {
        /// The rule's name.
        name: String,
        /// Drop them instead, and close their connections.
        #[serde(default)]
        discard: bool,
    },
    /// List the rules, with how often each has fired.
    #[schemars(extend("x-gives" = "faults"))]
    FaultList {},
    /// Remove a rule, releasing what it holds.
    FaultRemove {
        /// The rule's name.
        name: String,
    },
    /// Jump cluster time forward. Group members keep their sessions.
    ClockAdvance {
        /// How far, such as 90s or 8d.
        duration: Span,
    },
    /// Stop cluster time: nothing times out or expires.
    ClockPause {},
    /// Let cluster time run again.
    ClockResume {},
    /// Create a topic.
    CreateTopic {
        /// The topic's name.
        topic: String,
        /// Default: 1.
        partitions: Option<i32>,
        /// Default: the number of brokers, up to 3.
        replicas: Option<i16>,
        /// Topic settings, under Kafka's names.
        #[serde(default)]
        config: BTreeMap<String, String>,
    },
    /// Delete a topic, with its records and its committed offsets.
    DeleteTopic {
        /// May contain `*`.
        topic: String,
    },
    /// Write records to a topic. `ctl` reads them from standard input, one JSON object on a line.
    Produce {
        /// It is created if it does not exist.
        topic: String,
        /// Each is like `{"key": "a", "value": {"id": 1}}`.
        records: Records,
        /// Write them in one transaction, which ends this way or stays open.
        transaction: Option<TransactionEnd>,
        /// The transaction's id. Default for an open one: fencepost-ctl.
        transactional_id: Option<String>,
    },
    /// End an open transaction, as its producer would.
    EndTransaction {
        /// Taken as it is: a star is no wildcard here.
        transactional_id: String,
        /// How it ends.
        outcome: Outcome,
    },
    /// Read a topic from its start to its present end.
    #[schemars(extend("x-gives" = "records"))]
    Consume(Consume),
    /// Roll a topic's logs and clean them now.
    Compact {
        /// May contain `*`.
        topic: String,
    },
    /// Go back to the starting state, with the same ports and cluster id.
    Reset {},
    /// Change the address that clients are given for a node.
    Advertise {
        /// The node's id, from 1.
        node: NodeId,
        /// HOST:PORT.
        address: Address,
        /// 0 is the main listener; further ones count up in the order given.
        #[serde(default)]
        listener: usize,
    },
    /// Writes records in one step, as an upstream producer would have: plainly, or in one
    /// transaction with the given outcome.
    #[serde(skip)]
    Feed { records: Vec<(TopicPartition, Record)>, outcome: Option<Outcome> },
}

/// What to read.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Consume {
    /// The topic's name.
    pub topic: String,
    /// Whether to see aborted and undecided records. Default: read_committed.
    #[serde(default = "default_isolation")]
    pub isolation: Isolation,
    /// Only this partition.
    pub partition: Option<i32>,
    /// Begin at this offset.
    pub offset: Option<Offset>,
    /// Stop after this many records.
    pub limit: Option<usize>,
}

/// What becomes of a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TransactionEnd {
    Commit,
    Abort,
    Open,
}

/// The text of a `--records` file, or a list of its records.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(extend("type" = ["string", "array"], "items" = {}))]
pub struct Records(pub String);

impl<'de> Deserialize<'de> for Records {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Self(match serde_json::Value::deserialize(input)? {
            serde_json::Value::String(text) => text,
            list => list.to_string(),
        }))
    }
}

fn default_isolation() -> Isolation {
    Isolation::ReadCommitted
}

fn default_wait() -> Span {
    Span(Duration::from_secs(10))
}

/// What a command gives back.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer {
    /// The command took effect.
    Done {
        /// What it did, in a sentence.
        message: String,
    },
    State(Box<View>),
    Explanations {
        explanations: Vec<Explanation>,
    },
    Events {
        events: Vec<LogLine>,
        /// How many of the requested events are too old to be kept.
        dropped: u64,
    },
    Faults {
        faults: Vec<FaultView>,
    },
    Records {
        records: Vec<RecordView>,
    },
}

/// Why a command changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommandError {
    /// The command names something that does not exist, or does not fit the cluster's state.
    #[error("{0}")]
    Refused(String),
    #[error("fault {name:?} did not fire within {timeout}")]
    NeverFired { name: String, timeout: Span },
}
