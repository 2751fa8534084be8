//! The small values that every module shares, under Kafka's names.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A topic, group, member, client or transactional id. Events copy names, so copies are cheap.
pub type Name = Arc<str>;

macro_rules! number {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = std::num::ParseIntError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

number!(
    /// A broker's id, counted from 1.
    NodeId(i32)
);
number!(
    /// A position in a partition. Markers take one too.
    Offset(i64)
);
number!(
    /// The id under which a producer writes.
    ProducerId(i64)
);
number!(
    /// Rises to fence off earlier holders of a producer id.
    ProducerEpoch(i16)
);
number!(
    /// Chosen by whoever owns the sockets, and never reused.
    ConnectionId(u64)
);
number!(
    /// A run of ports with its own advertised addresses, counted from 0.
    ListenerId(usize)
);

impl ProducerId {
    /// Hands out this id, and counts on to the next.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self(self.0 + 1))
    }
}

impl Add<i64> for Offset {
    type Output = Self;

    fn add(self, records: i64) -> Self {
        Self(self.0.saturating_add(records))
    }
}

impl Sub for Offset {
    type Output = i64;

    fn sub(self, earlier: Self) -> i64 {
        self.0 - earlier.0
    }
}

/// A producer id at one epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Producer {
    /// The id under which it writes.
    pub id: ProducerId,
    /// Rises to fence off earlier holders of the id.
    pub epoch: ProducerEpoch,
}

impl Producer {
    pub fn new(id: i64, epoch: i16) -> Self {
        Self { id: ProducerId(id), epoch: ProducerEpoch(epoch) }
    }
}

impl fmt::Display for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "producer {} at epoch {}", self.id, self.epoch)
    }
}

/// How a transaction ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Commit,
    Abort,
}

impl Outcome {
    pub(crate) fn of(committed: bool) -> Self {
        if committed { Self::Commit } else { Self::Abort }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Commit => "commit",
            Self::Abort => "abort",
        })
    }
}

/// A consumer's `isolation.level`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    ReadUncommitted,
    ReadCommitted,
}

impl fmt::Display for Isolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ReadUncommitted => "read_uncommitted",
            Self::ReadCommitted => "read_committed",
        })
    }
}

/// Gives a type with `FromStr` and `Display` the same spelling in YAML, JSON and schemas.
macro_rules! spelled_as_text {
    ($type:ty, $description:literal) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", "description": $description })
            }
        }
    };
}
pub(crate) use spelled_as_text;

/// One partition, written `orders:0`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicPartition {
    pub topic: Name,
    pub partition: i32,
}

impl TopicPartition {
    pub fn new(topic: impl Into<Name>, partition: i32) -> Self {
        Self { topic: topic.into(), partition }
    }

    pub(crate) fn each(topic: &str, partitions: &[i32]) -> impl Iterator<Item = Self> {
        let topic = Name::from(topic);
        partitions.iter().map(move |&partition| Self::new(topic.clone(), partition))
    }
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.topic, self.partition)
    }
}

impl FromStr for TopicPartition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.rsplit_once(':')
            .and_then(|(topic, partition)| Some(Self::new(topic, partition.parse().ok()?)))
            .ok_or_else(|| format!("expected TOPIC:PARTITION, such as orders:0, not {text:?}"))
    }
}

spelled_as_text!(TopicPartition, "TOPIC:PARTITION, such as `orders:0`.");

/// Where clients are told to find a node, written `HOST:PORT`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// A name or an IP address, without brackets.
    pub host: Name,
    pub port: u16,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') {
            write!(f, "[{}]:{}", self.host, self.port)
        } else {
            write!(f, "{}:{}", self.host, self.port)
        }
    }
}

impl Address {
    /// The host as clients should get it, or `None` if no host is spelled that way.
    pub fn host(text: &str) -> Option<Name> {
        if let Ok(ip) = text.trim_matches(['[', ']']).parse::<std::net::Ipv6Addr>() {
            return Some(ip.to_string().into());
        }
        let legal = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
        ((1..=255).contains(&text.len()) && text.chars().all(legal)).then(|| text.into())
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.rsplit_once(':')
            .and_then(|(host, port)| {
                let port = port.parse().ok().filter(|&port| port > 0)?;
                Some(Self { host: Self::host(host)?, port })
            })
            .ok_or_else(|| format!("expected HOST:PORT, such as localhost:9092, not {text:?}"))
    }
}

spelled_as_text!(Address, "HOST:PORT, such as `localhost:9092`.");
