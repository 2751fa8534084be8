//! Scenarios on other brokers, and with real programs as actors.

mod actors;
mod brokers;
mod examples;
mod recording;

use std::process::Command;

use fencepost_tests::{Finished, fencepost, run};
use serde_json::Value;

/// What `fencepost list --json` says.
fn catalogue() -> Vec<Value> {
    serde_json::from_str(&run(fencepost().args(["list", "--json"])).success()).unwrap()
}

fn fencepost_run(arguments: &str) -> Command {
    let mut command = fencepost();
    command.arg("run").args(arguments.split(' '));
    command
}

/// Asserts the exit status, and that each of `parts` was printed.
#[track_caller]
fn assert_ends(finished: &Finished, status: i32, parts: &[&str]) {
    let output = format!("{}\n{}", finished.stdout, finished.stderr);
    assert_eq!(finished.status.code(), Some(status), "{output}");
    assert!(parts.iter().all(|part| output.contains(part)), "no {parts:?} in:\n{output}");
}
