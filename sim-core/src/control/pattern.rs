//! Names with `*` in them, since frameworks make up their own ids.

use std::fmt;

use crate::model::{Name, TopicPartition};

/// How many of the valid choices an error lists.
const MAX_CHOICES: usize = 20;

/// Only `*` is special.
pub(crate) type Pattern = wildmatch::WildMatchPattern<'*', '\0'>;

/// `TOPIC` or `TOPIC:PARTITION`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PartitionPattern {
    pub(super) topic: Pattern,
    pub(super) partition: Option<i32>,
}

impl PartitionPattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        if !text.contains(':') {
            return Ok(Self { topic: Pattern::new(text), partition: None });
        }
        let TopicPartition { topic, partition } = text.parse()?;
        Ok(Self { topic: Pattern::new(&topic), partition: Some(partition) })
    }

    pub fn matches(&self, id: &TopicPartition) -> bool {
        self.topic.matches(&id.topic)
            && self.partition.is_none_or(|partition| partition == id.partition)
    }
}

/// The names that match, or an error that lists the ones there are.
pub(super) fn select<'a>(
    what: &str,
    text: &str,
    names: impl Iterator<Item = &'a Name>,
) -> Result<Vec<Name>, String> {
    let pattern = Pattern::new(text);
    let (chosen, others): (Vec<_>, Vec<_>) = names.cloned().partition(|name| pattern.matches(name));
    if chosen.is_empty() { Err(none_like(what, text, &others)) } else { Ok(chosen) }
}

pub(super) fn none_like(
    what: &str,
    text: impl fmt::Display,
    choices: &[impl fmt::Display],
) -> String {
    match choices {
        [] => format!("no {what} matches \"{text}\": there is none"),
        _ => format!("no {what} matches \"{text}\". Valid choices: {}", list(choices)),
    }
}

pub(super) fn list(items: &[impl fmt::Display]) -> String {
    let shown: Vec<String> = items.iter().take(MAX_CHOICES).map(ToString::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
