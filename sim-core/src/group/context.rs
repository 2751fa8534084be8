//! What a group reads from the rest of the cluster, and what it asks of it.

use std::time::Duration;

use uuid::Uuid;

use super::{Generation, GroupError, Synced};
use crate::model::records::StateRecord;
use crate::model::settings::Settings;
use crate::model::{Call, Clock, EventKind, GroupChange, GroupView, Name, SessionTime, Timers};

/// The cluster's topics.
pub(crate) trait TopicLookup {
    fn info(&self, topic: &str) -> Option<TopicInfo>;
    fn name_of(&self, id: Uuid) -> Option<Name>;
    fn names(&self) -> Vec<Name>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TopicInfo {
    pub id: Uuid,
    pub partitions: i32,
}

pub(crate) struct World<'a> {
    pub settings: &'a Settings,
    pub topics: &'a dyn TopicLookup,
    pub clock: &'a Clock,
    pub new_uuid: &'a mut dyn FnMut() -> Uuid,
}

pub(crate) enum Effect {
    Answer(Call, Name, GroupAnswer),
    Emit(EventKind),
    /// To this group's partition of the offsets topic.
    Write(Name, Vec<StateRecord>),
}

/// For a request that its group has held.
#[derive(Clone, Debug)]
pub(crate) enum GroupAnswer {
    /// Which member id a refusal carries differs from one refusal to the next.
    Join {
        member_id: Name,
        result: Result<Generation, GroupError>,
    },
    Sync(Result<Synced, GroupError>),
}

pub(super) type GroupTimers = Timers<(Name, Timer), SessionTime>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    /// A classic group stops waiting for JoinGroup requests.
    JoinPhase,
    /// A classic group stops waiting for SyncGroup requests.
    SyncPhase,
    Member(Name, Duty),
}

/// What a member must do in time, or be evicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Duty {
    Heartbeat,
    /// Give up the partitions that a KIP-848 group wants back.
    Revoke,
    /// Only for a classic member of a KIP-848 group.
    Rejoin,
    /// Only for a classic member of a KIP-848 group.
    Sync,
}

pub(super) struct Context<'a> {
    pub world: World<'a>,
    pub timers: &'a mut GroupTimers,
    pub topic_changes: u64,
    pub effects: Vec<Effect>,
}

impl<'a> Context<'a> {
    pub fn new(world: World<'a>, timers: &'a mut GroupTimers, topic_changes: u64) -> Self {
        Self { world, timers, topic_changes, effects: Vec::new() }
    }

    pub fn start(&mut self, group: &Name, timer: Timer, after: Duration) {
        self.timers.set((group.clone(), timer), self.world.clock.session() + after);
    }

    pub fn cancel(&mut self, group: &Name, timer: Timer) {
        self.timers.cancel(&(group.clone(), timer));
    }

    pub fn demand(&mut self, group: &Name, member: &Name, duty: Duty, within: Duration) {
        self.start(group, Timer::Member(member.clone(), duty), within);
    }

    pub fn is_demanded(&self, group: &Name, member: &Name, duty: Duty) -> bool {
        self.timers.is_set(&(group.clone(), Timer::Member(member.clone(), duty)))
    }

    pub fn excuse(&mut self, group: &Name, member: &Name, duty: Duty) {
        self.cancel(group, Timer::Member(member.clone(), duty));
    }

    pub fn excuse_from_all(&mut self, group: &Name, member: &Name) {
        for duty in [Duty::Heartbeat, Duty::Revoke, Duty::Rejoin, Duty::Sync] {
            self.excuse(group, member, duty);
        }
    }

    pub fn answer_join(
        &mut self,
        call: Call,
        group: &Name,
        member_id: Name,
        result: Result<Generation, GroupError>,
    ) {
        self.effects.push(Effect::Answer(
            call,
            group.clone(),
            GroupAnswer::Join { member_id, result },
        ));
    }

    pub fn answer_sync(&mut self, call: Call, group: &Name, result: Result<Synced, GroupError>) {
        self.effects.push(Effect::Answer(call, group.clone(), GroupAnswer::Sync(result)));
    }

    pub fn report(&mut self, change: GroupChange, state: GroupView) {
        self.effects.push(Effect::Emit(EventKind::Group { change, state }));
    }
}

/// Why a member is no longer in its group.
#[derive(Clone, Copy, Debug)]
pub(super) enum Departure {
    Left,
    Evicted,
}

impl Departure {
    pub fn change(self, member: &Name) -> GroupChange {
        let member = member.clone();
        match self {
            Self::Left => GroupChange::Left { member },
            Self::Evicted => GroupChange::Evicted { member },
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Left => "a member left",
            Self::Evicted => "a member was evicted",
        }
    }
}
