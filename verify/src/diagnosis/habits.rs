//! How the app uses Kafka, as the wire shows it. This explains a violation and never decides one.

use std::collections::{BTreeMap, BTreeSet};

use sim_core::{Name, Outcome};

use crate::schedule::{Exchange, Harm, Injection};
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
    pub uses_group: bool,
    /// One of its processes fenced another's producer.
    pub shares_transactional_id: bool,
    inputs: BTreeSet<Name>,
    topics_committed: BTreeSet<Name>,
}

impl Habits {
    pub fn of(runs: &[&Finished]) -> Self {
        let mut habits = Self::default();
        // Whether each open transaction has output, and whether it has offsets.
        let mut open = BTreeMap::<&Name, (bool, bool)>::new();
        habits
            .topics_committed
            .extend(runs.iter().flat_map(|run| run.committed.keys()).map(|it| it.topic.clone()));
        let all = runs.iter().flat_map(|run| facts(&run.trace.moments));
        for (_, fact) in all.filter(|(process, _)| process.is_some()) {
            match fact {
                Fact::SentOffsets { version } => habits.offsets_version = *version,
                Fact::Located { partitions, .. } => {
                    habits.topics_read.extend(partitions.iter().map(|it| it.topic.clone()));
                }
                Fact::Restoring(topic) => _ = habits.topics_read.insert(topic.clone()),
                Fact::Joined => habits.uses_group = true,
                Fact::TookOver => habits.shares_transactional_id = true,
                Fact::FetchedInput { uncommitted, partition, .. } => {
                    habits.reads_uncommitted |= uncommitted;
                    habits.inputs.insert(partition.topic.clone());
                }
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

    /// Why this fault cannot be done to the app, as words that follow "the app".
    pub fn lack(&self, fault: &Injection, instances: usize) -> Option<&'static str> {
        use {Exchange::*, Harm::*};
        let exchange = fault.at.exchange();
        let needs_group = matches!(
            fault.harm,
            Evict | JoinAndLeave | RebalanceDuringMarkers | RebalanceTwiceDuringMarkers
        ) || (fault.harm == Zombie && instances > 1);
        let needs_id = matches!(fault.harm, Fence | FenceAndDisconnect | ExpireTransaction);
        Some(match exchange {
            TransactionalWrite | Commit | Abort if !self.transactional_output => {
                "writes no output in a transaction"
            }
            Offsets if !self.plain_offsets && !self.transactional_offsets => "commits no offsets",
            TransactionalOffsets if !self.transactional_offsets => {
                "sends no offsets to a transaction"
            }
            Fetch if fault.topic.is_none() => "reads no state from Kafka",
            _ if needs_id && !self.transactional_output => "writes no output in a transaction",
            _ if needs_group && !self.uses_group => "joins no group",
            _ if fault.harm == RollingRestart && instances == 1 => {
                "has one instance; see --instances"
            }
            _ => return None,
        })
    }

    /// Topics that it writes, and reads back with no committed offsets.
    pub fn state_topics(&self) -> impl Iterator<Item = &Name> {
        let own = self.topics_read.intersection(&self.topics_written);
        own.filter(|it| !self.topics_committed.contains(*it) && !self.inputs.contains(*it))
    }

    pub fn feeds_itself(&self) -> bool {
        !self.inputs.is_disjoint(&self.topics_written)
    }

    /// Kafka Streams backs each state store with such a topic.
    pub fn has_state_stores(&self) -> bool {
        self.topics_written.iter().any(|topic| topic.ends_with("-changelog"))
    }
}
