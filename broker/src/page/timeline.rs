//! Events in the form that the page replays: with their sentences, and previews of their batches.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use sim_core::{Batch, Event, EventKind, History, TopicPartition, View};

use super::preview::{BatchPreview, Budget};

/// A partition's last batches before a history's first event.
pub type Tail = (TopicPartition, Vec<Batch>);

#[derive(Serialize, JsonSchema)]
pub struct Timeline<'a> {
    /// `None` if the events follow on from some that the page has.
    base: Option<Base<'a>>,
    events: Vec<ClusterEvent<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Base<'a> {
    view: &'a View,
    tails: Vec<(&'a TopicPartition, Vec<BatchPreview>)>,
    dropped: u64,
}

#[derive(Serialize, JsonSchema)]
struct ClusterEvent<'a> {
    #[serde(flatten)]
    event: &'a Event,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<BatchPreview>,
}

impl<'a> Timeline<'a> {
    pub fn new(history: &'a History, tails: &'a [Tail], mut budget: Budget) -> Self {
        let events = entries(&history.events, &mut budget);
        let tails = tails.iter().map(|(partition, batches)| {
            (partition, newest_first(batches, |batch| budget.preview(batch)))
        });
        let base = Base { view: &history.base, tails: tails.collect(), dropped: history.dropped };
        Self { base: Some(base), events }
    }

    pub fn continued(events: &'a [Arc<Event>], mut budget: Budget) -> Self {
        Self { base: None, events: entries(events, &mut budget) }
    }
}

fn entries<'a>(events: &'a [Arc<Event>], budget: &mut Budget) -> Vec<ClusterEvent<'a>> {
    newest_first(events, |event| {
        let batch = match &event.kind {
            EventKind::Appended { batch, .. } => Some(budget.preview(batch)),
            _ => None,
        };
        ClusterEvent { event, text: event.to_string(), batch }
    })
}

/// Maps from the end, so that a budget goes to what is newest, and keeps the order.
fn newest_first<'a, T, U>(items: &'a [T], convert: impl FnMut(&'a T) -> U) -> Vec<U> {
    let mut converted: Vec<U> = items.iter().rev().map(convert).collect();
    converted.reverse();
    converted
}
