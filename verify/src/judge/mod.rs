//! Comparing a run's committed output with that of the fault-free runs.

mod comparison;
mod fields;
mod order;
mod row;
#[cfg(test)]
mod tests;
mod totals;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use sim_core::{Offset, Record, TopicPartition};

use self::comparison::Comparison;
use self::fields::{Grain, fields};
use self::order::{reordered, repeats_keys};
use self::row::{Row, group, last_of_each_key};
use crate::workload::Records;

/// What the user and the app's habits say about comparing.
pub struct Terms {
    pub topics: Vec<String>,
    /// Fields that are not compared.
    pub ignored: Vec<String>,
    pub ordered: bool,
    /// The app has state stores, whose caches merge updates of a key as timing has it.
    pub merges_updates: bool,
}

#[derive(Clone)]
pub struct Judge {
    comparisons: BTreeMap<String, Comparison>,
    expected: Records,
    merges_updates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    Lost,
    Duplicated,
    /// Its key has another value than it should.
    Miscounted,
    FromAbortedInput,
    /// No fault-free run wrote it.
    Unexpected,
    /// It comes before an earlier record with its key.
    Reordered,
    /// The app owed it while it was alive and idle.
    Undelivered,
}

/// A record that is not as it should be.
#[derive(Clone, Debug)]
pub struct Difference {
    pub problem: Problem,
    pub partition: TopicPartition,
    /// As written, or if it is lost, as it should have been.
    pub record: Record,
    /// What a miscounted record should have been.
    pub expected: Option<Record>,
    /// Where each of its copies is.
    pub places: Vec<(TopicPartition, Offset)>,
}

impl Judge {
    /// The error says why the outputs of these fault-free runs cannot be compared.
    pub fn learn(terms: Terms, runs: &[Records]) -> Result<Self, String> {
        let Terms { topics, ignored, ordered, merges_updates } = &terms;
        let mut comparisons = BTreeMap::new();
        for topic in topics {
            let outputs: Vec<_> = runs.iter().map(|run| in_topic(run, topic)).collect();
            let mut comparison = Comparison::learn(&outputs, ignored).map_err(|reason| {
                let others = ". To judge the other outputs, name this one with --topic";
                let others = if topics.len() > 1 { others } else { "" };
                format!(
                    "runs with no fault differ too much in {topic} to compare: {reason}{others}"
                )
            })?;
            comparison.ordered &= ordered;
            comparisons.insert(topic.clone(), comparison);
        }
        Ok(Self { comparisons, expected: runs[0].clone(), merges_updates: *merges_updates })
    }

    /// The same comparison, for another input.
    pub fn expecting(&self, expected: Records) -> Self {
        let mut comparisons = self.comparisons.clone();
        for (topic, comparison) in &mut comparisons {
            let rows = comparison.rows(&in_topic(&expected, topic));
            comparison.take_back_counts(&rows);
        }
        Self { comparisons, expected, merges_updates: self.merges_updates }
    }

    /// Gives up comparing the order in each topic where this fault-free output has another.
    pub fn doubt_order(&mut self, output: &Records) {
        for difference in self.compare(output) {
            let topic = self.comparisons.get_mut(&*difference.partition.topic);
            topic.into_iter().for_each(|comparison| comparison.ordered = false);
        }
    }

    /// What is compared in each topic, in words.
    pub fn comparisons(&self) -> BTreeMap<String, String> {
        let words = |(topic, comparison): (&String, &Comparison)| {
            let repeats = repeats_keys(&comparison.rows(&in_topic(&self.expected, topic)));
            let order = if comparison.ordered && repeats { "; the order for each key" } else { "" };
            (topic.clone(), format!("{comparison}{order}"))
        };
        self.comparisons.iter().map(words).collect()
    }

    /// Compares without the fields that vary in this output and never did with no fault, and names
    /// one. It may count attempts, or it may be a count of records gone wrong.
    pub fn compare_leniently(&self, output: &Records) -> (Vec<Difference>, Option<String>) {
        if self.compare(output).is_empty() {
            return (Vec::new(), None);
        }
        let (mut lenient, mut excused) = (self.clone(), None);
        for (topic, comparison) in &mut lenient.comparisons {
            let [expected, actual] =
                [&self.expected, output].map(|run| comparison.rows(&in_topic(run, topic)));
            excused = comparison.excuse(&expected, &actual).or(excused);
        }
        (lenient.compare(output), excused)
    }

