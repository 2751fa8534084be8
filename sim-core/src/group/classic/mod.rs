//! Classic groups. A rebalance has two phases: every member joins, then the leader hands out the
//! assignment through SyncGroup.

mod join;
mod member;
mod rebalance;
mod record;
mod sync;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub(crate) use join::{Generation, Join};
pub(super) use member::shares_a_protocol;
pub(crate) use member::{ClassicMember, Protocol};
pub(crate) use sync::{Sync, Synced};

use super::context::{Context, Duty};
use super::embedded::{self, Assignment};
use super::roster::Roster;
use super::{Committer, GroupError, Identity};
use crate::model::{GroupChange, GroupView, Name, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Empty,
    /// Waiting for JoinGroup requests.
    PreparingRebalance,
    /// Waiting for the leader's SyncGroup.
    CompletingRebalance,
    Stable,
}

/// When the retention of a group's offsets starts to run.
#[derive(Clone, Copy, Debug)]
pub(super) enum Retention {
    Suspended,
    FromCommit,
    From(Timestamp),
}

#[derive(Clone, Debug)]
pub(crate) struct ClassicGroup {
    id: Name,
    state: State,
    generation: i32,
    emptied_at: Timestamp,
    protocol_type: Option<Name>,
    /// What the members of this generation voted for.
    protocol: Option<Name>,
    leader: Option<Name>,
    members: Roster<ClassicMember>,
    /// Member ids that were handed out and not used yet, with their session timeouts.
    invited: BTreeMap<Name, Duration>,
    /// The members of this generation that have not sent SyncGroup yet.
    unsynced: BTreeSet<Name>,
    initial_delay: Option<rebalance::InitialDelay>,
    /// As of this generation. None if the members' metadata does not say.
    subscribed_topics: Option<BTreeSet<Name>>,
}

impl ClassicGroup {
    pub const KIND: &str = "classic";

    pub(super) fn new(id: Name, now: Timestamp) -> Self {
        Self {
            id,
            state: State::Empty,
            generation: 0,
            emptied_at: now,
            protocol_type: None,
            protocol: None,
            leader: None,
            members: Roster::default(),
            invited: BTreeMap::new(),
            unsynced: BTreeSet::new(),
            initial_delay: None,
            subscribed_topics: None,
        }
    }

    /// A stable group of the consumers that remain of a KIP-848 group.
    pub(super) fn downgraded(
        cx: &mut Context,
        id: Name,
        generation: i32,
        members: Vec<ClassicMember>,
    ) -> Self {
        let mut group = Self {
            state: State::Stable,
            generation,
            protocol_type: Some(embedded::PROTOCOL_TYPE.into()),
            leader: members.first().map(|member| member.who.member_id.clone()),
            ..Self::new(id, cx.world.clock.now())
        };
        members.into_iter().for_each(|member| group.members.insert(member));
        group.settle_protocol();
        group.start_timers(cx);
        group
    }

    pub fn id(&self) -> &Name {
        &self.id
    }

