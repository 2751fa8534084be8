//! Online migration: members that still speak the classic protocol inside a KIP-848 group, whose
//! generation is their member epoch, and the group's conversion each way.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::heartbeat::new_member_id;
use super::member::{ClassicTerms, MemberState};
use super::{ConsumerGroup, ConsumerMember, MemberUpdate, PartitionId};
use crate::group::classic::{ClassicMember, shares_a_protocol};
use crate::group::context::{Context, Duty};
use crate::group::embedded::{Assignment, PROTOCOL_TYPE, Subscription};
use crate::group::{
    ClassicGroup, Client, Generation, GroupError, Identity, Join, Sync, Synced, TopicLookup,
};
use crate::model::{Call, GroupChange, Name, TopicPartition};

impl ConsumerGroup {
    pub(in crate::group) fn upgraded(
        cx: &mut Context,
        classic: &mut ClassicGroup,
    ) -> Result<Self, GroupError> {
        if !cx.world.settings.consumer_protocol.may_upgrade {
            return Err(GroupError::CannotUpgrade("group.consumer.migration.policy forbids it"));
        } else if !classic.is_of_consumers() {
            return Err(GroupError::CannotUpgrade("its members are not consumers"));
        } else if classic.members().count() > cx.world.settings.group_consumer_max_size {
            return Err(GroupError::CannotUpgrade("it is larger than group.consumer.max.size"));
        }
        classic.refuse_parked(cx, &GroupError::Rebalancing);
        let epoch = classic.generation();
        let mut group = Self { epoch, assignment_epoch: epoch, ..Self::new(classic.id().clone()) };
        let mut taken = BTreeSet::new();
        for member in classic.members() {
            let member = upgrade_member(member, classic, cx.world.topics)?;
            if !member.held().all(|partition| taken.insert(partition)) {
                return Err(GroupError::Unforeseen("the leader gave one partition to two members"));
            }
            group.members.insert(member);
        }
        group.topics = group.subscribed_topics(cx.world.topics);
        Ok(group)
    }

    pub(super) fn can_downgrade(&self, cx: &Context) -> bool {
        cx.world.settings.consumer_protocol.may_downgrade
            && (1..=cx.world.settings.group_max_size).contains(&self.members.len())
            && self.members.iter().all(|member| member.classic.is_some())
    }

    /// The classic group starts with a rebalance if there is a reason for one. A newcomer only
    /// leads it if there is nobody else.
    pub(super) fn downgrade(
        &self,
        cx: &mut Context,
        newcomer: Option<&Name>,
        reason: Option<&str>,
    ) -> ClassicGroup {
        self.stop_timers(cx);
        let members = self.members.iter().filter_map(|member| {
            let terms = member.classic.as_ref()?;
            let mut classic = ClassicMember::new(member.who.clone(), member.client.clone());
            classic.session_timeout = terms.session_timeout;
            classic.rebalance_timeout = member.rebalance_timeout;
            classic.protocols = terms.protocols.clone();
            classic.assignment = terms.encode(member.target.iter(), cx.world.topics);
            Some(classic)
        });
        let mut members: Vec<_> = members.collect();
        members.sort_by_key(|member| Some(&member.who.member_id) == newcomer);
        let mut group = ClassicGroup::downgraded(cx, self.id.clone(), self.epoch, members);
        match reason {
            Some(reason) => group.rebalance(cx, reason),
            None => cx.report(GroupChange::Assigned, group.view()),
        }
        group
    }

