//! Comparing a run's committed output with that of the fault-free runs.

mod comparison;
mod fields;
mod row;
#[cfg(test)]
mod tests;
mod totals;

use std::collections::BTreeMap;

use serde::Serialize;
use sim_core::{Offset, Record, TopicPartition};

use self::comparison::Comparison;
use self::fields::{Grain, fields};
use self::row::{Row, group, last_of_each_key};
use crate::workload::Records;

pub struct Judge {
    comparisons: BTreeMap<String, Comparison>,
    expected: Records,
    /// The app has state stores, whose caches merge updates of a key as timing has it.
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
}

/// A record that is not as it should be.
#[derive(Debug)]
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
    pub fn learn(
        topics: &[(String, i32)],
        runs: &[Records],
        ignored: &[String],
        merges_updates: bool,
    ) -> Result<Self, String> {
        let mut comparisons = BTreeMap::new();
        for (topic, _) in topics {
            let outputs: Vec<_> = runs.iter().map(|run| in_topic(run, topic)).collect();
            let comparison = Comparison::learn(&outputs, ignored).map_err(|reason| {
                let others = ". To judge the other outputs, name this one with --topic";
                let others = if topics.len() > 1 { others } else { "" };
                format!(
                    "runs with no fault differ too much in {topic} to compare: {reason}{others}"
                )
            })?;
            comparisons.insert(topic.clone(), comparison);
        }
        Ok(Self { comparisons, expected: runs[0].clone(), merges_updates })
    }

    /// What is compared in each topic, in words.
    pub fn comparisons(&self) -> BTreeMap<String, String> {
        self.comparisons
            .iter()
            .map(|(topic, comparison)| (topic.clone(), comparison.to_string()))
            .collect()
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
            let mut all =
                found.into_iter().chain(comparison.last.iter().map(at_the_end)).chain(in_totals);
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

    /// The one field in which a miscounted record is wrong, if the rest of its value is right.
    pub fn only_wrong_field(&self) -> Option<String> {
        let [actual, expected] =
            [&self.record, self.expected.as_ref()?].map(|record| fields(record, Grain::Words));
        let mut wrong = actual.into_iter().filter(|(name, it)| expected.get(name) != Some(it));
        let (name, _) = wrong.next().filter(|_| wrong.next().is_none())?;
        (name != "value").then_some(name)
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
    Difference {
        expected: Some(should.record.clone()),
        places: vec![(does.partition.clone(), does.record.offset)],
        ..difference(Problem::Miscounted, does)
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
