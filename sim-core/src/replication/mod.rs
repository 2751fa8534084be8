//! Nodes, topics, and which replica leads each partition.

mod nodes;
mod partition;
mod topics;

pub(crate) use nodes::Nodes;
pub(crate) use partition::{LeaderError, Partition};
pub(crate) use topics::{Topic, TopicError, Topics, check_topic_name};

pub(crate) const OFFSETS_TOPIC: &str = "__consumer_offsets";
pub(crate) const TRANSACTION_STATE_TOPIC: &str = "__transaction_state";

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
