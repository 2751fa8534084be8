//! Deadlines, as ordered keys.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

/// Deadlines by key. Setting a key replaces its deadline, so a stale timer cannot fire.
#[derive(Clone, Debug)]
pub struct Timers<Key, Time> {
    by_key: BTreeMap<Key, Time>,
    by_deadline: BTreeSet<(Time, Key)>,
}

impl<Key, Time> Default for Timers<Key, Time> {
    fn default() -> Self {
        Self { by_key: BTreeMap::new(), by_deadline: BTreeSet::new() }
    }
}

impl<Key: Ord + Clone, Time: Ord + Copy> Timers<Key, Time> {
    pub fn set(&mut self, key: Key, deadline: Time) {
        if let Some(old) = self.by_key.insert(key.clone(), deadline) {
            self.by_deadline.remove(&(old, key.clone()));
        }
        self.by_deadline.insert((deadline, key));
    }

    pub fn cancel<Q: Ord + ?Sized>(&mut self, key: &Q)
    where
        Key: Borrow<Q>,
    {
        if let Some((key, deadline)) = self.by_key.remove_entry(key) {
            self.by_deadline.remove(&(deadline, key));
        }
    }

    pub fn is_set<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        Key: Borrow<Q>,
    {
        self.by_key.contains_key(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.by_key.keys()
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.by_deadline.first().map(|(deadline, _)| *deadline)
    }

    /// The earliest timer whose deadline has been reached.
    pub fn pop_due(&mut self, now: Time) -> Option<Key> {
        if self.next_deadline()? > now {
            return None;
        }
        let (_, key) = self.by_deadline.pop_first()?;
        self.by_key.remove(&key);
        Some(key)
    }
}
