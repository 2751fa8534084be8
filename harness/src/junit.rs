//! JUnit XML, which CI systems show as test results.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

pub struct Case {
    pub name: String,
    pub status: Status,
    pub output: String,
    pub time: Duration,
}

pub enum Status {
    Passed,
    Failed(String),
    /// No verdict was reached.
    Error(String),
    Skipped(String),
}

pub fn write(
    path: &Path,
    suite: &str,
    cases: impl IntoIterator<Item = Case>,
) -> anyhow::Result<()> {
    let mut tests = TestSuite::new(suite);
    for case in cases {
        let mut test = TestCase::new(case.name, case.status.into());
        test.set_classname(suite).set_time(case.time).set_system_out(case.output);
        tests.add_test_case(test);
    }
    let mut report = Report::new(suite);
    report.add_test_suite(tests);
    fs::write(path, report.to_string()?).with_context(|| format!("cannot write {}", path.display()))
}

impl From<Status> for TestCaseStatus {
    fn from(status: Status) -> Self {
        let (mut status, message) = match status {
            Status::Passed => return Self::success(),
            Status::Failed(message) => (Self::non_success(NonSuccessKind::Failure), message),
            Status::Error(message) => (Self::non_success(NonSuccessKind::Error), message),
            Status::Skipped(message) => (Self::skipped(), message),
        };
        status.set_message(message);
        status
    }
}
