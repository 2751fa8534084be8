//! How the app uses Kafka, as the wire shows it. This explains a violation and never decides one.

use std::collections::{BTreeMap, BTreeSet};

use sim_core::{Name, Outcome};

use crate::cases::Exchange;
use crate::trace::{Fact, Finished, facts};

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
    pub fn of(runs: &[&Finished]) -> Self {
        let mut habits = Self::default();
        // Whether each open transaction has output, and whether it has offsets.
        let mut open = BTreeMap::<&Name, (bool, bool)>::new();
        let all = runs.iter().flat_map(|run| facts(&run.trace.moments));
        for (_, fact) in all.filter(|(process, _)| process.is_some()) {
            match fact {
                Fact::SentOffsets { version } => habits.offsets_version = *version,
                Fact::Located { partitions, .. } => {
                    habits.topics_read.extend(partitions.iter().map(|it| it.topic.clone()));
                }
                Fact::FetchedInput { uncommitted, .. } => habits.reads_uncommitted |= uncommitted,
                Fact::Wrote { topic, is_output, transaction } => {
                    habits.topics_written.insert(topic.clone());
                    habits.transactional_output |= *is_output && transaction.is_some();
                    match transaction {
                        _ if !is_output => {}
                        Some(id) => open.entry(id).or_default().0 = true,
                        None => _ = habits.plain_outputs.insert(topic.clone()),
                    }
                }
                Fact::CommittedOffsets => habits.plain_offsets = true,
                Fact::StagedOffsets { transaction, identified } => {
                    habits.transactional_offsets = true;
                    habits.anonymous_offsets |= !identified;
                    open.entry(transaction).or_default().1 = true;
                }
                Fact::Decided { transaction, outcome } => {
                    let held = open.remove(transaction).filter(|_| *outcome == Outcome::Commit);
                    habits.output_alone |= held == Some((true, false));
                    habits.offsets_alone |= held == Some((false, true));
                }
                _ => {}
            }
        }
        habits
    }

    pub fn takes(&self, exchange: Exchange) -> bool {
        match exchange {
            Exchange::Write | Exchange::Begin => true,
            Exchange::TransactionalWrite | Exchange::Commit => self.transactional_output,
            Exchange::Offsets => self.plain_offsets || self.transactional_offsets,
            Exchange::TransactionalOffsets => self.transactional_offsets,
        }
    }

    /// Kafka Streams backs each state store with such a topic.
    pub fn has_state_stores(&self) -> bool {
        self.topics_written.iter().any(|topic| topic.ends_with("-changelog"))
    }
}
