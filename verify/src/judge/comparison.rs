//! Learning from fault-free runs what in a topic's output can be compared.
//!
//! Offsets and record timestamps never are. Equal records may be right, so they are counted.

use std::collections::BTreeSet;
use std::fmt;

use sim_core::{Record, TopicPartition};

use super::fields::{Grain, is_within};
use super::order::reordered;
use super::row::{Row, distinct, group, last_of_each_key, rows};
use super::totals::Total;

const ATTEMPT_WORDS: [&str; 4] = ["attempt", "retry", "retrie", "redeliver"];

/// What all fault-free runs agree on. At least one of `each` and `last` is there.
#[derive(Clone)]
pub struct Comparison {
    grain: Grain,
    /// The fields that are compared for every record.
    pub each: Option<Vec<String>>,
    /// The fields that are compared for the last record of each key. How many updates an
    /// aggregate sends depends on batching, but where it ends does not.
    pub last: Option<Vec<String>>,
    pub totals: Vec<Total>,
    /// Whether the records of each key come in the same order.
    pub ordered: bool,
    left_out: Vec<String>,
    /// The fields that were taken for counts of attempts.
    attempts: Vec<String>,
}

impl Comparison {
    /// `runs` are the outputs to one topic. The error says what makes them unfit to compare.
    pub fn learn(
        runs: &[Vec<&(TopicPartition, Record)>],
        ignored: &[String],
    ) -> Result<Self, String> {
        let with = |grain| Self::learn_with(grain, runs, ignored);
        with(Grain::Words).or_else(|reason| with(Grain::Pieces).map_err(|_| reason))
    }

    fn learn_with(
        grain: Grain,
        runs: &[Vec<&(TopicPartition, Record)>],
        ignored: &[String],
    ) -> Result<Self, String> {
        let runs: Vec<Vec<Row>> = runs.iter().map(|run| rows(run, grain)).collect();
        let all: Vec<Vec<&Row>> = runs.iter().map(|run| run.iter().collect()).collect();
        let names: BTreeSet<&String> =
            runs.iter().flatten().flat_map(|row| row.fields.keys()).collect();
        let (mut left_out, names): (Vec<String>, Vec<String>) = names
            .into_iter()
            .cloned()
            .partition(|name| ignored.iter().any(|it| is_within(name, it)));

        let each = steady_fields(&all, &names);
        let counted = each.as_ref().ok();
        let rest: Vec<_> =
            names.iter().filter(|name| !counted.is_some_and(|it| it.contains(name))).collect();
        let last = final_fields(&runs, &names, &rest);
        let each = match (each, &last) {
            (Err(reason), None) => return Err(reason),
            // One update for each input record is worth checking, even if only their keys agree.
            (Err(_), Some(_)) => Some(key_fields(&names)).filter(|keys| agree(&all, keys)),
            (Ok(each), _) => Some(each),
        };
        let compared = |name: &String| each.iter().chain(&last).any(|names| names.contains(name));
        let mut totals = Vec::new();
        for name in names.into_iter().filter(|name| !compared(name)) {
            let found = each.as_ref().map_or(Vec::new(), |each| Total::find(&all, each, &name));
            left_out.extend(found.is_empty().then_some(name));
            totals.extend(found);
        }
        // What never varies tells no records apart. In a header it may name an attempt or an
        // epoch, and elsewhere its name or its text may say that it does.
        let may_count_attempts = |name: &String| {
            let text =
                all[0].first().and_then(|row| row.fields.get(name)).map_or("", String::as_str);
            let words = format!("{name} {text}").to_lowercase();
            (is_within(name, "header") || ATTEMPT_WORDS.iter().any(|word| words.contains(word)))
                && distinct(&all[0], std::slice::from_ref(name)) == 1
        };
        let mut attempts: Vec<String> = Vec::new();
        let each = each.map(|mut names| {
            attempts.extend(names.extract_if(.., |name| may_count_attempts(name)));
            names
        });
        left_out.extend(attempts.iter().cloned());
        let keeps_order =
            |names: &Vec<String>| runs.iter().all(|run| reordered(&runs[0], run, names).is_empty());
        Ok(Self {
            grain,
            ordered: each.as_ref().is_some_and(keeps_order),
            each,
            last,
            totals,
            left_out,
            attempts,
        })
    }

    /// Compares again what was taken for a count of attempts, and varies in this fault-free
    /// output. A count for each key is 1 throughout until keys repeat.
    pub fn take_back_counts(&mut self, expected: &[Row]) {
        let rows: Vec<&Row> = expected.iter().collect();
        let varies = |name: &mut String| distinct(&rows, std::slice::from_ref(&*name)) > 1;
        let counts: Vec<String> = self.attempts.extract_if(.., varies).collect();
        self.left_out.retain(|name| !counts.contains(name));
        if let Some(each) = &mut self.each {
            each.extend(counts);
        }
    }

