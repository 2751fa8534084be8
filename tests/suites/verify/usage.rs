//! Reports, refusals, and what is left behind.

use std::fs;
use std::process::Command;

use fencepost_tests::{Process, free_ports, need, repo_path, run, toolchain, wait_for, wait_until};
use nix::sys::signal::Signal;

use crate::Program::*;
use crate::{LIMIT, report, verify, verify_command};

pub fn shell(script: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]);
    shell
}

/// `app`, started by a shell that runs `prelude` first.
fn after(prelude: &str, app: &Command) -> Command {
    let mut shell = shell(&format!("{prelude}; exec \"$0\" \"$@\""));
    shell.arg(app.get_program()).args(app.get_args());
    shell
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_unjudged(flags: &[&str], app: &Command, parts: &[&str]) {
    let finished = verify(flags, app);
    assert_eq!(finished.status.code(), Some(2), "{finished:?}");
    assert_has(&(finished.stdout + &finished.stderr), parts);
}

#[test]
fn the_example_is_caught_by_a_command_that_can_be_rerun_and_holds_once_fixed() {
    let folder = tempfile::tempdir().unwrap();
    let [junit, html] =
        ["r.xml", "r.html"].map(|name| folder.path().join(name).display().to_string());
    let mut app = Command::new(need!(toolchain::python()));
    app.arg(repo_path("examples/verify/billing.py"));

    let caught = verify(&["--case", "refused-offsets", "--junit", &junit, "--html", &html], &app);
    assert_eq!(caught.status.code(), Some(1), "{caught:?}");
    assert_has(&caught.stdout, &["lost: key ", "on TxnOffsetCommit", "no rewind", "seek every"]);
    assert_has(&fs::read_to_string(junit).unwrap(), &["refused-offsets", "<failure", "no rewind"]);
    assert_has(
        &fs::read_to_string(html).unwrap(),
        &["The fault fires", "no rewind", "Only 1 of the", "--case refused-offsets"],
    );

    let rerun = caught.stdout.lines().find_map(|line| line.trim().strip_prefix("Rerun")).unwrap();
    let fixed =
        Process::spawn(&mut shell(&format!("{rerun} --fixed"))).wait_within(LIMIT).success();
    assert_has(&fixed, &["held (faults fired: 1;", "effects outside Kafka", "Only 1 of the"]);
}

#[test]
fn the_users_own_records_are_the_input() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let line = |n| format!("{{\"key\":\"c{n}\",\"value\":{{\"sku\":\"\\u001b{n}\"}}}}\r\n");
    fs::write(&file, (0..16).map(line).collect::<String>()).unwrap();
    let flags = ["--records", file.path().to_str().unwrap(), "--case", "crash-after-write"];
    let report = report(&flags, &need!(Go.command("at-least-once")), 1);
    let record = &report["cases"][0]["violation"]["records"][0];
    assert_eq!(record["problem"], "duplicated");
    assert_has(record["value"].as_str().unwrap(), &["sku"]);
}

#[test]
fn an_app_with_a_fixed_address_is_judged_even_beside_its_zombie() {
    let port = free_ports(3);
    let app = after(&format!("KAFKA_BOOTSTRAP_SERVERS=127.0.0.1:{port}"), &need!(Go.command("")));
    let report = report(&["--port", &port.to_string(), "--case", "zombie"], &app, 0);
    assert_eq!(report["faults_fired"], 1);
}

#[test]
fn each_run_has_its_own_folder_which_survives_a_restart_and_is_then_removed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let prelude = format!(
        "test {{tmp}}:{{port}}:{{instance}} = $FENCEPOST_TMP:$FENCEPOST_PORT:$FENCEPOST_INSTANCE || exit 9
         echo {{tmp}} $(ls {{tmp}}) >> {}; touch {{tmp}}/state",
        file.path().display()
    );
    report(&["--case", "crash-after-commit"], &after(&prelude, &need!(Go.command(""))), 0);
    let starts = fs::read_to_string(file).unwrap();
    let starts: Vec<_> = starts.lines().collect();
    let [first, second, case, restarted] = starts[..] else { panic!("{starts:?}") };
    assert_eq!(restarted, format!("{case} state"));
    assert!(first != second && second != case);
    assert!([first, second, case].iter().all(|folder| !fs::exists(folder).unwrap()));
}

#[test]
fn a_command_that_cannot_start_is_named() {
    assert_unjudged(&[], &Command::new("no-such-app"), &["cannot start \"no-such-app\""]);
}

#[test]
fn an_app_that_ends_early_is_not_judged_and_its_log_stays_text() {
    let app = shell(r"printf 'no \033[2Jconfig\n' >&2; exit 3");
    assert_unjudged(&[], &app, &["before it connected", "status: 3", r"no \u{1b}[2Jconfig"]);
}

#[test]
fn an_app_that_never_connects_is_not_judged_and_junit_is_not_green() {
    let junit = tempfile::NamedTempFile::new().unwrap();
    let flags = ["--timeout", "1s", "--junit", junit.path().to_str().unwrap()];
    assert_unjudged(&flags, &shell("sleep 600"), &["never connected"]);
    assert_has(&fs::read_to_string(junit).unwrap(), &["<error", "never connected"]);
}