    pub fn compare(&self, output: &Records) -> Vec<Difference> {
        let in_one = |(topic, comparison): (&String, &Comparison)| {
            let [expected, actual] =
                [&self.expected, output].map(|run| comparison.rows(&in_topic(run, topic)));
            let at_the_end = |names: &Vec<String>| {
                differences(&last_of_each_key(&expected), &last_of_each_key(&actual), names)
            };
            let found = comparison.each.as_ref().map(|names| {
                let found =
                    differences(&Vec::from_iter(&expected), &Vec::from_iter(&actual), names);
                let ends_right = || at_the_end(names).is_empty();
                if self.may_be_batching(&found) && ends_right() { Vec::new() } else { found }
            });
            let in_totals = comparison.totals.iter().map(|total| {
                let wrong = total.wrong_peaks(&Vec::from_iter(&expected), &Vec::from_iter(&actual));
                wrong.into_iter().map(miscounted).collect()
            });
            let in_order = comparison.each.iter().filter(|_| comparison.ordered).map(|names| {
                let rows = reordered(&expected, &actual, names).into_iter();
                rows.map(|row| placed(Problem::Reordered, row)).collect()
            });
            let mut all = found
                .into_iter()
                .chain(comparison.last.iter().map(at_the_end))
                .chain(in_totals)
                .chain(in_order);
            all.find(|found| !found.is_empty()).unwrap_or_default()
        };
        self.comparisons.iter().flat_map(in_one).collect()
    }

    /// Whether an aggregate could have passed through other values, or fewer, on its way.
    fn may_be_batching(&self, found: &[Difference]) -> bool {
        found.iter().all(|difference| {
            difference.record.key.is_some()
                && match difference.problem {
                    Problem::Lost => self.merges_updates,
                    _ => difference.places.len() == 1,
                }
        })
    }
}

impl Difference {
    /// Whether more output could still put it right.
    pub fn may_be_late(&self) -> bool {
        matches!(self.problem, Problem::Lost | Problem::Miscounted)
    }

    /// Where the input is that shares the most with this record, if one stands out.
    pub fn source(&self, input: &Records) -> Option<(TopicPartition, Offset)> {
        let words = |record| BTreeSet::from_iter(fields(record, Grain::Pieces).into_values());
        let (own, mut best) = (words(&self.record), BTreeMap::<_, Vec<_>>::new());
        for (partition, record) in input {
            let theirs = words(record);
            let likeness = (theirs.is_subset(&own), theirs.intersection(&own).count());
            best.entry(likeness).or_default().push((partition.clone(), record.offset));
        }
        best.pop_last().filter(|((_, shared), all)| *shared > 0 && all.len() == 1)?.1.pop()
    }
}

fn in_topic<'a>(records: &'a Records, topic: &str) -> Vec<&'a (TopicPartition, Record)> {
    records.iter().filter(|(partition, _)| *partition.topic == *topic).collect()
}

fn differences(expected: &[&Row], actual: &[&Row], names: &[String]) -> Vec<Difference> {
    let (wanted, got) = (group(expected, names), group(actual, names));
    let mut missing: Vec<&Row> = Vec::new();
    for (values, rows) in &wanted {
        missing.extend(rows.iter().skip(got.get(values).map_or(0, Vec::len)));
    }
    let mut found = Vec::new();
    for (values, rows) in &got {
        let allowed = wanted.get(values).map_or(0, Vec::len);
        for extra in rows.iter().skip(allowed) {
            let key = &extra.record.key;
            let twin = missing.iter().position(|row| key.is_some() && row.record.key == *key);
            let expected = twin.map(|position| missing.remove(position).record.clone());
            let problem = match (&expected, allowed) {
                (Some(_), _) => Problem::Miscounted,
                (None, 0) => Problem::Unexpected,
                (None, _) => Problem::Duplicated,
            };
            let places =
                rows.iter().map(|row| (row.partition.clone(), row.record.offset)).collect();
            found.push(Difference { expected, places, ..difference(problem, extra) });
        }
    }
    found.extend(missing.into_iter().map(|row| difference(Problem::Lost, row)));
    // Shorter keys first, so that numbers come in order.
    found.sort_by_key(|it| (it.problem, it.record.key.clone().map(|key| (key.len(), key))));
    found
}

fn miscounted([should, does]: [&Row; 2]) -> Difference {
    Difference { expected: Some(should.record.clone()), ..placed(Problem::Miscounted, does) }
}

fn placed(problem: Problem, row: &Row) -> Difference {
    Difference {
        places: vec![(row.partition.clone(), row.record.offset)],
        ..difference(problem, row)
    }
}

fn difference(problem: Problem, row: &Row) -> Difference {
    Difference {
        problem,
        partition: row.partition.clone(),
        record: row.record.clone(),
        expected: None,
        places: Vec::new(),
    }
}
