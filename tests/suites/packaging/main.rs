//! Every way to get fencepost and to use it from a test suite.

mod containers;
mod examples;
mod installing;
mod python;
mod rust;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use fencepost_tests::{fencepost_path, repo_path, run};

const STORIES: [&str; 2] = ["eos-fencing", "concurrent-txn-lso"];

/// `PATH`, with the binary under test first.
fn path_with_fencepost() -> OsString {
    let folder = fencepost_path().parent().unwrap().to_owned();
    let rest = env::var_os("PATH").unwrap_or_default();
    env::join_paths([folder].into_iter().chain(env::split_paths(&rest))).unwrap()
}

/// pytest on a folder of the checkout, with the plugin taken from its source.
fn pytest(python: &Path, folder: &str) -> Command {
    let mut pytest = Command::new(python);
    pytest
        .args(["-m", "pytest", "-p", "no:cacheprovider"])
        .arg(repo_path(folder))
        .env("PYTHONPATH", repo_path("bindings/python"))
        .env("PYTEST_PLUGINS", "fencepost.plugin")
        .env("FENCEPOST_BINARY", fencepost_path())
        .env("PATH", path_with_fencepost());
    pytest
}

/// Has `fencepost` run both stories, from a folder outside the checkout.
#[track_caller]
fn runs_both_stories(fencepost: &mut Command, flags: &[&str]) {
    let elsewhere = tempfile::tempdir().unwrap();
    fencepost.arg("run").args(STORIES).args(flags);
    let output = run(fencepost.current_dir(&elsewhere)).success();
    assert!(output.contains("2 passed"), "{output}");
}
