//! A user's command, running in a process group of its own.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::Context;

use super::cleanup::owned;
use crate::unix::ProcessGroup;

/// A command with its placeholders and environment, ready to start.
pub struct Launch {
    arguments: Vec<String>,
    environment: Vec<(String, OsString)>,
}

/// Where a program's standard output and standard error go.
#[derive(Clone, Copy)]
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
        // Input stays open and empty: some programs run until it closes, and a background
        // process group that read the terminal would be stopped.
        let (stdout, stderr) = match output {
            Output::Inherit => (Stdio::inherit(), Stdio::inherit()),
            Output::Stderr => (io::stderr().into(), Stdio::inherit()),
            Output::File(log) => (log.try_clone()?.into(), log.try_clone()?.into()),
        };
        self.start_with([Stdio::piped(), stdout, stderr])
    }

    /// Starts it with this standard input, output and error.
    pub fn start_with(self, [stdin, stdout, stderr]: [Stdio; 3]) -> anyhow::Result<App> {
        let (program, arguments) = self.arguments.split_first().context("no command was given")?;
        let mut command = Command::new(program);
        command.args(arguments).envs(self.environment).stdin(stdin).stdout(stdout).stderr(stderr);

        let mut owned = owned();
        owned.watch_signals()?;
        let (child, group) = ProcessGroup::spawn(&mut command)
            .with_context(|| format!("cannot start {program:?}"))?;
        owned.groups.insert(group);
        Ok(App { child, group, watchdog: group.guard().ok() })
    }
}

/// A running program. Dropping it kills the program and all else in its process group.
pub struct App {
    child: Child,
    group: ProcessGroup,
    /// Until it is reaped, nobody else can be given the group's id.
    watchdog: Option<Child>,
}

impl App {
    /// How the program ended, if it has.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("only we wait for our child")
    }

    /// Sends SIGTERM, and does not wait.
    pub fn ask_to_end(&self) {
        self.group.ask_to_end();
    }
}

impl Drop for App {
    fn drop(&mut self) {
        let mut owned = owned();
        self.group.kill();
        owned.groups.remove(&self.group);
        drop(owned);
        for process in std::iter::once(&mut self.child).chain(&mut self.watchdog) {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}
