//! SIGINT and SIGTERM. SIGHUP is left as it is, for `nohup`.

use std::{io, thread};

use tokio::signal::unix::{SignalKind, signal};

/// From now on either signal calls `handle`, with the status that a shell would report for it.
pub fn on_signal(handle: fn(i32)) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let _context = runtime.enter();
        let mut signals = signal(kind)?;
        runtime.spawn(async move {
            while signals.recv().await.is_some() {
                handle(128 + kind.as_raw_value());
            }
        });
    }
    let watch = move || runtime.block_on(std::future::pending::<()>());
    thread::Builder::new().name("signals".into()).spawn(watch).map(drop)
}
