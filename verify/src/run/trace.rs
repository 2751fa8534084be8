//! What happened in one run: the cluster's events, and what was done to the app.

use std::collections::BTreeMap;
use std::sync::Arc;

use kafka_protocol::messages::ApiKey;
use sim_core::{
    Event, EventKind, GroupChange, OffsetsChange, TopicPartition, TransactionChange,
    TransactionState,
};

use super::wire::ProcessId;

/// How much of the story is told before and after the fault.
const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 9;

#[derive(Default)]
pub struct Trace {
    pub moments: Vec<Moment>,
    /// The position in `moments` of the first firing of a rule.
    pub fault: Option<usize>,
}

pub enum Moment {
    Event(Option<ProcessId>, Arc<Event>),
    /// Something that we did or saw, as a sentence.
    Note(String),
}

impl Trace {
    pub fn record(&mut self, process: Option<ProcessId>, event: Arc<Event>) {
        if matches!(event.kind, EventKind::FaultFired { .. }) {
            self.fault.get_or_insert(self.moments.len());
        }
        // Polls and heartbeats never stop, and tell nothing afterwards.
        let idle = [ApiKey::Fetch, ApiKey::Heartbeat, ApiKey::ConsumerGroupHeartbeat];
        if !matches!(&event.kind, EventKind::Request { api, .. } if idle.iter().any(|key| api == key))
        {
            self.moments.push(Moment::Event(process, event));
        }
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.moments.push(Moment::Note(text.into()));
    }

    pub fn events(&self) -> impl Iterator<Item = (Option<ProcessId>, &EventKind)> {
        events(&self.moments)
    }

    /// The events before the fault, and those from the fault on.
    pub fn around_fault(&self) -> [Vec<(Option<ProcessId>, &EventKind)>; 2] {
        let (before, after) = self.moments.split_at(self.fault.unwrap_or_default());
        [before, after].map(|moments| events(moments).collect())
    }

    /// Whether, after the fault, a process added a partition that its open transaction already had,
    /// as it does when it believes that it has begun another.
    pub fn abandons_transaction(&self) -> bool {
        let mut open = BTreeMap::new();
        let [before, after] = self.around_fault();
        let struck = before.len();
        before.into_iter().chain(after).enumerate().any(|(position, (_, kind))| match kind {
            EventKind::Transaction { state, .. } => {
                open.insert(&state.transactional_id, state);
                false
            }
            EventKind::Request { api, subject, .. } if *api == ApiKey::AddPartitionsToTxn => {
                let state = subject.transactional_id.as_ref().and_then(|id| open.get(id));
                let ongoing = state.filter(|state| state.state == TransactionState::Ongoing);
                let mut added = subject.partitions.iter().map(|(partition, _)| partition);
                position >= struck
                    && ongoing.is_some_and(|it| added.any(|added| it.partitions.contains(added)))
            }
            _ => false,
        })
    }

    /// The partitions whose start or end the app asked for, as it does to reset its position.
    pub fn offsets_listed_after_fault(&self) -> impl Iterator<Item = &TopicPartition> {
        let [_, after] = self.around_fault();
        let requests = after.into_iter().filter_map(|(_, kind)| match kind {
            EventKind::Request { api, subject, .. } if *api == ApiKey::ListOffsets => Some(subject),
            _ => None,
        });
        requests.flat_map(|subject| subject.partitions.iter().map(|(partition, _)| partition))
    }

    /// The few moments around the fault that a person needs, as sentences.
    pub fn story(&self) -> Vec<String> {
        let (before, after) = self.moments.split_at(self.fault.unwrap_or_default());
        let before = tell(before);
        let lead_up = before[before.len().saturating_sub(LINES_BEFORE)..].iter().cloned();
        lead_up.chain(tell(after).into_iter().take(LINES_AFTER)).collect()
    }
}

fn events(moments: &[Moment]) -> impl Iterator<Item = (Option<ProcessId>, &EventKind)> {
    moments.iter().filter_map(|moment| match moment {
        Moment::Event(process, event) => Some((*process, &event.kind)),
        Moment::Note(_) => None,
    })
}

/// Of several like events in a row, such as writes to three partitions, tells only the first.
fn tell(moments: &[Moment]) -> Vec<String> {
    let mut told: Vec<(String, usize)> = Vec::new();
    let mut previous = None;
    for moment in moments {
        let (text, kind) = match moment {
            Moment::Note(text) => (text.clone(), None),
            Moment::Event(process, event) if is_telling(process.is_some(), &event.kind) => {
                (event.to_string(), repeating_kind(&event.kind))
            }
            Moment::Event(..) => continue,
        };
        match told.last_mut() {
            Some((_, more)) if kind.is_some() && kind == previous => *more += 1,
            _ => told.push((text, 0)),
        }
        previous = kind;
    }
    let line = |(text, more)| {
        if more == 0 { text } else { format!("{text} (and {more} like it)") }
    };
    told.into_iter().map(line).collect()
}

fn repeating_kind(kind: &EventKind) -> Option<std::mem::Discriminant<EventKind>> {
    use EventKind::*;
    let repeats = matches!(kind, Appended { .. } | Fetched { .. } | FaultFired { .. } | Refused(_));
    repeats.then(|| std::mem::discriminant(kind))
}

fn is_telling(by_the_app: bool, kind: &EventKind) -> bool {
    match kind {
        EventKind::Appended { batch, .. } => by_the_app && batch.marker().is_none(),
        EventKind::Transaction { change, .. } => {
            matches!(
                change,
                TransactionChange::Initialized { .. } | TransactionChange::Decided { .. }
            )
        }
        EventKind::Offsets { change, .. } => {
            matches!(change, OffsetsChange::Committed | OffsetsChange::Staged { .. })
        }
        EventKind::Group { change, .. } => matches!(change, GroupChange::Evicted { .. }),
        EventKind::Refused(refusal) => [ApiKey::Produce, ApiKey::TxnOffsetCommit, ApiKey::EndTxn]
            .iter()
            .any(|key| refusal.api == *key),
        EventKind::Fetched { .. } | EventKind::FaultFired { .. } => true,
        _ => false,
    }
}