    /// Gives the classic group that takes over, if this replaces the last KIP-848 member.
    pub(in crate::group) fn join_classic_member(
        &mut self,
        cx: &mut Context,
        call: &Call,
        mut join: Join,
    ) -> Option<ClassicGroup> {
        let subscription = match self.check_join(cx, &join) {
            Ok(subscription) => subscription,
            Err(error) => {
                let wants_id = error == GroupError::MemberIdRequired;
                let id = if wants_id { new_member_id(cx) } else { Name::default() };
                cx.answer_join(call.clone(), &self.id, id, Err(error));
                return None;
            }
        };
        let replaces_modern = self.members.holder(&join.who).is_some_and(|it| it.classic.is_none());
        let is_known_static = join.who.instance_id.is_some() && !join.who.member_id.is_empty();
        if join.who.member_id.is_empty() {
            join.who.member_id = new_member_id(cx);
        }
        let id = join.who.member_id.clone();
        let client = Client::from(&call.origin);
        if !is_known_static {
            self.enrol(cx, join.who.clone(), &client);
        }
        let protocol = join.protocols.first().map(|protocol| protocol.name.clone());
        let owned = partition_ids(&subscription.owned, cx.world.topics);
        let (update, terms) = news(join, subscription);
        let epoch_before = self.epoch;
        let resubscribed = self.update_member(cx, &id, client, update, Some(terms));
        let downgrades = replaces_modern && self.can_downgrade(cx);
        if !downgrades {
            self.renew_target(cx, &id);
        }
        let is_stale = self.assignment_epoch < self.epoch;
        if !(downgrades && is_stale) {
            self.reconcile(cx, &id, resubscribed, Some(&owned));
        }
        self.answer_join(cx, call, id.clone(), protocol);
        let reason = is_stale.then_some("the assignment is out of date");
        downgrades.then(|| {
            // Kafka converts the group as it was before this request.
            self.epoch = epoch_before;
            self.downgrade(cx, Some(&id), reason)
        })
    }

    fn check_join(&self, cx: &Context, join: &Join) -> Result<Subscription, GroupError> {
        let protocol = &cx.world.settings.consumer_protocol;
        if !protocol.may_upgrade && !protocol.may_downgrade {
            let cause = "the group uses KIP-848, and group.consumer.migration.policy is disabled";
            return Err(GroupError::InconsistentProtocol(cause));
        }
        self.check_room(cx, &join.who)?;
        let offers = self.members.iter().filter_map(|it| Some(&it.classic.as_ref()?.protocols[..]));
        if *join.protocol_type != *PROTOCOL_TYPE || !shares_a_protocol(&join.protocols, offers) {
            let cause = "the member shares no assignment strategy with the group's classic members";
            return Err(GroupError::InconsistentProtocol(cause));
        }
        match (join.who.member_id.is_empty(), join.who.instance_id.is_some()) {
            (true, false) if join.can_retry_with_id => return Err(GroupError::MemberIdRequired),
            (false, true) => _ = self.members.find(&join.who)?,
            _ => {}
        }
        let subscription = join.protocols.first().and_then(|it| Subscription::parse(&it.metadata));
        subscription.ok_or(GroupError::InconsistentProtocol("the subscription is malformed"))
    }

    /// Nobody leads, so the member goes straight on to SyncGroup.
    fn answer_join(&self, cx: &mut Context, call: &Call, id: Name, protocol: Option<Name>) {
        let Some(member) = self.members.get(&id) else {
            return;
        };
        member.renew_session(cx, &self.id);
        cx.excuse(&self.id, &id, Duty::Rejoin);
        cx.demand(&self.id, &id, Duty::Sync, member.rebalance_timeout);
        let protocol_type = Some(PROTOCOL_TYPE.into());
        let generation =
            Generation { id: member.epoch, protocol_type, protocol, ..Default::default() };
        cx.answer_join(call.clone(), &self.id, id, Ok(generation));
    }

    pub(in crate::group) fn sync_classic_member(
        &self,
        cx: &mut Context,
        call: &Call,
        sync: Sync,
    ) -> Result<(), GroupError> {
        let (member, terms) = self.classic_member(&sync.who, sync.generation)?;
        sync.check_protocol(Some(PROTOCOL_TYPE), terms.protocols.first().map(|it| &*it.name))?;
        // A member learns from this answer what to revoke, so it may be behind then.
        if member.epoch < self.assignment_epoch && member.state != MemberState::Unrevoked {
            return Err(self.demand_rejoin(cx, member));
        }
        cx.excuse(&self.id, &member.who.member_id, Duty::Sync);
        member.renew_session(cx, &self.id);
        let assignment = terms.encode(member.assigned.keys(), cx.world.topics);
        let synced =
            Synced { protocol_type: sync.protocol_type, protocol: sync.protocol, assignment };
        cx.answer_sync(call.clone(), &self.id, Ok(synced));
        Ok(())
    }

