//! Time is an input: the caller says how long the cluster has run, and all else follows.

mod clock;
mod timers;

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

pub(crate) use clock::Clock;
use schemars::JsonSchema;
use serde::Serialize;
pub use timers::Timers;

use crate::model::spelled_as_text;

/// Time since the cluster started, as its caller counts it. Never paused, never advanced.
pub type HostTime = Duration;

/// Host time less pauses. Group sessions run on it, because clients do not jump with the cluster.
pub(crate) type SessionTime = Duration;

/// Milliseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        millis(self.0.saturating_sub(earlier.0))
    }
}

/// The time of day, which is all that a test run needs.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ms = self.0.rem_euclid(86_400_000);
        let (hours, minutes, seconds) = (ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60);
        write!(f, "{hours:02}:{minutes:02}:{seconds:02}.{:03}Z", ms % 1000)
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(whole_millis(span)))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(whole_millis(span)))
    }
}

fn whole_millis(span: Duration) -> i64 {
    span.as_millis().try_into().unwrap_or(i64::MAX)
}

/// A Kafka `.ms` field. Negative values mean no wait.
pub(crate) fn millis(ms: impl Into<i64>) -> Duration {
    Duration::from_millis(ms.into().max(0).unsigned_abs())
}

/// A duration as people write it: `250ms`, `10s`, `8d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span(pub Duration);

impl Span {
    /// Keeps every deadline far from overflow.
    pub const MAX: Duration = Duration::from_secs(100 * 365 * 86_400);
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match humantime::parse_duration(text) {
            Ok(span) if span <= Self::MAX => Ok(Self(span)),
            Ok(_) => Err(format!("{text:?} is longer than the limit of 100 years")),
            Err(_) => Err(format!("expected a duration, such as 250ms, 10s or 8d, not {text:?}")),
        }
    }
}

spelled_as_text!(Span, "A duration with its unit, such as `250ms`, `10s` or `8d`.");
