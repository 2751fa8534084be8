//! Names with `*` in them, since frameworks make up their own ids.

use super::TopicPartition;

/// Only `*` is special.
pub(crate) type Pattern = wildmatch::WildMatchPattern<'*', '\0'>;

/// `TOPIC` or `TOPIC:PARTITION`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PartitionPattern {
    topic: Pattern,
    partition: Option<i32>,
}

impl PartitionPattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        if !text.contains(':') {
            return Ok(Self { topic: Pattern::new(text), partition: None });
        }
        let TopicPartition { topic, partition } = text.parse()?;
        Ok(Self { topic: Pattern::new(&topic), partition: Some(partition) })
    }

    pub fn matches(&self, id: &TopicPartition) -> bool {
        self.topic.matches(&id.topic)
            && self.partition.is_none_or(|partition| partition == id.partition)
    }
}
