//! What a run left behind: all that it is judged and diagnosed on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use harness::ProcessId;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;
use serde::{Deserialize, Serialize};
use sim_core::{
    Event, EventKind, GroupChange, History, Isolation, Name, Offset, OffsetsChange, Outcome,
    TopicPartition, TransactionChange, TransactionState,
};

use crate::schedule::{Exchange, Injection};
use crate::setup::Setup;
use crate::workload::Records;

pub type Offsets = BTreeMap<TopicPartition, Offset>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Finished {
    /// Why the run did not reach its end.
    pub failure: Option<String>,
    #[serde(skip)]
    pub output: Records,
    #[serde(skip)]
    pub input: Records,
    /// The output when the app did no more by itself, and had to be restarted.
    #[serde(skip)]
    pub output_while_idle: Option<Records>,
    /// The number of committed output records after the first wave.
    pub first_outputs: usize,
    /// How many faults fired in each episode that began.
    pub fired: Vec<usize>,
    /// Topics that its group was assigned and never committed.
    pub uncommitted_topics: BTreeSet<Name>,
    pub committed: Offsets,
    /// Committed offsets pass every record that the app reads.
    pub covered: bool,
    /// Every committed offset points at the last record, and not past it.
    pub one_short: bool,
    /// The app ignored the input that was there when it started.
    pub skipped_input: bool,
    /// It hung within a transaction after a lost connection, and was restarted.
    pub client_hung: bool,
    pub connected: bool,
    pub fetched: bool,
    pub longest_silence: Duration,
    pub duration: Duration,
    pub trace: Trace,
    #[serde(skip)]
    pub history: Option<History>,
    #[serde(skip)]
    pub log: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Trace {
    pub moments: Vec<Moment>,
    /// The partitions of each open transaction.
    #[serde(skip)]
    open: BTreeMap<Name, Vec<TopicPartition>>,
    /// Transactions whose commit is decided, and whose offsets do not count yet.
    #[serde(skip)]
    committing: BTreeSet<Name>,
    #[serde(skip)]
    restoring: BTreeSet<(Option<ProcessId>, Name)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Moment {
    /// The process whose request caused it.
    pub process: Option<ProcessId>,
    pub fact: Option<Fact>,
    /// For reports.
    #[serde(skip)]
    pub event: Option<Arc<Event>>,
}

/// What an event says of the app.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    /// Something that we did or saw, as a sentence.
    Note(String),
    /// A fault fired, when these offsets were committed.
    Struck(Injection, Offsets),
    /// A request of the kinds that recovery is made of.
    Asked(Exchange),
    /// Its first Fetch of a topic that is not an input.
    Restoring(Name),
    Joined,
    /// Its InitProducerId fenced an earlier producer.
    TookOver,
    /// It asked for its offsets while a commit's markers were on their way.
    AskedDuringCommit,
    /// It was told to ask again, since they were.
    WaitedForCommit,
    /// A write was taken for a retry, and not stored.
    Deduplicated,
    /// It asked for committed offsets, or to `reset` its position, for a log's start or end.
    Located {
        partitions: Vec<TopicPartition>,
        reset: bool,
    },
    FetchedInput {
        partition: TopicPartition,
        from: Offset,
        to: Offset,
        uncommitted: bool,
    },
    Wrote {
        topic: Name,
        is_output: bool,
        transaction: Option<Name>,
    },
    /// By OffsetCommit, outside any transaction.
    CommittedOffsets,
    /// A TxnOffsetCommit arrived.
    SentOffsets {
        version: i16,
    },
    StagedOffsets {
        transaction: Name,
        identified: bool,
    },
    Decided {
        transaction: Name,
        outcome: Outcome,
    },
    /// It added a partition that its open transaction already had, as it does when it believes that
    /// it has begun another.
    Abandoned,
}

impl Trace {
    pub fn record(&mut self, setup: &Setup, process: Option<ProcessId>, event: Arc<Event>) {
        if let EventKind::Transaction { state, .. } = &event.kind {
            let open = (state.state == TransactionState::Ongoing).then(|| state.partitions.clone());
            self.open.insert(state.transactional_id.clone(), open.unwrap_or_default());
            match state.state {
                TransactionState::PrepareCommit => {
                    self.committing.insert(state.transactional_id.clone())
                }
                _ => self.committing.remove(&state.transactional_id),
            };
        }
        let fact = self.fact(setup, process, &event.kind);
        if matches!(fact, Some(Fact::Located { reset: false, .. })) && !self.committing.is_empty() {
            self.moments.push(Moment { process, fact: Some(Fact::AskedDuringCommit), event: None });
        }
        // Polls and heartbeats never stop, and tell nothing afterwards.
        if fact.is_some() || !matches!(event.kind, EventKind::Request { .. }) {
            self.moments.push(Moment { process, fact, event: Some(event) });
        }
    }

    fn fact(
        &mut self,
        setup: &Setup,
        process: Option<ProcessId>,
        kind: &EventKind,
    ) -> Option<Fact> {
        Some(match kind {
            EventKind::Duplicate { .. } => Fact::Deduplicated,
            EventKind::Group { change: GroupChange::Joined { .. }, .. } => Fact::Joined,
            EventKind::Transaction {
                change: TransactionChange::Initialized { fenced: Some(_) },
                ..
            } => Fact::TookOver,
            EventKind::Refused(refusal) if refusal.error == ResponseError::UnstableOffsetCommit => {
                Fact::WaitedForCommit
            }
            EventKind::Request { api, version, subject, .. } => {
                let mut named = subject.partitions.iter().map(|(partition, _)| partition);
                let reset = *api == ApiKey::ListOffsets;
                if reset || *api == ApiKey::OffsetFetch {
                    Fact::Located { partitions: named.cloned().collect(), reset }
                } else if *api == ApiKey::TxnOffsetCommit {
                    Fact::SentOffsets { version: *version }
                } else if *api == ApiKey::Fetch {
                    let mut others = named.map(|it| &it.topic).filter(|it| !setup.is_input(it));
                    Fact::Restoring(
                        others.find(|&it| self.restoring.insert((process, it.clone())))?.clone(),
                    )
                } else if *api == ApiKey::InitProducerId {
                    Fact::Asked(Exchange::InitProducer)
                } else if *api == ApiKey::JoinGroup {
                    Fact::Asked(Exchange::JoinGroup)
                } else if subject.outcome == Some(Outcome::Abort) {
                    Fact::Asked(Exchange::Abort)
                } else {
                    let open = self.open.get(subject.transactional_id.as_ref()?)?;
                    let again =
                        *api == ApiKey::AddPartitionsToTxn && named.any(|it| open.contains(it));
                    again.then_some(Fact::Abandoned)?
                }
            }
            EventKind::Fetched { partition, isolation, from, to }
                if setup.is_input(&partition.topic) =>
            {
                let uncommitted = *isolation == Isolation::ReadUncommitted;
                Fact::FetchedInput {
                    partition: partition.clone(),
                    from: *from,
                    to: *to,
                    uncommitted,
                }
            }
            EventKind::Appended { batch, transactional_id, state } if batch.marker().is_none() => {
                Fact::Wrote {
                    topic: state.partition.topic.clone(),
                    is_output: setup.is_output(&state.partition.topic),
                    transaction: transactional_id.clone().filter(|_| batch.is_transactional()),
                }
            }
            EventKind::Offsets { change: OffsetsChange::Committed, .. } => Fact::CommittedOffsets,
            EventKind::Offsets {
                change: OffsetsChange::Staged { transactional_id, identified },
                ..
            } => Fact::StagedOffsets {
                transaction: transactional_id.clone(),
                identified: *identified,
            },
            EventKind::Transaction {
                change: TransactionChange::Decided { outcome, .. },
                state,
            } => Fact::Decided { transaction: state.transactional_id.clone(), outcome: *outcome },
            _ => return None,
        })
    }

    pub fn note(&mut self, text: impl Into<String>) {
        let fact = Some(Fact::Note(text.into()));
        self.moments.push(Moment { process: None, fact, event: None });
    }

    /// The faults that fired.
    pub fn strikes(&self) -> impl Iterator<Item = Strike<'_>> {
        self.moments.iter().enumerate().filter_map(|(position, moment)| {
            let Some(Fact::Struck(fault, committed)) = &moment.fact else { return None };
            let (before, after) = self.moments.split_at(position);
            Some(Strike { fault, committed, before, after })
        })
    }

    /// From the first fault on.
    pub fn after_fault(&self) -> impl Iterator<Item = &Fact> {
        facts(self.strikes().next().map_or(&self.moments, |it| it.after)).map(|(_, fact)| fact)
    }

    /// What `serve` would have logged.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let events = self.moments.iter().filter_map(|moment| moment.event.as_ref());
        events.filter(|event| event.is_warning()).map(ToString::to_string)
    }
}

