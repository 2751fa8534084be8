//! A user's command, running in a process group of its own.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::Context;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::cleanup::owned;

/// Ends its process group when its input closes, which the kernel does even if we get SIGKILL.
const WATCHDOG: &str = "trap '' HUP INT TERM; read _; kill -KILL 0";

/// A command with its placeholders and environment, ready to start.
pub struct Launch {
    arguments: Vec<String>,
    environment: Vec<(String, OsString)>,
}

/// Where a program's standard output and standard error go.
pub enum Output<'a> {
    Inherit,
    /// Both to our standard error, which keeps our standard output for results.
    Stderr,
    File(&'a File),
}

impl Launch {
    /// `command` is the program and its arguments.
    pub fn new(command: &[String], bootstrap: &str, control_url: &str) -> Self {
        Self { arguments: command.to_vec(), environment: Vec::new() }
            .placeholder("bootstrap", bootstrap)
            .env("KAFKA_BOOTSTRAP_SERVERS", bootstrap)
            .env("SPRING_KAFKA_BOOTSTRAP_SERVERS", bootstrap)
            .env("FENCEPOST_CONTROL", control_url)
    }

    /// Replaces `{name}` in the arguments, and sets `FENCEPOST_NAME`.
    pub fn placeholder(mut self, name: &str, value: &str) -> Self {
        for argument in &mut self.arguments {
            *argument = argument.replace(&format!("{{{name}}}"), value);
        }
        self.env(&format!("FENCEPOST_{}", name.to_uppercase()), value)
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment.push((name.to_owned(), value.into()));
        self
    }

    pub fn start(self, output: Output) -> anyhow::Result<App> {
        let (program, arguments) = self.arguments.split_first().context("no command was given")?;
        let mut command = Command::new(program);
        command.args(arguments).envs(self.environment).process_group(0);
        // Input stays open and empty: some programs run until it closes, and a background
        // process group that read the terminal would be stopped.
        command.stdin(Stdio::piped());
        match output {
            Output::Inherit => &mut command,
            Output::Stderr => command.stdout(io::stderr()),
            Output::File(log) => command.stdout(log.try_clone()?).stderr(log.try_clone()?),
        };

        let mut owned = owned();
        owned.watch_signals()?;
        let child = command.spawn().with_context(|| format!("cannot start {program:?}"))?;
        let group = Pid::from_raw(child.id().cast_signed());
        owned.groups.insert(group);
        Ok(App { child, group, watchdog: watchdog(group).ok() })
    }
}

fn watchdog(group: Pid) -> io::Result<Child> {
    Command::new("/bin/sh")
        .args(["-c", WATCHDOG])
        .process_group(group.as_raw())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

/// A running program. Dropping it kills the program and all else in its process group.
pub struct App {
    child: Child,
    group: Pid,
    /// Until it is reaped, nobody else can be given the group's id. It cannot join the group of
    /// a program that has already ended.
    watchdog: Option<Child>,
}

impl App {
    /// How the program ended, if it has.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("only we wait for our child")
    }

    /// Asks the process group to end, and kills it once the program has, or after `grace`.
    pub fn terminate(mut self, grace: Duration) {
        let _ = killpg(self.group, Signal::SIGTERM);
        let asked = Instant::now();
        while self.exit_status().is_none() && asked.elapsed() < grace {
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for App {
    fn drop(&mut self) {
        let mut owned = owned();
        // An error means that the group is already empty.
        let _ = killpg(self.group, Signal::SIGKILL);
        owned.groups.remove(&self.group);
        drop(owned);
        for process in std::iter::once(&mut self.child).chain(&mut self.watchdog) {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}
