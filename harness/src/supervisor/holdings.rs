//! What each process holds on the cluster: places in groups, and open transactions.

use std::collections::BTreeMap;

use sim_core::{EventKind, GroupChange, GroupView, Name, TransactionChange, TransactionState};

/// Counts the starts of the program on one cluster, from 0.
pub type ProcessId = usize;

#[derive(Default)]
pub struct Holdings {
    /// Every group, whoever is in it.
    pub groups: BTreeMap<Name, GroupView>,
    members: BTreeMap<Name, ProcessId>,
    transactions: BTreeMap<Name, (ProcessId, TransactionState)>,
}

impl Holdings {
    pub(super) fn note(&mut self, process: Option<ProcessId>, kind: &EventKind) {
        match kind {
            EventKind::Group { change, state } => {
                if let (GroupChange::Joined { member }, Some(process)) = (change, process) {
                    self.members.insert(member.clone(), process);
                }
                self.groups.insert(state.group.clone(), state.clone());
            }
            EventKind::Transaction { change, state } => {
                let id = &state.transactional_id;
                let holder = match change {
                    TransactionChange::Initialized { .. } | TransactionChange::Began => process,
                    _ => self.transactions.get(id).map(|(holder, _)| *holder),
                };
                match holder {
                    Some(holder) => self.transactions.insert(id.clone(), (holder, state.state)),
                    None => self.transactions.remove(id),
                };
            }
            _ => {}
        }
    }

    /// Whether `process` has ever joined a group.
    pub fn has_joined(&self, process: ProcessId) -> bool {
        self.members.values().any(|it| *it == process)
    }

    /// Groups and member ids.
    pub fn members_of(&self, process: ProcessId) -> Vec<(Name, Name)> {
        let members = self.groups.values().flat_map(|group| {
            group.members.iter().map(|member| (group.group.clone(), member.member_id.clone()))
        });
        members.filter(|(_, member)| self.members.get(member) == Some(&process)).collect()
    }

    /// The transactional ids under which `process` has a transaction open.
    pub fn transactions_of(&self, process: ProcessId) -> Vec<Name> {
        let open = (process, TransactionState::Ongoing);
        let ids = self.transactions.iter().filter(|(_, known)| **known == open);
        ids.map(|(id, _)| id.clone()).collect()
    }
}
