//! Every call that is particular to Unix: signals and process groups.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::{io, thread};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag::register_conditional_shutdown;
use signal_hook::iterator::Signals;

/// SIGHUP is left as it is, for `nohup`.
const ENDING: [i32; 2] = [SIGINT, SIGTERM];

/// Ends its process group when its input closes, which the kernel does even if we get SIGKILL.
const WATCHDOG: &str = "trap '' HUP INT TERM; read _; kill -KILL 0";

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

/// The program and arguments with which the system's shell runs `script`.
pub fn shell(script: &str) -> Vec<String> {
    ["/bin/sh", "-c", script].map(str::to_owned).into()
}

/// A process and all that it starts. Signalling a group that is already empty does nothing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProcessGroup(Pid);

impl ProcessGroup {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let group = Self(Pid::from_raw(child.id().cast_signed()));
        Ok((child, group))
    }

    /// Adds a process that kills the group if we die. It cannot join a group that is empty.
    pub fn guard(self) -> io::Result<Child> {
        Command::new("/bin/sh")
            .args(["-c", WATCHDOG])
            .process_group(self.0.as_raw())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
    }

    pub fn ask_to_end(self) {
        let _ = killpg(self.0, Signal::SIGTERM);
    }

    pub fn kill(self) {
        let _ = killpg(self.0, Signal::SIGKILL);
    }
}
