//! ConsumerGroupHeartbeat: find the member, take its news, renew the target, and reconcile.

use std::collections::BTreeSet;
use std::mem;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::member::{ClassicTerms, Goal};
use super::{ConsumerGroup, ConsumerMember, MemberUpdate, PartitionId};
use crate::group::context::Context;
use crate::group::{Client, GroupError, Identity};
use crate::model::{GroupChange, Name};

/// The epoch of a static member that has left for now.
pub(crate) const STATIC_LEAVE_EPOCH: i32 = -2;

#[derive(Clone, Debug)]
pub(crate) struct Heartbeat {
    pub who: Identity,
    pub client: Client,
    pub epoch: i32,
    pub update: MemberUpdate,
    pub owned: Option<BTreeSet<PartitionId>>,
}

impl Heartbeat {
    pub(in crate::group) fn is_join(&self) -> bool {
        self.epoch == 0
    }

    /// A member sends everything when it may have missed an answer.
    fn is_complete(&self) -> bool {
        let MemberUpdate { rebalance_timeout, topics, regex, .. } = &self.update;
        rebalance_timeout.is_some() && (topics.is_some() || regex.is_some()) && self.owned.is_some()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct HeartbeatAnswer {
    pub member_id: Name,
    pub epoch: i32,
    /// None if the member knows it already.
    pub assignment: Option<Vec<PartitionId>>,
}

impl ConsumerGroup {
    pub(in crate::group) fn check_heartbeat(
        &self,
        cx: &Context,
        heartbeat: &Heartbeat,
    ) -> Result<(), GroupError> {
        let Heartbeat { who, epoch: sent, owned, .. } = heartbeat;
        self.check_room(cx, who)?;
        if !heartbeat.is_join() {
            let member = self.members.find(who)?;
            let is_assigned = |partition| member.assigned.contains_key(partition);
            let missed_an_answer = *sent < member.epoch
                && *sent == member.previous_epoch
                && owned.as_ref().is_some_and(|owned| owned.iter().all(is_assigned));
            if *sent != member.epoch && !missed_an_answer {
                return Err(GroupError::FencedEpoch { sent: *sent, current: member.epoch });
            }
        } else if let Some(holder) = self.members.holder(who)
            && holder.epoch != STATIC_LEAVE_EPOCH
            && holder.classic.is_none()
        {
            let instance = who.instance_id.clone().unwrap_or_default();
            let holder = holder.who.member_id.clone();
            return Err(GroupError::UnreleasedInstance { instance, holder });
        }
        heartbeat.update.regex.as_ref().map_or(Ok(()), |regex| self.regexes.check(regex))
    }

    pub(super) fn check_room(&self, cx: &Context, who: &Identity) -> Result<(), GroupError> {
        let limit = cx.world.settings.group_consumer_max_size;
        if self.members.len() < limit
            || self.members.holder(who).is_some()
            || self.members.get(&who.member_id).is_some()
        {
            return Ok(());
        }
        Err(GroupError::Full { setting: "group.consumer.max.size", limit })
    }

    pub(in crate::group) fn heartbeat(
        &mut self,
        cx: &mut Context,
        mut heartbeat: Heartbeat,
    ) -> Result<HeartbeatAnswer, GroupError> {
        self.check_heartbeat(cx, &heartbeat)?;
        if heartbeat.who.member_id.is_empty() {
            heartbeat.who.member_id = new_member_id(cx);
        }
        let id = heartbeat.who.member_id.clone();
        let is_complete = heartbeat.is_complete();
        let may_resolve = self.regexes.may_resolve(cx);
        let has_new_instance =
            heartbeat.who.instance_id.is_some() && self.members.holder(&heartbeat.who).is_none();
        let assignment_epoch = self.assignment_epoch;
        if heartbeat.is_join() {
            self.enrol(cx, heartbeat.who, &heartbeat.client);
        } else if heartbeat.who.instance_id.is_some() {
            // A member with two instance ids goes by the one that it used last.
            self.admitted(&id).who = heartbeat.who;
        }
        let resubscribed = self.update_member(cx, &id, heartbeat.client, heartbeat.update, None);
        self.renew_target(cx, &id);
        // Kafka looks an earlier target up by the instance id, and finds none under a new one.
        let is_hidden = has_new_instance && assignment_epoch == self.assignment_epoch;
        let hidden = is_hidden.then(|| mem::take(&mut self.admitted(&id).target));
        let reassigned = self.reconcile(cx, &id, resubscribed, heartbeat.owned.as_ref());
        self.admitted(&id).target.extend(hidden.into_iter().flatten());
        let member = self.members.find_by_id(&id)?;
        member.renew_session(cx, &self.id);
        let assignment = (is_complete || reassigned).then(|| member.assigned.keys().copied());
        let assignment = assignment.map(Vec::from_iter);
        let answer = HeartbeatAnswer { member_id: id, epoch: member.epoch, assignment };
        // Kafka resolves in the background, so this answer knows nothing of the result.
        if may_resolve {
            self.resolve_regexes(cx);
        }
        Ok(answer)
    }

    /// A static member inherits from its predecessor, and a known member keeps what it has.
    pub(super) fn enrol(&mut self, cx: &mut Context, mut who: Identity, client: &Client) {
        let id = who.member_id.clone();
        let member = if let Some(predecessor) = self.members.remove_holder(&who) {
            cx.excuse_from_all(&self.id, &predecessor.who.member_id);
            ConsumerMember { who, epoch: 0, previous_epoch: 0, ..predecessor }
        } else if let Some(known) = self.members.take(&id) {
            who.instance_id = who.instance_id.or(known.who.instance_id);
            return self.members.insert(ConsumerMember { who, ..known });
        } else {
            ConsumerMember::new(who)
        };
        self.members.insert(ConsumerMember { client: client.clone(), ..member });
        self.report(cx, GroupChange::Joined { member: id });
    }

    /// Raises the group's epoch if the news call for it. Says whether the subscription changed.
    pub(super) fn update_member(
        &mut self,
        cx: &mut Context,
        id: &Name,
        client: Client,
        update: MemberUpdate,
        classic: Option<ClassicTerms>,
    ) -> bool {
        let vote = update.assignor.or(self.admitted(id).assignor);
        let assignor_before = vote.map(|_| self.assignor(cx.world.settings));
        let member = self.admitted(id);
        (member.client, member.classic) = (client, classic);
        member.rack_id = update.rack_id.or(member.rack_id.take());
        member.rebalance_timeout = update.rebalance_timeout.unwrap_or(member.rebalance_timeout);
        member.assignor = vote;
        let regex = update.regex.map(|regex| Some(regex).filter(|regex| !regex.is_empty()));
        let new_topics = replace(&mut member.topics, update.topics);
        let new_regex = replace(&mut member.regex, regex);
        let regex = member.regex.clone();
        if new_regex {
            self.regexes.track(&self.members);
        }
        // A regex that is new to the group raises the epoch later, once it is resolved.
        if new_topics || new_regex && regex.is_none_or(|regex| self.regexes.is_resolved(&regex)) {
            self.bump_epoch(cx, "a member joined or changed its subscription");
        } else if assignor_before.is_some_and(|before| before != self.assignor_serving(cx, id)) {
            self.bump_epoch(cx, "the members prefer another assignor");
        } else if self.topic_changes_seen != cx.topic_changes {
            self.follow_topics(cx);
        }
        self.topic_changes_seen = cx.topic_changes;
        new_topics || new_regex
    }

    /// KIP-1263: targets are computed at most once in an assignment interval.
    pub(super) fn renew_target(&mut self, cx: &Context, served: &str) {
        let now = cx.world.clock.session();
        let interval = cx.world.settings.group(&self.id).assignment_interval;
        if self.assignment_epoch == self.epoch
            || self.assigned_at.is_some_and(|at| now < at + interval)
        {
            return;
        }
        let assignor = self.assignor_serving(cx, served);
        for (id, target) in assignor.assign(self.subscribers(cx.world.topics)) {
            self.admitted(&id).target = target;
        }
        (self.assignment_epoch, self.assigned_at) = (self.epoch, Some(now));
    }

    /// Says whether the member's assigned partitions changed.
    pub(super) fn reconcile(
        &mut self,
        cx: &mut Context,
        id: &Name,
        subscription_changed: bool,
        owned: Option<&BTreeSet<PartitionId>>,
    ) -> bool {
        let Some(member) = self.members.get(id) else {
            return false;
        };
        if member.has_reached(self.assignment_epoch) && !subscription_changed {
            return false;
        }
        let goal = Goal {
            epoch: self.assignment_epoch,
            topics: self.topics_of(member, cx.world.topics).iter().map(|topic| topic.id).collect(),
            subscription_changed,
            held_by_others: self.wanted_from_others(member).collect(),
            owned,
        };
        let progress =
            |member: &ConsumerMember| (member.epoch, member.state, member.revoking.clone());
        let (assigned_before, progress_before) = (member.assigned.clone(), progress(member));
        let group = self.id.clone();
        let member = self.admitted(id);
        member.reconcile(&goal);
        let reassigned = member.assigned != assigned_before;
        if reassigned || progress(member) != progress_before {
            member.time_revocation(cx, &group);
            self.report(cx, GroupChange::Assigned);
        }
        reassigned
    }

    /// The part of a member's target that others still hold.
    pub(super) fn wanted_from_others(
        &self,
        member: &ConsumerMember,
    ) -> impl Iterator<Item = PartitionId> {
        let others =
            self.members.iter().filter(|other| other.who.member_id != member.who.member_id);
        others.flat_map(ConsumerMember::held).filter(|partition| member.target.contains(partition))
    }
}

pub(super) fn new_member_id(cx: &mut Context) -> Name {
    URL_SAFE_NO_PAD.encode((cx.world.new_uuid)()).into()
}

/// Says whether that changed anything.
fn replace<T: PartialEq>(current: &mut T, update: Option<T>) -> bool {
    update.filter(|update| update != current).map(|update| *current = update).is_some()
}
