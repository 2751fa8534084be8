//! A story in progress beside a program.

use std::collections::{HashMap, HashSet};

use sim_core::{Name, Offset, Record, Subject, TopicPartition};

use super::gate::Gate;
use super::ledger::Ledger;
use super::program::{Program, Records, is_internal};
use super::rehearsal::Notes;
use super::role::Role;
use super::watch::{Offsets, Watch};
use crate::names::{Kind, Names};

pub struct Play<'s> {
    pub roles: &'s [Role<'s>],
    pub program: Program<'s>,
    /// The rehearsal's notes on each action, and the number of the present one.
    pub notes: &'s [Notes],
    pub now: usize,
    pub ledger: Ledger,
    /// The user's input records, which take the place of the story's, and how many have been used.
    pub payloads: Vec<Record>,
    pub payloads_used: usize,
    pub memory: Memory,
}

/// How far the program's doings have been matched with the story's.
#[derive(Default)]
pub struct Memory {
    /// The played actors that have initialized, and those whose last action was refused.
    pub initialized: HashSet<String>,
    pub refused: HashSet<String>,
    /// How many of the watch's refusals, plain commits and writes belong to earlier actions.
    pub refusals: usize,
    pub plain_commits: usize,
    pub writes: usize,
    /// How many records the story's plain producers have sent to each topic.
    pub plain_records: HashMap<String, i64>,
    /// The program's committed offsets when the story last had it commit.
    pub settled: Offsets,
    /// How often the story has had it read each record, and which readings it still owes.
    pub readings: HashMap<(TopicPartition, Offset), usize>,
    pub owed: Vec<(TopicPartition, Offset)>,
    /// Whether it has been killed since the story last had it commit.
    pub has_died: bool,
    pub last_input: Records,
    /// The actor that last sent each group's offsets.
    pub offsets_sender: HashMap<String, String>,
    /// For each group, what an offset that a scripted consumer reached in the story is now.
    pub offsets: HashMap<(String, TopicPartition, i64), i64>,
    /// The story's topics in which offsets have shifted, because the program was fed again.
    pub refed: HashSet<String>,
}

impl<'s> Play<'s> {
    pub fn role(&self, actor: &str) -> Option<&'s Role<'s>> {
        self.roles.iter().find(|role| role.actor == actor)
    }

    pub fn settle_offsets(&mut self) {
        self.memory.settled.clone_from(&self.program.watch.committed);
        self.memory.has_died = false;
    }

    pub fn is_written_by_program(&self, topic: &str) -> bool {
        self.roles.iter().any(|role| role.writes.contains(topic))
    }

    /// Whether one of the story's topics holds just the records that the story says.
    pub fn is_literal(&self, topic: &str) -> bool {
        !self.is_written_by_program(topic) && !self.memory.refed.contains(topic)
    }

    pub fn ids(&self, names: &Names, role: &Role) -> Ids {
        let chosen = |role: &Role| match role.id {
            Some(id) => names.chosen(Kind::TransactionalId, id).map(Name::from),
            None => role.is_producer().then(Name::default),
        };
        let others = self.roles.iter().filter(|other| other.id != role.id);
        let must_wait = |it: &Role| it.is_successor && !self.memory.initialized.contains(it.actor);
        Ids {
            own: chosen(role),
            of_others: others.filter_map(chosen).collect(),
            may_initialize: !must_wait(role),
        }
    }

    /// Whether a topic of the program's can be the story's `topic`.
    pub fn may_stand_for(names: &Names, watch: &Watch, topic: &str, own: &str) -> bool {
        match names.chosen(Kind::Topic, topic) {
            Some(chosen) => chosen == own,
            None if watch.named.contains(topic) => topic == own,
            None => !is_internal(own) && !names.is_taken(Kind::Topic, own),
        }
    }
}

/// Tells one actor's requests from those of the program's other producers.
pub struct Ids {
    /// Empty for a producer that has no transactions.
    pub own: Option<Name>,
    pub of_others: Vec<Name>,
    may_initialize: bool,
}

impl Ids {
    pub fn owns(&self, id: &Name) -> bool {
        self.own.as_ref().map_or(!id.is_empty() && !self.of_others.contains(id), |own| own == id)
    }

    pub fn sent(&self, subject: &Subject) -> bool {
        self.owns(&subject.transactional_id.clone().unwrap_or_default())
    }

    /// Whether a request may pass while this actor acts: its own through `gates`, and any first
    /// init. A second one would take back an id that the story has given to another.
    pub fn passing<'a>(
        &'a self,
        gates: &'a [Gate],
    ) -> impl Fn(&Watch, Gate, &Subject) -> bool + 'a {
        move |watch, gate, subject| {
            let id = subject.transactional_id.as_ref();
            let is_first = id.is_none_or(|id| watch.initialized.get(id) != Some(&true));
            gate == Gate::Init && is_first && self.may_initialize
                || gates.contains(&gate) && self.sent(subject)
        }
    }

    /// What is awaited, in words.
    pub fn cue(&self, role: &Role, what: &str) -> String {
        let id = self.own.as_ref().filter(|id| !id.is_empty());
        let id = id.map_or(String::new(), |id| format!(", with transactional.id {id}"));
        format!("{what} as {}{id}", role.actor)
    }
}
