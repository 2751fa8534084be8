use std::fs;

use fencepost::{Scenario, Server};

fn names() -> Vec<String> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../scenarios")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    names.filter_map(|name| Some(name.strip_suffix(".yaml")?.to_owned())).collect()
}

#[test]
fn every_scenario_holds_under_both_transaction_versions() {
    let mut failures = Vec::new();
    for name in names() {
        for version in [1, 2] {
            let scenario =
                Scenario::builtin(&name).and_then(|it| it.set("transaction.version", version));
            failures.extend(scenario.and_then(|it| it.run()).err().map(|it| it.to_string()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn every_scenario_reads_as_its_golden_transcript() {
    for name in names() {
        insta::assert_snapshot!(&*name, Scenario::builtin(&name).unwrap().run().unwrap());
    }
}

#[test]
fn a_scenario_gives_the_same_transcript_every_time() {
    for name in names() {
        let scenario = Scenario::builtin(&name).unwrap();
        assert_eq!(scenario.run().unwrap(), scenario.run().unwrap());
    }
}

#[test]
fn a_story_gives_the_same_transcript_over_sockets_as_in_process() {
    let server = Server::builder().brokers(1).start().unwrap();
    let scenario = Scenario::builtin("concurrent-txn-lso").unwrap();
    assert_eq!(scenario.run_against(&server.bootstrap_servers()).unwrap(), scenario.run().unwrap());
}
