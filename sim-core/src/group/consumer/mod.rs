//! Consumer groups (KIP-848). The coordinator computes a target assignment for each group epoch,
//! and members move towards it one heartbeat at a time, with no barrier.

mod assignor;
mod classic_members;
mod heartbeat;
mod member;
mod records;
mod subscriptions;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use assignor::Assignor;
pub(crate) use heartbeat::{Heartbeat, HeartbeatAnswer, STATIC_LEAVE_EPOCH};
use member::MemberState;
pub(crate) use member::{ConsumerMember, MemberUpdate, PartitionId};
use subscriptions::Regexes;

use super::context::{Context, Departure, Duty};
use super::roster::Roster;
use super::{ClassicGroup, Committer, Fetcher, GroupError, Identity, TopicInfo, TopicLookup};
use crate::model::{GroupChange, GroupView, Name, SessionTime, Settings, TopicPartition};

#[derive(Clone, Debug)]
pub(crate) struct ConsumerGroup {
    id: Name,
    /// Rises whenever the target assignment has to be computed again.
    epoch: i32,
    /// The epoch that the members' targets were computed for.
    assignment_epoch: i32,
    assigned_at: Option<SessionTime>,
    members: Roster<ConsumerMember>,
    regexes: Regexes,
    /// The subscribed topics, as they were at this epoch.
    topics: BTreeMap<Name, TopicInfo>,
    topic_changes_seen: u64,
}

impl ConsumerGroup {
    pub const KIND: &str = "consumer";

    pub(super) fn new(id: Name) -> Self {
        Self {
            id,
            epoch: 1,
            assignment_epoch: 1,
            assigned_at: None,
            members: Roster::default(),
            regexes: Regexes::default(),
            topics: BTreeMap::new(),
            topic_changes_seen: 0,
        }
    }

