//! What [`Server::state`](crate::Server::state) and its kin return, in plain Rust types.
//!
//! The fields are those of the HTTP controls' JSON. Times are milliseconds since 1970, on the
//! cluster's clock.

mod types;

use std::fmt;

use serde::{Deserialize, Deserializer};
pub use types::*;

/// The name of a partition. It is displayed as `orders:0`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TopicPartition {
    /// The topic's name.
    pub topic: String,
    /// Counted from 0.
    pub partition: i32,
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.topic, self.partition)
    }
}

impl<'de> Deserialize<'de> for TopicPartition {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let id = sim_core::TopicPartition::deserialize(input)?;
        Ok(Self { topic: id.topic.to_string(), partition: id.partition })
    }
}
