//! What the program has done, as the cluster's events tell it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Range, RangeInclusive};
use std::time::{Duration, Instant};

use harness::Observed;
use indexmap::{IndexMap, IndexSet};
use kafka_protocol::messages::ApiKey;
use sim_core::{
    ApiName, EndCause, ErrorName, EventKind, Isolation, Name, Offset, OffsetView, OffsetsChange,
    Outcome, Producer, Subject, TopicPartition, TransactionChange,
};

use super::gate::{Gate, SCRIPT};
use super::role::injected_by;
use crate::words;

/// How many kinds of request a failure lists.
const RECENT_REQUESTS: usize = 8;

pub type Offsets = BTreeMap<TopicPartition, Offset>;

#[derive(Default)]
pub struct Watch {
    /// The requests that wait at a gate.
    pub held: Vec<(Gate, Subject)>,
    /// Each kind of request once, the latest last.
    requests: IndexSet<String>,
    last_change: Option<Instant>,
    /// The topics that it has asked about.
    pub named: BTreeSet<Name>,
    pub refusals: Vec<(ApiName, ErrorName)>,
    /// The ids that the program has initialized, and whether that still counts.
    pub initialized: IndexMap<Name, bool>,
    transactions: HashMap<Name, Transactions>,
    pub writes: Vec<Write>,
    pub group: Option<Name>,
    pub reads: Vec<Reads>,
    pub committed: Offsets,
    /// The offsets that it last tried to put into a transaction.
    pub attempted: Offsets,
    /// How often it has moved an offset outside any transaction.
    pub plain_commits: usize,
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

/// A batch that no scripted actor wrote.
pub struct Write {
    /// Empty outside transactions, and `None` for input that we fed.
    pub id: Option<Name>,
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
    pub started_at: Offsets,
    /// The offsets of each reply.
    pub served: BTreeMap<TopicPartition, Vec<Range<Offset>>>,
}

impl Watch {
    pub fn note(&mut self, Observed { at, process, event }: &Observed) {
        if process.is_some() {
            self.note_own(&event.kind);
        }
        match &event.kind {
            EventKind::Appended { batch, transactional_id, state }
                if !batch.is_control()
                    && event.origin.as_ref().is_none_or(|it| it.listener != SCRIPT) =>
            {
                let id = process.map(|_| transactional_id.clone().unwrap_or_default());
                self.writes.push(Write {
                    transaction: id.as_ref().map_or(0, |id| self.of(id).ended),
                    id,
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
            EventKind::Offsets { change, state } => {
                return self.note_offsets(*at, process.is_some(), change, state);
            }
            EventKind::Appended { .. } | EventKind::Transaction { .. } => {}
            EventKind::Refused(_) | EventKind::Fetched { .. } | EventKind::Group { .. } => {}
            _ => return,
        }
        self.last_change = Some(*at);
    }

    fn note_offsets(
        &mut self,
        at: Instant,
        is_own: bool,
        change: &OffsetsChange,
        state: &[OffsetView],
    ) {
        let is_own = match change {
            OffsetsChange::Staged { transactional_id, .. } => {
                let groups = BTreeSet::from_iter(state.iter().map(|it| &it.group));
                let partitions = words::list(state.iter().map(|it| &it.partition));
                let offsets = format!("offsets of {partitions} for group {}", words::list(groups));
                self.transactions.entry(transactional_id.clone()).or_default().offsets =
                    Some((offsets, None));
                false
            }
            OffsetsChange::Completed { transactional_id, outcome } => {
                let course = self.transactions.entry(transactional_id.clone()).or_default();
                course.offsets.iter_mut().for_each(|(_, end)| *end = Some(*outcome));
                self.initialized.contains_key(transactional_id)
            }
            _ => is_own,
        };
        let before = self.committed.clone();
        let committed = state.iter().filter_map(|it| Some((it.partition.clone(), it.committed?)));
        self.committed.extend(committed.filter(|_| is_own));
        // Many programs commit the same offsets on a timer for ever.
        if self.committed != before {
            self.plain_commits += usize::from(*change == OffsetsChange::Committed);
            self.last_change = Some(at);
        }
    }

    fn note_own(&mut self, kind: &EventKind) {
        match kind {
            EventKind::Request { api, subject, .. } => self.note_request(*api, subject),
            EventKind::FaultFired { fault, api, firing, .. } => {
                let gate = Gate::all().find(|gate| gate.name() == **fault);
                self.held.extend(gate.map(|gate| (gate, firing.subject.clone())));
                if let Some(error) = injected_by(&firing.fault) {
                    self.note_refusal(*api, error);
                }
            }
            EventKind::Refused(refusal) => self.note_refusal(refusal.api, refusal.error),
            EventKind::Transaction { state, change } => {
                if let TransactionChange::Initialized { .. } = change {
                    self.initialized.insert(state.transactional_id.clone(), true);
                }
                self.transactions.entry(state.transactional_id.clone()).or_default().own_identity =
                    Some(state.producer);
            }
            EventKind::Fetched { partition, isolation, from, to, .. } => {
                let served = &mut self.reads_at(*isolation).served;
                served.entry(partition.clone()).or_default().push(*from..*to);
            }
            _ => {}
        }
    }

    fn note_refusal(&mut self, api: ApiName, error: ErrorName) {
        self.remember(format!("{api} refused with {error}"));
        self.refusals.push((api, error));
    }

    fn note_request(&mut self, api: ApiName, subject: &Subject) {
        self.remember(describe(api, subject));
        self.named.extend(topics(subject).into_iter().cloned());
        self.group = self.group.take().or_else(|| subject.group.clone());
        if api == ApiKey::TxnOffsetCommit {
            let offsets =
                subject.partitions.iter().filter_map(|(of, at)| Some((of.clone(), (*at)?)));
            self.attempted.extend(offsets);
        } else if api == ApiKey::Fetch {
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
        let known = self.reads.iter().position(|it| it.isolation == isolation);
        let index = known.unwrap_or_else(|| {
            let (started_at, served) = Default::default();
            self.reads.push(Reads { isolation, started_at, served });
            self.reads.len() - 1
        });
        &mut self.reads[index]
    }

    /// Its fetches at the level that an actor has, or else at the one that it uses instead.
    pub fn reads_like(&self, isolation: Isolation) -> Option<&Reads> {
        self.reads.iter().find(|it| it.isolation == isolation).or(self.reads.first())
    }

    /// How often it was sent a record.
    pub fn times_read(&self, isolation: Isolation, of: &TopicPartition, offset: Offset) -> usize {
        let served = self.reads_like(isolation).and_then(|reads| reads.served.get(of));
        served.into_iter().flatten().filter(|range| range.contains(&offset)).count()
    }

    pub fn of(&self, id: &str) -> Transactions {
        self.transactions.get(id).cloned().unwrap_or_default()
    }

    /// Whether a batch belongs to a transaction that is still open, or to none.
    pub fn is_open(&self, write: &Write) -> bool {
        write.id.as_ref().is_some_and(|id| write.transaction == self.of(id).ended)
    }

    pub fn held_at(&self, gate: Gate) -> impl Iterator<Item = &Subject> {
        self.held.iter().filter(move |(at, _)| *at == gate).map(|(_, subject)| subject)
    }

    /// Whether nothing has been written, read, committed or refused for so long.
    pub fn is_quiet_for(&self, span: Duration) -> bool {
        self.last_change.is_none_or(|at| at.elapsed() > span)
    }

    /// Starts the quiet anew.
    pub fn stir(&mut self) {
        self.last_change = Some(Instant::now());
    }

    pub fn summary(&self) -> String {
        if self.requests.is_empty() {
            return "it never connected".to_owned();
        }
        let requests = Vec::from_iter(self.requests.iter().cloned());
        format!("its last requests were {}", requests.join("; "))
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