    pub fn state(&self) -> &'static str {
        if self.is_empty() {
            "Empty"
        } else if self.epoch > self.assignment_epoch {
            "Assigning"
        } else if self.members.iter().all(|member| member.has_reached(self.assignment_epoch)) {
            "Stable"
        } else {
            "Reconciling"
        }
    }

    pub fn epoch(&self) -> i32 {
        self.epoch
    }

    pub fn assignment_epoch(&self) -> i32 {
        self.assignment_epoch
    }

    pub fn members(&self) -> impl Iterator<Item = &ConsumerMember> {
        self.members.iter()
    }

    /// The one that most members ask for.
    pub fn assignor(&self, settings: &Settings) -> Assignor {
        Assignor::elect(self.votes(), settings)
    }

    /// While Kafka serves one of only two voters, that member gets its way. So two members that
    /// disagree never come to rest, there and here.
    fn assignor_serving(&self, cx: &Context, id: &str) -> Assignor {
        let own = self.members.get(id).and_then(|member| member.assignor);
        own.filter(|_| self.votes().count() == 2)
            .unwrap_or_else(|| self.assignor(cx.world.settings))
    }

    fn votes(&self) -> impl Iterator<Item = Assignor> + Clone {
        self.members.iter().filter_map(|member| member.assignor)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub(super) fn member(&self, who: &Identity) -> Result<&ConsumerMember, GroupError> {
        self.members.find(who)
    }

    pub(super) fn leaver(&self, who: &Identity) -> Result<Name, GroupError> {
        self.members.find_leaver(who)
    }

    fn admitted(&mut self, id: &Name) -> &mut ConsumerMember {
        self.members.get_mut(id).expect("the caller found or added the member")
    }

    /// Gives the classic group that takes over, if only classic members remain.
    pub(super) fn fence(
        &mut self,
        cx: &mut Context,
        members: &[Name],
        departure: Departure,
    ) -> Option<ClassicGroup> {
        let size = self.members.len();
        for id in members {
            if self.members.remove(id).is_some() {
                cx.excuse_from_all(&self.id, id);
                self.report(cx, departure.change(id));
            }
        }
        if self.members.len() == size {
            return None;
        }
        if self.can_downgrade(cx) {
            return Some(self.downgrade(cx, None, Some("the last KIP-848 member is gone")));
        }
        self.regexes.track(&self.members);
        self.bump_epoch(cx, departure.reason());
        None
    }

    pub(super) fn bump_epoch(&mut self, cx: &mut Context, reason: &str) {
        self.epoch += 1;
        self.topics = self.subscribed_topics(cx.world.topics);
        if self.is_empty() {
            (self.assignment_epoch, self.assigned_at) = (self.epoch, None);
            self.report(cx, GroupChange::Assigned);
        } else {
            self.report(cx, GroupChange::Rebalancing { reason: reason.into() });
        }
    }

    /// KIP-1251: an older epoch is good for the partitions that the member has held ever since.
    pub(super) fn check_commit<'a>(
        &self,
        topics: &dyn TopicLookup,
        committer: &Committer,
        mut partitions: impl Iterator<Item = &'a TopicPartition>,
    ) -> Result<(), GroupError> {
        let sent = committer.generation;
        let transactional = committer.transaction.is_some();
        if sent < 0 && self.is_empty() || transactional && sent == -1 && committer.is_anonymous() {
            return Ok(());
        }
        if committer.is_anonymous() {
            return Err(GroupError::Anonymous);
        }
        let member = self.members.find_by_id(&committer.who.member_id)?;
        let classic = member.classic.is_some();
        if !transactional && !classic && !committer.knows_member_epochs {
            return Err(GroupError::CommitTooOld);
        }
        if sent >= member.epoch {
            return member.check_epoch(sent);
        }
        let has_held = |partition: &TopicPartition| {
            let since = PartitionId::of(partition, topics).and_then(|id| member.held_since(id));
            since.is_some_and(|since| since <= sent)
        };
        match partitions.find(|partition| !has_held(partition)).cloned() {
            Some(partition) => Err(GroupError::NotHeldSince { sent, partition, classic }),
            None => Ok(()),
        }
    }

    pub(super) fn check_fetcher(&self, fetcher: &Fetcher) -> Result<(), GroupError> {
        match &fetcher.member_id {
            Some(id) => self.members.find_by_id(id)?.check_epoch(fetcher.epoch),
            None if fetcher.epoch < 0 => Ok(()),
            None => Err(GroupError::Anonymous),
        }
    }

    pub(super) fn start_timers(&self, cx: &mut Context) {
        for member in self.members.iter() {
            member.renew_session(cx, &self.id);
            member.time_revocation(cx, &self.id);
        }
    }

    pub(super) fn stop_timers(&self, cx: &mut Context) {
        self.members.ids().for_each(|member| cx.excuse_from_all(&self.id, member));
    }

    /// A static member goes away for a while, and its partitions wait for it.
    pub(super) fn step_out(&mut self, cx: &mut Context, id: &Name) {
        let member = self.admitted(id);
        member.epoch = STATIC_LEAVE_EPOCH;
        member.revoking.clear();
        member.assigned.values_mut().for_each(|since| *since = 0);
        cx.excuse(&self.id, id, Duty::Revoke);
        self.report(cx, Departure::Left.change(id));
    }

    fn report(&self, cx: &mut Context, change: GroupChange) {
        cx.report(change, self.view(cx.world.topics));
    }

    pub(super) fn view(&self, topics: &dyn TopicLookup) -> GroupView {
        let members = self.members.iter().map(|member| {
            let mut held = PartitionId::named(member.held(), topics);
            held.sort();
            member.who.view(&member.client.id, held)
        });
        GroupView {
            group: self.id.clone(),
            protocol: Self::KIND,
            state: self.state(),
            generation: self.epoch,
            members: members.collect(),
        }
    }

    pub(super) fn check_invariants(&self) -> Result<(), &'static str> {
        let (mut held, mut targeted) = (BTreeSet::new(), BTreeSet::new());
        for member in self.members.iter() {
            if !member.held().all(|partition| held.insert(partition)) {
                return Err("two members hold one partition");
            } else if !member.target.iter().all(|partition| targeted.insert(partition)) {
                return Err("two members are to get one partition");
            } else if member.epoch > self.assignment_epoch || self.assignment_epoch > self.epoch {
                return Err("a member or the assignment is ahead of the group's epoch");
            } else if member.state != MemberState::Unrevoked && !member.revoking.is_empty() {
                return Err("a member has partitions to revoke, but nobody waits for that");
            }
        }
        Ok(())
    }
}
