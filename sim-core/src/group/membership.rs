//! Takes each membership request to its group, changing the group's protocol where Kafka does.
//!
//! An empty group takes the protocol of whoever joins. A live classic group becomes a KIP-848 group
//! when its first such member joins, and turns back when the last one is gone.

use super::context::Departure;
use super::{
    ClassicGroup, ConsumerGroup, Coordinator, Group, GroupError, Heartbeat, HeartbeatAnswer,
    Identity, Join, Sync,
};
use crate::model::{Call, Name};

impl Coordinator<'_> {
    /// The answer comes as an effect, now or later.
    pub fn join(&mut self, id: &Name, call: &Call, join: Join) {
        let member_id = join.who.member_id.clone();
        match self.groups.get_mut(id) {
            Some(Group::Classic(group)) => group.join(&mut self.cx, call, join),
            Some(Group::Consumer(group)) if !group.is_empty() => {
                if let Some(classic) = group.join_classic_member(&mut self.cx, call, join) {
                    self.groups.insert(id.clone(), Group::Classic(classic));
                }
            }
            _ if member_id.is_empty() => {
                let mut group = ClassicGroup::new(id.clone(), self.cx.world.clock.now());
                group.join(&mut self.cx, call, join);
                self.groups.insert(id.clone(), Group::Classic(group));
            }
            _ => {
                let unknown = GroupError::UnknownMember(member_id.clone());
                self.cx.answer_join(call.clone(), id, member_id, Err(unknown));
            }
        }
    }

    /// The answer comes as an effect, now or later.
    pub fn sync(&mut self, id: &Name, call: &Call, sync: Sync) {
        let accepted = match self.groups.get_mut(id) {
            Some(Group::Classic(group)) => group.sync(&mut self.cx, call, sync),
            Some(Group::Consumer(group)) => group.sync_classic_member(&mut self.cx, call, sync),
            None => Err(GroupError::UnknownMember(sync.who.member_id)),
        };
        if let Err(error) = accepted {
            self.cx.answer_sync(call.clone(), id, Err(error));
        }
    }

    pub fn heartbeat(
        &mut self,
        id: &str,
        who: &Identity,
        generation: i32,
    ) -> Result<(), GroupError> {
        match self.groups.get(id) {
            Some(Group::Classic(group)) => group.heartbeat(&mut self.cx, who, generation),
            Some(Group::Consumer(group)) => {
                group.heartbeat_classic_member(&mut self.cx, who, generation)
            }
            None => Err(GroupError::UnknownMember(who.member_id.clone())),
        }
    }

    /// Gives a result for each of the leavers.
    pub fn leave(&mut self, id: &Name, leavers: &[Identity]) -> Vec<Result<(), GroupError>> {
        let found: Vec<_> = match self.groups.get_mut(id) {
            Some(Group::Classic(group)) => return group.leave(&mut self.cx, leavers),
            Some(Group::Consumer(group)) => leavers.iter().map(|who| group.leaver(who)).collect(),
            None => {
                let unknown =
                    |who: &Identity| Err(GroupError::UnknownMember(who.member_id.clone()));
                leavers.iter().map(unknown).collect()
            }
        };
        self.fence(id, &Vec::from_iter(found.iter().flatten().cloned()), Departure::Left);
        found.into_iter().map(|member| member.map(drop)).collect()
    }

    pub fn consumer_heartbeat(
        &mut self,
        id: &Name,
        heartbeat: Heartbeat,
    ) -> Result<HeartbeatAnswer, GroupError> {
        let mut successor = match self.groups.get_mut(id) {
            Some(Group::Consumer(group)) => return group.heartbeat(&mut self.cx, heartbeat),
            Some(_) if !heartbeat.is_join() => {
                return Err(GroupError::NotOfKind(ConsumerGroup::KIND));
            }
            None if !heartbeat.is_join() => return Err(GroupError::NoSuchGroup),
            Some(Group::Classic(group)) if !group.is_empty() => {
                ConsumerGroup::upgraded(&mut self.cx, group)?
            }
            _ => ConsumerGroup::new(id.clone()),
        };
        // A refused heartbeat leaves the group as it was.
        successor.check_heartbeat(&self.cx, &heartbeat)?;
        if let Some(Group::Classic(predecessor)) = self.groups.get(id) {
            predecessor.stop_timers(&mut self.cx);
        }
        successor.start_timers(&mut self.cx);
        let answer = successor.heartbeat(&mut self.cx, heartbeat);
        self.groups.insert(id.clone(), Group::Consumer(successor));
        answer
    }

    /// With `keep_place`, a static member's partitions wait for it until its session ends.
    pub fn consumer_leave(
        &mut self,
        id: &Name,
        who: &Identity,
        keep_place: bool,
    ) -> Result<(), GroupError> {
        let Group::Consumer(group) = self.groups.get_mut(id).ok_or(GroupError::NoSuchGroup)? else {
            return Err(GroupError::NotOfKind(ConsumerGroup::KIND));
        };
        let member = group.member(who)?.who.member_id.clone();
        if keep_place {
            group.step_out(&mut self.cx, &member);
        } else {
            self.fence(id, &[member], Departure::Left);
        }
        Ok(())
    }

    /// Removes members from a KIP-848 group.
    pub(super) fn fence(&mut self, id: &Name, members: &[Name], departure: Departure) {
        if let Some(Group::Consumer(group)) = self.groups.get_mut(id)
            && let Some(classic) = group.fence(&mut self.cx, members, departure)
        {
            self.groups.insert(id.clone(), Group::Classic(classic));
        }
    }
}
