//! Output records with their fields, and grouping them by some of those.

use std::collections::BTreeMap;

use sim_core::{Record, TopicPartition};

use super::fields::{Fields, Grain, fields};

/// An output record with its fields.
pub struct Row<'a> {
    pub partition: &'a TopicPartition,
    pub record: &'a Record,
    pub fields: Fields,
}

/// The values of some fields of a record.
pub type Projection<'a> = Vec<Option<&'a str>>;

impl Row<'_> {
    pub fn project(&self, names: &[String]) -> Projection<'_> {
        names.iter().map(|name| self.fields.get(name).map(String::as_str)).collect()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.fields.get(name)?.parse().ok()
    }
}

pub fn rows<'a>(records: &[&'a (TopicPartition, Record)], grain: Grain) -> Vec<Row<'a>> {
    let row = |(partition, record): &'a _| Row { partition, record, fields: fields(record, grain) };
    records.iter().copied().map(row).collect()
}

/// The last record of each key in each partition: what compaction would keep.
pub fn last_of_each_key<'a, 'b>(rows: &'a [Row<'b>]) -> Vec<&'a Row<'b>> {
    let by_key = rows.iter().map(|row| ((row.partition, &row.record.key), row));
    by_key.collect::<BTreeMap<_, _>>().into_values().collect()
}

/// The rows that have each combination of values.
pub fn group<'a, 'b>(
    rows: &[&'a Row<'b>],
    names: &[String],
) -> BTreeMap<Projection<'a>, Vec<&'a Row<'b>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &row in rows {
        groups.entry(row.project(names)).or_default().push(row);
    }
    groups
}

pub fn distinct(rows: &[&Row], names: &[String]) -> usize {
    group(rows, names).len()
}