    /// Leaves out the fields that have one value throughout `expected` and others in `actual`.
    /// Gives the first of them.
    pub fn excuse(&mut self, expected: &[Row], actual: &[Row]) -> Option<String> {
        let is_excused = |name: &mut String| {
            let usual = expected.first().and_then(|row| row.fields.get(name));
            let is_usual = |row: &Row| row.fields.get(name) == usual;
            let is_part = name != "value" && !is_within(name, "key");
            is_part
                && expected.len() > 1
                && expected.iter().all(is_usual)
                && !actual.iter().all(is_usual)
        };
        Vec::from_iter(self.each.as_mut()?.extract_if(.., is_excused)).into_iter().next()
    }

    pub fn rows<'a>(&self, records: &[&'a (TopicPartition, Record)]) -> Vec<Row<'a>> {
        rows(records, self.grain)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match (&self.each, &self.last) {
            (Some(_), Some(_)) => "every record, and the last value of each key",
            (Some(_), None) => "every record",
            (None, _) => "the last value of each key",
        })?;
        self.totals.iter().try_for_each(|total| write!(f, ", {total}"))?;
        if !self.left_out.is_empty() {
            write!(f, ", leaving out {}", self.left_out.join(", "))?;
        }
        Ok(())
    }
}

/// Whether all runs have the same values of these fields, equally often.
fn agree(runs: &[Vec<&Row>], names: &[String]) -> bool {
    let mut counts = runs.iter().map(|run| {
        group(run, names).into_iter().map(|(values, rows)| (values, rows.len())).collect::<Vec<_>>()
    });
    let first = counts.next();
    counts.all(|other| Some(other) == first)
}

fn key_fields(names: &[String]) -> Vec<String> {
    names.iter().filter(|name| is_within(name, "key")).cloned().collect()
}

/// The fields on which the runs agree record by record, if those still tell records apart.
fn steady_fields(runs: &[Vec<&Row>], names: &[String]) -> Result<Vec<String>, String> {
    if !agree(runs, &[]) {
        let counts: Vec<_> = runs.iter().map(|run| run.len().to_string()).collect();
        return Err(format!(
            "they wrote {} records, and not as updates that end in the same value for each key",
            counts.join(" and ")
        ));
    }
    if agree(runs, names) {
        return Ok(names.to_vec());
    }
    let variety = |name: &String| distinct(&runs[0], std::slice::from_ref(name));
    let alike = names.iter().filter(|name| agree(runs, std::slice::from_ref(name)));
    let anchor = alike.clone().rev().max_by_key(|name| variety(name));
    let (steady, shuffled): (Vec<String>, Vec<String>) = alike.cloned().partition(|name| {
        anchor.is_some_and(|anchor| agree(runs, &[anchor.clone(), name.clone()]))
    });
    // A few values can agree by chance. Many are a counter, and only the user knows if it matters.
    if let Some(counter) = shuffled.iter().find(|name| variety(name) * 2 > runs[0].len()) {
        return Err(format!(
            "{counter} depends on the order in which partitions are read. If it does not matter, \
             pass --ignore {counter}"
        ));
    }
    let tells_apart = distinct(&runs[0], &steady) >= runs[0].len().min(2) && !steady.is_empty();
    if !tells_apart || !agree(runs, &steady) {
        return Err(
            "once what varies is left out, nothing tells one record from another".to_owned()
        );
    }
    Ok(steady)
}

/// The key and those of `candidates` that end alike in all runs, if one of them is an aggregate:
/// something that changes from one record of a key to the next.
fn final_fields(
    runs: &[Vec<Row>],
    names: &[String],
    candidates: &[&String],
) -> Option<Vec<String>> {
    let lasts: Vec<_> = runs.iter().map(|run| last_of_each_key(run)).collect();
    let keys = key_fields(names);
    let with_key = |name: &String| [&keys[..], std::slice::from_ref(name)].concat();
    let ends_alike = |name: &&String| is_within(name, "value") && agree(&lasts, &with_key(name));
    let settled: Vec<String> = candidates.iter().copied().filter(ends_alike).cloned().collect();
    let fields = [keys.clone(), settled].concat();
    let changes = |run: &Vec<Row>| {
        let rows: Vec<_> = run.iter().collect();
        distinct(&rows, &fields) > distinct(&rows, &keys)
    };
    let keyed = runs.iter().flatten().all(|row| row.record.key.is_some());
    (keyed && runs.iter().any(changes) && agree(&lasts, &fields)).then_some(fields)
}
