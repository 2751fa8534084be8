//! The `serve` and `ctl` commands, and the control port, as a user meets them.

mod control_port;
mod ctl;
mod files;
mod records;
mod startup;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

fn fencepost() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fencepost"));
    command.env_remove("FENCEPOST_CONTROL");
    command
}

/// The exit status, standard output and standard error.
fn finish(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

struct Running(Child);

impl Running {
    fn spawn(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// Reads on until a line of standard output has these words.
    fn line_with(&mut self, words: &str) -> String {
        line_with(self.0.stdout.as_mut().unwrap(), words)
    }

    fn log_line_with(&mut self, words: &str) -> String {
        line_with(self.0.stderr.as_mut().unwrap(), words)
    }
}

/// Byte by byte, so that later calls miss nothing.
fn line_with(pipe: impl std::io::Read, words: &str) -> String {
    let mut lines = BufReader::with_capacity(1, pipe).lines().map(Result::unwrap);
    lines
        .find(|line| line.contains(words))
        .unwrap_or_else(|| panic!("the output ended without {words:?}"))
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

struct Cluster {
    process: Running,
    nodes: Vec<String>,
    control: String,
}

impl Cluster {
    fn start(flags: &[&str]) -> Self {
        let mut process =
            Running::spawn(fencepost().args(["serve", "--port", "0", "--json"]).args(flags));
        let ready: Value = serde_json::from_str(&process.line_with("")).unwrap();
        let nodes = ready["bootstrap"].as_str().unwrap().split(',').map(String::from).collect();
        Self { process, nodes, control: ready["control"].as_str().unwrap().into() }
    }

    fn ctl(&self, arguments: &str) -> (i32, String, String) {
        finish(
            fencepost()
                .env("FENCEPOST_CONTROL", &self.control)
                .arg("ctl")
                .args(arguments.split(' ')),
        )
    }
}
