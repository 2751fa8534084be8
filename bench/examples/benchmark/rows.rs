//! The rows of the comparison, with their targets.

use std::fmt;

use anyhow::Result;

use crate::brokers::Running;
use crate::workloads::*;

pub struct Row {
    pub name: &'static str,
    pub title: &'static str,
    pub measure: fn(&Running) -> Result<f64>,
    pub target: Target,
    /// Each on a new broker. The median counts.
    pub rounds: usize,
}

/// A ratio is fencepost's figure over kfake's.
#[derive(Clone, Copy)]
pub enum Target {
    RatioAtLeast(f64),
    RatioAtMost(f64),
    AtMost(f64),
}

use Target::*;

/// The start comes first, because Kafka is started only once.
#[rustfmt::skip]
pub const ROWS: [Row; 13] = [
    row("start", "From exec to the first commit read back, ms", first_commit_ms, RatioAtMost(0.5), 31),
    row("idle-memory", "Idle resident memory, MB", idle_megabytes, RatioAtMost(0.6), 5),
    row("transactions-raw", "Transactions/s, one producer, raw", transactions_per_second::<1>, RatioAtLeast(2.0), 7),
    row("transactions-franz", "Transactions/s, one producer, franz-go", franz_go_transactions_per_second, RatioAtLeast(2.0), 7),
    row("transactions-16", "Transactions/s, 16 producers, raw", transactions_per_second::<16>, RatioAtLeast(1.4), 7),
    row("transactions-copy", "Consume-transform-produce transactions/s", copies_per_second, RatioAtLeast(2.0), 7),
    row("transactions-cpu", "Broker CPU for a transaction, µs", transaction_cpu_microseconds, RatioAtMost(0.333), 7),
    row("bulk-produce", "Produce, 1 KiB records, MB/s", produce_into_used_memory, RatioAtLeast(3.0), 7),
    row("bulk-produce-cold", "The same, into memory that has lain free", produce_into_rested_memory, RatioAtLeast(3.0), 3),
    row("bulk-fetch", "read_committed fetch, MB/s", fetch_megabytes_per_second, RatioAtLeast(2.0), 7),
    row("bulk-memory", "Resident bytes for each stored byte", resident_bytes_per_stored_byte, AtMost(1.15), 1),
    row("bulk-delete", "Memory kept after its topic is deleted, %", percent_kept_after_deletion, AtMost(10.0), 1),
    row("idle-cpu", "Idle CPU, µs a second", idle_cpu_microseconds, AtMost(100.0), 1),
];

const fn row(
    name: &'static str,
    title: &'static str,
    measure: fn(&Running) -> Result<f64>,
    target: Target,
    rounds: usize,
) -> Row {
    Row { name, title, measure, target, rounds }
}

impl Target {
    /// `None` without the figures to tell.
    pub fn is_met(self, ours: Option<f64>, ratio: Option<f64>) -> Option<bool> {
        Some(match self {
            RatioAtLeast(least) => ratio? >= least,
            RatioAtMost(most) => ratio? <= most,
            AtMost(most) => ours? <= most,
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            RatioAtLeast(least) => write!(f, "ratio ≥ {least}"),
            RatioAtMost(most) => write!(f, "ratio ≤ {most}"),
            AtMost(most) => write!(f, "≤ {most}"),
        }
    }
}
