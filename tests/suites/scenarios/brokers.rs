use fencepost_tests::{Cluster, Process, full, need, run, wait_until};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use serde_json::Value;

use crate::{assert_ends, catalogue, fencepost_run};

/// Every scenario that needs no control, side by side, since several wait for a timeout.
fn catalogue_holds_on_kafka(nodes: u16, version: u16) {
    let sweep = "transaction.abort.timed.out.transaction.cleanup.interval.ms=200";
    let kafka = need!(Cluster::kafka(nodes, version, &[sweep]));
    let start = |entry: &Value| {
        let name = entry["name"].as_str().unwrap();
        Process::spawn(&mut fencepost_run(&format!(
            "{name} --bootstrap-server {}",
            kafka.bootstrap()
        )))
    };
    let portable: Vec<_> = catalogue().into_iter().filter(|it| it["any_broker"] == true).collect();
    assert!(portable.len() > 4);
    // The stories go first, and warm the broker up for those with short timeouts.
    for group in [&portable[..4], &portable[4..]] {
        for process in group.iter().map(start).collect::<Vec<_>>() {
            let finished = process.wait();
            assert_ends(&finished, 0, &[&format!("transaction.version {version})")]);
            assert!(!finished.stdout.contains("may be left"), "{}", finished.stdout);
        }
    }
    let client: BaseConsumer = kafka.client_config().create().unwrap();
    wait_until("every topic of the runs to be deleted", || {
        let metadata = client.fetch_metadata(None, fencepost_tests::PATIENCE).unwrap();
        metadata.topics().iter().all(|topic| !topic.name().starts_with("fencepost-"))
    });
}

#[test]
fn the_catalogue_holds_on_kafka_under_transaction_version_1() {
    catalogue_holds_on_kafka(1, 1);
}

#[test]
fn the_catalogue_holds_on_kafka_under_transaction_version_2() {
    catalogue_holds_on_kafka(if full() { 3 } else { 1 }, 2);
}

#[test]
fn both_stories_fail_on_librdkafkas_mock_at_the_first_record_that_it_wrongly_shows() {
    let mock = MockCluster::new(3).unwrap();
    for (story, parts) in [
        (
            "eos-fencing",
            ["FAILED in step 3", "the records that eos sees", r#"actual:   "order-1""#],
        ),
        (
            "concurrent-txn-lso",
            ["FAILED in step 2", "the records that rc sees", r#"actual:   "a""#],
        ),
    ] {
        let call = format!("{story} --bootstrap-server {}", mock.bootstrap_servers());
        let finished = run(&mut fencepost_run(&call));
        assert_ends(&finished, 1, &parts);
        assert_ends(&finished, 1, &["not checked", "no CreateTopics"]);
    }
}
