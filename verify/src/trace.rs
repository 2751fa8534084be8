//! What a run left behind: all that it is judged and diagnosed on.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use harness::ProcessId;
use kafka_protocol::messages::ApiKey;
use serde::{Deserialize, Serialize};
use sim_core::{
    Event, EventKind, History, Isolation, Name, Offset, OffsetsChange, Outcome, TopicPartition,
    TransactionChange, TransactionState,
};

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
    /// The number of committed output records after each wave.
    pub milestones: Vec<usize>,
    pub committed: Offsets,
    /// Committed offsets pass every record that the app reads.
    pub covered: bool,
    /// Every committed offset points at the last record, and not past it.
    pub one_short: bool,
    /// The committed offsets at the moment of the fault, if there was one.
    pub struck: Option<Offsets>,
    /// The app ignored the input that was there when it started.
    pub skipped_input: bool,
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
    FaultFired,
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
        }
        let fact = self.fact(setup, &event.kind);
        // Polls and heartbeats never stop, and tell nothing afterwards.
        if fact.is_some() || !matches!(event.kind, EventKind::Request { .. }) {
            self.moments.push(Moment { process, fact, event: Some(event) });
        }
    }

    fn fact(&self, setup: &Setup, kind: &EventKind) -> Option<Fact> {
        Some(match kind {
            EventKind::FaultFired { .. } => Fact::FaultFired,
            EventKind::Request { api, version, subject, .. } => {
                let mut named = subject.partitions.iter().map(|(partition, _)| partition);
                let reset = *api == ApiKey::ListOffsets;
                if reset || *api == ApiKey::OffsetFetch {
                    Fact::Located { partitions: named.cloned().collect(), reset }
                } else if *api == ApiKey::TxnOffsetCommit {
                    Fact::SentOffsets { version: *version }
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

    /// The position in `moments` of the first firing of a rule.
    pub fn fault(&self) -> Option<usize> {
        self.moments.iter().position(|moment| moment.fact == Some(Fact::FaultFired))
    }

    /// The moments before the fault, and those from the fault on.
    pub fn around_fault(&self) -> [&[Moment]; 2] {
        self.moments.split_at(self.fault().unwrap_or_default()).into()
    }

    pub fn after_fault(&self) -> impl Iterator<Item = &Fact> {
        facts(self.around_fault()[1]).map(|(_, fact)| fact)
    }
}

pub fn facts(moments: &[Moment]) -> impl Iterator<Item = (Option<ProcessId>, &Fact)> {
    moments.iter().filter_map(|moment| Some((moment.process, moment.fact.as_ref()?)))
}
