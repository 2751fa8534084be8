// Generated from the core's types by broker/src/generate. Do not edit.

use super::TopicPartition;

/// A broker.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct Node {
    /// Counted from 1.
    pub id: i32,
    /// As advertised on the main listener.
    pub address: String,
    /// Whether it accepts connections.
    pub running: bool,
    /// Whether it has died, and the cluster has yet to notice.
    pub crashed: bool,
    /// Whether it has stopped copying from leaders.
    pub stalled: bool,
}

/// A partition, as its leader has it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct Partition {
    /// Which one.
    pub partition: TopicPartition,
    /// There is none while no replica may lead.
    pub leader: Option<i32>,
    /// Rises with each election.
    pub leader_epoch: i32,
    /// The first is the preferred leader.
    pub replicas: Vec<i32>,
    /// The replicas that are in sync.
    pub isr: Vec<i32>,
    /// The first offset that can be read.
    pub log_start: i64,
    /// Where a read_committed consumer stops.
    pub last_stable_offset: i64,
    /// Where a read_uncommitted consumer stops.
    pub high_watermark: i64,
    /// The offset of the next write.
    pub log_end: i64,
}

/// A producer id at one epoch.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct Producer {
    /// The id under which it writes.
    pub id: i64,
    /// Rises to fence off earlier holders of the id.
    pub epoch: i16,
}

/// A transactional id, as its coordinator has it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct Transaction {
    /// Which one.
    pub transactional_id: String,
    /// Who holds it.
    pub producer: Producer,
    /// As Kafka's tools print it: `Empty`, `Ongoing`, `PrepareCommit` and so on.
    pub state: String,
    /// In a prepare state, those that still wait for their marker.
    pub partitions: Vec<TopicPartition>,
    /// The producer's `transaction.timeout.ms`.
    pub timeout_ms: i32,
    /// When the current or last transaction got its first partition.
    pub started_at: Option<i64>,
}

/// A member of a group.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// Changes when it restarts.
    pub member_id: String,
    /// Its `group.instance.id`.
    pub instance_id: Option<String>,
    /// Its `client.id`.
    pub client_id: String,
    /// Empty if the assignment is not in the consumer protocol's format.
    pub assignment: Vec<TopicPartition>,
}

/// A consumer group's membership.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// Its id.
    pub group: String,
    /// `classic`, or `consumer` for KIP-848.
    pub protocol: String,
    /// As Kafka's tools print it: `Empty`, `PreparingRebalance`, `Stable` and so on.
    pub state: String,
    /// The generation, or the group epoch.
    pub generation: i32,
    /// Who is in it.
    pub members: Vec<Member>,
}

/// An offset that counts once its transaction commits.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct StagedOffset {
    /// Of the transaction.
    pub transactional_id: String,
    /// Of the transaction.
    pub producer_id: i64,
    /// The next record to read.
    pub offset: i64,
}

/// A group's position in one partition.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct GroupOffset {
    /// The group's id.
    pub group: String,
    /// Which one.
    pub partition: TopicPartition,
    /// Where a new member would start.
    pub committed: Option<i64>,
    /// Sent to transactions that have not ended.
    pub staged: Vec<StagedOffset>,
}

/// How far a group is behind in one partition.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct Lag {
    /// The group's id.
    pub group: String,
    /// Which one.
    pub partition: TopicPartition,
    /// Who it is assigned to.
    pub member_id: Option<String>,
    /// From the committed offset, if there is one, to the high watermark. Markers count.
    pub lag: Option<i64>,
}

/// A request rule and what it has done.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct Rule {
    /// The name that it was added under.
    pub name: String,
    /// The rule in words.
    pub rule: String,
    /// How often it has fired.
    pub fired: u64,
    /// Requests or replies that wait to be released.
    pub held: usize,
}

/// What the cluster holds.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct State {
    /// Cluster time.
    pub time: i64,
    /// Whether cluster time stands still.
    pub clock_paused: bool,
    /// Whether `hold-markers` is in force anywhere.
    pub markers_held: bool,
    /// In the order of their ids.
    pub nodes: Vec<Node>,
    /// Those of Kafka's internal topics are left out.
    pub partitions: Vec<Partition>,
    /// One for each transactional id.
    pub transactions: Vec<Transaction>,
    /// Consumer groups of both protocols.
    pub groups: Vec<Group>,
    /// One for each group and partition.
    pub offsets: Vec<GroupOffset>,
    /// One for each group and partition that is assigned or has an offset.
    pub lags: Vec<Lag>,
    /// The request rules.
    pub faults: Vec<Rule>,
}

/// Why something is blocked or was refused.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The partition, transactional id, group or fault that it is about.
    pub about: String,
    /// Plain sentences, whose wording may change.
    pub text: String,
    /// `blocked` if something waits now, and not as a part of ordinary traffic; `refused` for a
    /// refusal or a fencing; `note` for the rest.
    pub concern: String,
    /// The partition, if it is about one that is stuck.
    pub partition: Option<TopicPartition>,
    /// The transactional id whose open transaction is in the way.
    pub holder: Option<String>,
}

/// An event, for people and scripts.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Counts up from 1, and on through a reset.
    pub seq: u64,
    /// Cluster time.
    pub time: i64,
    /// Such as `appended`, `transaction` or `refused`. New kinds may appear.
    pub kind: String,
    /// A plain sentence, whose wording may change.
    pub message: String,
}

/// A header of a record.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct Header {
    /// Its name.
    pub key: String,
    /// If it has one, and that is UTF-8.
    pub value: Option<String>,
    /// If it has one, and that is not UTF-8.
    pub value_base64: Option<String>,
}

/// A record, as `produce` takes it back.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// Counted from 0.
    pub partition: i32,
    /// Where it stands.
    pub offset: i64,
    /// Its own, if it has one.
    pub timestamp: Option<i64>,
    /// If it has one, and that is UTF-8.
    pub key: Option<String>,
    /// If it has one, and that is not UTF-8.
    pub key_base64: Option<String>,
    /// If it has one, and that is UTF-8.
    pub value: Option<String>,
    /// If it has one, and that is not UTF-8.
    pub value_base64: Option<String>,
    /// In order. A key may repeat.
    pub headers: Vec<Header>,
}
