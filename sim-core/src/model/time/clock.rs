//! Host, cluster and session time.

use std::time::Duration;

use super::{HostTime, SessionTime, Timestamp, millis};

/// Cluster time: it follows the host, except when a test pauses or advances it.
#[derive(Clone, Debug)]
pub(crate) struct Clock {
    started_at: Timestamp,
    host: HostTime,
    time_paused: Duration,
    time_skipped: Duration,
    paused: bool,
}

impl Clock {
    pub fn new(started_at: Timestamp) -> Self {
        Self {
            started_at,
            host: Duration::ZERO,
            time_paused: Duration::ZERO,
            time_skipped: Duration::ZERO,
            paused: false,
        }
    }

    /// Time never runs backwards, whatever the caller says.
    pub fn catch_up(&mut self, host: HostTime) {
        let elapsed = host.saturating_sub(self.host);
        self.host += elapsed;
        if self.paused {
            self.time_paused += elapsed;
        }
    }

    pub fn host(&self) -> HostTime {
        self.host
    }

    pub fn session(&self) -> SessionTime {
        self.host - self.time_paused
    }

    /// What transactions, retention and replica lag go by.
    pub fn now(&self) -> Timestamp {
        self.started_at + (self.session() + self.time_skipped)
    }

    /// What the clients' own clocks show.
    pub fn wall(&self) -> Timestamp {
        self.started_at + self.host
    }

    /// Moves a client's timestamp onto this clock, so that data written after a jump is not old.
    pub fn adopt(&self, client: Timestamp) -> Timestamp {
        Timestamp(client.0.saturating_add(self.now().0 - self.wall().0))
    }

    /// When the host reaches `deadline`; never, while paused short of it.
    pub fn host_time_of_session(&self, deadline: SessionTime) -> Option<HostTime> {
        let remaining = deadline.saturating_sub(self.session());
        (remaining.is_zero() || !self.paused).then(|| self.host.saturating_add(remaining))
    }

    pub fn host_time_of(&self, deadline: Timestamp) -> Option<HostTime> {
        let since_start = millis(deadline.0.saturating_sub(self.started_at.0));
        self.host_time_of_session(since_start.saturating_sub(self.time_skipped))
    }

    pub fn is_paused(&self) -> bool {
        self.paused
    }

    pub fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
    }

    pub fn advance(&mut self, span: Duration) {
        self.time_skipped += span;
    }

    /// Back in step with the host.
    pub fn reset(&mut self) {
        *self = Self { host: self.host, ..Self::new(self.started_at) };
    }
}
