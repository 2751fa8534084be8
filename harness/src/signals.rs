//! SIGINT and SIGTERM. SIGHUP is left as it is, for `nohup`.

use std::sync::Arc;
use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag::register_conditional_shutdown;
use signal_hook::iterator::Signals;

const ENDING: [i32; 2] = [SIGINT, SIGTERM];

/// From now on either signal calls `handle`, with the status that a shell would report for it.
pub fn on_signal(handle: fn(i32)) -> io::Result<()> {
    let mut signals = Signals::new(ENDING)?;
    let watch = move || signals.forever().for_each(|signal| handle(128 + signal));
    thread::Builder::new().name("signals".into()).spawn(watch).map(drop)
}

/// From now on either signal ends the process at once, with status 0.
pub fn succeed_on_signal() -> io::Result<()> {
    let register = |signal| register_conditional_shutdown(signal, 0, Arc::new(true.into()));
    ENDING.into_iter().try_for_each(|signal| register(signal).map(drop))
}
