//! The real time, which the core is told and never reads.

use std::time::{Duration, UNIX_EPOCH};

use sim_core::Timestamp;

pub fn since_1970() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn now() -> Timestamp {
    Timestamp(0) + since_1970()
}
