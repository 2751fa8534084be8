//! Who may write, read and delete a group's offsets, and when they expire.

use super::classic::Retention;
use super::records::offset_key;
use super::{
    ClassicGroup, Coordinator, Effect, Group, GroupError, Groups, Identity, Position, Slot, Stager,
};
use crate::model::{
    EventKind, Name, OffsetView, OffsetsChange, Outcome, ProducerId, TopicPartition,
};

/// Who commits, by their own account.
#[derive(Clone, Debug)]
pub(crate) struct Committer {
    pub who: Identity,
    /// The generation or member epoch. It is negative for someone outside the group.
    pub generation: i32,
    /// Whether the request's version can be told that a member epoch is stale.
    pub knows_member_epochs: bool,
    pub transaction: Option<Stager>,
}

impl Committer {
    pub(super) fn is_anonymous(&self) -> bool {
        self.generation < 0 && self.who.member_id.is_empty() && self.who.instance_id.is_none()
    }
}

/// Who reads offsets. Only KIP-848 groups look at this.
#[derive(Clone, Debug)]
pub(crate) struct Fetcher {
    pub member_id: Option<Name>,
    pub epoch: i32,
}

impl Groups {
    pub fn check_fetcher(&self, group: &str, fetcher: &Fetcher) -> Result<(), GroupError> {
        match self.by_id.get(group) {
            Some(Group::Consumer(group)) => group.check_fetcher(fetcher),
            Some(Group::Classic(_)) | None => Ok(()),
        }
    }

    pub fn slot(&self, group: &str, partition: &TopicPartition) -> Option<&Slot> {
        self.offsets.slot(group, partition)
    }

    pub fn committed_partitions(&self, group: &str) -> impl Iterator<Item = &TopicPartition> {
        let slots = self.offsets.of_group(group);
        slots.filter(|(_, slot)| slot.committed().is_some()).map(|(partition, _)| partition)
    }
}

impl Coordinator<'_> {
    /// Allows every position or none. Someone outside any group creates the group by this.
    pub fn admit_commit(
        &mut self,
        id: &Name,
        committer: &Committer,
        positions: &[(TopicPartition, Position)],
    ) -> Result<(), GroupError> {
        match self.groups.get_mut(id) {
            Some(Group::Classic(group)) => group.admit_commit(&mut self.cx, committer)?,
            Some(Group::Consumer(group)) => {
                let partitions = positions.iter().map(|(partition, _)| partition);
                group.check_commit(self.cx.world.topics, committer, partitions)?;
            }
            None if committer.generation < 0 => {
                let group = ClassicGroup::new(id.clone(), self.cx.world.clock.now());
                self.groups.insert(id.clone(), Group::Classic(group));
            }
            None => return Err(GroupError::GenerationWithoutGroup(committer.generation)),
        }
        Ok(())
    }

    /// Stores what [`Self::admit_commit`] has allowed.
    pub fn commit(
        &mut self,
        id: &Name,
        committer: &Committer,
        positions: Vec<(TopicPartition, Position)>,
    ) {
        let stager = committer.transaction.as_ref();
        let written = positions
            .into_iter()
            .map(|(partition, position)| self.offsets.write(id, &partition, position, stager))
            .collect();
        let change = stager.map_or(OffsetsChange::Committed, |stager| OffsetsChange::Staged {
            transactional_id: stager.transactional_id.clone(),
            identified: !committer.is_anonymous(),
        });
        self.report_offsets(change, written);
    }

    /// A transaction's marker reached partition `log` of the offsets topic.
    pub fn end_transaction(&mut self, log: i32, producer: ProducerId, outcome: Outcome) {
        if let Some((transactional_id, views)) =
            self.offsets.end_transaction(log, producer, outcome)
        {
            self.report_offsets(OffsetsChange::Completed { transactional_id, outcome }, views);
        }
    }

    /// Gives a result for each partition.
    pub fn delete_offsets(
        &mut self,
        id: &Name,
        partitions: &[TopicPartition],
    ) -> Result<Vec<Result<(), GroupError>>, GroupError> {
        let group = self.groups.get(id).ok_or(GroupError::NoSuchGroup)?;
        if matches!(group, Group::Classic(group) if !group.is_empty() && !group.is_of_consumers()) {
            return Err(GroupError::NotEmpty);
        }
        let mut unused = Vec::new();
        let results = partitions.iter().map(|partition| {
            if group.is_subscribed_to(&partition.topic) {
                return Err(GroupError::Subscribed);
            }
            unused.push((partition.clone(), id.clone()));
            Ok(())
        });
        let results = results.collect();
        self.remove_offsets(&unused);
        Ok(results)
    }

    pub fn forget_topic(&mut self, topic: &Name) {
        self.remove_offsets(&self.offsets.of_topic(topic));
    }

    /// Drops the offsets whose retention has passed, and then the groups that have nothing left.
    pub fn expire_offsets(&mut self) {
        for id in self.groups.keys().cloned().collect::<Vec<_>>() {
            self.remove_offsets(&self.expired_offsets(&id));
            if self.groups[&id].is_empty() && self.offsets.of_group(&id).next().is_none() {
                self.remove_group(&id);
            }
        }
    }

    fn expired_offsets(&self, id: &Name) -> Vec<(TopicPartition, Name)> {
        let group = &self.groups[id];
        let retention = match group {
            Group::Classic(group) => group.retention(),
            Group::Consumer(_) => Retention::FromCommit,
        };
        let period = self.cx.world.settings.offsets_retention;
        let has_expired = |position: &Position| {
            let start = match retention {
                Retention::Suspended => return false,
                Retention::FromCommit => position.committed_at,
                Retention::From(emptied_at) => emptied_at,
            };
            position.expires_at.unwrap_or(start + period) <= self.cx.world.clock.now()
        };
        self.offsets
            .of_group(id)
            .filter(|(_, slot)| {
                slot.stager().is_none() && slot.committed().is_some_and(has_expired)
            })
            .filter(|(partition, _)| !group.is_subscribed_to(&partition.topic))
            .map(|(partition, _)| (partition.clone(), id.clone()))
            .collect()
    }

    pub(super) fn remove_offsets(&mut self, keys: &[(TopicPartition, Name)]) {
        let removed: Vec<_> = keys.iter().filter_map(|key| self.offsets.remove(key)).collect();
        for offsets in removed.chunk_by(|a, b| a.group == b.group) {
            let tombstones = offsets.iter().map(|it| (offset_key(&it.group, &it.partition), None));
            self.cx.effects.push(Effect::Write(offsets[0].group.clone(), tombstones.collect()));
        }
        self.report_offsets(OffsetsChange::Deleted, removed);
    }

    fn report_offsets(&mut self, change: OffsetsChange, state: Vec<OffsetView>) {
        if !state.is_empty() {
            self.cx.effects.push(Effect::Emit(EventKind::Offsets { change, state }));
        }
    }
}
