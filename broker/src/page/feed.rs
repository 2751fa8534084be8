//! One answer to the live page's question, "what happened after event N?"
//!
//! The page polls, so the broker keeps nothing for it. One that has fallen too far behind is sent
//! a new starting state, and told how many events it missed.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use sim_core::{Event, Explanation, FaultView, History, Machine, Timestamp};

use super::preview::Budget;
use super::timeline::{Tail, Timeline};

const MOST_EVENTS: usize = 1000;
/// Offsets before the first event whose batches are sent too, over all partitions and in one.
const TAIL_OFFSETS: usize = 4000;
const LONGEST_TAIL: usize = 100;

/// Taken on the broker's thread, so it only shares events and batches. Encoding comes later.
pub struct Capture {
    news: News,
    present: Present,
}

enum News {
    Continued(Vec<Arc<Event>>),
    Restarted(Box<History>, Vec<Tail>),
}

/// What events do not tell.
#[derive(Serialize, JsonSchema)]
struct Present {
    last_seq: u64,
    /// Records that were asked for before this event must be asked for again.
    rewritten_at: u64,
    time: Timestamp,
    clock_paused: bool,
    markers_held: bool,
    faults: Vec<FaultView>,
    explanations: Vec<Explanation>,
}

#[derive(Serialize, JsonSchema)]
pub struct Feed<'a> {
    run: &'a str,
    #[serde(flatten)]
    timeline: Timeline<'a>,
    #[serde(flatten)]
    present: &'a Present,
}

impl Capture {
    pub fn take(cluster: &Machine, after: Option<u64>) -> Self {
        let mut history = cluster.history();
        let last_seq = history.events.last().map_or(history.dropped, |event| event.seq);
        let missed = after.and_then(|after| usize::try_from(last_seq.checked_sub(after)?).ok());
        let news = match missed {
            Some(missed) if missed <= history.events.len().min(MOST_EVENTS) => {
                News::Continued(history.events.split_off(history.events.len() - missed))
            }
            _ => {
                history.keep_last(MOST_EVENTS);
                let tails = tails(cluster, &history);
                News::Restarted(Box::new(history), tails)
            }
        };
        let view = cluster.view();
        let present = Present {
            last_seq,
            rewritten_at: cluster.rewritten_at(),
            markers_held: view.markers_held,
            time: view.time,
            clock_paused: view.clock_paused,
            faults: view.faults,
            explanations: cluster.explain(),
        };
        Self { news, present }
    }

    pub fn feed<'a>(&'a self, run: &'a str) -> Feed<'a> {
        let timeline = match &self.news {
            News::Continued(events) => Timeline::continued(events, Budget::FEED),
            News::Restarted(history, tails) => Timeline::new(history, tails, Budget::FEED),
        };
        Feed { run, timeline, present: &self.present }
    }
}

/// Lets a quiet partition keep its row while a busy one fills the history.
fn tails(cluster: &Machine, history: &History) -> Vec<Tail> {
    if history.events.first().is_some_and(|first| first.seq <= cluster.rewritten_at()) {
        return Vec::new();
    }
    let written = || history.base.partitions.iter().filter(|view| view.log_end > view.log_start);
    let length = (TAIL_OFFSETS / written().count().max(1)).min(LONGEST_TAIL) as i64;
    written()
        .map(|view| {
            let from = view.log_start.max(view.log_end + -length);
            let batches = cluster.batches(&view.partition, from);
            let before = batches.take_while(|batch| batch.base_offset() < view.log_end);
            (view.partition.clone(), before.cloned().collect())
        })
        .collect()
}
