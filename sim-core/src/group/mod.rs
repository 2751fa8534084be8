//! The group coordinator: who is in each group, under either protocol, and the groups' offsets.
//!
//! One [`Groups`] serves the whole cluster. `cluster` decides which node may answer for a group.

mod classic;
mod commits;
mod consumer;
mod context;
mod embedded;
mod error;
mod hash_order;
mod lifecycle;
mod membership;
mod offsets;
mod records;
mod roster;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use classic::{ClassicGroup, Generation, Join, Protocol, Sync, Synced};
pub(crate) use commits::{Committer, Fetcher};
pub(crate) use consumer::{
    Assignor, ConsumerGroup, ConsumerMember, Heartbeat, HeartbeatAnswer, MemberUpdate, PartitionId,
    STATIC_LEAVE_EPOCH,
};
use context::{Context, GroupTimers};
pub(crate) use context::{Effect, GroupAnswer, TopicInfo, TopicLookup, World};
pub(crate) use error::GroupError;
use offsets::Offsets;
pub(crate) use offsets::{Position, Slot, Stager};
use records::Records;
pub(crate) use roster::{Client, Identity};

use crate::model::{EventKind, GroupView, Name, OffsetView, SessionTime};

#[derive(Clone, Debug, Default)]
pub(crate) struct Groups {
    by_id: BTreeMap<Name, Group>,
    offsets: Offsets,
    /// What the offsets topic has of each group's membership.
    written: BTreeMap<Name, Records>,
    timers: GroupTimers,
    /// Groups compare this with the value they last saw, so a change of topics visits none of them.
    topic_changes: u64,
}

/// The groups, opened for changes. What the outside must do about them is left as [`Effect`]s.
pub(crate) struct Coordinator<'a> {
    groups: &'a mut BTreeMap<Name, Group>,
    offsets: &'a mut Offsets,
    written: &'a mut BTreeMap<Name, Records>,
    cx: Context<'a>,
}

impl Coordinator<'_> {
    pub fn into_effects(mut self) -> Vec<Effect> {
        let changed = self.cx.effects.iter().filter_map(|effect| match effect {
            Effect::Emit(EventKind::Group { state, .. }) => Some(state.group.clone()),
            _ => None,
        });
        BTreeSet::from_iter(changed).into_iter().for_each(|id| self.write_membership(id));
        self.cx.effects
    }
}

impl Groups {
    pub fn open<'a>(&'a mut self, world: World<'a>) -> Coordinator<'a> {
        let Self { by_id: groups, offsets, written, timers, topic_changes } = self;
        Coordinator { groups, offsets, written, cx: Context::new(world, timers, *topic_changes) }
    }

    pub fn get(&self, id: &str) -> Option<&Group> {
        self.by_id.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Group)> {
        self.by_id.iter()
    }

    pub fn next_deadline(&self) -> Option<SessionTime> {
        self.timers.next_deadline()
    }

    /// A topic appeared, grew or vanished. KIP-848 groups notice at their next heartbeat.
    pub fn note_topic_change(&mut self) {
        self.topic_changes += 1;
    }

    pub fn views(&self, topics: &dyn TopicLookup) -> Vec<GroupView> {
        self.by_id.values().map(|group| group.view(topics)).collect()
    }

    pub fn offset_views(&self) -> Vec<OffsetView> {
        self.offsets.views()
    }

    pub fn check_invariants(&self) -> Result<(), String> {
        self.by_id.keys().try_for_each(|id| self.check_members(id))?;
        self.offsets.check_invariants(|group| self.by_id.contains_key(group))
    }

    /// The invariants of one group's membership.
    pub fn check_members(&self, id: &str) -> Result<(), String> {
        match self.by_id.get(id) {
            Some(Group::Classic(group)) => group.check_invariants(),
            Some(Group::Consumer(group)) => group.check_invariants(),
            None => Ok(()),
        }
        .map_err(|broken| format!("group {id:?}: {broken}"))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Group {
    Classic(ClassicGroup),
    /// KIP-848.
    Consumer(ConsumerGroup),
}

impl Group {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Classic(_) => ClassicGroup::KIND,
            Self::Consumer(_) => ConsumerGroup::KIND,
        }
    }

    pub fn state(&self) -> &'static str {
        match self {
            Self::Classic(group) => group.state(),
            Self::Consumer(group) => group.state(),
        }
    }

    /// None for a group that has only ever stored offsets.
    pub fn protocol_type(&self) -> Option<&str> {
        match self {
            Self::Classic(group) => group.protocol_type().map(|name| &**name),
            Self::Consumer(_) => Some(embedded::PROTOCOL_TYPE),
        }
    }

    pub fn view(&self, topics: &dyn TopicLookup) -> GroupView {
        match self {
            Self::Classic(group) => group.view(),
            Self::Consumer(group) => group.view(topics),
        }
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Classic(group) => group.is_empty(),
            Self::Consumer(group) => group.is_empty(),
        }
    }

    pub fn is_subscribed_to(&self, topic: &str) -> bool {
        match self {
            Self::Classic(group) => group.is_subscribed_to(topic),
            Self::Consumer(group) => group.is_subscribed_to(topic),
        }
    }
}
