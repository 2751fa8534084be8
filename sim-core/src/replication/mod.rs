//! Nodes, topics, and which replica leads each partition.

mod nodes;
mod partition;
mod topics;

pub(crate) use nodes::Nodes;
pub(crate) use partition::{LeaderError, Partition};
pub(crate) use topics::{Topic, TopicError, Topics, check_topic_name};
