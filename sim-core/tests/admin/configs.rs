use std::time::Duration;

use kafka_protocol::messages::alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::*;
use serde_json::json;

use crate::harness::codes::*;
use crate::harness::{Harness, plain, text};
use crate::requests::*;

#[test]
fn a_topic_is_described_with_kafkas_values_sources_and_synonyms() {
    let mut h = Harness::with_settings(1, &[("log.roll.hours", "100")]);
    let own =
        [("cleanup.policy", " compact , delete,compact"), ("min.cleanable.dirty.ratio", "0.00010")];
    h.create(vec![configured("new", &own)]);
    assert_eq!(h.describe(TOPIC, "new").configs.len(), 34);
    for (name, expected) in [
        (
            "cleanup.policy",
            "compact,delete from 1 [1:cleanup.policy=compact,delete 5:log.cleanup.policy=delete]",
        ),
        ("min.insync.replicas", "1 from 3 [3:min.insync.replicas=1 5:min.insync.replicas=1]"),
        ("max.message.bytes", "1048588 from 5 [5:message.max.bytes=1048588]"),
        ("retention.ms", "604800000 from 5 []"),
        ("segment.ms", "360000000 from 5 []"),
    ] {
        assert_eq!(h.setting(TOPIC, "new", name), expected);
    }
    assert!(h.setting(TOPIC, "new", "min.cleanable.dirty.ratio").starts_with("1.0E-4 from 1"));
}

#[test]
fn a_node_describes_itself_and_none_of_our_own_settings() {
    let mut h = Harness::with_settings(3, &[("transaction.version", "1"), ("node.id", "9")]);
    assert_eq!(h.describe(BROKER, "1").configs.len(), 341);
    assert_eq!(h.setting(BROKER, "1", "node.id"), "1 from 4 [4:node.id=1]");
    assert_eq!(h.setting(BROKER, "1", "log.retention.ms"), "null from 5 []");
    assert_eq!(h.setting(BROKER, "", "min.insync.replicas"), "1 from 3 [3:min.insync.replicas=1]");
}

#[test]
fn what_cannot_be_described_gets_kafkas_code() {
    let mut h = Harness::new(3);
    for (kind, name, code) in [
        (TOPIC, "nope", UNKNOWN_TOPIC_OR_PARTITION),
        (TOPIC, "a b", INVALID_TOPIC_EXCEPTION),
        (TOPIC, "", INVALID_TOPIC_EXCEPTION),
        (BROKER, "2", INVALID_REQUEST),
        (BROKER, "x", INVALID_REQUEST),
        (GROUP, "", INVALID_REQUEST),
        (7, "orders", INVALID_REQUEST),
    ] {
        assert_eq!(h.describe(kind, name).error_code, code, "{kind} {name}");
    }
}

#[test]
fn what_cannot_be_altered_gets_kafkas_code() {
    let mut h = Harness::new(1);
    for (kind, name, edit, code) in [
        (TOPIC, "nope", (SET, "retention.ms", "1"), UNKNOWN_TOPIC_OR_PARTITION),
        (TOPIC, "nope", (SET, "retention.ms", "x"), INVALID_CONFIG),
        (TOPIC, "", (SET, "retention.ms", "1"), INVALID_REQUEST),
        (TOPIC, "a b", (SET, "retention.ms", "1"), INVALID_TOPIC_EXCEPTION),
        (TOPIC, "a b", (SET, "retention.ms", "x"), INVALID_TOPIC_EXCEPTION),
        (TOPIC, "..", (SUBTRACT, "retention.ms", "1"), INVALID_CONFIG),
        (TOPIC, "", (APPEND, "made.up", "1"), INVALID_CONFIG),
        (GROUP, "", (APPEND, "made.up", "1"), INVALID_CONFIG),
        (TOPIC, "orders", (SET, "made.up", "1"), INVALID_CONFIG),
        (TOPIC, "orders", (DELETE, "made.up", ""), 0),
        (TOPIC, "orders", (APPEND, "retention.ms", "1"), INVALID_CONFIG),
        (TOPIC, "orders", (9, "retention.ms", "1"), UNKNOWN_SERVER_ERROR),
        (BROKER, "", (9, "log.retention.ms", "1"), INVALID_REQUEST),
        (BROKER, "", (SET, "num.partitions", "2"), INVALID_REQUEST),
        (BROKER, "", (SET, "log.retention.ms", "x"), INVALID_REQUEST),
        (BROKER, "", (SET, "log.retention.ms", "0"), INVALID_REQUEST),
        (BROKER, "", (SET, "sasl.kerberos.service.name", "k"), INVALID_REQUEST),
        (BROKER, "", (SET, "group.consumer.assignment.interval.ms", "99999"), INVALID_REQUEST),
        (BROKER, "", (DELETE, "min.insync.replicas", ""), INVALID_CONFIG),
        (BROKER, "1", (SET, "min.insync.replicas", "2"), INVALID_CONFIG),
        (BROKER, "1", (SET, "ssl.keystore.type", "JKS"), INVALID_REQUEST),
        (GROUP, "g", (SET, "consumer.heartbeat.interval.ms", "100"), INVALID_CONFIG),
        (GROUP, "g", (SET, "consumer.heartbeat.interval.ms", "15001"), INVALID_CONFIG),
        (GROUP, "g", (SET, "streams.num.standby.replicas", "3"), INVALID_CONFIG),
        (GROUP, "g", (SET, "share.auto.offset.reset", "EARLIEST"), INVALID_CONFIG),
        (GROUP, "g", (SET, "made.up", "1"), INVALID_CONFIG),
    ] {
        assert_eq!(h.alter(kind, name, &[edit]), code, "{name} {edit:?}");
    }
}

