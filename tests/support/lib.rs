//! Support for the tests that drive real programs: clusters, child processes and toolchains.
//!
//! A suite is a folder `tests/suites/SUITE/` with a `main.rs`. Helpers here panic where a test
//! would, so only a missing toolchain is a `Result`: pass it to [`need!`].

mod binary;
mod cluster;
mod process;
mod skip;
pub mod toolchain;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, thread};

pub use binary::{fencepost, fencepost_path};
pub use cluster::{Cluster, free_ports};
pub use process::{Finished, Process, run};
pub use skip::Missing;

/// How long any wait lasts before it fails the test: enough for a JVM on a crowded machine.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// A path inside the checkout, such as `tests/fixtures/clients/java`.
pub fn repo_path(relative: &str) -> PathBuf {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let root = tests.parent().expect("the crate is inside the workspace");
    root.join(relative)
}

/// Whether this is `tests/run --full`, for a test that does more of the same there.
/// A test that is slow as a whole is `#[ignore = "slow"]` instead, which `--full` also runs.
pub fn full() -> bool {
    env::var_os("FENCEPOST_TEST_FULL").is_some()
}

/// `name` with a random suffix, for topics, groups and ids on a cluster that tests share.
pub fn unique(name: &str) -> String {
    format!("{name}-{:08x}", fastrand::u32(..))
}

/// Polls until `probe` gives a value, and fails the test with `what` after [`PATIENCE`].
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    match poll_within(PATIENCE, probe) {
        Some(value) => value,
        None => panic!("waited {PATIENCE:?} for {what}"),
    }
}

/// Polls until `condition` holds, and fails the test with `what` after [`PATIENCE`].
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

fn poll_within<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        let value = probe();
        if value.is_some() || started.elapsed() > limit {
            return value;
        }
        // Long waits back off, to leave the CPU to what is awaited.
        let pause = started.elapsed() / 10;
        thread::sleep(pause.clamp(Duration::from_millis(2), Duration::from_millis(200)));
    }
}

/// Runs the manual's Rust examples, which need a client that only this crate has.
#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct RustManual;
