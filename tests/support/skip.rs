//! Skipping a test whose toolchain is missing, without calling it a pass.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::{env, thread};

/// What a test needs and this machine lacks.
#[derive(Clone, Debug)]
pub enum Missing {
    /// Not on `PATH`. CI installs every such program, so there this fails the test.
    Program(String),
    /// No Docker engine answers.
    DockerEngine,
    /// This is no virtual machine, or it has one core.
    VirtualCores,
}

impl Missing {
    /// Records the running test as skipped, for `tests/run` to name and count.
    pub fn skip(&self) {
        let needed = match self {
            Self::DockerEngine => "a Docker engine",
            Self::VirtualCores => "a virtual machine with two cores",
            Self::Program(name) => {
                let in_ci = env::var("CI").is_ok_and(|value| value == "true");
                assert!(!in_ci, "{name} is not installed, and CI installs every program");
                name
            }
        };
        let test = thread::current();
        let line = format!("skipped {}: needs {needed}\n", test.name().unwrap_or("?"));
        match env::var_os("FENCEPOST_TEST_SKIPS") {
            Some(list) => OpenOptions::new()
                .append(true)
                .open(list)
                .and_then(|mut list| list.write_all(line.as_bytes())),
            // Not `eprint!`, which the test harness hides when a test returns.
            None => io::stderr().write_all(line.as_bytes()),
        }
        .expect("the skip is recorded");
    }
}

/// Unwraps a `Result<T, Missing>`, or records the test as skipped and returns from it.
#[macro_export]
macro_rules! need {
    ($toolchain:expr) => {
        match $toolchain {
            Ok(found) => found,
            Err(missing) => return $crate::Missing::skip(&missing),
        }
    };
}
