//! Kafka Connect and MirrorMaker 2, set up as in `docs/recipes.md`, write each record once although
//! their worker is killed inside a transaction.

use std::fs;
use std::ops::Range;
use std::path::Path;

use fencepost::{Fault, Server};
use fencepost_tests::toolchain::{self, Java};
use fencepost_tests::{PATIENCE, Process, free_ports, need, repo_path, wait_until};
use serde_json::json;

const FIXTURE: &str = "tests/fixtures/clients/connect";
const HALF: usize = 500;

/// The properties in the recipes that have this line, and then `more`, which override them.
fn recipe(line: &str, more: &str, folder: &Path) -> std::path::PathBuf {
    let page = fs::read_to_string(repo_path("docs/recipes.md")).unwrap();
    let block = page
        .split("```")
        .filter_map(|it| it.strip_prefix("properties"))
        .find(|it| it.contains(line));
    let file = folder.join("worker.properties");
    fs::write(&file, format!("{}{more}", block.expect("the recipe"))).unwrap();
    file
}

fn start(java: &Java, class: &str, properties: &Path) -> Process {
    Process::spawn(java.command(&format!("org.apache.kafka.connect.{class}")).arg(properties))
}

fn lines(numbers: Range<usize>, line: impl Fn(usize) -> String) -> String {
    numbers.map(|number| line(number) + "\n").collect()
}

/// `feed` gives the source these numbers, and they are to reach `topic`.
fn survives_a_kill(
    kafka: &Server,
    topic: &str,
    mut worker: Process,
    restart: impl Fn() -> Process,
    feed: impl Fn(Range<usize>),
) {
    let expect = |worker: &mut Process, count| {
        let values = || kafka.consume(topic).into_iter().flatten().flat_map(|it| it.value);
        wait_until("the records", || {
            worker.assert_running();
            values().count() >= count
        });
        assert_eq!(Vec::from_iter(values()), Vec::from_iter((0..count).map(|it| it.to_string())));
    };
    feed(0..HALF);
    expect(&mut worker, HALF);

    kafka.add_fault(Fault::new("kill", "EndTxn").topic(topic).commits().hold()).unwrap();
    feed(HALF..2 * HALF);
    kafka.wait_for_fault("kill", PATIENCE).unwrap();
    worker.kill();
    kafka.discard_held("kill").unwrap();
    kafka.evict("*", None).unwrap();

    expect(&mut restart(), 2 * HALF);
    assert!(kafka.consume_uncommitted(topic).unwrap().len() > 2 * HALF, "nothing was aborted");
}

#[test]
#[ignore = "slow"]
fn an_exactly_once_source_survives_a_kill() {
    let java = need!(toolchain::java(FIXTURE, &[]));
    let (kafka, folder) = (Server::builder().start().unwrap(), tempfile::tempdir().unwrap());
    let rest = format!("http://127.0.0.1:{}", free_ports(1));
    let addresses = format!("bootstrap.servers={}\nlisteners={rest}", kafka.bootstrap_servers());
    let properties = recipe("group.id=connect", &addresses, folder.path());
    let restart = || start(&java, "cli.ConnectDistributed", &properties);

    let (mut worker, file) = (restart(), folder.path().join("lines"));
    fs::write(&file, "").unwrap();
    let connector = json!({
        "connector.class": "FileStreamSource", "exactly.once.support": "required",
        "file": file, "topic": "lines",
    });
    wait_until("the worker to take the connector", || {
        worker.assert_running();
        let request = ureq::put(format!("{rest}/connectors/lines/config"));
        request.config().proxy(None).build().send_json(&connector).is_ok()
    });
    survives_a_kill(&kafka, "lines", worker, restart, |numbers| {
        let mut file = fs::File::options().append(true).open(&file).unwrap();
        std::io::Write::write_all(&mut file, lines(numbers, |it| it.to_string()).as_bytes())
            .unwrap();
    });
}

#[test]
#[ignore = "slow"]
fn mirror_maker_copies_what_was_committed_once_through_a_kill() {
    let java = need!(toolchain::java(FIXTURE, &[]));
    let source = Server::builder().topic("orders", 1).start().unwrap();
    let (target, folder) = (Server::builder().start().unwrap(), tempfile::tempdir().unwrap());
    let addresses = format!(
        "a.bootstrap.servers={}\nb.bootstrap.servers={}",
        source.bootstrap_servers(),
        target.bootstrap_servers()
    );
    let properties = recipe("a->b.enabled", &addresses, folder.path());
    let restart = || start(&java, "mirror.MirrorMaker", &properties);
    survives_a_kill(&target, "a.orders", restart(), restart, |numbers| {
        source.produce_in_transaction("orders", r#"{"value": "aborted"}"#, "shop").unwrap();
        source.abort_transaction("shop").unwrap();
        source.produce("orders", &lines(numbers, |it| json!({ "value": it }).to_string())).unwrap();
    });
}
