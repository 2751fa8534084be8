use std::fs::{self, File};

use serde_json::{Value, json};

use crate::{Cluster, fencepost, finish};

impl Cluster {
    fn produce(&self, arguments: &str, records: &str) -> (i32, String, String) {
        let input = tempfile::NamedTempFile::new().unwrap();
        fs::write(&input, records).unwrap();
        let mut ctl = fencepost();
        ctl.args(["ctl", "--control", &self.control, "produce"]).args(arguments.split(' '));
        finish(ctl.stdin(File::open(&input).unwrap()))
    }

    /// The values, joined.
    pub fn consume(&self, arguments: &str) -> String {
        let (status, lines, log) = self.ctl(&format!("consume {arguments}"));
        assert_eq!(status, 0, "{log}");
        let records = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        records.map(|record| record["value"].as_str().unwrap().to_owned()).collect()
    }
}

fn value(text: &str) -> String {
    format!("{}\n", json!({ "value": text }))
}

#[test]
fn what_consume_prints_is_produced_again_byte_for_byte() {
    let cluster = Cluster::start(&["--topic", "orders:3"]);
    let records = [
        r#"{"partition":0,"offset":0,"timestamp":0,"key":"a","value":null}"#,
        r#"{"partition":0,"offset":1,"timestamp":5,"key":null,"value":"{\"price\": 10.50}"}"#,
        r#"{"partition":2,"offset":0,"timestamp":6,"key_base64":"/w==","value":"","headers":[{"key":"h","value":null},{"key":"h","value_base64":"AP8="}]}"#,
    ]
    .map(|line| format!("{line}\n"))
    .concat();
    assert_eq!(cluster.ctl("consume orders"), (0, String::new(), String::new()));
    assert_eq!(cluster.produce("orders", &records).1, "produced 3 records to orders\n");
    assert_eq!(cluster.ctl("consume orders").1, records);
    assert_eq!(cluster.produce("copy", &records).1, "produced 3 records to copy, which is new\n");
    assert_eq!(cluster.ctl("--json consume copy").1, records);
    let part = cluster.consume("orders --partition 0 --offset 1 --limit 1");
    assert_eq!(part, r#"{"price": 10.50}"#);
}

#[test]
fn open_transaction_holds_back_a_committed_read_until_it_ends() {
    let cluster = Cluster::start(&["--topic", "orders"]);
    for (flags, text) in [
        (" --transaction commit", "a"),
        (" --transaction abort", "b"),
        (" --transactional-id shop", "c"),
        (" --transactional-id shop --transaction open", "d"),
        (" --transaction open", "e"),
        ("", "f"),
    ] {
        let (status, _, log) = cluster.produce(&format!("orders{flags}"), &value(text));
        assert_eq!(status, 0, "{flags}: {log}");
    }
    assert_eq!(cluster.consume("orders"), "ac");
    assert_eq!(cluster.consume("orders --isolation read_uncommitted"), "abcdef");
    assert!(cluster.produce("orders --transaction open", &value("g")).2.contains("in progress"));
    cluster.ctl("end-transaction shop commit");
    assert_eq!(cluster.consume("orders"), "acd");
    cluster.ctl("end-transaction fencepost-ctl abort");
    assert_eq!(cluster.consume("orders"), "acdf");
}

#[test]
fn refused_produce_names_its_cause_and_writes_nothing() {
    let cluster = Cluster::start(&["--set", "fencepost.max.stored.bytes=2500000"]);
    cluster.ctl("create-topic orders --partitions 2 --config cleanup.policy=compact");
    let sized =
        |size| format!("{}\n", json!({ "partition": 1, "key": "k", "value": "x".repeat(size) }));
    for (last, words) in [
        ("{\"valeu\":1}".into(), "line 2: unknown field `valeu`"),
        ("{\"partition\":2,\"key\":1}".into(), "no partition 2"),
        ("{\"partition\":1,\"value\":1}".into(), "needs a key"),
        (sized(1_100_000), "1048588"),
        (sized(900_000).repeat(3), "fencepost.max.stored.bytes"),
    ] {
        let (status, _, log) = cluster
            .produce("orders", &format!("{{\"partition\":0,\"key\":1,\"value\":1}}\n{last}"));
        assert!(status == 2 && log.contains(words), "{words}: {log}");
        assert_eq!(cluster.consume("orders"), "");
    }
    assert_eq!(cluster.produce("other", "{").0, 2);
    assert!(cluster.ctl("consume other").2.contains("Valid choices: orders"));
}

#[test]
fn records_over_http_keep_their_spelling() {
    let cluster = Cluster::start(&[]);
    let body = r#"{"topic": "orders", "records": [{"value": {"n": 10.50}}, {"value": 123456789012345678901234}]}"#;
    ureq::post(format!("{}/api/produce", cluster.control)).send(body).unwrap();
    let mut reply =
        ureq::get(format!("{}/api/consume?topic=orders&limit=5", cluster.control)).call().unwrap();
    let answer: Value = reply.body_mut().read_json().unwrap();
    let values = [0, 1].map(|index| answer["records"][index]["value"].clone());
    assert_eq!(values, [r#"{"n": 10.50}"#, "123456789012345678901234"]);
}

#[test]
fn reset_brings_back_the_starting_records_and_topic_settings() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "{\"key\":1,\"value\":\"a\"}\n{\"key\":1,\"value\":\"b\"}").unwrap();
    let records = format!("--records=prices={}", file.path().display());
    let cluster = Cluster::start(&[&records, "--topic-config=prices:cleanup.policy=compact"]);
    for _ in 0..2 {
        assert_eq!(cluster.consume("prices"), "ab");
        assert_eq!(cluster.ctl("compact prices").0, 0);
        assert_eq!(cluster.consume("prices"), "b");
        assert_eq!(cluster.ctl("delete-topic pr*").1, "deleted prices\n");
        assert_eq!(cluster.ctl("consume prices").0, 2);
        cluster.ctl("reset");
    }
}
