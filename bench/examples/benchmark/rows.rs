//! The rows of the comparison, with their targets.

use std::fmt;

use anyhow::Result;

use crate::brokers::{Broker, Running};
use crate::workloads::*;

pub struct Row {
    pub name: &'static str,
    pub title: &'static str,
    pub measure: fn(&Running) -> Result<f64>,
    pub targets: &'static [Target],
    /// Each on a new broker. The median counts.
    pub rounds: usize,
    /// For `fencepost serve`.
    pub flags: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub enum Target {
    AboveKfake,
    BelowKfake,
    /// At least this percentage of what the limit reaches.
    OfLimit(f64),
    AtMost(f64),
}

use Target::*;

/// The start comes first, because Kafka is started only once.
#[rustfmt::skip]
pub const ROWS: [Row; 14] = [
    row("start", "From exec to the first commit read back, ms", first_commit_ms, &[], 31),
    Row { flags: &["--marker-delay=0s"], ..row("start-immediate", "The same, with `--marker-delay 0s`", first_commit_ms, &[BelowKfake], 31) },
    row("idle-memory", "Idle resident memory, MB", idle_megabytes, &[AtMost(15.0)], 5),
    row("transactions-raw", "Transactions/s, one producer, raw", transactions_per_second::<1>, &[AboveKfake, OfLimit(60.0)], 7),
    row("transactions-franz", "Transactions/s, one producer, franz-go", franz_go_transactions_per_second, &[AboveKfake], 7),
    row("transactions-16", "Transactions/s, 16 producers, raw", transactions_per_second::<16>, &[AboveKfake, OfLimit(60.0)], 7),
    row("transactions-copy", "Consume-transform-produce transactions/s", copies_per_second, &[AboveKfake], 7),
    row("transactions-cpu", "Broker CPU for a transaction, µs", transaction_cpu_microseconds, &[BelowKfake], 7),
    row("bulk-produce", "Produce, 1 KiB records, MB/s", produce_into_used_memory, &[AboveKfake], 7),
    row("bulk-produce-cold", "The same, into memory that has lain free", produce_into_rested_memory, &[AboveKfake], 3),
    row("bulk-fetch", "read_committed fetch, MB/s", fetch_megabytes_per_second, &[AboveKfake], 7),
    row("bulk-memory", "Resident bytes for each stored byte", resident_bytes_per_stored_byte, &[BelowKfake], 1),
    row("bulk-delete", "Memory kept after its topic is deleted, %", percent_kept_after_deletion, &[BelowKfake], 1),
    row("idle-cpu", "Idle CPU, µs a second", idle_cpu_microseconds, &[AtMost(100.0)], 1),
];

const fn row(
    name: &'static str,
    title: &'static str,
    measure: fn(&Running) -> Result<f64>,
    targets: &'static [Target],
    rounds: usize,
) -> Row {
    Row { name, title, measure, targets, rounds, flags: &[] }
}

impl Target {
    /// `None` without the figures to tell.
    pub fn is_met(self, figure: impl Fn(Broker) -> Option<f64>) -> Option<bool> {
        let ours = figure(Broker::Fencepost)?;
        Some(match self {
            AboveKfake => ours > figure(Broker::Kfake)?,
            BelowKfake => ours < figure(Broker::Kfake)?,
            OfLimit(percent) => 100.0 * ours >= percent * figure(Broker::Limit)?,
            AtMost(most) => ours <= most,
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            AboveKfake => f.write_str("above kfake"),
            BelowKfake => f.write_str("below kfake"),
            OfLimit(percent) => write!(f, "≥ {percent}% of the limit"),
            AtMost(most) => write!(f, "≤ {most}"),
        }
    }
}
