use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};

use fencepost::Server;
use serde_json::{Value, json};

const PASSING: &str = "
title: <b>Passing</b>
topics: { orders: }
actors: { p: }
steps: [{ title: Send, do: [send: { by: p, topic: orders, value: a, offset: 0 }] }]
";

fn fencepost(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fencepost"));
    command.args(arguments.split(' '));
    command
}

/// Standard output and standard error of a command that must exit with `status`.
#[track_caller]
fn exits(status: i32, command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{out}\n{err}");
    (out, err)
}

#[track_caller]
fn json(status: i32, command: &mut Command) -> Value {
    serde_json::from_str(&exits(status, command.arg("--json")).0).unwrap()
}

#[test]
fn the_published_schema_is_that_of_the_code() {
    let published =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios/schema.json"));
    let (current, _) = exits(0, &mut fencepost("list --schema"));
    assert!(published.unwrap() == current, "run: fencepost list --schema > scenarios/schema.json");
}

#[test]
fn list_says_where_a_scenario_runs_and_who_can_be_played() {
    let list = json(0, &mut fencepost("list"));
    let entry = |name: &str| list.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    let playable = |name: &str| -> Vec<_> {
        entry(name)["playable"].as_array().unwrap().iter().map(|it| it["actor"].clone()).collect()
    };
    assert_eq!(playable("eos-fencing"), ["tx", "tx-zombie", "eos"]);
    assert_eq!(playable("concurrent-txn-lso"), ["tx-a", "tx-b", "rc", "ru"]);
    assert_eq!(playable("late-end-txn"), ["reader"]);
    assert_eq!(entry("late-end-txn")["any_broker"], true);
    assert_eq!(entry("min-isr")["any_broker"], false);
}

#[test]
fn the_catalogue_page_has_a_true_row_for_every_scenario() {
    let page =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/catalogue.md")).unwrap();
    let list = json(0, &mut fencepost("list"));
    for entry in list.as_array().unwrap() {
        let [name, title] = ["name", "title"].map(|key| entry[key].as_str().unwrap());
        let target = if entry["any_broker"] == true { "any broker" } else { "fencepost" };
        let row = format!("| [`{name}`](../scenarios/{name}.yaml) | {title} | {target} |");
        assert!(page.contains(&row), "docs/catalogue.md lacks:\n{row}");
    }
    assert_eq!(page.matches("| [`").count(), list.as_array().unwrap().len());
}

#[test]
fn the_manuals_example_holds() {
    let manual =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/scenario-format.md"))
            .unwrap();
    let example = manual.split("```").nth(1).unwrap().strip_prefix("yaml").unwrap();
    example.parse::<fencepost::Scenario>().unwrap().run().unwrap();
}

#[test]
fn a_folder_runs_every_file_and_each_report_names_the_failure() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("more")).unwrap();
    fs::write(folder.path().join("good.yaml"), PASSING).unwrap();
    fs::write(folder.path().join("more/bad.yml"), PASSING.replace("offset: 0", "offset: 5"))
        .unwrap();
    let report = json(1, fencepost("run . --junit out.xml --html out.html").current_dir(&folder));
    assert_eq!((&report["passed"], &report["failed"]), (&json!(1), &json!(1)));
    let failure = &report["scenarios"][1];
    assert_eq!(failure["at"], "./more/bad.yml:5:29");
    assert_eq!(
        (&failure["expected"], &failure["actual"]),
        (&json!("offset 5"), &json!("offset 0"))
    );
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(read("out.xml").contains(r#"tests="2""#) && read("out.xml").contains("<failure"));
    assert!(read("out.html").contains("Passing") && !read("out.html").contains("<b>Passing"));
}

#[test]
fn nothing_runs_if_one_file_is_bad() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bad.yaml"), PASSING.replace("by: p", "by: q")).unwrap();
    let (out, err) = exits(2, fencepost("run eos-fencing bad.yaml").current_dir(&folder));
    assert!(out.is_empty() && err.contains("bad.yaml:5:41"), "{out}{err}");
}

