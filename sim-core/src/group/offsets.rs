//! Committed offsets, and those that transactions have staged.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{
    Name, Offset, OffsetView, Outcome, ProducerId, StagedOffset, Timestamp, TopicPartition,
};

/// What a consumer commits for a partition.
#[derive(Clone, Debug)]
pub(crate) struct Position {
    pub offset: Offset,
    /// Handed back as it came, like the metadata.
    pub leader_epoch: i32,
    pub metadata: Name,
    pub committed_at: Timestamp,
    /// Up to version 4, OffsetCommit may set its own retention.
    pub expires_at: Option<Timestamp>,
}

/// The transaction that stages an offset.
#[derive(Clone, Debug)]
pub(crate) struct Stager {
    pub transactional_id: Name,
    pub producer_id: ProducerId,
    /// The partition of the offsets topic whose marker decides.
    pub log: i32,
}

#[derive(Clone, Debug)]
struct Write {
    /// Stands for the record's offset in Kafka's log: the later write wins, whichever commits first.
    order: u64,
    position: Position,
}

/// All that a group has for one partition. It is never empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Slot {
    committed: Option<Write>,
    staged: BTreeMap<ProducerId, (Stager, Write)>,
}

impl Slot {
    pub fn committed(&self) -> Option<&Position> {
        self.committed.as_ref().map(|write| &write.position)
    }

    /// One of the open transactions that have staged an offset here.
    pub fn stager(&self) -> Option<&Stager> {
        self.staged.values().next().map(|(stager, _)| stager)
    }

    fn is_empty(&self) -> bool {
        self.committed.is_none() && self.staged.is_empty()
    }
}

/// A partition and a group.
type Key = (TopicPartition, Name);

#[derive(Clone, Debug, Default)]
pub(super) struct Offsets {
    by_group: BTreeMap<Name, BTreeMap<TopicPartition, Slot>>,
    by_partition: BTreeSet<Key>,
    by_transaction: BTreeMap<(i32, ProducerId), BTreeSet<Key>>,
    writes: u64,
}

impl Offsets {
    pub fn slot(&self, group: &str, partition: &TopicPartition) -> Option<&Slot> {
        self.by_group.get(group)?.get(partition)
    }

    pub fn of_group(
        &self,
        group: &str,
    ) -> impl Iterator<Item = (&TopicPartition, &Slot)> + use<'_> {
        self.by_group.get(group).into_iter().flatten()
    }

    pub fn of_topic(&self, topic: &Name) -> Vec<Key> {
        let first = (TopicPartition::new(topic.clone(), i32::MIN), Name::default());
        self.by_partition.range(first..).take_while(|key| key.0.topic == *topic).cloned().collect()
    }

    /// Commits the position, or stages it if a transaction writes it.
    pub fn write(
        &mut self,
        group: &Name,
        partition: &TopicPartition,
        position: Position,
        stager: Option<&Stager>,
    ) -> OffsetView {
        let key = || (partition.clone(), group.clone());
        self.writes += 1;
        let write = Write { order: self.writes, position };
        let slots = self.by_group.entry(group.clone()).or_default();
        let slot = slots.entry(partition.clone()).or_default();
        if slot.is_empty() {
            self.by_partition.insert(key());
        }
        if let Some(stager) = stager {
            slot.staged.insert(stager.producer_id, (stager.clone(), write));
            self.by_transaction.entry((stager.log, stager.producer_id)).or_default().insert(key());
        } else {
            slot.committed = Some(write);
        }
        view(group, partition, slot)
    }

    /// Gives the transactional id and what changed, unless nothing was staged.
    pub fn end_transaction(
        &mut self,
        log: i32,
        producer: ProducerId,
        outcome: Outcome,
    ) -> Option<(Name, Vec<OffsetView>)> {
        let mut transactional_id = None;
        let mut views = Vec::new();
        for (partition, group) in self.by_transaction.remove(&(log, producer))? {
            let slot = self.by_group.get_mut(&group).and_then(|slots| slots.get_mut(&partition));
            let slot = slot.expect("removing a slot takes it out of its transactions");
            let (stager, write) = slot.staged.remove(&producer).expect("it was listed as staged");
            let is_latest = slot.committed.as_ref().is_none_or(|other| other.order < write.order);
            if outcome == Outcome::Commit && is_latest {
                slot.committed = Some(write);
            }
            transactional_id = Some(stager.transactional_id);
            views.push(view(&group, &partition, slot));
            if slot.is_empty() {
                self.remove(&(partition, group));
            }
        }
        Some((transactional_id?, views))
    }

    /// Staged offsets go too, even if their transaction commits later.
    pub fn remove(&mut self, key: &Key) -> Option<OffsetView> {
        let (partition, group) = key;
        let slots = self.by_group.get_mut(group)?;
        let slot = slots.remove(partition)?;
        if slots.is_empty() {
            self.by_group.remove(group);
        }
        self.by_partition.remove(key);
        for (stager, _) in slot.staged.values() {
            if let Some(keys) = self.by_transaction.get_mut(&(stager.log, stager.producer_id)) {
                keys.remove(key);
            }
        }
        Some(view(group, partition, &Slot::default()))
    }

    fn all(&self) -> impl Iterator<Item = (&Name, &TopicPartition, &Slot)> {
        self.by_group.iter().flat_map(|(group, slots)| {
            slots.iter().map(move |(partition, slot)| (group, partition, slot))
        })
    }

    pub fn views(&self) -> Vec<OffsetView> {
        self.all().map(|(group, partition, slot)| view(group, partition, slot)).collect()
    }

    pub fn check_invariants(&self, group_exists: impl Fn(&str) -> bool) -> Result<(), String> {
        for (group, partition, slot) in self.all() {
            let key = (partition.clone(), group.clone());
            let awaits_marker = |(stager, _): &(Stager, Write)| {
                let keys = self.by_transaction.get(&(stager.log, stager.producer_id));
                keys.is_some_and(|keys| keys.contains(&key))
            };
            let broken = if !group_exists(group) {
                "outlived its group"
            } else if slot.is_empty() {
                "is kept with no value"
            } else if !self.by_partition.contains(&key) {
                "would outlive its topic"
            } else if !slot.staged.values().all(awaits_marker) {
                "is staged, but no marker would end that"
            } else {
                continue;
            };
            return Err(format!("the offset of group {group:?} for {partition} {broken}"));
        }
        Ok(())
    }
}

fn view(group: &Name, partition: &TopicPartition, slot: &Slot) -> OffsetView {
    let staged = slot.staged.values().map(|(stager, write)| StagedOffset {
        transactional_id: stager.transactional_id.clone(),
        producer_id: stager.producer_id,
        offset: write.position.offset,
    });
    OffsetView {
        group: group.clone(),
        partition: partition.clone(),
        committed: slot.committed().map(|position| position.offset),
        staged: staged.collect(),
    }
}
