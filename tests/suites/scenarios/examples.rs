use std::fs;
use std::process::Command;

use fencepost_tests::{Finished, fencepost_path, need, repo_path, run, toolchain};

use crate::{assert_ends, fencepost_run};

fn play(arguments: &str, program: &Command) -> Finished {
    let mut command = fencepost_run(&format!("{arguments} --timeout 3m --"));
    run(command.arg(program.get_program()).args(program.get_args()))
}

/// Cargo builds the examples beside the binary.
fn producer() -> Command {
    let binary = fencepost_path().with_file_name("examples/producer");
    if binary.exists() {
        return Command::new(binary);
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "-q", "-p", "fencepost-tests", "--example", "producer"]);
    cargo
}

#[test]
fn the_rust_producer_commits_behind_an_open_transaction() {
    let parts = ["writes to shipments:0, from offset 1", "ended by itself (exit status: 0)"];
    assert_ends(&play("concurrent-txn-lso --actor tx-b", &producer()), 0, &parts);
}

#[test]
fn the_rust_producer_is_really_fenced_and_its_own_failure_is_not_the_verdict() {
    let parts = ["is fenced", "fenced by a newer instance", "exit status: 1"];
    assert_ends(&play("eos-fencing --actor tx-zombie", &producer()), 0, &parts);
}

#[test]
fn a_program_that_does_something_else_is_told_what_was_awaited() {
    let parts = ["expected: abortTransaction() as tx-a", "it commits instead"];
    assert_ends(&play("concurrent-txn-lso-abort --actor tx-a", &producer()), 1, &parts);
    let parts = ["FAILED in step 5", "ended early (exit status: 0)", "EndTxn (commit) as shipping"];
    assert_ends(&play("eos-fencing --actor tx", &producer()), 1, &parts);
}

#[test]
fn the_python_consumer_passes_as_rc_only_at_the_right_isolation_level() {
    let mut consumer = Command::new(need!(toolchain::python()));
    consumer.arg(repo_path("examples/actors/consumer.py"));
    let parts = ["read b'a' at offset 0", "read b'b' at offset 1", "was stopped"];
    assert_ends(&play("concurrent-txn-lso --actor rc", &consumer), 0, &parts);
    consumer.arg("read_uncommitted");
    let parts = ["FAILED in step 2", "your program, at read_uncommitted"];
    assert_ends(&play("concurrent-txn-lso --actor rc", &consumer), 1, &parts);
}

#[test]
fn the_java_service_is_fenced_as_the_zombie() {
    let service = need!(toolchain::java("examples/actors/java", &[])).command("Service");
    let finished = play("eos-fencing --actor tx-zombie --input payments", &service);
    assert_ends(&finished, 0, &["initializes as receipts-1", "is fenced"]);
    assert!(!finished.stdout.contains(" receipts\n"), "{}", finished.stdout);
}

#[test]
fn the_java_service_is_two_actors_at_once_and_reads_the_given_records() {
    let service = need!(toolchain::java("examples/actors/java", &[])).command("Service");
    let records = tempfile::NamedTempFile::new().unwrap();
    fs::write(&records, "{\"value\":\"rent\"}\n{\"value\":\"gas\"}\n").unwrap();
    let call = format!(
        "eos-fencing --actor tx --actor eos --input payments --records {}",
        records.path().display()
    );
    let parts = [
        r#"can see "paid rent""#,
        r#"can see "paid gas""#,
        "for group receipts",
        "fetches at read_committed",
    ];
    assert_ends(&play(&call, &service), 0, &parts);
}

/// Each incident, with how its service runs and what its bug fails on.
const INCIDENTS: [(&str, &str, &str); 3] = [
    ("refused-write", "at-least-once", "expected: uncommitted from offset 0"),
    ("rebalance-at-commit", "exactly-once", "the program ended early"),
    ("separate-offsets", "exactly-once", "without any offsets in it"),
];

fn incidents_fail_with_their_bug_and_pass_without(service: impl Fn() -> Command + Sync) {
    std::thread::scope(|scope| {
        for (name, mode, symptom) in INCIDENTS {
            let service = &service;
            scope.spawn(move || {
                let file = repo_path(&format!("examples/incidents/{name}.yaml"));
                let call = format!("{} --actor billing", file.display());
                assert_ends(&play(&call, service().arg(mode)), 0, &["has committed all its input"]);
                assert_ends(&play(&call, service().args([mode, name])), 1, &[symptom]);
            });
        }
    });
}

#[test]
fn the_incidents_tell_the_python_service_from_its_bugs() {
    let python = need!(toolchain::python());
    incidents_fail_with_their_bug_and_pass_without(|| {
        let mut service = Command::new(&python);
        service.arg(repo_path("examples/actors/billing.py"));
        service
    });
}

#[test]
#[ignore = "slow"]
fn the_incidents_tell_the_java_service_from_its_bugs() {
    let java = need!(toolchain::java("examples/actors/java", &[]));
    incidents_fail_with_their_bug_and_pass_without(|| java.command("Billing"));
}
