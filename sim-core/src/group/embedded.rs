//! The consumer protocol that classic members put inside JoinGroup and SyncGroup.
//!
//! These bytes are opaque to the request's own checks, so nothing here trusts a length in them.

use bytes::{Buf, BufMut, Bytes};

use crate::model::{Name, TopicPartition};

/// The protocol type of groups whose members speak it.
pub(super) const PROTOCOL_TYPE: &str = "consumer";

/// Later versions only add fields at the end.
const LATEST_VERSION: i16 = 3;

#[derive(Clone, Debug, Default)]
pub(super) struct Subscription {
    pub version: i16,
    pub topics: Vec<Name>,
    pub owned: Vec<TopicPartition>,
    pub rack_id: Option<Name>,
}

impl Subscription {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        Self::parse_up_to(bytes, LATEST_VERSION)
    }

    pub fn parse_topics(bytes: &[u8]) -> Option<Vec<Name>> {
        Some(Self::parse_up_to(bytes, 0)?.topics)
    }

    fn parse_up_to(bytes: &[u8], latest: i16) -> Option<Self> {
        let mut reader = Reader(bytes);
        let version = reader.version()?.min(latest);
        let topics = reader.array(|reader| reader.nullable_string()?)?;
        let mut subscription = Self { version, topics, ..Self::default() };
        reader.user_data()?;
        if version >= 1 {
            subscription.owned = reader.partitions()?;
        }
        if version >= 2 {
            let _generation = reader.int()?;
        }
        if version >= 3 {
            subscription.rack_id = reader.nullable_string()?.filter(|rack| !rack.is_empty());
        }
        Some(subscription)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Assignment {
    pub partitions: Vec<TopicPartition>,
    pub has_user_data: bool,
}

impl Assignment {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        if bytes.is_empty() {
            return Some(Self::default());
        }
        let mut reader = Reader(bytes);
        reader.version()?;
        let partitions = reader.partitions()?;
        Some(Self { partitions, has_user_data: !reader.user_data()?.is_empty() })
    }

    /// `partitions` must list each topic's partitions together.
    pub fn encode(version: i16, partitions: &[TopicPartition]) -> Bytes {
        let topics: Vec<_> = partitions.chunk_by(|a, b| a.topic == b.topic).collect();
        let mut bytes = Vec::new();
        bytes.put_i16(version);
        bytes.put_i32(topics.len() as i32);
        for partitions in topics {
            let topic = partitions[0].topic.as_bytes();
            bytes.put_i16(topic.len() as i16);
            bytes.put_slice(topic);
            bytes.put_i32(partitions.len() as i32);
            partitions.iter().for_each(|each| bytes.put_i32(each.partition));
        }
        let no_user_data = -1;
        bytes.put_i32(no_user_data);
        bytes.into()
    }
}

/// Each method gives `None` if the bytes are malformed.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn version(&mut self) -> Option<i16> {
        self.0.try_get_i16().ok().filter(|&version| version >= 0)
    }

    fn int(&mut self) -> Option<i32> {
        self.0.try_get_i32().ok()
    }

    fn nullable_string(&mut self) -> Option<Option<Name>> {
        let Ok(length) = usize::try_from(self.0.try_get_i16().ok()?) else {
            return Some(None);
        };
        Some(Some(String::from_utf8_lossy(self.0.split_off(..length)?).into()))
    }

    fn user_data(&mut self) -> Option<&'a [u8]> {
        let length = usize::try_from(self.int()?).unwrap_or(0);
        self.0.split_off(..length)
    }

    fn array<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let length = usize::try_from(self.int()?).ok()?;
        (0..length).map(|_| item(self)).collect()
    }

    fn partitions(&mut self) -> Option<Vec<TopicPartition>> {
        let topics = self.array(|reader| {
            let topic = reader.nullable_string()??;
            reader.array(|reader| Some(TopicPartition::new(topic.clone(), reader.int()?)))
        })?;
        Some(topics.concat())
    }
}
