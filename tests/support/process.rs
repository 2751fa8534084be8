//! Child processes that never outlive their test.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::{PATIENCE, poll_within};

/// Leads the child's process group, and ends that group once its input closes. The kernel closes
/// it however the tests end, which covers what `Drop` cannot: statics, aborts and Ctrl-C.
const WATCHDOG: &str = "trap '' TERM; read _; kill -TERM 0; sleep 2; kill -KILL 0";

/// Time to clean up between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

/// Lines of standard error shown when a test fails.
const LOG_TAIL: usize = 60;

/// A running program. Dropping it ends the program and its descendants, and if the test is
/// failing, prints the end of its standard error.
pub struct Process {
    name: String,
    child: Child,
    watchdog: Child,
    stdout: Receiver<String>,
    stderr: File,
}

/// What a program left behind.
#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    /// Whatever [`Process::line`] had not taken.
    pub stdout: String,
    pub stderr: String,
}

/// Runs a program to its end, with no input.
#[track_caller]
pub fn run(command: &mut Command) -> Finished {
    Process::spawn(command).wait()
}

impl Process {
    /// Starts `command`, taking over its three standard streams.
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        let name = format!("{command:?}");
        let watchdog = Command::new("sh")
            .args(["-c", WATCHDOG])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("sh starts");
        let stderr = tempfile::tempfile().expect("a temporary file");
        let mut child = command
            .process_group(pid(&watchdog).as_raw())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone().expect("a second handle"))
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        let stdout = read_lines(&mut child);
        Self { name, child, watchdog, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Writes a line to the program's input.
    #[track_caller]
    pub fn send_line(&mut self, line: &str) {
        let stdin = self.child.stdin.as_mut().expect("input is still open");
        if let Err(error) = writeln!(stdin, "{line}") {
            panic!("cannot write to {}: {error}", self.name);
        }
    }

    /// Waits for the next line of output.
    #[track_caller]
    pub fn line(&mut self) -> String {
        match self.stdout.recv_timeout(PATIENCE) {
            Ok(line) => line.trim_end_matches('\n').to_owned(),
            Err(RecvTimeoutError::Timeout) => panic!("no line in {PATIENCE:?} from {}", self.name),
            Err(RecvTimeoutError::Disconnected) => panic!("{} ended early", self.name),
        }
    }

    /// Standard error so far.
    pub fn stderr(&self) -> String {
        let length = self.stderr.metadata().expect("the file is open").len();
        let mut bytes = vec![0; length as usize];
        // Reading by position leaves the offset that the program writes at alone.
        self.stderr.read_exact_at(&mut bytes, 0).expect("the file only grows");
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Signals the program, but not its descendants.
    pub fn signal(&self, signal: Signal) {
        kill(pid(&self.child), signal).expect("the program has not been waited for");
    }

    /// Fails the test if the program has ended.
    #[track_caller]
    pub fn assert_running(&mut self) {
        if let Some(status) = self.status() {
            panic!("{} ended early with {status}", self.name);
        }
    }

    /// Ends the program and its descendants as a crash would.
    pub fn kill(mut self) {
        self.kill_group();
    }

    /// Closes the program's input and waits for it to end.
    #[track_caller]
    pub fn wait(self) -> Finished {
        self.wait_within(PATIENCE)
    }

    /// [`Process::wait`], for a program that may need longer than [`PATIENCE`].
    #[track_caller]
    pub fn wait_within(mut self, limit: Duration) -> Finished {
        drop(self.child.stdin.take());
        let Some(status) = poll_within(limit, || self.status()) else {
            eprint!("{}", self.stdout.try_iter().collect::<String>());
            panic!("{} still runs after {limit:?}", self.name);
        };
        // A descendant that is left would hold the output open.
        self.kill_group();
        let rest = std::iter::from_fn(|| self.stdout.recv_timeout(PATIENCE).ok());
        Finished { status, stdout: rest.collect(), stderr: self.stderr() }
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("the program is our child")
    }

    fn kill_group(&mut self) {
        // The group's id stays ours until `drop` reaps the watchdog. An error means it is empty.
        let _ = killpg(pid(&self.watchdog), Signal::SIGKILL);
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.stderr();
            let lines: Vec<&str> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(LOG_TAIL)..].join("\n");
            eprintln!("---- standard error of {}\n{tail}", self.name);
        }
        if self.status().is_none() {
            self.signal(Signal::SIGTERM);
            poll_within(GRACE, || self.status());
        }
        self.kill_group();
        let _ = self.watchdog.wait();
    }
}

impl Finished {
    /// The output of a program that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        let Self { status, stdout, stderr } = self;
        assert!(status.success(), "{status}\n{stdout}\n{stderr}");
        stdout
    }
}

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id().cast_signed())
}

fn read_lines(child: &mut Child) -> Receiver<String> {
    let mut output = BufReader::new(child.stdout.take().expect("output is piped"));
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut line = Vec::new();
        while output.read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
            let _ = sender.send(String::from_utf8_lossy(&line).into_owned());
            line.clear();
        }
    });
    receiver
}
