//! Kafka keeps a request's partitions in a map, so one that is named twice is served once.

use super::failure::Failure;
use crate::group::GroupError;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// Combines items that have the same key, in the place of the first.
pub(super) fn combine<T, K: Ord>(
    items: Vec<T>,
    key: impl Fn(&T) -> K,
    merge: impl Fn(&mut T, T),
) -> Vec<T> {
    if items.len() < 2 {
        return items;
    }
    let mut places = BTreeMap::new();
    let mut combined = Vec::with_capacity(items.len());
    for item in items {
        match places.entry(key(&item)) {
            Entry::Occupied(place) => merge(&mut combined[*place.get()], item),
            Entry::Vacant(place) => {
                place.insert(combined.len());
                combined.push(item);
            }
        }
    }
    combined
}

pub(super) fn last_mentions<T, K: Ord>(items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<T> {
    combine(items, key, |earlier, later| *earlier = later)
}

/// Leaves each topic once, with the last mention of each partition, and none without partitions.
pub(super) fn merge_topics<T, P, K: Ord>(
    topics: &mut Vec<T>,
    key: impl Fn(&T) -> K,
    partitions: impl Fn(&mut T) -> &mut Vec<P>,
    index: impl Fn(&P) -> i32,
) {
    *topics = combine(std::mem::take(topics), key, |earlier, mut later| {
        partitions(earlier).append(partitions(&mut later));
    });
    topics.retain_mut(|topic| {
        let partitions = partitions(topic);
        *partitions = last_mentions(std::mem::take(partitions), &index);
        !partitions.is_empty()
    });
}

/// Each repeat is answered in full, so without a limit a small request could ask for any amount.
const MAX_REPEATS: usize = 4;

pub(super) fn limit_repeats(names: impl IntoIterator<Item = impl Ord>) -> Result<(), Failure> {
    let mut names = Vec::from_iter(names);
    names.sort();
    if names.chunk_by(|a, b| a == b).all(|repeats| repeats.len() <= MAX_REPEATS) {
        return Ok(());
    }
    Err(GroupError::Repeats(MAX_REPEATS).into())
}
