//! The examples for other languages, each under its own test runner.

use std::process::Command;

use fencepost_tests::toolchain::{self, set_up};
use fencepost_tests::{need, repo_path};

use crate::path_with_fencepost;

/// A runner that finds no test succeeds too, so it must also print `proof`.
#[track_caller]
fn passes(runner: &mut Command, folder: &str, proof: &str) {
    runner.current_dir(repo_path(folder));
    let output = set_up(runner.env("PATH", path_with_fencepost()));
    assert!(output.contains(proof), "{output}");
}

#[test]
fn the_junit_example_passes() {
    let mut mvn = Command::new(need!(toolchain::program("mvn")));
    mvn.args(["--batch-mode", "test"]);
    mvn.env("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1");
    passes(&mut mvn, "examples/junit", "Tests run: 1, Failures: 0");
}

#[test]
fn the_go_example_passes() {
    let mut go = Command::new(need!(toolchain::program("go")));
    go.args(["test", "-count=1", "-v"]);
    passes(&mut go, "examples/go", "--- PASS");
}

#[test]
fn the_node_example_passes() {
    let mut node = need!(toolchain::node("examples/node"));
    node.args(["--test", "--test-reporter=tap"]);
    passes(&mut node, "examples/node", "# pass 1");
}