#[test]
fn a_wrong_call_names_its_cause() {
    for (arguments, cause) in [
        ("run eos-fencng", "did you mean `eos-fencing`"),
        ("run missing.yaml", "cannot read missing.yaml"),
        ("run eos-fencing --set transaction.versoin=1", "transaction.version"),
        ("run eos-fencing --var order=x", "did you mean `orders`"),
        ("run eos-fencing --until 8", "7  Zombie fenced"),
        ("run eos-fencing --actor zombie", "tx-zombie"),
        ("run late-end-txn --actor old", "in step 1 one of its requests is held back"),
        ("run --all --actor tx", "one scenario"),
        ("run eos-fencing --actor tx -- ./no-such-program", "no-such-program"),
    ] {
        let (_, err) = exits(2, &mut fencepost(arguments));
        assert!(err.contains(cause), "{arguments}: {err}");
    }
}

#[test]
fn variables_rename_and_settings_override() {
    let call = "run coordinator-moves --var topic=sales --var app=mine --set transaction.version=1";
    let (out, _) = exits(0, &mut fencepost(call));
    assert!(
        out.contains("sales:0") && out.contains("mine") && out.contains("transaction.version 1"),
        "{out}"
    );
}

#[test]
fn another_broker_is_left_as_it_was_even_after_a_failure() {
    let server = Server::builder().brokers(1).topic("orders", 1).start().unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bad.yaml"), PASSING.replace("offset: 0", "offset: 5")).unwrap();
    let scenarios = "eos-fencing pending-offsets zombie-after-rebalance min-isr bad.yaml";
    let call = format!("run {scenarios} --bootstrap-server {}", server.bootstrap_servers());
    let report = json(1, fencepost(&call).current_dir(&folder));
    assert_eq!((&report["passed"], &report["skipped"]), (&json!(3), &json!(1)));
    let state = server.state().unwrap();
    let partitions: Vec<_> =
        state.partitions.iter().map(|it| (it.partition.to_string(), it.log_end)).collect();
    assert_eq!(partitions, [("orders:0".to_owned(), 0)]);
    assert!(state.groups.is_empty() && state.offsets.is_empty());
    assert!(state.transactions.iter().all(|it| it.transactional_id.starts_with("fencepost-")));
}

#[test]
fn an_interrupted_run_deletes_its_topics() {
    let server = Server::builder().start().unwrap();
    let mut command = fencepost(&format!(
        "run eos-fencing --step --bootstrap-server {}",
        server.bootstrap_servers()
    ));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut sentences = BufReader::new(child.stderr.take().unwrap()).split(b'.');
    sentences.next();
    assert!(!server.state().unwrap().partitions.is_empty());
    exits(0, Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]));
    sentences.next();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(server.state().unwrap().partitions.is_empty());
}

#[test]
fn a_run_that_proves_nothing_exits_2() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let (out, _) = exits(2, &mut fencepost(&format!("run min-isr --bootstrap-server {address}")));
    assert!(out.contains("skipped"), "{out}");
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            stream.unwrap().write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
        }
    });
    let (_, err) =
        exits(2, &mut fencepost(&format!("run eos-fencing --bootstrap-server {address}")));
    assert!(err.contains(&format!("cannot talk to {address}")), "{err}");
}

#[test]
fn step_waits_for_input_between_steps() {
    let mut child = fencepost("run concurrent-txn-lso --step");
    let mut child =
        child.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut prompts = BufReader::new(child.stderr.take().unwrap()).split(b'.');
    for _ in 0..4 {
        assert!(prompts.next().unwrap().unwrap().ends_with(b"the next step"));
        assert!(child.try_wait().unwrap().is_none());
        child.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn until_and_serve_keep_the_cluster_as_that_step_left_it() {
    let mut command = fencepost("run concurrent-txn-lso --until both-open --serve --json");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let ready = BufReader::new(child.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    let ready: Value = serde_json::from_str(&ready).unwrap();
    let state = fencepost("ctl --json state")
        .env("FENCEPOST_CONTROL", ready["control"].as_str().unwrap())
        .output();
    child.kill().unwrap();
    child.wait().unwrap();
    let state: Value = serde_json::from_slice(&state.unwrap().stdout).unwrap();
    let orders = &state["partitions"][0];
    assert_eq!((&orders["last_stable_offset"], &orders["high_watermark"]), (&json!(0), &json!(2)));
    assert_eq!(state["clock_paused"], true);
}
