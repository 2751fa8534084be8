//! What [`Server::state`](crate::Server::state) and its kin return, in plain Rust types.
//!
//! The fields are those of the HTTP controls' JSON. Times are milliseconds since 1970, on the
//! cluster's clock.

use sim_core::{Address, Name, NodeId, Offset, ProducerEpoch, ProducerId, Timestamp};

/// From the core's types, which may change, to these, which may only grow.
pub(super) trait Plain<T> {
    fn plain(&self) -> T;
}

/// Each entry is a struct, and the core's struct that has the same fields.
macro_rules! views {
    ($($(#[$doc:meta])* $name:ident from $core:ident {
        $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl Plain<$name> for sim_core::$core {
            fn plain(&self) -> $name {
                $name { $($field: self.$field.plain(),)* }
            }
        }
    )*};
}

views! {
    /// What the cluster holds.
    State from View {
        /// Cluster time.
        time: i64,
        /// Whether cluster time stands still.
        clock_paused: bool,
        /// In the order of their ids.
        nodes: Vec<Node>,
        /// Those of Kafka's internal topics are left out.
        partitions: Vec<Partition>,
        /// One for each transactional id.
        transactions: Vec<Transaction>,
        /// Consumer groups of both protocols.
        groups: Vec<Group>,
        /// One for each group and partition.
        offsets: Vec<GroupOffset>,
        /// The request rules.
        faults: Vec<Rule>,
    }

    /// A broker.
    Node from NodeView {
        /// Counted from 1.
        id: i32,
        /// The advertised `HOST:PORT`.
        address: String,
        /// Whether it accepts connections.
        running: bool,
        /// Whether it has stopped copying from leaders.
        stalled: bool,
    }

    /// The name of a partition.
    TopicPartition from TopicPartition {
        /// The topic's name.
        topic: String,
        /// Counted from 0.
        partition: i32,
    }

    /// A partition, as its leader has it.
    Partition from PartitionView {
        /// Which one.
        partition: TopicPartition,
        /// `None` while no replica may lead.
        leader: Option<i32>,
        /// Rises with each election.
        leader_epoch: i32,
        /// The first is the preferred leader.
        replicas: Vec<i32>,
        /// The replicas that are in sync.
        isr: Vec<i32>,
        /// The first offset that can be read.
        log_start: i64,
        /// Where a read_committed consumer stops.
        last_stable_offset: i64,
        /// Where a read_uncommitted consumer stops.
        high_watermark: i64,
        /// The offset of the next write.
        log_end: i64,
    }

    /// A producer id at one epoch.
    Producer from Producer {
        /// The id under which it writes.
        id: i64,
        /// Rises to fence off earlier holders of the id.
        epoch: i16,
    }

    /// A transactional id, as its coordinator has it.
    Transaction from TransactionView {
        /// Which one.
        transactional_id: String,
        /// Who holds it.
        producer: Producer,
        /// As Kafka's tools print it: `Empty`, `Ongoing`, `PrepareCommit` and so on.
        state: String,
        /// In a prepare state, those that still wait for their marker.
        partitions: Vec<TopicPartition>,
        /// The producer's `transaction.timeout.ms`.
        timeout_ms: i32,
        /// When the current or last transaction got its first partition.
        started_at: Option<i64>,
    }

    /// A consumer group's membership.
    Group from GroupView {
        /// Its id.
        group: String,
        /// `classic`, or `consumer` for KIP-848.
        protocol: String,
        /// As Kafka's tools print it: `Empty`, `PreparingRebalance`, `Stable` and so on.
        state: String,
        /// The generation, or the group epoch.
        generation: i32,
        /// Who is in it.
        members: Vec<Member>,
    }

    /// A member of a group.
    Member from MemberView {
        /// Changes when it restarts.
        member_id: String,
        /// Its `group.instance.id`.
        instance_id: Option<String>,
        /// Its `client.id`.
        client_id: String,
        /// Empty if the assignment is not in the consumer protocol's format.
        assignment: Vec<TopicPartition>,
    }

    /// A group's position in one partition.
    GroupOffset from OffsetView {
        /// The group's id.
        group: String,
        /// Which one.
        partition: TopicPartition,
        /// Where a new member would start.
        committed: Option<i64>,
        /// Sent to transactions that have not ended.
        staged: Vec<StagedOffset>,
    }

    /// An offset that counts once its transaction commits.
    StagedOffset from StagedOffset {
        /// Of the transaction.
        transactional_id: String,
        /// Of the transaction.
        producer_id: i64,
        /// The next record to read.
        offset: i64,
    }

    /// A request rule and what it has done.
    Rule from FaultView {
        /// As given to [`Fault::new`](crate::Fault::new).
        name: String,
        /// The rule in words.
        rule: String,
        /// How often it has fired.
        fired: u64,
        /// Requests or replies that wait to be released.
        held: usize,
    }

    /// Why something is blocked or was refused.
    Explanation from Explanation {
        /// The partition, transactional id, group or fault that it is about.
        about: String,
        /// Plain sentences, whose wording may change.
        text: String,
    }

    /// Something that happened.
    Event from LogLine {
        /// Counts up from 1, and on through a reset.
        seq: u64,
        /// Cluster time.
        time: i64,
        /// Such as `appended`, `transaction` or `refused`. New kinds may appear.
        kind: String,
        /// A plain sentence, whose wording may change.
        message: String,
    }
}

macro_rules! plain {
    ($($($core:ty),+ => $type:ty, |$it:ident| $value:expr;)*) => {$($(
        impl Plain<$type> for $core {
            fn plain(&self) -> $type {
                let $it = self;
                $value
            }
        }
    )+)*};
}

plain! {
    bool, i32, u64, usize => Self, |it| *it;
    NodeId => i32, |it| it.0;
    ProducerEpoch => i16, |it| it.0;
    Offset, ProducerId, Timestamp => i64, |it| it.0;
    Address, Name, String, &str, sim_core::TransactionState => String, |it| it.to_string();
}

impl<Core: Plain<T>, T> Plain<Option<T>> for Option<Core> {
    fn plain(&self) -> Option<T> {
        self.as_ref().map(Core::plain)
    }
}

impl<Core: Plain<T>, T> Plain<Vec<T>> for [Core] {
    fn plain(&self) -> Vec<T> {
        self.iter().map(Core::plain).collect()
    }
}

/// As `orders:0`.
impl std::fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.topic, self.partition)
    }
}