#[test]
fn a_resource_is_altered_wholly_or_not_at_all() {
    let mut h = Harness::new(1);
    let good = (SET, "min.compaction.lag.ms", "5");
    assert_eq!(
        h.alter(TOPIC, "orders", &[good, (SET, "max.compaction.lag.ms", "4")]),
        INVALID_CONFIG
    );
    assert_eq!(h.alter(TOPIC, "orders", &[good, good]), INVALID_REQUEST);
    let once = vec![edits(TOPIC, "orders", &[good])];
    let request = IncrementalAlterConfigsRequest::default()
        .with_resources([once.clone(), once.clone()].concat());
    assert!(
        h.call(1, 0, request.clone()).responses.iter().all(|r| r.error_code == INVALID_REQUEST)
    );
    let dry_run = request.with_resources(once).with_validate_only(true);
    assert_eq!(h.call(1, 0, dry_run).responses[0].error_code, 0);
    assert!(h.setting(TOPIC, "orders", good.1).starts_with("0 from 5"));
}

#[test]
fn appending_an_empty_string_adds_an_empty_item() {
    let changes = [(APPEND, "cleanup.policy", "")];
    assert_eq!(Harness::new(1).alter(TOPIC, "orders", &changes), 40);
}

#[test]
fn appending_compact_to_the_policy_makes_keys_required() {
    let mut h = Harness::new(1);
    assert_eq!(h.alter(TOPIC, "orders", &[(APPEND, "cleanup.policy", "compact")]), 0);
    assert!(h.setting(TOPIC, "orders", "cleanup.policy").starts_with("delete,compact from 1"));
    assert_eq!(h.produce(9, None, &plain(&["no key"])).error_code, INVALID_RECORD);
    assert_eq!(h.alter(TOPIC, "orders", &[(SUBTRACT, "cleanup.policy", "delete,compact")]), 0);
    assert!(h.setting(TOPIC, "orders", "cleanup.policy").starts_with(" from 1"));
    assert_eq!(h.produce(9, None, &plain(&["no key"])).error_code, 0);
}

#[test]
fn the_older_api_resets_what_it_does_not_name() {
    let mut h = Harness::new(1);
    h.alter(TOPIC, "orders", &[(SET, "retention.ms", "99999")]);
    let mut replace = |kind, name| {
        let setting =
            AlterableConfig::default().with_name(text("segment.ms")).with_value(Some(text("7")));
        let resource = AlterConfigsResource::default()
            .with_resource_type(kind)
            .with_resource_name(text(name))
            .with_configs(vec![setting]);
        h.call(1, 2, AlterConfigsRequest::default().with_resources(vec![resource])).responses[0]
            .error_code
    };
    assert_eq!(replace(TOPIC, "orders"), 0);
    assert_eq!(replace(BROKER, ""), INVALID_CONFIG, "it would remove min.insync.replicas");
    assert_eq!(h.setting(TOPIC, "orders", "segment.ms"), "7 from 1 [1:segment.ms=7]");
    assert_eq!(h.setting(TOPIC, "orders", "retention.ms"), "604800000 from 5 []");
}

#[test]
fn a_cluster_wide_minimum_isr_acts_on_existing_topics_until_reset() {
    let mut h = Harness::new(3);
    h.command(json!({"stop": {"node": 3}}));
    assert_eq!(h.alter(BROKER, "", &[(SET, "min.insync.replicas", "3")]), 0);
    assert_eq!(h.produce(9, None, &plain(&["a"])).error_code, NOT_ENOUGH_REPLICAS);
    assert_eq!(h.alter(TOPIC, "orders", &[(SET, "min.insync.replicas", "2")]), 0);
    assert_eq!(h.produce(9, None, &plain(&["a"])).error_code, 0);
    h.command(json!({"reset": {}}));
    assert!(h.setting(TOPIC, "orders", "min.insync.replicas").starts_with("1 from 3"));
}