    pub fn state(&self) -> &'static str {
        match self.state {
            State::Empty => "Empty",
            State::PreparingRebalance => "PreparingRebalance",
            State::CompletingRebalance => "CompletingRebalance",
            State::Stable => "Stable",
        }
    }

    pub fn generation(&self) -> i32 {
        self.generation
    }

    pub fn protocol_type(&self) -> Option<&Name> {
        self.protocol_type.as_ref()
    }

    pub fn protocol(&self) -> Option<&Name> {
        self.protocol.as_ref()
    }

    pub fn members(&self) -> impl Iterator<Item = &ClassicMember> {
        self.members.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.state == State::Empty
    }

    pub fn is_stable(&self) -> bool {
        self.state == State::Stable
    }

    /// Whether the members have all joined the current generation.
    pub(super) fn has_generation(&self) -> bool {
        matches!(self.state, State::CompletingRebalance | State::Stable)
    }

    pub(super) fn is_of_consumers(&self) -> bool {
        self.protocol_type.as_deref() == Some(embedded::PROTOCOL_TYPE)
    }

    /// Consumers whose subscriptions cannot be read might want any topic.
    pub(super) fn is_subscribed_to(&self, topic: &str) -> bool {
        let topics = self.subscribed_topics.as_ref();
        topics.map_or(self.is_of_consumers(), |topics| topics.contains(topic))
    }

    pub(super) fn retention(&self) -> Retention {
        match self.state {
            _ if self.protocol_type.is_none() => Retention::FromCommit,
            State::Empty => Retention::From(self.emptied_at),
            State::Stable if self.subscribed_topics.is_some() => Retention::FromCommit,
            _ => Retention::Suspended,
        }
    }

    fn current_member(&self, who: &Identity, sent: i32) -> Result<&ClassicMember, GroupError> {
        let member = self.members.find(who)?;
        if sent != self.generation {
            return Err(GroupError::WrongGeneration { sent, current: self.generation });
        }
        Ok(member)
    }

    pub(super) fn heartbeat(
        &self,
        cx: &mut Context,
        who: &Identity,
        generation: i32,
    ) -> Result<(), GroupError> {
        self.current_member(who, generation)?.renew_session(cx, &self.id);
        if self.has_generation() { Ok(()) } else { Err(GroupError::Rebalancing) }
    }

    /// A member's plain commit also counts as a heartbeat.
    pub(super) fn admit_commit(
        &self,
        cx: &mut Context,
        committer: &Committer,
    ) -> Result<(), GroupError> {
        let transactional = committer.transaction.is_some();
        if committer.generation < 0 && self.is_empty() {
            return Ok(());
        }
        if committer.is_anonymous() {
            // Producers from before KIP-447 cannot name their consumer.
            return if transactional { Ok(()) } else { Err(GroupError::Anonymous) };
        }
        let member = self.current_member(&committer.who, committer.generation)?;
        if !transactional {
            if self.state == State::CompletingRebalance {
                return Err(GroupError::Rebalancing);
            }
            member.renew_session(cx, &self.id);
        }
        Ok(())
    }

    /// Answers every JoinGroup and SyncGroup that waits.
    pub(super) fn refuse_parked(&mut self, cx: &mut Context, error: &GroupError) {
        for member in self.members.iter_mut() {
            if member.is_waiting() {
                member.refuse_parked(cx, &self.id, member.who.member_id.clone(), error);
                member.renew_session(cx, &self.id);
            }
        }
    }

    pub(super) fn start_timers(&self, cx: &mut Context) {
        self.members.iter().for_each(|member| member.renew_session(cx, &self.id));
        for (member, &session_timeout) in &self.invited {
            cx.demand(&self.id, member, Duty::Heartbeat, session_timeout);
        }
        self.start_phase_timer(cx);
    }

    pub(super) fn stop_timers(&self, cx: &mut Context) {
        for member in self.members.ids().chain(self.invited.keys()) {
            cx.excuse(&self.id, member, Duty::Heartbeat);
        }
        self.stop_phase_timer(cx);
    }

    fn report(&self, cx: &mut Context, change: GroupChange) {
        cx.report(change, self.view());
    }

    pub(super) fn view(&self) -> GroupView {
        let members = self.members.iter().map(|member| {
            let assignment = Assignment::parse(&member.assignment);
            let assignment = assignment.filter(|_| self.is_of_consumers()).unwrap_or_default();
            member.who.view(&member.client.id, assignment.partitions)
        });
        GroupView {
            group: self.id.clone(),
            protocol: Self::KIND,
            state: self.state(),
            generation: self.generation,
            members: members.collect(),
        }
    }

    pub(super) fn check_invariants(&self) -> Result<(), &'static str> {
        let any = |test: fn(&ClassicMember) -> bool| self.members.iter().any(test);
        let leader = self.leader.as_ref().and_then(|leader| self.members.get(leader));
        if self.is_empty() && !self.members.is_empty() {
            Err("it is Empty, yet has members")
        } else if self.has_generation() && (self.members.is_empty() || self.protocol.is_none()) {
            Err("its generation has no members or no protocol")
        } else if leader.is_none() != self.members.is_empty() {
            Err("its leader is not a member")
        } else if self.state != State::PreparingRebalance && any(|member| member.join.is_some()) {
            Err("a JoinGroup waits outside the join phase")
        } else if self.state != State::CompletingRebalance && any(|member| member.sync.is_some()) {
            Err("a SyncGroup waits outside the sync phase")
        } else {
            Ok(())
        }
    }
}
