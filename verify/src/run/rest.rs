//! Telling an app that has finished from one that is slow or stuck.
//!
//! Fetched is not processed, and a correct filter may commit nothing for the records it drops, so
//! neither positions nor offsets can tell alone. A wrong guess must cost only time: feeding early
//! harms no correct app, and missing output is judged lost only once offsets have passed it.

use std::collections::BTreeSet;
use std::time::Duration;

use harness::{Instance, ProcessId};
use sim_core::Name;

use super::stage::Stage;

/// Enough for the app to answer what has just happened, once all else says that it is done.
const BREATH: Duration = Duration::from_millis(60);
/// Enough for more to follow a commit that did not cover the input.
pub const SETTLE: Duration = Duration::from_millis(400);
/// The least wait for output that is missing although the offsets have passed its input.
const LAST_CHANCE: Duration = Duration::from_secs(2);

/// How long to wait for an app.
#[derive(Clone)]
pub struct Pace {
    /// The silence after which it is done, if its offsets say so too.
    pub settle: Duration,
    /// The silence after which it is done, whatever its offsets say.
    pub patience: Duration,
    /// The silence after which it is stuck, if it is not done.
    pub stall: Duration,
    /// From its start to its first request.
    pub connect: Duration,
    /// For a run, or for each episode in it.
    pub limit: Duration,
    /// It reads only what arrives after it has begun to fetch.
    pub starts_at_latest: bool,
    /// Topics that its group is assigned and never commits, such as changelogs.
    pub uncommitted_topics: BTreeSet<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    /// It fetches every input partition.
    Listening,
    /// It is ready for the next wave.
    Wave,
    /// It has done all that it will.
    End,
    /// As `End`, with no short cut.
    Beyond,
}

impl Stage<'_> {
    /// Looks only at the instances that run, or if all have ended, at those.
    pub fn is_at(&self, rest: Rest, pace: &Pace) -> bool {
        let (progress, running) = (&self.progress, self.running());
        let is_starting = |&it: &ProcessId| !self.is_up(it) || self.is_rebalancing(it);
        if running.iter().any(is_starting) {
            return false;
        }
        if rest == Rest::Listening {
            return progress.fetches_all_input(&running);
        }
        let is_unread = !running.is_empty() && !progress.unread(&running).is_empty();
        if is_unread || (rest != Rest::Wave && progress.has_open_transaction()) {
            return false;
        }
        let is_closed = !progress.has_open_transaction();
        let looks_done = is_closed && progress.is_covered();
        // How long a process took to start shows how busy the machine is.
        let patience = pace.patience.max(self.startup() / 2);
        let needed = match rest {
            // With no offsets at all, silence is the only evidence.
            Rest::Beyond if progress.committed.is_empty() => patience.max(LAST_CHANCE) * 4,
            Rest::Beyond => patience.max(LAST_CHANCE),
            // Some apps hold their first output back for long, until a cache is flushed.
            Rest::End if progress.outputs == 0 => self.stall_limit(pace),
            Rest::End if looks_done => pace.settle.max(self.startup() / 8),
            Rest::Wave if looks_done => BREATH,
            Rest::Wave if is_closed && progress.has_answered => SETTLE,
            _ => patience,
        };
        progress.silence() >= needed
    }

    /// Whether an instance has ended and must run again. One that drains its input and ends need
    /// not, until there is more.
    pub fn is_missed(&self, instance: &Instance, rest: Rest, pace: &Pace) -> bool {
        let drained =
            || self.progress.is_covered() || self.progress.unread(&[instance.process]).is_empty();
        let succeeded = instance.ended.is_some_and(|status| status.success());
        !instance.is_running()
            && (rest == Rest::Listening || pace.starts_at_latest || !succeeded || !drained())
    }

    pub fn is_stalled(&self, pace: &Pace) -> bool {
        let limit = if self.has_started() { self.stall_limit(pace) } else { pace.connect };
        // `is_at` may wait as long, and has the first word.
        self.progress.silence() > limit + SETTLE
    }

    pub fn has_started(&self) -> bool {
        self.crew().all(|it| it.is_running() && self.is_up(it.process))
    }

    /// Whether it has got as far as fetching, or joining its group.
    fn is_up(&self, process: ProcessId) -> bool {
        self.progress.has_fetched(process) || self.supervisor.holdings.has_joined(process)
    }

    /// What keeps the app from being at rest.
    pub fn stall(&self, pace: &Pace) -> String {
        let progress = &self.progress;
        let processes: Vec<_> = self.crew().map(|it| it.process).collect();
        let unread: Vec<_> = progress.unread(&processes).iter().map(ToString::to_string).collect();
        if processes.iter().any(|&process| progress.client(process).is_none()) {
            "the app never connected. It must take the brokers from $KAFKA_BOOTSTRAP_SERVERS or a \
             {bootstrap} argument; if its address is fixed, pass --port, and if it is slow to \
             start, a longer --timeout"
                .to_owned()
        } else if !unread.is_empty() {
            format!("the app connected, but did not read all of {}", unread.join(", "))
        } else if progress.silence() < pace.settle {
            "the app never came to rest".to_owned()
        } else if progress.has_open_transaction() {
            "the app left a transaction open".to_owned()
        } else if processes.iter().any(|&process| self.is_rebalancing(process)) {
            "the app did not get back into its group".to_owned()
        } else if progress.outputs == 0 {
            "the app committed no output".to_owned()
        } else {
            "the app did not finish".to_owned()
        }
    }

    fn stall_limit(&self, pace: &Pace) -> Duration {
        pace.stall.max(self.startup() * 3)
    }

    fn startup(&self) -> Duration {
        let startups = self.crew().filter_map(|it| {
            let first_fetch = self.progress.client(it.process)?.first_fetch?;
            Some(first_fetch.saturating_duration_since(it.started))
        });
        startups.max().unwrap_or_default()
    }
}
