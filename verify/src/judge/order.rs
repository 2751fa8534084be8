//! The order of the records that share a key and a partition, which is all that Kafka keeps.

use std::collections::BTreeMap;

use bytes::Bytes;
use sim_core::TopicPartition;

use super::row::Row;

/// For each key whose records come in another order, the first that is out of place.
pub fn reordered<'a, 'b>(
    expected: &[Row],
    actual: &'a [Row<'b>],
    names: &[String],
) -> Vec<&'a Row<'b>> {
    let expected = by_key(expected);
    let out_of_place = by_key(actual).into_iter().filter_map(|(key, rows)| {
        let wanted = expected.get(&key).filter(|wanted| wanted.len() == rows.len())?;
        let mut pairs = rows.into_iter().zip(wanted);
        pairs.find(|(row, wanted)| row.project(names) != wanted.project(names)).map(|(row, _)| row)
    });
    out_of_place.collect()
}

pub fn repeats_keys(rows: &[Row]) -> bool {
    by_key(rows).values().any(|rows| rows.len() > 1)
}

fn by_key<'a, 'b>(rows: &'a [Row<'b>]) -> BTreeMap<(TopicPartition, Bytes), Vec<&'a Row<'b>>> {
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        if let Some(key) = &row.record.key {
            keys.entry((row.partition.clone(), key.clone())).or_default().push(row);
        }
    }
    keys
}
