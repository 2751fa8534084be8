//! Kafka's error codes that the actors and the tests act on, as they appear in a decoded reply.

pub const NONE: i64 = 0;
pub const UNKNOWN_TOPIC_OR_PARTITION: i64 = 3;
pub const LEADER_NOT_AVAILABLE: i64 = 5;
pub const COORDINATOR_LOAD_IN_PROGRESS: i64 = 14;
pub const UNKNOWN_MEMBER_ID: i64 = 25;
pub const REBALANCE_IN_PROGRESS: i64 = 27;
pub const OUT_OF_ORDER_SEQUENCE_NUMBER: i64 = 45;
pub const INVALID_PRODUCER_EPOCH: i64 = 47;
pub const CONCURRENT_TRANSACTIONS: i64 = 51;
pub const GROUP_ID_NOT_FOUND: i64 = 69;
pub const MEMBER_ID_REQUIRED: i64 = 79;
pub const FENCED_INSTANCE_ID: i64 = 82;
pub const UNSTABLE_OFFSET_COMMIT: i64 = 88;
pub const PRODUCER_FENCED: i64 = 90;
pub const FENCED_MEMBER_EPOCH: i64 = 110;
