//! Setting a field that a version lacks fails only when that reply is encoded, so all are tried.

use serde_json::json;
use sim_core::{ErrorName, api_table};

use crate::harness::Harness;
use crate::invent::NAMES;
use crate::send;

fn cluster() -> Harness {
    Harness::with(3, |config| {
        config.topics = NAMES.map(|name| (name.into(), 2)).into();
        config.settings.set("group.min.session.timeout.ms", "0").unwrap();
        config.settings.set("offsets.topic.num.partitions", "1").unwrap();
        config.settings.set("transaction.state.log.num.partitions", "1").unwrap();
    })
}

fn assert_all_encoded(kafka: &Harness) {
    let failure = kafka
        .events
        .iter()
        .map(ToString::to_string)
        .find(|line| line.contains("cannot be encoded"));
    assert_eq!(failure, None);
}

#[test]
fn every_advertised_version_of_every_reply_encodes() {
    let mut random = fastrand::Rng::with_seed(1);
    for row in api_table() {
        for version in row.min..=row.max {
            let kafka = &mut cluster();
            let answered = (0..40).filter(|_| send(kafka, &mut random, row.api, version)).count();
            assert_all_encoded(kafka);
            assert!(answered > 0, "{} v{version} was never answered", row.api);
        }
    }
}

#[test]
fn every_error_that_a_rule_can_inject_encodes_at_every_version() {
    let mut random = fastrand::Rng::with_seed(2);
    for row in api_table() {
        let kafka = &mut cluster();
        let mut carried = 0;
        for error in (-1..140).map(ErrorName) {
            let rule = json!({ "name": "rule", "api": row.api, "error": error, "always": true });
            if kafka.try_command(json!({ "fault-add": rule })).is_ok() {
                carried += 1;
                for version in row.min..=row.max {
                    let answered = (0..8).any(|_| send(kafka, &mut random, row.api, version));
                    assert_all_encoded(kafka);
                    assert!(answered, "{} v{version} was not answered with {error}", row.api);
                }
                kafka.command(json!({ "fault-remove": { "name": "rule" } }));
            }
        }
        assert!(carried > 0, "{} can carry no error", row.api);
    }
}
