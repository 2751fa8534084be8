//! The join phase from start to end, and the departures and timeouts that set it off.

use std::collections::BTreeSet;
use std::time::Duration;

use super::member::{ClassicMember, vote};
use super::{ClassicGroup, State};
use crate::group::context::{Context, Departure, Duty, Timer};
use crate::group::embedded::Subscription;
use crate::group::{GroupError, Identity};
use crate::model::{GroupChange, Name};

/// Keeps a rebalance timeout of zero from spinning while only absent static members remain.
const MIN_WAIT_FOR_A_LEADER: Duration = Duration::from_millis(100);

/// KIP-134: an empty group waits for more members for as long as they keep coming.
#[derive(Clone, Debug)]
pub(super) struct InitialDelay {
    remaining: Duration,
    pub member_added: bool,
}

impl ClassicGroup {
    /// Starts the join phase, or ends it if the last member has just arrived.
    pub(in crate::group) fn rebalance(&mut self, cx: &mut Context, reason: &str) {
        if self.state == State::PreparingRebalance {
            return self.complete_join_if_all_joined(cx);
        }
        if self.state == State::CompletingRebalance {
            self.abandon_sync(cx);
        }
        let was_empty = self.is_empty();
        self.state = State::PreparingRebalance;
        self.unsynced.clear();
        self.report(cx, GroupChange::Rebalancing { reason: reason.into() });
        let delay = cx.world.settings.group_initial_rebalance_delay;
        if !was_empty {
            self.start_phase_timer(cx);
            self.complete_join_if_all_joined(cx);
        } else if delay.is_zero() {
            self.complete_join(cx);
        } else {
            let remaining = self.rebalance_timeout().saturating_sub(delay);
            self.initial_delay = Some(InitialDelay { remaining, member_added: false });
            self.start_phase_timer(cx);
        }
    }

    fn complete_join_if_all_joined(&mut self, cx: &mut Context) {
        let all_joined = self.members.iter().all(|member| member.join.is_some());
        if all_joined && self.invited.is_empty() && self.initial_delay.is_none() {
            self.complete_join(cx);
        }
    }

    /// Static members that did not join keep their place until their session ends.
    fn complete_join(&mut self, cx: &mut Context) {
        self.initial_delay = None;
        let is_late = |member: &ClassicMember| member.join.is_none();
        for id in self.ids_of(|member| is_late(member) && member.who.instance_id.is_none()) {
            self.remove(cx, &id, Departure::Evicted);
        }
        if self.leader.as_ref().and_then(|id| self.members.get(id)).is_some_and(is_late) {
            let Some(leader) = self.members.iter().find(|member| !is_late(member)) else {
                let wait = self.rebalance_timeout().max(MIN_WAIT_FOR_A_LEADER);
                return cx.start(&self.id, Timer::JoinPhase, wait);
            };
            self.leader = Some(leader.who.member_id.clone());
        }
        self.begin_generation(cx);
    }

    fn begin_generation(&mut self, cx: &mut Context) {
        self.generation += 1;
        self.settle_protocol();
        for id in self.ids_of(|_| true) {
            self.answer_parked_join(cx, &id, self.generation_for(&id));
            self.unsynced.insert(id);
        }
        for member in self.members.iter_mut() {
            member.is_new = false;
            member.renew_session(cx, &self.id);
        }
        if self.members.is_empty() {
            (self.state, self.emptied_at) = (State::Empty, cx.world.clock.now());
        } else {
            self.state = State::CompletingRebalance;
        }
        self.report(cx, GroupChange::Assigned);
        self.start_phase_timer(cx);
    }

    pub(super) fn settle_protocol(&mut self) {
        self.protocol = vote(self.members.iter());
        self.subscribed_topics =
            self.is_of_consumers().then(|| self.read_subscriptions()).flatten();
    }

    fn read_subscriptions(&self) -> Option<BTreeSet<Name>> {
        let mut topics = BTreeSet::new();
        for member in self.members.iter() {
            topics.extend(Subscription::parse_topics(member.metadata(self.protocol.as_ref()?)?)?);
        }
        Some(topics)
    }

