//! The log of a running cluster. A pipe that nobody reads loses lines, and never stops the broker.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use sim_core::{Event, EventKind, Machine, Outcome};

use server::Handle;

const MAX_WAITING: usize = 1024;
/// Explaining reads the whole cluster, and the answer seldom changes faster.
const EXPLAIN_EVERY: Duration = Duration::from_secs(5);

pub(super) struct EventLog {
    handle: Handle,
    /// Each with the number of events that were lost before it.
    events: Receiver<(Arc<Event>, u64)>,
}

/// Warnings are always logged, and other notable events only with `show_events`.
pub(super) fn subscribe(handle: Handle, show_events: bool) -> EventLog {
    let (sender, events) = sync_channel(MAX_WAITING);
    let mut lost = 0;
    handle.subscribe(move |event| {
        if event.is_warning()
            || (show_events && (event.is_notable() || hidden_commit(event).is_some()))
        {
            lost = if sender.try_send((event.clone(), lost)).is_ok() { 0 } else { lost + 1 };
        }
        true
    });
    EventLog { handle, events }
}

/// The partition, if this is a commit that read_committed consumers cannot see yet.
fn hidden_commit(event: &Event) -> Option<String> {
    let EventKind::Appended { batch, state, .. } = &event.kind else {
        return None;
    };
    let hidden =
        state.last_stable_offset <= batch.base_offset() && batch.marker() == Some(Outcome::Commit);
    hidden.then(|| state.partition.to_string())
}

impl EventLog {
    /// A closed pipe is no reason to stop serving, so failed writes are ignored.
    pub fn print(self) {
        let mut explained_at: Option<Instant> = None;
        for (event, lost) in &self.events {
            if lost > 0 {
                writeln!(
                    io::stderr(),
                    "{}  warning: {lost} log lines were dropped, as the output is too slow",
                    event.time
                )
                .ok();
            }
            if event.is_warning() {
                writeln!(io::stderr(), "{}  warning: {event}", event.time).ok();
            } else if event.is_notable() {
                writeln!(io::stdout(), "{}  {event}", event.time).ok();
            } else if explained_at.is_none_or(|at| at.elapsed() >= EXPLAIN_EVERY) {
                explained_at = Some(Instant::now());
                let (partition, explanations) =
                    (hidden_commit(&event), self.handle.inspect(Machine::explain));
                for explanation in explanations
                    .iter()
                    .flatten()
                    .filter(|each| Some(&each.about) == partition.as_ref())
                    .take(1)
                {
                    writeln!(io::stdout(), "{}  {}", event.time, explanation.text).ok();
                }
            }
        }
    }
}
