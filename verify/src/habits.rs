//! How the app uses Kafka, as the wire shows it. This explains a violation and never decides one.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::ApiKey;
use sim_core::{EventKind, Isolation, Name, OffsetsChange, Outcome, TransactionChange};

use super::Setup;
use super::cases::Step;
use super::run::Finished;

#[derive(Default)]
pub struct Habits {
    pub reads_uncommitted: bool,
    /// Output topics that are written outside any transaction.
    pub plain_outputs: BTreeSet<Name>,
    pub transactional_output: bool,
    pub plain_offsets: bool,
    pub transactional_offsets: bool,
    /// Offsets went to a transaction with no member id or generation.
    pub anonymous_offsets: bool,
    /// Transactions committed with output but no offsets, and the other way round.
    pub output_alone: bool,
    pub offsets_alone: bool,
    /// Of TxnOffsetCommit.
    pub offsets_version: i16,
    pub topics_read: BTreeSet<Name>,
    pub topics_written: BTreeSet<Name>,
}

impl Habits {
    pub fn of(setup: &Setup, runs: &[&Finished]) -> Self {
        let mut habits = Self::default();
        // Whether each open transaction has output, and whether it has offsets.
        let mut open = BTreeMap::<&Name, (bool, bool)>::new();
        let events = runs.iter().flat_map(|run| run.trace.events());
        for (_, kind) in events.filter(|(process, _)| process.is_some()) {
            match kind {
                EventKind::Request { api, version, subject, .. } => {
                    if *api == ApiKey::TxnOffsetCommit {
                        habits.offsets_version = *version;
                    } else if *api == ApiKey::ListOffsets || *api == ApiKey::OffsetFetch {
                        let named = subject.partitions.iter().map(|(it, _)| it.topic.clone());
                        habits.topics_read.extend(named);
                    }
                }
                EventKind::Fetched { partition, isolation, .. }
                    if setup.is_input(&partition.topic) =>
                {
                    habits.reads_uncommitted |= *isolation == Isolation::ReadUncommitted;
                }
                EventKind::Appended { batch, transactional_id, state }
                    if batch.marker().is_none() =>
                {
                    habits.topics_written.insert(state.partition.topic.clone());
                    match transactional_id.as_ref().filter(|_| batch.is_transactional()) {
                        _ if !setup.is_output(&state.partition.topic) => {}
                        Some(id) => open.entry(id).or_default().0 = true,
                        None => _ = habits.plain_outputs.insert(state.partition.topic.clone()),
                    }
                    habits.transactional_output |= open.values().any(|(output, _)| *output);
                }
                EventKind::Offsets { change: OffsetsChange::Committed, .. } => {
                    habits.plain_offsets = true
                }
                EventKind::Offsets {
                    change: OffsetsChange::Staged { transactional_id, identified },
                    ..
                } => {
                    habits.transactional_offsets = true;
                    habits.anonymous_offsets |= !identified;
                    open.entry(transactional_id).or_default().1 = true;
                }
                EventKind::Transaction {
                    change: TransactionChange::Decided { outcome, .. },
                    state,
                } => {
                    let held = open
                        .remove(&state.transactional_id)
                        .filter(|_| *outcome == Outcome::Commit);
                    habits.output_alone |= held == Some((true, false));
                    habits.offsets_alone |= held == Some((false, true));
                }
                _ => {}
            }
        }
        habits
    }

    pub fn takes(&self, step: Step) -> bool {
        match step {
            Step::Write | Step::Begin => true,
            Step::TransactionalWrite | Step::Commit => self.transactional_output,
            Step::Offsets => self.plain_offsets || self.transactional_offsets,
            Step::TransactionalOffsets => self.transactional_offsets,
        }
    }

    /// Kafka Streams backs each state store with such a topic.
    pub fn has_state_stores(&self) -> bool {
        self.topics_written.iter().any(|topic| topic.ends_with("-changelog"))
    }
}
