//! Everything that happens because time passed.

use std::time::Duration;

use super::Cluster;
use crate::model::{CallId, HostTime, Name, NodeId, Span, TopicPartition};

/// Runs on cluster time, which a test can pause and advance.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ClusterTimer {
    TransactionTimeout(Name),
    /// A stalled node leaves the ISRs that it has fallen behind in.
    ReplicaLag(NodeId),
    Sweep(Sweep),
}

/// Periodic, as in Kafka: what has expired stays until its next sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sweep {
    Retention,
    Compaction,
    Producers,
    TransactionalIds,
    Offsets,
}

/// Runs on host time, or a paused clock would strand connections.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HostTimer {
    /// A decided transaction's markers are sent.
    Markers(Name),
    /// A parked request has waited as long as it may.
    Parked(CallId),
    /// A rule's delay is over.
    Delayed(CallId),
    /// A `fault wait` command gives up.
    FaultWait(u64),
    CoordinatorLoaded(TopicPartition),
}

impl Cluster {
    /// When [`Self::step`] next has something to do without an input.
    pub fn next_deadline(&self) -> Option<HostTime> {
        let cluster = self.timers.next_deadline().and_then(|at| self.clock.host_time_of(at));
        let session = self.next_group_deadline().and_then(|at| self.clock.host_time_of_session(at));
        [self.host_timers.next_deadline(), cluster, session].into_iter().flatten().min()
    }

    /// Settles all that is pending. Each timer fires at its own deadline, so extra ticks change
    /// nothing.
    pub(super) fn run_until(&mut self, now: HostTime) {
        loop {
            self.origin = None;
            self.wake_parked();
            self.journal.trim();
            let Some(deadline) =
                self.next_deadline().filter(|&at| at <= now.max(self.clock.host()))
            else {
                return self.clock.catch_up(now);
            };
            self.clock.catch_up(deadline);
            if let Some(timer) = self.host_timers.pop_due(self.clock.host()) {
                self.fire_host_timer(timer);
            } else if let Some(timer) = self.timers.pop_due(self.clock.now()) {
                self.fire_cluster_timer(timer);
            } else {
                self.fire_group_timers();
            }
        }
    }

    pub(crate) fn set_host_timer(&mut self, timer: HostTimer, after: Duration) {
        self.host_timers.set(timer, self.clock.host() + after.min(Span::MAX));
    }

    fn fire_host_timer(&mut self, timer: HostTimer) {
        match timer {
            HostTimer::Markers(id) => self.send_markers(&id),
            HostTimer::Parked(call) => self.time_out_parked(call),
            HostTimer::Delayed(call) => self.end_delay(call),
            HostTimer::FaultWait(command) => self.give_up_fault_wait(command),
            HostTimer::CoordinatorLoaded(partition) => {
                self.loading.remove(&partition);
                self.coordinator_moved(&partition);
                self.retry_blocked_transactions();
            }
        }
    }

    fn fire_cluster_timer(&mut self, timer: ClusterTimer) {
        match timer {
            ClusterTimer::TransactionTimeout(id) => self.time_out_transaction(&id),
            ClusterTimer::ReplicaLag(node) => self.drop_lagging_replica(node),
            ClusterTimer::Sweep(sweep) => {
                self.schedule(sweep);
                match sweep {
                    Sweep::Retention => self.apply_retention(),
                    Sweep::Compaction => self.compact_topics(|_| true, false),
                    Sweep::Producers => self.expire_producers(),
                    Sweep::TransactionalIds => self.expire_transactional_ids(),
                    Sweep::Offsets => self.expire_offsets(),
                }
            }
        }
    }

    pub(super) fn schedule_sweeps(&mut self) {
        use Sweep::{Compaction, Offsets, Producers, Retention, TransactionalIds};
        for sweep in [Retention, Compaction, Producers, TransactionalIds, Offsets] {
            self.schedule(sweep);
        }
    }

    fn schedule(&mut self, sweep: Sweep) {
        let settings = &self.settings;
        let interval = match sweep {
            Sweep::Retention => settings.log_retention_check_interval,
            Sweep::Compaction => settings.log_cleaner_backoff,
            Sweep::Producers => settings.producer_id_expiration_check_interval,
            Sweep::TransactionalIds => {
                settings.transaction_remove_expired_transaction_cleanup_interval
            }
            Sweep::Offsets => settings.offsets_retention_check_interval,
        };
        self.repeat(ClusterTimer::Sweep(sweep), interval);
    }

    /// Never at once, or a setting of zero would fire for ever.
    pub(super) fn repeat(&mut self, timer: ClusterTimer, interval: Duration) {
        self.timers.set(timer, self.clock.now() + interval.max(Duration::from_millis(10)));
    }
}