/// A trace, as seen from one of its faults.
pub struct Strike<'a> {
    pub fault: &'a Injection,
    pub committed: &'a Offsets,
    pub before: &'a [Moment],
    /// Begins with the fault.
    pub after: &'a [Moment],
}

impl<'a> Strike<'a> {
    /// Up to the next fault.
    pub fn aftermath(&self) -> &'a [Moment] {
        let next = self.after[1..].iter().position(|it| matches!(it.fact, Some(Fact::Struck(..))));
        next.map_or(self.after, |next| &self.after[..=next])
    }

    /// Whether the process gave up the transaction that was hit, and did not end it.
    pub fn is_abandoned(&self) -> bool {
        let process = self.after[0].process;
        facts(self.after)
            .filter(|(by, _)| *by == process)
            .map(|(_, fact)| fact)
            .take_while(|fact| !matches!(fact, Fact::Decided { .. }))
            .any(|fact| *fact == Fact::Abandoned)
    }

    /// The requests that the app sent to recover, with the topic of a fetch.
    pub fn recovery(&self) -> impl Iterator<Item = (Exchange, Option<String>)> {
        facts(self.aftermath()).filter_map(|(_, fact)| match fact {
            Fact::Asked(exchange) => Some((*exchange, None)),
            Fact::Located { reset: false, .. } => Some((Exchange::OffsetFetch, None)),
            Fact::Restoring(topic) => Some((Exchange::Fetch, Some(topic.to_string()))),
            _ => None,
        })
    }
}

pub fn facts(moments: &[Moment]) -> impl Iterator<Item = (Option<ProcessId>, &Fact)> {
    moments.iter().filter_map(|moment| Some((moment.process, moment.fact.as_ref()?)))
}
