//! JoinGroup: who gets in, under which id, and whether that takes a rebalance.

use std::time::Duration;

use bytes::Bytes;

use super::member::{ClassicMember, Protocol, shares_a_protocol, vote};
use super::{ClassicGroup, State};
use crate::group::context::{Context, Departure, Duty};
use crate::group::{GroupError, Identity};
use crate::model::{Call, GroupChange, Name};

/// A member that has never had an answer sends no heartbeats, so it gets this long instead.
const NEW_MEMBER_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Debug)]
pub(crate) struct Join {
    pub who: Identity,
    pub session_timeout: Duration,
    pub rebalance_timeout: Duration,
    pub protocol_type: Name,
    pub protocols: Vec<Protocol>,
    /// KIP-394: a new dynamic member is told its id, and joins again with it.
    pub can_retry_with_id: bool,
    /// KIP-814: a restarted static leader can be told to leave the assignment alone.
    pub can_skip_assignment: bool,
}

/// What a member learns by joining.
#[derive(Clone, Debug, Default)]
pub(crate) struct Generation {
    pub id: i32,
    pub protocol_type: Option<Name>,
    pub protocol: Option<Name>,
    pub leader: Option<Name>,
    /// Only the leader is given these, with their metadata.
    pub members: Vec<(Identity, Bytes)>,
    pub skip_assignment: bool,
}

impl ClassicGroup {
    pub(in crate::group) fn join(&mut self, cx: &mut Context, call: &Call, join: Join) {
        let member_id = join.who.member_id.clone();
        let limit = cx.world.settings.group_max_size;
        if !self.has_room_for(&member_id, limit) {
            self.remove(cx, &member_id, Departure::Evicted);
            let full = GroupError::Full { setting: "group.max.size", limit };
            cx.answer_join(call.clone(), &self.id, Name::default(), Err(full));
        } else if let Err(error) = self.admit(cx, call, join) {
            let is_foreseen = !matches!(error, GroupError::Unforeseen(_));
            let member_id = if is_foreseen { member_id } else { Name::default() };
            cx.answer_join(call.clone(), &self.id, member_id, Err(error));
        }
    }

    /// In the join phase places go to whoever asks first, even ahead of older members.
    fn has_room_for(&self, member_id: &str, limit: usize) -> bool {
        let has_place = |member: &ClassicMember| self.has_generation() || member.join.is_some();
        self.members.len() < limit
            || self.members.get(member_id).is_some_and(has_place)
            || self.members.iter().filter(|member| has_place(member)).count() < limit
    }

    fn admit(&mut self, cx: &mut Context, call: &Call, mut join: Join) -> Result<(), GroupError> {
        self.check_protocols(&join)?;
        if self.invited.contains_key(&join.who.member_id) {
            if join.who.instance_id.is_some() {
                return Err(GroupError::Unforeseen("the member id was given to a dynamic member"));
            }
            self.add(cx, call, join);
        } else if join.who.member_id.is_empty() {
            // Clients recognise their earlier selves by this prefix.
            let prefix = join.who.instance_id.as_ref().unwrap_or(&call.origin.client_id);
            join.who.member_id = format!("{prefix}-{}", (cx.world.new_uuid)()).into();
            self.admit_unknown(cx, call, join);
        } else {
            self.rejoin(cx, call, join)?;
        }
        Ok(())
    }

    fn check_protocols(&self, join: &Join) -> Result<(), GroupError> {
        let offers = self.members.iter().map(|member| &member.protocols[..]);
        let cause = if join.protocol_type.is_empty() || join.protocols.is_empty() {
            "the member offers no protocol type or no protocol"
        } else if !self.is_empty() && self.protocol_type.as_ref() != Some(&join.protocol_type) {
            "the group's members have another protocol type"
        } else if !shares_a_protocol(&join.protocols, offers) {
            "the member shares no assignment strategy with all of the group's members"
        } else {
            return Ok(());
        };
        Err(GroupError::InconsistentProtocol(cause))
    }

    fn admit_unknown(&mut self, cx: &mut Context, call: &Call, join: Join) {
        if let Some(predecessor) = self.members.remove_holder(&join.who) {
            self.replace_static(cx, call, join, predecessor);
        } else if join.who.instance_id.is_none() && join.can_retry_with_id {
            let id = join.who.member_id;
            self.invited.insert(id.clone(), join.session_timeout);
            cx.demand(&self.id, &id, Duty::Heartbeat, join.session_timeout);
            cx.answer_join(call.clone(), &self.id, id, Err(GroupError::MemberIdRequired));
        } else {
            self.add(cx, call, join);
        }
    }

