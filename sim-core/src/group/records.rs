//! Groups and their offsets as Kafka writes them to `__consumer_offsets`.

use std::collections::BTreeMap;

use bytes::Bytes;
use uuid::Uuid;

use super::{Coordinator, Effect, Group, Position};
use crate::model::records::{Fields, StateRecord};
use crate::model::{Name, TopicPartition};

/// A group's membership, by key.
pub(super) type Records = BTreeMap<Bytes, Bytes>;

pub(super) fn offset_key(group: &str, partition: &TopicPartition) -> Bytes {
    Fields::new(1).string(group).string(&partition.topic).int(partition.partition).done()
}

impl Position {
    /// `OffsetCommitValue`. Only version 1 has an expiry.
    pub fn record(&self, group: &str, partition: &TopicPartition, topic_id: Uuid) -> StateRecord {
        let value = match self.expires_at {
            Some(expiry) => Fields::new(1)
                .long(self.offset.0)
                .string(&self.metadata)
                .long(self.committed_at.0)
                .long(expiry.0),
            None => Fields::flexible(4)
                .long(self.offset.0)
                .int(self.leader_epoch)
                .string(&self.metadata)
                .long(self.committed_at.0)
                .tagged(&[Some(topic_id.as_bytes())]),
        };
        (offset_key(group, partition), Some(value.done()))
    }
}

impl Coordinator<'_> {
    /// Writes what differs from the group's last records, and a tombstone for each that is gone.
    pub(super) fn write_membership(&mut self, id: Name) {
        let now = match self.groups.get(&id) {
            Some(Group::Classic(group)) if !group.is_stable() && !group.is_empty() => return,
            Some(Group::Classic(group)) => [group.record(self.cx.world.clock.now())].into(),
            Some(Group::Consumer(group)) => group.records(),
            None => Records::new(),
        };
        let before = self.written.remove(&id).unwrap_or_default();
        let gone =
            before.keys().filter(|&key| !now.contains_key(key)).map(|key| (key.clone(), None));
        let new = now.iter().filter(|&(key, value)| before.get(key) != Some(value));
        let records = gone.chain(new.map(|(key, value)| (key.clone(), Some(value.clone()))));
        self.cx.effects.push(Effect::Write(id.clone(), records.collect()));
        self.written.extend((!now.is_empty()).then_some((id, now)));
    }
}
