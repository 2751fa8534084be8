//! A member of a KIP-848 group, and how it moves from what it holds to its target.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use uuid::Uuid;

use super::Assignor;
use crate::group::context::{Context, Duty};
use crate::group::{Client, GroupError, Identity, Protocol, TopicLookup};
use crate::model::{Name, TopicPartition};

/// A partition by topic id: one of a topic that was deleted and made again is another partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PartitionId {
    pub topic: Uuid,
    pub index: i32,
}

impl PartitionId {
    pub(super) fn of(partition: &TopicPartition, topics: &dyn TopicLookup) -> Option<Self> {
        Some(Self { topic: topics.info(&partition.topic)?.id, index: partition.partition })
    }

    /// Leaves out those of deleted topics.
    pub(super) fn named(
        ids: impl Iterator<Item = Self>,
        topics: &dyn TopicLookup,
    ) -> Vec<TopicPartition> {
        ids.filter_map(|id| Some(TopicPartition::new(topics.name_of(id.topic)?, id.index)))
            .collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MemberState {
    Stable,
    /// It stays at its epoch until it says that it has given up `revoking`.
    Unrevoked,
    /// It has the new epoch, but others still hold part of its target.
    Unreleased,
}

/// What is kept of a member that joined with JoinGroup.
#[derive(Clone, Debug)]
pub(crate) struct ClassicTerms {
    pub session_timeout: Duration,
    pub protocols: Vec<Protocol>,
    /// Of the embedded consumer protocol.
    pub version: i16,
}

/// The parts of itself that a member sends only when they change.
#[derive(Clone, Debug, Default)]
pub(crate) struct MemberUpdate {
    pub rack_id: Option<Name>,
    pub rebalance_timeout: Option<Duration>,
    pub topics: Option<BTreeSet<Name>>,
    /// An empty one ends a regex subscription.
    pub regex: Option<Name>,
    pub assignor: Option<Assignor>,
}

#[derive(Clone, Debug)]
pub(crate) struct ConsumerMember {
    pub who: Identity,
    pub client: Client,
    pub rack_id: Option<Name>,
    pub topics: BTreeSet<Name>,
    pub regex: Option<Name>,
    pub classic: Option<ClassicTerms>,
    pub epoch: i32,
    pub target: BTreeSet<PartitionId>,
    pub(super) assignor: Option<Assignor>,
    pub(super) rebalance_timeout: Duration,
    pub(super) previous_epoch: i32,
    pub(super) state: MemberState,
    /// With the epoch at which each was assigned.
    pub(super) assigned: BTreeMap<PartitionId, i32>,
    pub(super) revoking: BTreeMap<PartitionId, i32>,
}

impl AsRef<Identity> for ConsumerMember {
    fn as_ref(&self) -> &Identity {
        &self.who
    }
}

impl ConsumerMember {
    pub(super) fn new(who: Identity) -> Self {
        Self {
            who,
            client: Client::default(),
            rack_id: None,
            topics: BTreeSet::new(),
            regex: None,
            classic: None,
            epoch: 0,
            target: BTreeSet::new(),
            assignor: None,
            rebalance_timeout: Duration::ZERO,
            previous_epoch: 0,
            state: MemberState::Stable,
            assigned: BTreeMap::new(),
            revoking: BTreeMap::new(),
        }
    }

    /// What nobody else may be given.
    pub fn held(&self) -> impl Iterator<Item = PartitionId> {
        self.assigned.keys().chain(self.revoking.keys()).copied()
    }

    pub(super) fn held_since(&self, partition: PartitionId) -> Option<i32> {
        self.assigned.get(&partition).or_else(|| self.revoking.get(&partition)).copied()
    }

    pub(super) fn has_reached(&self, assignment_epoch: i32) -> bool {
        self.state == MemberState::Stable && self.epoch == assignment_epoch
    }

    pub(super) fn check_epoch(&self, sent: i32) -> Result<(), GroupError> {
        if sent == self.epoch {
            return Ok(());
        }
        Err(GroupError::StaleEpoch { sent, current: self.epoch, classic: self.classic.is_some() })
    }

    pub(super) fn renew_session(&self, cx: &mut Context, group: &Name) {
        let own_timeout = self.classic.as_ref().map(|terms| terms.session_timeout);
        let timeout = own_timeout.unwrap_or_else(|| cx.world.settings.group(group).session_timeout);
        cx.demand(group, &self.who.member_id, Duty::Heartbeat, timeout);
    }

    pub(super) fn time_revocation(&self, cx: &mut Context, group: &Name) {
        if self.state == MemberState::Unrevoked && self.classic.is_none() {
            cx.demand(group, &self.who.member_id, Duty::Revoke, self.rebalance_timeout);
        } else {
            cx.excuse(group, &self.who.member_id, Duty::Revoke);
        }
    }

    /// Takes one step towards the target.
    pub(super) fn reconcile(&mut self, goal: &Goal) {
        let may_advance = match self.state {
            MemberState::Stable => self.epoch != goal.epoch,
            MemberState::Unrevoked => !goal.still_owns_any(&self.revoking),
            MemberState::Unreleased => true,
        };
        if may_advance {
            self.advance(goal);
        } else if goal.subscription_changed {
            self.drop_unsubscribed(goal);
        }
    }

    /// Revoking comes first, and the new epoch only after it.
    fn advance(&mut self, goal: &Goal) {
        let subscribed = self.target.iter().filter(|each| goal.topics.contains(&each.topic));
        let wanted: BTreeSet<_> = subscribed.copied().collect();
        self.previous_epoch = self.epoch;
        self.revoking = self.take_assigned(|partition| !wanted.contains(partition));
        if goal.still_owns_any(&self.revoking) {
            self.state = MemberState::Unrevoked;
            return;
        }
        self.revoking.clear();
        (self.state, self.epoch) = (MemberState::Stable, goal.epoch);
        for partition in wanted {
            if goal.held_by_others.contains(&partition) {
                self.state = MemberState::Unreleased;
            } else {
                self.assigned.entry(partition).or_insert(goal.epoch);
            }
        }
    }

    /// A member gives up the topics that it left without waiting for a new target.
    fn drop_unsubscribed(&mut self, goal: &Goal) {
        let dropped = self.take_assigned(|partition| !goal.topics.contains(&partition.topic));
        if dropped.is_empty() {
            return;
        }
        self.previous_epoch = self.epoch;
        if self.state == MemberState::Unrevoked || goal.still_owns_any(&dropped) {
            self.state = MemberState::Unrevoked;
            self.revoking.extend(dropped);
        }
    }

    fn take_assigned(&mut self, test: impl Fn(&PartitionId) -> bool) -> BTreeMap<PartitionId, i32> {
        let assigned = std::mem::take(&mut self.assigned);
        let (taken, kept) = assigned.into_iter().partition(|(partition, _)| test(partition));
        self.assigned = kept;
        taken
    }
}

/// What a member reconciles against.
pub(super) struct Goal<'a> {
    pub epoch: i32,
    /// Those that the member subscribes to now.
    pub topics: BTreeSet<Uuid>,
    pub subscription_changed: bool,
    pub held_by_others: BTreeSet<PartitionId>,
    /// What the member says it owns. None means no news.
    pub owned: Option<&'a BTreeSet<PartitionId>>,
}

impl Goal<'_> {
    fn still_owns_any(&self, partitions: &BTreeMap<PartitionId, i32>) -> bool {
        partitions.keys().any(|partition| self.owned.is_none_or(|owned| owned.contains(partition)))
    }
}