#[test]
fn internal_topics_keep_their_own_settings_through_a_broker_change() {
    let mut h = Harness::new(3);
    h.init("tx");
    h.alter(BROKER, "", &[(SET, "min.insync.replicas", "3")]);
    assert!(h.setting(TOPIC, "__transaction_state", "min.insync.replicas").starts_with("2 from 1"));
    assert!(
        h.setting(TOPIC, "__transaction_state", "cleanup.policy").starts_with("compact from 1")
    );
}

#[test]
fn a_nodes_own_setting_acts_once_every_node_has_it() {
    let mut h = Harness::new(2);
    let tiny = [(SET, "message.max.bytes", "10")];
    assert_eq!(h.alter(BROKER, "1", &tiny), 0);
    assert!(h.said("acts only once every node has the same value"));
    let expected = "10 from 2 [2:message.max.bytes=10 5:message.max.bytes=1048588]";
    assert_eq!(h.setting(TOPIC, "orders", "max.message.bytes"), expected);
    assert_eq!(h.produce(9, None, &plain(&["a"])).error_code, 0);
    assert_eq!(h.alter(BROKER, "2", &tiny), 0);
    assert_eq!(h.produce(9, None, &plain(&["a"])).error_code, MESSAGE_TOO_LARGE);
}

#[test]
fn passwords_and_unknown_names_are_kept_hidden() {
    let mut h = Harness::new(1);
    assert_eq!(h.alter(BROKER, "1", &[(SET, "made.up", "x"), (SET, "sasl.jaas.config", "x")]), 0);
    assert_eq!(h.setting(BROKER, "1", "made.up"), "null from 2 [2:made.up=null]");
    assert_eq!(h.setting(BROKER, "1", "sasl.jaas.config"), "null from 2 [2:sasl.jaas.config=null]");
}

#[test]
fn whatever_is_accepted_without_effect_is_warned_of() {
    let mut h = Harness::new(1);
    h.create(vec![configured("new", &[("flush.ms", "1"), ("retention.ms", "1")])]);
    h.alter(TOPIC, "orders", &[(SET, "preallocate", "true")]);
    h.alter(BROKER, "", &[(SET, "num.io.threads", "9")]);
    h.alter(GROUP, "g", &[(SET, "share.delivery.count.limit", "3")]);
    for name in ["flush.ms", "preallocate", "num.io.threads", "share.delivery.count.limit"] {
        assert!(h.said(&format!("{name:?} has no effect")), "{name}");
    }
    assert!(!h.said("retention.ms"));
}

#[test]
fn a_group_has_its_own_settings_before_it_exists() {
    let mut h = Harness::new(1);
    let name = "consumer.heartbeat.interval.ms";
    assert_eq!(h.alter(GROUP, "g", &[(SET, name, "6000")]), 0);
    assert_eq!(
        h.setting(GROUP, "g", name),
        format!("6000 from 8 [8:{name}=6000 5:group.{name}=5000]")
    );
    let interval = |group| h.cluster.settings().group(group).heartbeat_interval;
    assert_eq!((interval("g"), interval("h")), (Duration::from_secs(6), Duration::from_secs(5)));

    let groups = ListConfigResourcesRequest::default().with_resource_types(vec![GROUP]);
    assert_eq!(&*h.call(1, 1, groups.clone()).config_resources[0].resource_name, "g");
    h.alter(GROUP, "g", &[(DELETE, name, "")]);
    assert_eq!(h.call(1, 1, groups).config_resources, []);
}

#[test]
fn an_overlong_value_is_refused_with_a_message_that_old_versions_can_carry() {
    let mut h = Harness::new(1);
    let long = configured("new", &[("retention.ms", &"9".repeat(32_767))]);
    let reply = h.call(1, 2, CreateTopicsRequest::default().with_topics(vec![long]));
    assert_eq!(reply.topics[0].error_code, INVALID_CONFIG);
    let replicas = "leader.replication.throttled.replicas";
    let list = |node| Vec::from_iter((0..3000).map(|index| format!("{index}:{node}"))).join(",");
    let codes = [1, 2].map(|node| h.alter(TOPIC, "orders", &[(APPEND, replicas, &list(node))]));
    assert_eq!(codes, [0, INVALID_CONFIG]);
}

#[test]
fn a_request_that_would_grow_without_bound_is_refused_whole() {
    let mut h = Harness::new(1);
    let bulky = "x".repeat(30_000);
    assert_eq!(h.alter(BROKER, "", &[(SET, "config.providers", &bulky)]), 0);
    let again_and_again = describe_request(BROKER, "", 1200);
    assert!(
        h.call(1, 4, again_and_again)
            .results
            .iter()
            .all(|result| result.error_code == INVALID_REQUEST)
    );

    let names: Vec<String> = (0..10_001).map(|n| format!("made.up.{n}")).collect();
    let too_many: Vec<_> = names.iter().map(|name| (SET, name.as_str(), "1")).collect();
    assert_eq!(h.alter(BROKER, "", &too_many), POLICY_VIOLATION);
}
