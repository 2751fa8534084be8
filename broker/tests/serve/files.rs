use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Cluster, fencepost, finish};

fn folder_with(files: &[(&str, &str)]) -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let first = folder.path().join(files[0].0).display().to_string();
    (folder, first)
}

#[test]
fn file_gives_flags_and_the_command_line_wins() {
    let config = "\u{feff}version: 1\r\nbrokers: 5\r\nport: 1\r\njson: true\r\nadvertise: kafka:29092\r\n\
        topic: [orders:2]\r\nproperties: server.properties\r\nset: { num.partitions: 4 }\r\n\
        topic-config:\r\n  prices: { cleanup.policy: [compact, delete] }\r\nrecords: { new: a.jsonl }\r\n";
    let (_folder, path) = folder_with(&[
        ("fencepost.yaml", config),
        ("server.properties", "num.partitions=9"),
        ("a.jsonl", r#"{"value":"a"}"#),
    ]);
    let cluster = Cluster::start(&["--config", &path, "--brokers", "2", "--topic", "more"]);
    assert_eq!(cluster.nodes, ["kafka:29092", "kafka:29093"]);
    let state: Value = serde_json::from_str(&cluster.ctl("--json state").1).unwrap();
    assert_eq!(state["partitions"].as_array().unwrap().len(), 2 + 1 + 4 + 1);
    assert_eq!((cluster.consume("new"), cluster.ctl("compact prices").0), ("a".into(), 0));
}

#[test]
fn mistake_in_a_file_is_named() {
    for (flag, text, words) in [
        ("--config", "broker: 1", "file: \"broker\" is no flag of serve. Did you mean brokers?"),
        ("--config", "brokers: many", "invalid value 'many' for '--brokers"),
        ("--config", "set: { num.partitions: }", "set: num.partitions: a value is missing"),
        ("--config", "json: maybe", "json is true or false"),
        ("--config", "version: 2", "reads version 1"),
        ("--config", "brokers:\u{a0}1", "no-break space"),
        ("--config", "- brokers", "line 1"),
        ("--config", "records: { orders: file }", "cannot produce to orders: line 1"),
        ("--config", "topic-config: { a: { cleanup.polcy: x } }", "Did you mean cleanup.policy?"),
        ("--properties", "num.partitions=0", "at least 1"),
        ("--properties", "listeners=SSL://:9093", "asks for SSL"),
        ("--properties", "listeners=a://:1\nlistener.security.protocol.map=A:SASL_SSL", "SASL_SSL"),
        ("--properties", "authorizer.class.name=Standard", "no ACLs"),
    ] {
        let (_folder, path) = folder_with(&[("file", text)]);
        let (status, _, log) = finish(fencepost().args(["serve", "--port=0", flag, &path]));
        assert!(status == 2 && log.contains(words), "{text}: {log}");
    }
}

#[test]
fn settings_of_another_kafka_each_get_a_line_and_stop_nothing() {
    let properties = "listeners=IN://:9092,CONTROLLER://:9093\nlistener.security.protocol.map=IN:PLAINTEXT,\\\n\
        CONTROLLER:SSL,UNUSED:SSL\ncontroller.listener.names=CONTROLLER\nnum.partition=2\nport=9092\n\
        zookeeper.connect=zk:2181\nlog.message.format.version=2.8\n";
    let (_folder, path) = folder_with(&[("server.properties", properties)]);
    let typed = "--set=confluent.license=x;sasl.jaas.config=Module required user=\"a\";";
    let mut cluster = Cluster::start(&["--properties", &path, typed]);
    assert!(cluster.process.log_line_with("no effect").contains("Did you mean num.partitions?"));
    for name in [
        "port",
        "zookeeper.connect",
        "log.message.format.version",
        "confluent.license",
        "sasl.jaas.config",
    ] {
        assert!(cluster.process.log_line_with(&format!("{name:?}")).contains("no effect"));
    }
}
