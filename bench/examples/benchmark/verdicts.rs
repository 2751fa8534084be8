//! How long `fencepost verify` takes to pass a correct app from tests/fixtures/apps in its named cases.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use fencepost_tests::{Missing, repo_path, toolchain};

use crate::brokers::{fencepost, not_installed};

pub struct Verification {
    pub name: &'static str,
    pub title: &'static str,
    pub jobs: usize,
    pub target_seconds: f64,
    app: fn() -> Result<Command, Missing>,
}

#[rustfmt::skip]
pub const VERDICTS: [Verification; 5] = [
    Verification { name: "verify-python-1", title: "Python", jobs: 1, target_seconds: 90.0, app: python },
    Verification { name: "verify-python-4", title: "Python", jobs: 4, target_seconds: 30.0, app: python },
    Verification { name: "verify-go-1", title: "Go", jobs: 1, target_seconds: 90.0, app: go },
    Verification { name: "verify-go-4", title: "Go", jobs: 4, target_seconds: 30.0, app: go },
    Verification { name: "verify-streams", title: "Kafka Streams", jobs: 1, target_seconds: 240.0, app: streams },
];

fn python() -> Result<Command, Missing> {
    let mut python = Command::new(toolchain::python()?);
    python.arg(repo_path("tests/fixtures/apps/python/app.py"));
    Ok(python)
}

fn go() -> Result<Command, Missing> {
    toolchain::go("tests/fixtures/apps/go", ".").map(Command::new)
}

fn streams() -> Result<Command, Missing> {
    Ok(toolchain::java("tests/fixtures/apps/java", &[])?.command("Totals"))
}

impl Verification {
    pub fn seconds(&self) -> Result<f64> {
        let app = (self.app)().map_err(not_installed)?;
        let mut verify = Command::new(fencepost()?);
        verify.args(["verify", "--input", "orders", "--output", "invoices"]);
        verify.args(["--jobs", &self.jobs.to_string(), "--budget", "0s", "--"]);
        verify.arg(app.get_program()).args(app.get_args());
        let started = Instant::now();
        let output = verify.output()?;
        let report = String::from_utf8_lossy(&output.stdout);
        ensure!(output.status.success(), "{}: {report}", output.status);
        Ok(started.elapsed().as_secs_f64())
    }
}
