//! `ctl record`, on the traffic of a real client and on that of scenarios.

use std::time::Duration;

use fencepost::Scenario;
use fencepost_tests::{Cluster, PATIENCE, Process, fencepost, need, run, wait_for};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::Value;

use crate::{assert_ends, catalogue, fencepost_run};

fn ctl(control: &str, arguments: &str) -> fencepost_tests::Finished {
    run(fencepost().args(["ctl", "--control", control]).args(arguments.split(' ')))
}

/// One instance of a service copies a record, and its successor fences it in the middle of the next.
fn zombie_traffic() -> Cluster {
    let cluster = Cluster::fencepost(&["--topic", "in:2", "--topic", "out:2"]);
    let send = |producer: &BaseProducer, topic, value: &[u8]| {
        producer.send(BaseRecord::to(topic).key("it's: #1").payload(value)).unwrap();
        producer.flush(PATIENCE).unwrap();
    };
    let instance = || {
        let mut config = cluster.client_config();
        let producer: BaseProducer = config.set("transactional.id", "copier").create().unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        producer
    };
    let mut config = cluster.client_config();
    config.set("group.id", "copiers").set("auto.offset.reset", "earliest");
    let consumer: BaseConsumer = config.set("enable.auto.commit", "false").create().unwrap();
    consumer.subscribe(&["in"]).unwrap();
    let (feeder, zombie) = (cluster.client_config().create().unwrap(), instance());
    for (value, commits) in [(&b"null\n\"a\""[..], true), (b"\0\xff", false)] {
        send(&feeder, "in", value);
        wait_for("the record", || consumer.poll(Duration::from_millis(50))?.ok().map(drop));
        zombie.begin_transaction().unwrap();
        send(&zombie, "out", value);
        let (offsets, group) = (consumer.position().unwrap(), consumer.group_metadata().unwrap());
        zombie.send_offsets_to_transaction(&offsets, &group, PATIENCE).unwrap();
        if !commits {
            instance();
        }
        assert_eq!(zombie.commit_transaction(PATIENCE).is_ok(), commits);
    }
    cluster
}

#[test]
fn a_real_clients_traffic_is_recorded_whole_or_from_an_event_on() {
    let cluster = zombie_traffic();
    let whole = ctl(cluster.control(), "record").success();
    for part in [
        "copier: { transactional.id: copier, protocol: v1, group.id: copiers",
        r#"key: 'it''s: #1', value: "null\u000a\"a\"" }"#,
        "value: 'AP8=', base64: true }",
        "- init: { by: copier-2 }",
        "- commit: { by: copier, error: PRODUCER_FENCED }",
    ] {
        assert!(whole.contains(part), "no {part} in:\n{whole}");
    }
    let second_step = whole.split("# events ").nth(2).unwrap().split(' ').next().unwrap();
    let cut = ctl(cluster.control(), &format!("record --from {second_step}")).success();
    assert!(!cut.contains("null") && cut.contains("PRODUCER_FENCED"), "{cut}");
    for file in [whole, cut] {
        assert!(!file.contains("not reproduced"), "{file}");
        file.parse::<Scenario>().unwrap().run().unwrap();
    }
    assert_ends(&ctl(cluster.control(), "record --from 99999"), 2, &["no client did anything"]);
}

#[test]
fn a_recording_without_controls_passes_on_kafka() {
    let kafka = need!(Cluster::kafka(1, 2, &[]));
    let file = ctl(zombie_traffic().control(), "record").success();
    file.parse::<Scenario>().unwrap().run_against(kafka.bootstrap()).unwrap();
}

#[test]
fn the_recording_of_each_built_in_story_passes() {
    for entry in catalogue().iter().filter(|it| it["any_broker"] == true) {
        let name = entry["name"].as_str().unwrap();
        let mut story = Process::spawn(&mut fencepost_run(&format!("{name} --serve --json")));
        let control = wait_for("the control port", || {
            Some(serde_json::from_str::<Value>(&story.line()).ok()?["control"].as_str()?.to_owned())
        });
        let file = ctl(&control, "record").success();
        file.parse::<Scenario>().unwrap().run().unwrap();
        assert!(!name.starts_with("eos-") || !file.contains("not reproduced"), "{file}");
    }
}