    fn add(&mut self, cx: &mut Context, call: &Call, join: Join) {
        let id = join.who.member_id.clone();
        self.invited.remove(&id);
        self.protocol_type = Some(join.protocol_type.clone());
        self.leader.get_or_insert_with(|| id.clone());
        if let Some(delay) = &mut self.initial_delay {
            delay.member_added = true;
        }
        let member = ClassicMember::new(join.who.clone(), (&call.origin).into());
        self.members.insert(ClassicMember { is_new: true, ..member });
        self.park_join(cx, call, join);
        cx.demand(&self.id, &id, Duty::Heartbeat, NEW_MEMBER_TIMEOUT);
        self.report(cx, GroupChange::Joined { member: id });
        self.rebalance(cx, "a member joined");
    }

    fn rejoin(&mut self, cx: &mut Context, call: &Call, join: Join) -> Result<(), GroupError> {
        let id = &join.who.member_id;
        let reason = if self.members.find(&join.who)?.protocols != join.protocols {
            "a member changed its subscription"
        } else if self.state == State::PreparingRebalance {
            "a member joined again"
        } else if self.is_stable() && self.leads(id) {
            "the leader joined again"
        } else {
            // The member only missed its answer.
            cx.answer_join(call.clone(), &self.id, id.clone(), Ok(self.generation_for(id)));
            return Ok(());
        };
        self.park_join(cx, call, join);
        self.rebalance(cx, reason);
        Ok(())
    }

    /// A restarted static member takes over its assignment, with no rebalance if all else is calm.
    fn replace_static(
        &mut self,
        cx: &mut Context,
        call: &Call,
        join: Join,
        mut old: ClassicMember,
    ) {
        let (old_id, id) = (old.who.member_id.clone(), join.who.member_id.clone());
        let instance = join.who.instance_id.clone().unwrap_or_default();
        let fenced = GroupError::FencedInstance { instance, holder: id.clone() };
        old.refuse_parked(cx, &self.id, old_id.clone(), &fenced);
        cx.excuse(&self.id, &old_id, Duty::Heartbeat);
        let old_leader = self.leader.clone();
        if self.leads(&old_id) {
            self.leader = Some(id.clone());
        }
        let member = ClassicMember { who: join.who.clone(), is_new: false, ..old };
        member.renew_session(cx, &self.id);
        self.members.insert(member);
        let can_skip_assignment = join.can_skip_assignment;
        self.park_join(cx, call, join);
        self.report(cx, GroupChange::Joined { member: id.clone() });
        if !self.is_stable() || vote(self.members.iter()) != self.protocol {
            return self.rebalance(cx, "a static member restarted");
        }
        let mut generation = self.generation_for(&id);
        if can_skip_assignment {
            generation.skip_assignment = self.leads(&id);
        } else {
            // Told that its old self still leads, an older client does not assign.
            (generation.leader, generation.members) = (old_leader, Vec::new());
        }
        self.answer_parked_join(cx, &id, generation);
    }

    fn park_join(&mut self, cx: &mut Context, call: &Call, join: Join) {
        let id = join.who.member_id;
        let member = self.members.get_mut(&id).expect("the caller found or added the member");
        member.protocols = join.protocols;
        member.session_timeout = join.session_timeout;
        member.rebalance_timeout = join.rebalance_timeout;
        // Kafka never answers the earlier request. Here its connection must be set free.
        if let Some(superseded) = member.join.replace(call.clone()) {
            cx.answer_join(superseded, &self.id, id, Err(GroupError::Rebalancing));
        }
    }

    pub(super) fn answer_parked_join(&mut self, cx: &mut Context, id: &Name, answer: Generation) {
        if let Some(call) = self.members.get_mut(id).and_then(|member| member.join.take()) {
            cx.answer_join(call, &self.id, id.clone(), Ok(answer));
        }
    }

    pub(super) fn leads(&self, member_id: &Name) -> bool {
        self.leader.as_ref() == Some(member_id)
    }

    pub(super) fn generation_for(&self, member_id: &Name) -> Generation {
        let with_metadata = |member: &ClassicMember| {
            Some((member.who.clone(), member.metadata(self.protocol.as_ref()?)?.clone()))
        };
        let members = self.leads(member_id).then(|| self.members.iter().filter_map(with_metadata));
        Generation {
            id: self.generation,
            protocol_type: self.protocol_type.clone(),
            protocol: self.protocol.clone(),
            leader: self.leader.clone(),
            members: members.into_iter().flatten().collect(),
            skip_assignment: false,
        }
    }
}
