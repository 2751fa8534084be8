//! Ctrl-C during a run on somebody else's cluster, which must first be cleaned up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, process};

use harness::on_signal;

/// What a shell reports for a process that SIGINT ended.
pub const STATUS: u8 = 130;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// A flag that the first SIGINT or SIGTERM sets. A second one ends the process.
pub fn watch() -> io::Result<&'static AtomicBool> {
    on_signal(|_| {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            process::exit(STATUS.into());
        }
        eprintln!("\nCleaning up after this action. Interrupt again to quit at once.");
    })?;
    Ok(&INTERRUPTED)
}
