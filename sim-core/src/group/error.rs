//! The group coordinator's refusals.

use crate::model::{Name, TopicPartition};

/// Why the coordinator said no. The text is for the person who reads the refusal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum GroupError {
    #[error("the group id is empty")]
    EmptyGroupId,
    #[error("the group does not exist")]
    NoSuchGroup,
    #[error("the group does not use the {0} protocol")]
    NotOfKind(&'static str),
    #[error("the classic group cannot become a consumer group: {0}")]
    CannotUpgrade(&'static str),
    #[error("the group still has members")]
    NotEmpty,
    #[error("the group is full: {setting} is {limit}")]
    Full { setting: &'static str, limit: usize },
    #[error("the group's coordinator moved while the request waited")]
    CoordinatorMoved,
    #[error("the group's partition of the offsets topic has too few in-sync replicas")]
    CannotStore,
    #[error("this takes {size} bytes in the offsets topic, whose max.message.bytes is {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("the group is rebalancing")]
    Rebalancing,
    #[error("the group still subscribes to the topic")]
    Subscribed,

    #[error("join again with the member id in this answer")]
    MemberIdRequired,
    #[error("member {0:?} is not in the group: it left, was evicted or never joined")]
    UnknownMember(Name),
    #[error("no member has group.instance.id {0:?}")]
    UnknownInstance(Name),
    #[error("the request names no member, but the group has members")]
    Anonymous,
    #[error("member {0:?} joined with ConsumerGroupHeartbeat, not with JoinGroup")]
    NotClassicMember(Name),
    #[error("group.instance.id {instance:?} now belongs to member {holder:?}")]
    FencedInstance { instance: Name, holder: Name },
    #[error("group.instance.id {instance:?} is still held by member {holder:?}")]
    UnreleasedInstance { instance: Name, holder: Name },
    #[error("{0}")]
    InconsistentProtocol(&'static str),
    #[error(
        "session.timeout.ms is {sent}, but group.min.session.timeout.ms and \
         group.max.session.timeout.ms allow {min} to {max}"
    )]
    SessionTimeout { sent: i32, min: u128, max: u128 },

    #[error("generation {sent}, but the group is at {current}")]
    WrongGeneration { sent: i32, current: i32 },
    #[error("member epoch {sent}, but the member is at {current}; it must join again")]
    FencedEpoch { sent: i32, current: i32 },
    /// `classic` says whether the member joined with JoinGroup, and so knows only of generations.
    #[error("member epoch {sent}, but the member is at {current}")]
    StaleEpoch { sent: i32, current: i32, classic: bool },
    #[error("member epoch {sent} is old, and the member has not held {partition} ever since")]
    NotHeldSince { sent: i32, partition: TopicPartition, classic: bool },
    #[error("generation {0}, but the group does not exist")]
    GenerationWithoutGroup(i32),
    #[error("members of a consumer group must commit with OffsetCommit version 9 or later")]
    CommitTooOld,
    #[error("the metadata is {length} characters long, but offset.metadata.max.bytes is {limit}")]
    MetadataTooLarge { length: usize, limit: usize },
    #[error("the offset is staged by transaction {0}")]
    Unstable(Name),
    #[error("the partition does not exist")]
    UnknownPartition,

    #[error("{0}")]
    InvalidRequest(&'static str),
    #[error("the request names one group, topic or partition more than {0} times")]
    Repeats(usize),
    #[error("there is no assignor {asked:?}; group.consumer.assignors has {offered}")]
    UnknownAssignor { asked: Name, offered: String },
    #[error("group.coordinator.rebalance.protocols does not have the consumer protocol")]
    ProtocolDisabled,
    #[error("{regex:?} is not a valid regular expression: {cause}")]
    InvalidRegex { regex: Name, cause: String },
    /// Kafka fails on these requests by accident, and has no code for them.
    #[error("{0}")]
    Unforeseen(&'static str),
}
