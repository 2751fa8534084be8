//! Telling an app that has finished from one that is slow or stuck.
//!
//! Fetched is not processed, and a correct filter may commit nothing for the records it drops, so
//! neither positions nor offsets can tell alone. A wrong guess must cost only time: feeding early
//! harms no correct app, and missing output is judged lost only once offsets have passed it.

use std::time::Duration;

use super::Run;

/// Enough for the app to answer what has just happened, once all else says that it is done.
const BREATH: Duration = Duration::from_millis(100);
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
    /// For the whole run.
    pub limit: Duration,
    /// The number of output records after each wave of a fault-free run.
    pub milestones: Vec<usize>,
    /// It reads only what arrives after it has begun to fetch.
    pub starts_at_latest: bool,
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

impl Run<'_> {
    pub(super) fn is_at(&self, rest: Rest) -> bool {
        let (progress, pace, worker) =
            (&self.stage.progress, &self.script.pace, self.stage.worker());
        if rest == Rest::Listening {
            return progress.fetches_all_input(worker.process)
                && !self.stage.is_rebalancing(worker.process);
        }
        let busy = if worker.is_running() {
            !progress.unread(worker.process).is_empty() || self.stage.is_rebalancing(worker.process)
        } else {
            self.has_work_left(rest)
        };
        if busy || (rest != Rest::Wave && progress.has_open_transaction()) {
            return false;
        }
        let milestone = pace.milestones.get(self.fed - 1);
        let looks_done = !progress.has_open_transaction()
            && (progress.is_covered()
                || milestone.is_some_and(|&records| progress.outputs >= records));
        // How long this process took to start shows how busy the machine is.
        let patience = pace.patience.max(self.startup() / 2);
        let needed = match rest {
            // With no offsets at all, silence is the only evidence.
            Rest::Beyond if progress.committed.is_empty() => patience.max(LAST_CHANCE) * 4,
            Rest::Beyond => patience.max(LAST_CHANCE),
            // Some apps hold their first output back for long, until a cache is flushed.
            Rest::End if progress.outputs == 0 && self.script.trial.is_none() => self.stall_limit(),
            Rest::End if looks_done => pace.settle.max(self.startup() / 8),
            Rest::Wave if looks_done => BREATH,
            _ => patience,
        };
        progress.silence() >= needed
    }

    /// Whether an app that has ended must run again. One that drains its input and ends need not,
    /// until there is more.
    pub(super) fn has_work_left(&self, rest: Rest) -> bool {
        let (progress, worker) = (&self.stage.progress, self.stage.worker());
        let drained = progress.is_covered() || progress.unread(worker.process).is_empty();
        rest == Rest::Listening
            || self.script.pace.starts_at_latest
            || !worker.ended.is_some_and(|it| it.success())
            || !drained
    }

    pub(super) fn is_stalled(&self) -> bool {
        let (progress, pace) = (&self.stage.progress, &self.script.pace);
        let limit = match progress.client(self.stage.worker().process) {
            Some(client) if client.first_fetch.is_some() => self.stall_limit(),
            _ => pace.connect,
        };
        // `is_at` may wait as long, and has the first word.
        progress.silence() > limit + BREATH
    }

    /// What keeps the app from being at rest.
    pub(super) fn stall(&self) -> String {
        let (progress, process) = (&self.stage.progress, self.stage.worker().process);
        let unread: Vec<_> = progress.unread(process).iter().map(ToString::to_string).collect();
        if progress.client(process).is_none() {
            "the app never connected. It must take the brokers from $KAFKA_BOOTSTRAP_SERVERS or a \
             {bootstrap} argument; if its address is fixed, pass --port, and if it is slow to \
             start, a longer --timeout"
                .to_owned()
        } else if !unread.is_empty() {
            format!("the app connected, but did not read all of {}", unread.join(", "))
        } else if progress.silence() < self.script.pace.settle {
            "the app never came to rest".to_owned()
        } else if progress.has_open_transaction() {
            "the app left a transaction open".to_owned()
        } else if self.stage.is_rebalancing(process) {
            "the app did not get back into its group".to_owned()
        } else if progress.outputs == 0 {
            "the app committed no output".to_owned()
        } else {
            "the app did not finish".to_owned()
        }
    }

    fn stall_limit(&self) -> Duration {
        self.script.pace.stall.max(self.startup() * 3)
    }

    fn startup(&self) -> Duration {
        let worker = self.stage.worker();
        let first_fetch =
            self.stage.progress.client(worker.process).and_then(|client| client.first_fetch);
        first_fetch.map_or(Duration::ZERO, |at| at.saturating_duration_since(worker.started))
    }
}
