//! Where Kafka has no rule of its own, the order of a Java `HashMap` decides, and clients see it:
//! in a tied vote, and in which member gets which partition.

use std::collections::BTreeMap;

use crate::model::java_hash;

/// Sorts `items` as a `HashMap` that holds their keys would list them.
pub(super) fn sort<T>(items: &mut [T], key: impl Fn(&T) -> &str) {
    let buckets = (items.len() * 4).div_ceil(3).next_power_of_two().max(16);
    items.sort_by_cached_key(|item| {
        let hash = java_hash(key(item)) as u32;
        (hash ^ (hash >> 16)) as usize % buckets
    });
}

pub(super) fn tally<'a>(votes: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    votes.for_each(|vote| *counts.entry(vote).or_default() += 1);
    counts
}

pub(super) fn most_voted<'a>(votes: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut counts = Vec::from_iter(tally(votes));
    sort(&mut counts, |(name, _)| name);
    counts.into_iter().rev().max_by_key(|&(_, count)| count).map(|(name, _)| name)
}
