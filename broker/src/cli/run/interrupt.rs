//! Ctrl-C during a run on somebody else's cluster, which must first be cleaned up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, process, thread};

use tokio::signal::unix::{SignalKind, signal};

/// What a shell reports for a process that SIGINT ended.
pub const STATUS: u8 = 130;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// A flag that the first SIGINT or SIGTERM sets. A second one ends the process.
pub fn watch() -> io::Result<&'static AtomicBool> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let _context = runtime.enter();
        let mut signals = signal(kind)?;
        runtime.spawn(async move {
            while signals.recv().await.is_some() && !INTERRUPTED.swap(true, Ordering::Relaxed) {
                eprintln!("\nCleaning up after this action. Interrupt again to quit at once.");
            }
            process::exit(STATUS.into())
        });
    }
    thread::Builder::new().spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(&INTERRUPTED)
}
