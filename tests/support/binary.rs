//! The `fencepost` binary under test.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;

use crate::repo_path;
use crate::toolchain::set_up;

/// A command that runs the binary.
pub fn fencepost() -> Command {
    Command::new(fencepost_path())
}

/// `$FENCEPOST_TEST_BINARY`, or else this checkout's binary, brought up to date.
pub fn fencepost_path() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| env::var_os("FENCEPOST_TEST_BINARY").map_or_else(build, PathBuf::from))
}

/// Cargo builds a binary only for the tests of its own package, so ask for it.
fn build() -> PathBuf {
    let mut cargo = Command::new("cargo");
    // `--examples` gives dependencies the features of `cargo test --workspace`, so none is rebuilt.
    cargo.args(["build", "--workspace", "--bin=fencepost", "--examples"]);
    cargo.arg("--message-format=json-render-diagnostics");
    // Build scripts watch the variables that describe a package, and would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    set_up(cargo.current_dir(repo_path("")))
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == "fencepost")
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .expect("cargo names the binary that it built")
}