    pub(in crate::group) fn heartbeat_classic_member(
        &self,
        cx: &mut Context,
        who: &Identity,
        generation: i32,
    ) -> Result<(), GroupError> {
        let (member, _) = self.classic_member(who, generation)?;
        member.renew_session(cx, &self.id);
        let can_progress = match member.state {
            MemberState::Stable => false,
            MemberState::Unrevoked => true,
            MemberState::Unreleased => self.wanted_from_others(member).next().is_none(),
        };
        if can_progress || member.epoch < self.assignment_epoch {
            return Err(self.demand_rejoin(cx, member));
        }
        Ok(())
    }

    fn classic_member(
        &self,
        who: &Identity,
        generation: i32,
    ) -> Result<(&ConsumerMember, &ClassicTerms), GroupError> {
        let member = self.members.find(who)?;
        let not_classic = || GroupError::NotClassicMember(who.member_id.clone());
        let terms = member.classic.as_ref().ok_or_else(not_classic)?;
        member.check_epoch(generation)?;
        Ok((member, terms))
    }

    fn demand_rejoin(&self, cx: &mut Context, member: &ConsumerMember) -> GroupError {
        let id = &member.who.member_id;
        if !cx.is_demanded(&self.id, id, Duty::Rejoin) {
            cx.demand(&self.id, id, Duty::Rejoin, member.rebalance_timeout);
        }
        GroupError::Rebalancing
    }
}

impl ClassicTerms {
    fn encode<'a>(
        &self,
        ids: impl Iterator<Item = &'a PartitionId>,
        topics: &dyn TopicLookup,
    ) -> Bytes {
        Assignment::encode(self.version, &PartitionId::named(ids.copied(), topics))
    }
}

fn partition_ids(partitions: &[TopicPartition], topics: &dyn TopicLookup) -> BTreeSet<PartitionId> {
    partitions.iter().filter_map(|partition| PartitionId::of(partition, topics)).collect()
}

/// What a JoinGroup says, in the terms of a KIP-848 heartbeat.
fn news(join: Join, subscription: Subscription) -> (MemberUpdate, ClassicTerms) {
    let Join { session_timeout, protocols, .. } = join;
    let update = MemberUpdate {
        rack_id: subscription.rack_id,
        rebalance_timeout: Some(join.rebalance_timeout),
        topics: Some(subscription.topics.into_iter().collect()),
        regex: Some(Name::default()),
        assignor: None,
    };
    (update, ClassicTerms { session_timeout, protocols, version: subscription.version })
}

fn upgrade_member(
    member: &ClassicMember,
    group: &ClassicGroup,
    topics: &dyn TopicLookup,
) -> Result<ConsumerMember, GroupError> {
    let malformed = || GroupError::CannotUpgrade("a subscription or assignment is malformed");
    let assignment = Assignment::parse(&member.assignment).ok_or_else(malformed)?;
    if assignment.has_user_data {
        return Err(GroupError::CannotUpgrade("its assignor's user data would be lost"));
    }
    let metadata = group.protocol().and_then(|protocol| member.metadata(protocol));
    let metadata = metadata.ok_or(GroupError::Unforeseen("the group has no protocol yet"))?;
    let subscription = Subscription::parse(metadata).ok_or_else(malformed)?;
    let target = partition_ids(&assignment.partitions, topics);
    let epoch = group.generation();
    Ok(ConsumerMember {
        client: member.client.clone(),
        rack_id: subscription.rack_id,
        topics: subscription.topics.into_iter().collect(),
        classic: Some(ClassicTerms {
            session_timeout: member.session_timeout,
            protocols: member.protocols.clone(),
            version: subscription.version,
        }),
        epoch,
        previous_epoch: epoch,
        rebalance_timeout: member.rebalance_timeout,
        assigned: target.iter().map(|&partition| (partition, epoch)).collect(),
        target,
        ..ConsumerMember::new(member.who.clone())
    })
}