    pub(in crate::group) fn leave(
        &mut self,
        cx: &mut Context,
        leavers: &[Identity],
    ) -> Vec<Result<(), GroupError>> {
        let mut leave = |who: &Identity| {
            let is_invited = self.invited.contains_key(&who.member_id);
            let id =
                if is_invited { who.member_id.clone() } else { self.members.find_leaver(who)? };
            self.remove(cx, &id, Departure::Left);
            Ok(())
        };
        let results: Vec<_> = leavers.iter().map(&mut leave).collect();
        if results.iter().any(Result::is_ok) && !self.is_empty() {
            self.rebalance(cx, Departure::Left.reason());
        }
        results
    }

    pub(in crate::group) fn evict(&mut self, cx: &mut Context, members: &[Name]) {
        members.iter().for_each(|id| self.remove(cx, id, Departure::Evicted));
        self.rebalance(cx, Departure::Evicted.reason());
    }

    pub(super) fn remove(&mut self, cx: &mut Context, id: &Name, departure: Departure) {
        cx.excuse(&self.id, id, Duty::Heartbeat);
        self.invited.remove(id);
        self.unsynced.remove(id);
        let Some(mut member) = self.members.remove(id) else {
            return;
        };
        member.refuse_parked(cx, &self.id, Name::default(), &GroupError::UnknownMember(id.clone()));
        if self.leads(id) {
            self.leader = self.members.ids().next().cloned();
        }
        self.report(cx, departure.change(id));
    }

    pub(in crate::group) fn on_timer(&mut self, cx: &mut Context, timer: Timer) {
        match timer {
            Timer::JoinPhase => self.on_join_timeout(cx),
            Timer::SyncPhase => self.evict(cx, &Vec::from_iter(self.unsynced.iter().cloned())),
            Timer::Member(id, _) => self.on_session_timeout(cx, id),
        }
    }

    fn on_join_timeout(&mut self, cx: &mut Context) {
        let step = cx.world.settings.group_initial_rebalance_delay;
        match &mut self.initial_delay {
            Some(delay) if delay.member_added && !delay.remaining.is_zero() => {
                let step = step.min(delay.remaining);
                *delay = InitialDelay { remaining: delay.remaining - step, member_added: false };
                cx.start(&self.id, Timer::JoinPhase, step);
            }
            _ => self.complete_join(cx),
        }
    }

    fn on_session_timeout(&mut self, cx: &mut Context, id: Name) {
        if let Some(member) = self.members.get(&id) {
            // A member cannot send heartbeats while it waits. The answer renews its session.
            if member.is_new || !member.is_waiting() {
                self.evict(cx, &[id]);
            }
        } else if self.invited.remove(&id).is_some() && self.state == State::PreparingRebalance {
            self.complete_join_if_all_joined(cx);
        }
    }

    /// Sets the timer that the current state calls for, if any.
    pub(super) fn start_phase_timer(&self, cx: &mut Context) {
        self.stop_phase_timer(cx);
        if self.initial_delay.is_some() {
            cx.start(&self.id, Timer::JoinPhase, cx.world.settings.group_initial_rebalance_delay);
        } else if self.state == State::PreparingRebalance {
            cx.start(&self.id, Timer::JoinPhase, self.rebalance_timeout());
        } else if !self.unsynced.is_empty() {
            cx.start(&self.id, Timer::SyncPhase, self.rebalance_timeout());
        }
    }

    pub(super) fn stop_phase_timer(&self, cx: &mut Context) {
        cx.cancel(&self.id, Timer::JoinPhase);
        cx.cancel(&self.id, Timer::SyncPhase);
    }

    fn rebalance_timeout(&self) -> Duration {
        self.members.iter().map(|member| member.rebalance_timeout).max().unwrap_or_default()
    }

    fn ids_of(&self, is_chosen: impl Fn(&ClassicMember) -> bool) -> Vec<Name> {
        let chosen = self.members.iter().filter(|member| is_chosen(member));
        chosen.map(|member| member.who.member_id.clone()).collect()
    }
}
