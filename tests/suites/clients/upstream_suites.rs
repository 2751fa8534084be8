//! Tests that the authors of franz-go and librdkafka wrote for real Kafka. Their source comes
//! from the registries, with the clients themselves.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use fencepost_tests::toolchain::{self, set_up};
use fencepost_tests::{Missing, Process, need, repo_path};
use serde_json::Value;

use crate::instance::Setting;

const LIMIT: Duration = Duration::from_secs(20 * 60);

/// Transactions and idempotence.
const LIBRDKAFKA_EXACTLY_ONCE: &str = "0061 0090 0094 0103 0129";

/// Producing, consuming, groups, offsets and metadata.
const LIBRDKAFKA_GENERAL: &str = "0002 0003 0005 0007 0008 0011 0013 0014 0017 0030 0031 0033 0034 \
                                  0036 0044 0050 0059 0063 0067 0069 0070 0073 0099 0112 0132";

pub fn franz_go_etl_tests_pass(setting: &Setting) {
    let go = need!(toolchain::program("go"));
    let mut suite = Command::new(go);
    suite
        .args(["test", "-v", "-vet=off", "-count=1", "-timeout=0"])
        // Whole tests only: selecting one variant deadlocks the suite.
        .args(["-run=^(TestTxnEtl|TestGroupETL)$", "github.com/twmb/franz-go/pkg/kgo"])
        .current_dir(repo_path("tests/fixtures/clients/go"))
        .env("KGO_SEEDS", setting.bootstrap())
        .env("KGO_TEST_RF", setting.observer.nodes().to_string())
        .env("KGO_TEST_RECORDS", "12000")
        .env("KGO_TEST_MAX_TOPIC_PARTS", "7")
        .env("KGO_LOG_LEVEL", "none");
    let output = Process::spawn(&mut suite).wait_within(LIMIT).success();
    // A variant skips itself if the cluster lacks an API that it needs.
    for test in ["TestTxnEtl", "TestGroupETL"] {
        assert_eq!(output.matches(&format!("--- PASS: {test}/")).count(), 6, "{output}");
    }
}

pub fn librdkafka_exactly_once_tests_pass(setting: &Setting) {
    run_librdkafka_tests(setting, LIBRDKAFKA_EXACTLY_ONCE);
}

pub fn librdkafka_general_tests_pass(setting: &Setting) {
    run_librdkafka_tests(setting, LIBRDKAFKA_GENERAL);
}

fn run_librdkafka_tests(setting: &Setting, numbers: &str) {
    let built = need!(build_librdkafka());
    let scratch = tempfile::tempdir().unwrap();
    let settings = format!("bootstrap.servers={}\n", setting.bootstrap());
    fs::write(scratch.path().join("test.conf"), settings).unwrap();
    let libraries = std::env::join_paths([built.join("src"), built.join("src-cpp")]).unwrap();

    let mut failures = Vec::new();
    for number in numbers.split(' ') {
        let mut runner = Command::new(built.join("tests/test-runner"));
        // -L leaves out the tests that use no broker, some of which dial fixed addresses.
        runner
            .args(["-p1", "-L"])
            .current_dir(&scratch)
            .env("LD_LIBRARY_PATH", &libraries)
            .env("TEST_KAFKA_VERSION", "4.3.0.0")
            .env("TESTS", number);
        let finished = Process::spawn(&mut runner).wait_within(LIMIT);
        // The runner also succeeds when it skips the test.
        let verdict = format!("= Test {number}_");
        let passed = |line: &str| line.contains(&verdict) && line.contains("PASSED");
        if !(finished.status.success() && finished.stderr.lines().any(passed)) {
            eprintln!("{}", finished.stderr);
            failures.push(number);
        }
    }
    assert!(failures.is_empty(), "librdkafka's tests {failures:?} did not pass");
}

/// The `rdkafka-sys` crate holds all of librdkafka, tests included.
fn build_librdkafka() -> Result<PathBuf, Missing> {
    let make = toolchain::program("make")?;
    let source = crate_folder("rdkafka-sys").join("librdkafka/.");
    Ok(toolchain::cached("librdkafka", &source, |copy| {
        set_up(Command::new("cp").arg("-R").arg(&source).arg(copy));
        let unneeded = ["curl", "gssapi", "ssl", "zstd", "optimization", "debug-symbols"];
        let flags = unneeded.map(|feature| format!("--disable-{feature}"));
        set_up(Command::new(copy.join("configure")).args(flags).current_dir(copy));
        set_up(Command::new(&make).args(["-j2", "libs"]).current_dir(copy));
        set_up(Command::new(&make).args(["-j2", "-C", "tests", "build"]).current_dir(copy));
    }))
}

fn crate_folder(name: &str) -> PathBuf {
    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--locked", "--format-version=1"]).current_dir(repo_path(""));
    let metadata: Value = serde_json::from_str(&set_up(&mut cargo)).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let package = packages.iter().find(|package| package["name"] == name).unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("")
}
