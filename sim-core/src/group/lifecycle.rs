//! What happens to groups without their members asking: timeouts, failover and operators.

use super::context::{Departure, Timer};
use super::{Coordinator, Group, GroupError};
use crate::model::{GroupChange, Name};

impl Coordinator<'_> {
    pub fn fire_due_timers(&mut self) {
        while let Some((id, timer)) = self.cx.timers.pop_due(self.cx.world.clock.session()) {
            match (self.groups.get_mut(&id), timer) {
                (Some(Group::Classic(group)), timer) => group.on_timer(&mut self.cx, timer),
                (_, Timer::Member(member, _)) => self.fence(&id, &[member], Departure::Evicted),
                (_, Timer::JoinPhase | Timer::SyncPhase) => {}
            }
        }
    }

    /// The chosen groups lost their coordinator. Nobody times out until they are loaded again.
    pub fn unload(&mut self, is_chosen: impl Fn(&str) -> bool) {
        for (_, group) in self.groups.iter_mut().filter(|(id, _)| is_chosen(id)) {
            match group {
                Group::Classic(group) => {
                    group.refuse_parked(&mut self.cx, &GroupError::CoordinatorMoved);
                    group.stop_timers(&mut self.cx);
                }
                Group::Consumer(group) => group.stop_timers(&mut self.cx),
            }
        }
    }

    /// The chosen groups have a coordinator again, and every session starts afresh.
    pub fn load(&mut self, is_chosen: impl Fn(&str) -> bool) {
        for (_, group) in self.groups.iter().filter(|(id, _)| is_chosen(id)) {
            match group {
                Group::Classic(group) => group.start_timers(&mut self.cx),
                Group::Consumer(group) => group.start_timers(&mut self.cx),
            }
        }
    }

    pub fn evict(&mut self, id: &Name, members: &[Name]) {
        match self.groups.get_mut(id) {
            Some(Group::Classic(group)) => group.evict(&mut self.cx, members),
            _ => self.fence(id, members, Departure::Evicted),
        }
    }

    pub fn rebalance(&mut self, id: &str, reason: &str) {
        match self.groups.get_mut(id) {
            Some(Group::Classic(group)) if group.has_generation() => {
                group.rebalance(&mut self.cx, reason);
            }
            Some(Group::Consumer(group)) if !group.is_empty() => {
                group.bump_epoch(&mut self.cx, reason);
            }
            _ => {}
        }
    }

    pub fn delete(&mut self, id: &Name) -> Result<(), GroupError> {
        if !self.groups.get(id).ok_or(GroupError::NoSuchGroup)?.is_empty() {
            return Err(GroupError::NotEmpty);
        }
        let slots = self.offsets.of_group(id);
        let keys: Vec<_> = slots.map(|(partition, _)| (partition.clone(), id.clone())).collect();
        self.remove_offsets(&keys);
        self.remove_group(id);
        Ok(())
    }

    pub(super) fn remove_group(&mut self, id: &Name) {
        let Some(group) = self.groups.remove(id) else {
            return;
        };
        if let Group::Classic(group) = &group {
            group.stop_timers(&mut self.cx);
        }
        self.cx.report(GroupChange::Deleted, group.view(self.cx.world.topics));
    }
}
