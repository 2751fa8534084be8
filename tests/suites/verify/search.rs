//! The search, and the schedules that it saves and replays.

use std::fs;

use fencepost_tests::{Process, need, repo_path};

use crate::Program::*;
use crate::usage::{assert_has, assert_unjudged, shell};
use crate::{LIMIT, report};

fn schedule(fault: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!("{{\"version\": 1, \"episodes\": [\n{{\"faults\": [{fault}]}}]}}"))
        .unwrap();
    file
}

#[test]
fn a_saved_schedule_fails_the_faulty_app_and_passes_its_twin() {
    let folder = tempfile::tempdir().unwrap();
    let flags = ["--case", "refused-write", "--save", folder.path().to_str().unwrap()];
    let faulty = need!(Go.command("ignore-send-errors"));
    let caught = report(&flags, &faulty, 1);
    let saved = caught["cases"][0]["violation"]["saved"].as_str().unwrap();
    assert_eq!(
        report(&["--replay", saved], &faulty, 1)["cases"][0]["schedule"],
        caught["cases"][0]["schedule"]
    );
    report(&["--replay", saved], &need!(Go.command("")), 0);
}

#[test]
fn a_schedule_whose_point_is_not_reached_is_not_a_pass() {
    let file = schedule(
        r#"{"at": {"after": "write"}, "do": "kill"}, {"at": {"before": "abort"}, "do": "kill"}"#,
    );
    let flags = ["--replay", file.path().to_str().unwrap()];
    assert_unjudged(&flags, &need!(Go.command("")), &["1 of the schedule's 2 faults fired"]);
}

#[test]
fn a_schedule_with_a_mistake_is_refused_before_the_app_starts() {
    let file = schedule(r#"{"at": {"after": "write"}, "do": "explode"}"#);
    let flags = ["--replay", file.path().to_str().unwrap()];
    assert_unjudged(&flags, &shell("sleep 600"), &["unknown variant `explode`", "line 2"]);
}

#[test]
#[ignore = "slow"]
fn the_search_finds_and_shrinks_what_the_chosen_cases_miss() {
    let skips = ["--skip", "refused-write", "--skip", "failed-write"];
    let flags = [&skips[..], &["--jobs", "4", "--budget", "10m", "--seed", "1"]].concat();
    let report = report(&flags, &need!(Go.command("ignore-send-errors")), 1);
    let found = report["cases"].as_array().unwrap().last().unwrap();
    assert_eq!(found["schedule"]["episodes"].as_array().unwrap().len(), 1, "{report}");
    assert!(report["coverage"]["pairs"]["known"].as_u64().unwrap() > 50, "{report}");

    let rerun = Process::spawn(&mut shell(found["violation"]["rerun"].as_str().unwrap()))
        .wait_within(LIMIT);
    assert_has(&rerun.stdout, &["Violated in replay"]);
}

#[test]
#[ignore = "slow"]
fn the_bugs_in_librdkafka_are_blamed_on_the_client() {
    for (name, cause) in [
        ("abort-before-retry", "client-reuses-sequence"),
        ("rebalance-while-waiting", "client-resets-offset"),
    ] {
        let file = repo_path(&format!("examples/verify/{name}.json"));
        let report = report(
            &["--replay", file.to_str().unwrap()],
            &need!(Python.command("slow-retries")),
            1,
        );
        assert_eq!(report["cases"][0]["violation"]["cause"]["id"], cause);
    }
}
