//! The few moments around the faults that a person needs, as sentences.

use std::mem::discriminant;

use kafka_protocol::messages::ApiKey;
use sim_core::{EventKind, GroupChange, OffsetsChange, TransactionChange};

use crate::trace::{Fact, Moment, Trace};

const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 9;

pub fn story(trace: &Trace) -> Vec<String> {
    let before = tell(trace.strikes().next().map_or(&[], |first| first.before));
    let mut story = before[before.len().saturating_sub(LINES_BEFORE)..].to_vec();
    let strikes: Vec<_> = trace.strikes().collect();
    if strikes.is_empty() {
        story.extend(tell(&trace.moments).into_iter().take(LINES_AFTER));
    }
    // Of a fault that is repeated, the last time tells all.
    for alike in strikes.chunk_by(|a, b| a.fault == b.fault) {
        story.extend(tell(alike[alike.len() - 1].aftermath()).into_iter().take(LINES_AFTER));
    }
    story
}

/// Of several like events in a row, such as writes to three partitions, tells only the first.
pub fn tell(moments: &[Moment]) -> Vec<String> {
    use EventKind::*;
    let mut told: Vec<(String, usize)> = Vec::new();
    let mut previous = None;
    for moment in moments {
        let (text, kind) = match (&moment.fact, &moment.event) {
            (Some(Fact::Note(text)), _) => (text.clone(), None),
            (_, Some(event)) if is_telling(moment.process.is_some(), &event.kind) => {
                let kind = &event.kind;
                let repeats = matches!(
                    kind,
                    Appended { .. } | Fetched { .. } | FaultFired { .. } | Refused(_)
                );
                (event.to_string(), repeats.then(|| discriminant(kind)))
            }
            _ => continue,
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
