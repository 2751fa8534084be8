//! Everything that happens because time passed.

use std::time::Duration;

use super::Cluster;
use crate::model::{HostTime, Name, NodeId, Span, TopicPartition};

/// Runs on cluster time, which a test can pause and advance.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ClusterTimer {
    /// A stalled node leaves the ISRs that it has fallen behind in.
    ReplicaLag(NodeId),
    /// The controller has not heard from a crashed node for too long.
    BrokerSession(NodeId),
    Sweep(Sweep),
}

/// Periodic, as in Kafka: what has expired stays until its next sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sweep {
    Retention,
    Compaction,
    Producers,
    TransactionalIds,
    Offsets,
    UncleanElections,
}

/// Runs on host time, or a paused clock would strand connections.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum HostTimer {
    /// A decided transaction's markers are sent, after a fixed delay.
    Markers(Name),
    CoordinatorLoaded(TopicPartition),
}

impl Cluster {
    /// When something next happens by itself.
    pub fn next_deadline(&self) -> Option<HostTime> {
        let cluster =
            self.timers.next_deadline().into_iter().chain(self.transactions.next_timeout());
        let cluster = cluster.min().and_then(|at| self.clock.host_time_of(at));
        let session =
            self.groups.next_deadline().and_then(|at| self.clock.host_time_of_session(at));
        [self.host_timers.next_deadline(), self.lags.timers.next_deadline(), cluster, session]
            .into_iter()
            .flatten()
            .min()
    }

    /// The caller fires the timers on the way there.
    pub fn catch_up(&mut self, now: HostTime) {
        self.clock.catch_up(now);
    }

    pub fn advance_clock(&mut self, span: Duration) {
        self.clock.advance(span);
    }

    pub fn pause_clock(&mut self, paused: bool) {
        self.clock.set_paused(paused);
    }

    /// For when [`Self::next_deadline`] has been reached.
    pub fn fire_timer(&mut self) {
        if let Some(timer) = self.host_timers.pop_due(self.clock.host()) {
            self.fire_host_timer(timer);
        } else if let Some(lag) = self.lags.timers.pop_due(self.clock.host()) {
            self.end_lag(lag);
        } else if self
            .timers
            .next_deadline()
            .is_none_or(|at| self.transactions.next_timeout() <= Some(at))
            && let Some(id) = self.transactions.pop_overdue(self.clock.now())
        {
            self.time_out_transaction(&id);
        } else if let Some(timer) = self.timers.pop_due(self.clock.now()) {
            self.fire_cluster_timer(timer);
        } else {
            self.with_groups(|groups| groups.fire_due_timers());
        }
    }

    pub(super) fn set_host_timer(&mut self, timer: HostTimer, after: Duration) {
        self.host_timers.set(timer, self.clock.host() + after.min(Span::MAX));
    }

    fn fire_host_timer(&mut self, timer: HostTimer) {
        match timer {
            HostTimer::Markers(id) => self.send_markers(&id),
            HostTimer::CoordinatorLoaded(partition) => self.finish_loading(&partition),
        }
    }

    fn fire_cluster_timer(&mut self, timer: ClusterTimer) {
        match timer {
            ClusterTimer::ReplicaLag(node) => self.drop_lagging_replica(node),
            ClusterTimer::BrokerSession(node) => self.fence_node(node),
            ClusterTimer::Sweep(sweep) => {
                self.schedule(sweep);
                match sweep {
                    Sweep::Retention => self.apply_retention(),
                    Sweep::Compaction if !self.settings.log_cleaner_enable => {}
                    Sweep::Compaction => self.compact_topics(|_| true, false),
                    Sweep::UncleanElections => self.elect_unclean_leaders(),
                    Sweep::Producers => self.expire_producers(),
                    Sweep::TransactionalIds => self.expire_transactional_ids(),
                    Sweep::Offsets => self.with_groups(|groups| groups.expire_offsets()),
                }
            }
        }
    }

    pub(super) fn schedule_sweeps(&mut self) {
        use Sweep::*;
        for sweep in [Retention, Compaction, Producers, TransactionalIds, Offsets, UncleanElections]
        {
            self.schedule(sweep);
        }
    }

    fn schedule(&mut self, sweep: Sweep) {
        let settings = &self.settings;
        let interval = match sweep {
            Sweep::Retention => settings.log_retention_check_interval,
            Sweep::Compaction => settings.log_cleaner_backoff,
            Sweep::UncleanElections => settings.unclean_leader_election_interval,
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
