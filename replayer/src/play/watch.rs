//! What the program has done, as the cluster's events tell it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;

use harness::Observed;
use indexmap::IndexSet;
use kafka_protocol::messages::ApiKey;
use sim_core::{
    ApiName, EndCause, EventKind, Isolation, Name, Offset, OffsetsChange, Outcome, Producer,
    Refusal, Subject, TopicPartition, TransactionChange,
};

use super::gate::Gate;
use crate::words;

/// How many kinds of request a failure lists.
const RECENT_REQUESTS: usize = 8;

#[derive(Default)]
pub struct Watch {
    /// The requests that wait at a gate.
    pub held: Vec<(Gate, Subject)>,
    last_subject: Subject,
    /// Each kind of request once, the latest last.
    requests: IndexSet<String>,
    pub refusals: Vec<Refusal>,
    /// The ids that the program has initialized.
    pub initialized: IndexSet<Name>,
    transactions: HashMap<Name, Transactions>,
    pub writes: Vec<Write>,
    pub group: Option<Name>,
    pub reads: Vec<Reads>,
}

/// The course of one transactional id.
#[derive(Clone, Default)]
pub struct Transactions {
    /// How many have been decided, by whatever cause.
    pub ended: usize,
    /// The id and epoch that the program was last given.
    pub own_identity: Option<Producer>,
    pub last_end: Option<(Outcome, EndCause)>,
    /// The latest offsets, in words, and their outcome once they have one.
    pub offsets: Option<(String, Option<Outcome>)>,
}

/// A batch of transactional records.
pub struct Write {
    pub id: Name,
    /// Counted from 0 for each id.
    pub transaction: usize,
    pub producer: Option<Producer>,
    pub partition: TopicPartition,
    pub offsets: RangeInclusive<Offset>,
}

/// The program's fetches at one isolation level.
pub struct Reads {
    pub isolation: Isolation,
    /// Where it first asked to read each partition.
    pub started_at: BTreeMap<TopicPartition, Offset>,
    /// The offset after the last that it was sent.
    pub reached: BTreeMap<TopicPartition, Offset>,
}

impl Watch {
    pub fn note(&mut self, Observed { process, event, .. }: &Observed) {
        if process.is_some() {
            self.note_own(&event.kind);
        }
        match &event.kind {
            EventKind::Appended { batch, transactional_id: Some(id), state }
                if !batch.is_control() =>
            {
                self.writes.push(Write {
                    id: id.clone(),
                    transaction: self.of(id).ended,
                    producer: batch.producer(),
                    partition: state.partition.clone(),
                    offsets: batch.base_offset()..=batch.last_offset(),
                });
            }
            EventKind::Transaction {
                change: TransactionChange::Decided { outcome, cause },
                state,
            } => {
                let course = self.transactions.entry(state.transactional_id.clone()).or_default();
                course.ended += 1;
                course.last_end = Some((*outcome, *cause));
            }
            EventKind::Offsets {
                change: OffsetsChange::Staged { transactional_id, .. },
                state,
            } => {
                let groups = BTreeSet::from_iter(state.iter().map(|it| &it.group));
                let partitions = words::list(state.iter().map(|it| &it.partition));
                let offsets = format!("offsets of {partitions} for group {}", words::list(groups));
                self.transactions.entry(transactional_id.clone()).or_default().offsets =
                    Some((offsets, None));
            }
            EventKind::Offsets {
                change: OffsetsChange::Completed { transactional_id, outcome },
                ..
            } => {
                let course = self.transactions.entry(transactional_id.clone()).or_default();
                course.offsets.iter_mut().for_each(|(_, end)| *end = Some(*outcome));
            }
            _ => {}
        }
    }

    fn note_own(&mut self, kind: &EventKind) {
        match kind {
            EventKind::Request { api, subject, .. } => self.note_request(*api, subject),
            EventKind::FaultFired { fault, .. } => {
                let gate = Gate::all().find(|gate| gate.name() == **fault);
                self.held.extend(gate.map(|gate| (gate, self.last_subject.clone())));
            }
            EventKind::Refused(refusal) => {
                self.remember(format!("{} refused with {}", refusal.api, refusal.error));
                self.refusals.push(refusal.clone());
            }
            EventKind::Transaction { state, change } => {
                if let TransactionChange::Initialized { .. } = change {
                    self.initialized.insert(state.transactional_id.clone());
                }
                self.transactions.entry(state.transactional_id.clone()).or_default().own_identity =
                    Some(state.producer);
            }
            EventKind::Fetched { partition, isolation, to, .. } => {
                let reached =
                    self.reads_at(*isolation).reached.entry(partition.clone()).or_default();
                *reached = (*to).max(*reached);
            }
            _ => {}
        }
    }

    fn note_request(&mut self, api: ApiName, subject: &Subject) {
        self.remember(describe(api, subject));
        self.last_subject = subject.clone();
        self.group = self.group.take().or_else(|| subject.group.clone());
        if api == ApiKey::Fetch {
            let reads = self.reads_at(subject.isolation.unwrap_or(Isolation::ReadUncommitted));
            for (partition, offset) in &subject.partitions {
                reads.started_at.entry(partition.clone()).or_insert(offset.unwrap_or_default());
            }
        }
    }

    fn remember(&mut self, request: String) {
        self.requests.shift_remove(&request);
        self.requests.insert(request);
        self.requests.drain(..self.requests.len().saturating_sub(RECENT_REQUESTS));
    }

    fn reads_at(&mut self, isolation: Isolation) -> &mut Reads {
        let index =
            self.reads.iter().position(|it| it.isolation == isolation).unwrap_or_else(|| {
                self.reads.push(Reads {
                    isolation,
                    started_at: BTreeMap::new(),
                    reached: BTreeMap::new(),
                });
                self.reads.len() - 1
            });
        &mut self.reads[index]
    }

    /// Its fetches at the level that an actor has, or else at the one that it uses instead.
    pub fn reads_like(&self, isolation: Isolation) -> Option<&Reads> {
        self.reads.iter().find(|it| it.isolation == isolation).or(self.reads.first())
    }

    pub fn of(&self, id: &str) -> Transactions {
        self.transactions.get(id).cloned().unwrap_or_default()
    }

    /// The writes of the transaction that `id` has open.
    pub fn open_writes(&self, id: &str) -> impl Iterator<Item = &Write> {
        let current = self.of(id).ended;
        self.writes.iter().filter(move |it| *it.id == *id && it.transaction == current)
    }

    pub fn held_at(&self, gate: Gate) -> impl Iterator<Item = &Subject> {
        self.held.iter().filter(move |(at, _)| *at == gate).map(|(_, subject)| subject)
    }

    pub fn summary(&self) -> String {
        if self.requests.is_empty() {
            return "it never connected".to_owned();
        }
        format!(
            "its last requests were {}",
            Vec::from_iter(self.requests.iter().cloned()).join("; ")
        )
    }
}

pub fn topics(subject: &Subject) -> BTreeSet<&Name> {
    subject.topics.iter().chain(subject.partitions.iter().map(|(it, _)| &it.topic)).collect()
}

fn describe(api: ApiName, subject: &Subject) -> String {
    let topics = topics(subject);
    let details = [
        subject.outcome.map(|outcome| format!(" ({outcome})")),
        subject.transactional_id.as_ref().map(|id| format!(" as {id}")),
        (api == ApiKey::Produce && subject.transactional_id.is_none())
            .then(|| " outside any transaction".to_owned()),
        (!topics.is_empty()).then(|| format!(" for {}", words::list(topics))),
    ];
    format!("{api}{}", String::from_iter(details.into_iter().flatten()))
}
