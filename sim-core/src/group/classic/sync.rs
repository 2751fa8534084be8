//! SyncGroup: followers wait until the leader brings everybody's assignment.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::{ClassicGroup, State};
use crate::group::context::Context;
use crate::group::{GroupError, Identity};
use crate::model::records::Draft;
use crate::model::{Call, GroupChange, Name};

#[derive(Clone, Debug)]
pub(crate) struct Sync {
    pub who: Identity,
    pub generation: i32,
    pub protocol_type: Option<Name>,
    pub protocol: Option<Name>,
    /// By member id. Only the leader's count.
    pub assignments: BTreeMap<Name, Bytes>,
    /// The largest batch that the coordinator could write to its log, if it could write at all.
    pub room: Option<usize>,
}

impl Sync {
    /// Older versions name no protocol, and pass.
    pub(in crate::group) fn check_protocol(
        &self,
        protocol_type: Option<&str>,
        protocol: Option<&str>,
    ) -> Result<(), GroupError> {
        let differs = |sent: &Option<Name>, agreed: Option<&str>| {
            sent.as_deref().zip(agreed).is_some_and(|(sent, agreed)| sent != agreed)
        };
        if differs(&self.protocol_type, protocol_type) || differs(&self.protocol, protocol) {
            return Err(GroupError::InconsistentProtocol("JoinGroup agreed on another protocol"));
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Synced {
    pub protocol_type: Option<Name>,
    pub protocol: Option<Name>,
    pub assignment: Bytes,
}

impl ClassicGroup {
    pub(in crate::group) fn sync(
        &mut self,
        cx: &mut Context,
        call: &Call,
        sync: Sync,
    ) -> Result<(), GroupError> {
        let assignment = self.current_member(&sync.who, sync.generation)?.assignment.clone();
        sync.check_protocol(self.protocol_type.as_deref(), self.protocol.as_deref())?;
        if !self.has_generation() {
            return Err(GroupError::Rebalancing);
        }
        let id = &sync.who.member_id;
        self.unsynced.remove(id);
        if self.unsynced.is_empty() {
            self.stop_phase_timer(cx);
        }
        if self.is_stable() {
            cx.answer_sync(call.clone(), &self.id, Ok(Synced { assignment, ..self.synced() }));
            return Ok(());
        }
        let member = self.members.get_mut(id).expect("it was found above");
        if let Some(superseded) = member.sync.replace(call.clone()) {
            cx.answer_sync(superseded, &self.id, Err(GroupError::Rebalancing));
        }
        if self.leads(id)
            && let Err(error) = self.assign(cx, sync.assignments, sync.room)
        {
            self.refuse_parked(cx, &error);
            self.rebalance(cx, "the assignment could not be stored");
        }
        Ok(())
    }

    fn assign(
        &mut self,
        cx: &mut Context,
        mut assignments: BTreeMap<Name, Bytes>,
        room: Option<usize>,
    ) -> Result<(), GroupError> {
        let limit = room.ok_or(GroupError::CannotStore)?;
        for member in self.members.iter_mut() {
            member.assignment = assignments.remove(&member.who.member_id).unwrap_or_default();
        }
        let now = cx.world.clock.now();
        let (key, value) = self.record(now);
        let size = Draft::of_state(vec![(key, Some(value))], None, now).len();
        if size > limit {
            return Err(GroupError::TooLarge { size, limit });
        }
        let synced = self.synced();
        for member in self.members.iter_mut() {
            if let Some(call) = member.sync.take() {
                let assignment = member.assignment.clone();
                cx.answer_sync(call, &self.id, Ok(Synced { assignment, ..synced.clone() }));
                member.renew_session(cx, &self.id);
            }
        }
        self.state = State::Stable;
        self.report(cx, GroupChange::Assigned);
        Ok(())
    }

    /// The generation ends before it got its assignment.
    pub(super) fn abandon_sync(&mut self, cx: &mut Context) {
        for member in self.members.iter_mut() {
            member.assignment = Bytes::new();
            if let Some(call) = member.sync.take() {
                cx.answer_sync(call, &self.id, Err(GroupError::Rebalancing));
                member.renew_session(cx, &self.id);
            }
        }
    }

    fn synced(&self) -> Synced {
        Synced {
            protocol_type: self.protocol_type.clone(),
            protocol: self.protocol.clone(),
            assignment: Bytes::new(),
        }
    }
}
