//! What the records in the log stand for in the story. The program's are known by who wrote them
//! and where, and a whole transaction of its records stands for the story's sends in that one.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;

use sim_core::{Name, TopicPartition};

use super::rehearsal::origin;
use super::watch::Watch;
use crate::client::Seen;
use crate::words;

/// A transactional id, and the number of one of its transactions.
pub type Transaction = (Name, usize);

#[derive(Default)]
pub struct Ledger {
    /// The story's value for each record that a scripted actor wrote.
    scripted: BTreeMap<TopicPartition, BTreeMap<i64, Option<String>>>,
    /// For each `send` that was played, by its number: in which transaction, and where the story
    /// has it write.
    played: BTreeMap<usize, (Transaction, TopicPartition)>,
    /// The program's transactions that each consumer should have met, and those that it has.
    met: HashMap<String, [HashSet<Label>; 2]>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Label {
    Value(Option<String>),
    Played(Transaction, Name),
}

impl Ledger {
    pub fn scripted(
        &mut self,
        to: TopicPartition,
        first: Option<i64>,
        values: Vec<Option<String>>,
    ) {
        let written = self.scripted.entry(to).or_default();
        written.extend(first.into_iter().flat_map(|first| first..).zip(values));
    }

    pub fn has_scripted(&self, topic: &str) -> bool {
        self.scripted.keys().any(|it| *it.topic == *topic)
    }

    pub fn played(&mut self, send: usize, transaction: Transaction, to: TopicPartition) {
        self.played.insert(send, (transaction, to));
    }

    /// The number of the last transaction of `id` that had a part in the story.
    pub fn last_played(&self, id: &Name) -> Option<usize> {
        self.played.values().rfind(|((own, _), _)| own == id).map(|((_, number), _)| *number)
    }

    /// Whether the program has written to other partitions of a topic than the story says.
    pub fn has_strayed(&self, topic: &str, watch: &Watch) -> bool {
        let told = self.played.values().filter(|(_, to)| *to.topic == *topic).cloned();
        let writes = watch.writes.iter().filter(|it| *it.partition.topic == *topic);
        let done =
            writes.filter_map(|it| Some(((it.id.clone()?, it.transaction), it.partition.clone())));
        BTreeSet::from_iter(told) != done.filter(|(it, _)| self.has_part(it)).collect()
    }

    fn has_part(&self, transaction: &Transaction) -> bool {
        self.played.values().any(|(it, _)| it == transaction)
    }

    /// What a poll should have returned and what it did, without what its consumer has met before.
    pub fn labels(
        &mut self,
        consumer: &str,
        rehearsed: &[Seen],
        polled: &[Seen],
        watch: &Watch,
    ) -> [Vec<Label>; 2] {
        let expected = rehearsed.iter().filter_map(|seen| match origin(seen) {
            Some(send) => {
                self.played.get(&send).map(|(it, to)| Label::Played(it.clone(), to.topic.clone()))
            }
            None => Some(Label::Value(seen.value())),
        });
        let mut labels: [Vec<_>; 2] =
            [expected.collect(), polled.iter().filter_map(|it| self.label(it, watch)).collect()];
        for (labels, met) in labels.iter_mut().zip(self.met.entry(consumer.into()).or_default()) {
            labels.retain(|label| matches!(label, Label::Value(_)) || met.insert(label.clone()));
        }
        labels
    }

    /// `None` for a record that is no part of the story.
    fn label(&self, seen: &Seen, watch: &Watch) -> Option<Label> {
        let offset = seen.record.offset;
        let mut writes = watch.writes.iter().filter(|it| it.partition == seen.partition);
        let Some(write) = writes.find(|it| it.offsets.contains(&offset)) else {
            let told = self.scripted.get(&seen.partition).and_then(|it| it.get(&offset.0));
            return Some(Label::Value(told.cloned().unwrap_or_else(|| seen.value())));
        };
        let transaction = (write.id.clone()?, write.transaction);
        let topic = &seen.partition.topic;
        let is_told = self.played.values().any(|(it, to)| *it == transaction && to.topic == *topic);
        is_told.then(|| Label::Played(transaction, topic.clone()))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => f.write_str(&words::value(value.as_deref())),
            Self::Played((id, _), topic) if id.is_empty() => {
                write!(f, "your program's records in {topic}")
            }
            Self::Played((id, number), _) => {
                write!(f, "the records of transaction {} of {id}", number + 1)
            }
        }
    }
}