#[test]
fn output_that_is_all_noise_is_not_judged() {
    assert_unjudged(
        &[],
        &need!(Python.command("noise")),
        &["nothing tells one record from another"],
    );
}

#[test]
fn a_run_in_which_no_fault_fired_is_not_a_pass() {
    assert_unjudged(&["--case", "fence"], &need!(Go.command("at-least-once")), &["no fault fired"]);
}

#[test]
fn a_wrong_call_is_refused_before_the_app_starts() {
    let records = tempfile::NamedTempFile::new().unwrap();
    fs::write(&records, "{\"key\":\"a\"}\n{\"id\":1}\n").unwrap();
    for (flags, cause) in [
        (["--records", records.path().to_str().unwrap()], "line 2: unknown field `id`"),
        (["--output", "orders"], "orders is named twice"),
        (["--input", "wide:1000000"], "partitions"),
        (["--case", "zombi"], "zombie"),
        (["--set", "no.such.setting=1"], "no.such.setting"),
        (["--junit", "/no/such/folder/r.xml"], "no such folder"),
    ] {
        assert_unjudged(&flags, &shell("sleep 600"), &[cause]);
    }
}

#[test]
fn the_apps_children_end_with_us_however_we_end() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGKILL] {
        let folder = tempfile::tempdir().unwrap();
        let pid_file = folder.path().join("pid");
        let app =
            shell(&format!("trap '' INT TERM; sleep 600 & echo $! > {}; wait", pid_file.display()));
        let verify = Process::spawn(verify_command(&[], &app).env("TMPDIR", folder.path()));
        let child = wait_for("the app's child", || {
            fs::read_to_string(&pid_file).ok().filter(|pid| pid.ends_with('\n'))
        });
        let ps = |arguments: &[&str]| run(Command::new("ps").args(arguments)).stdout;
        // The watchdog joins the app's group just after the app starts, and SIGKILL needs it.
        let group = ps(&["-o", "pgid=", "-p", child.trim()]);
        wait_until("the watchdog", || {
            let groups = ps(&["-e", "-o", "pgid="]);
            groups.split_whitespace().filter(|id| *id == group.trim()).count() >= 3
        });
        verify.signal(signal);
        wait_until("the child to end", || {
            let state = ps(&["-o", "stat=", "-p", child.trim()]);
            state.is_empty() || state.trim().starts_with('Z')
        });
        assert!(!verify.wait().status.success());
        if signal != Signal::SIGKILL {
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "the scratch folder is left");
        }
    }
}

#[test]
fn one_dead_letter_outside_the_transaction_is_caught() {
    let app = need!(Python.command("dead-letters"));
    let report = report(&["--output", "rejects", "--case", "crash-after-write"], &app, 1);
    assert_eq!(report["cases"][0]["violation"]["cause"]["id"], "output-outside-transaction");
}

#[test]
fn a_client_that_skips_an_abort_is_not_held_against_its_app() {
    let cases = ["--case", "refused-offsets", "--case", "fence"];
    let report = report(&cases, &need!(Aiokafka.command("")), 0);
    assert_eq!(report["cases"][0]["outcome"], "not-applicable");
    assert_has(&report["warnings"].to_string(), &["Rewinding after an abort was not tested"]);
}

#[test]
#[ignore = "slow"]
fn a_spring_listener_survives_a_fence_only_if_its_container_stops() {
    let cases = ["--case", "fence", "--case", "lost-commit-reply-and-fence"];
    report(&cases, &need!(Spring.command("")), 0);
    let report = report(&cases, &need!(Spring.command("--stop-when-fenced=false")), 1);
    for case in report["cases"].as_array().unwrap() {
        assert_eq!(case["violation"]["cause"]["id"], "swallowed-fence");
    }
}

#[test]
fn at_least_once_allows_duplicates_and_not_loss() {
    let flags = [
        "--guarantee",
        "at-least-once",
        "--case",
        "crash-after-write",
        "--case",
        "crash-before-write",
    ];
    assert_eq!(report(&flags, &need!(Go.command("at-least-once")), 0)["faults_fired"], 2);
    let report = report(&flags, &need!(Go.command("at-most-once")), 1);
    assert_eq!(report["cases"][1]["violation"]["records"][0]["problem"], "lost");
}

#[test]
#[ignore = "slow"]
fn input_that_waits_for_more_input_is_undelivered() {
    let flags = ["--case", "last-transaction-fails", "--timeout", "40s"];
    let app = need!(Operations.command("retry-from-memory retry-with-next-batch"));
    assert_eq!(
        report(&flags, &app, 1)["cases"][0]["violation"]["records"][0]["problem"],
        "undelivered"
    );
}

#[test]
#[ignore = "slow"]
fn several_instances_are_restarted_in_turn() {
    let flags = ["--instances", "2", "--case", "rolling-restart"];
    report(&flags, &need!(Operations.command("numbered")), 0);
    report(&flags, &need!(Go.command("service commit-on-sigterm")), 1);
}
