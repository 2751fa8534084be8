//! What an operator can allow of KIP-848, and what a description says of a member's host.

use crate::broker::Broker;
use crate::harness::codes::*;
use crate::members::{Classic, Modern, describe_classic, describe_modern};

fn with(name: &str, value: &str) -> Broker {
    Broker::simulated(1, |settings| drop(settings.set(name, value).unwrap()))
}

#[test]
fn migration_policy_decides_which_way_a_live_group_may_change() {
    for (policy, upgrade, join, downgrades) in [
        ("bidirectional", 0, 0, true),
        ("UPGRADE", 0, 0, false),
        ("downgrade", GROUP_ID_NOT_FOUND, 0, true),
        ("disabled", GROUP_ID_NOT_FOUND, INCONSISTENT_GROUP_PROTOCOL, false),
    ] {
        let kafka = &mut with("group.consumer.migration.policy", policy);
        Classic::new(kafka).settle(kafka);
        assert_eq!(Modern::new(kafka, "a").error(kafka), upgrade, "{policy}");

        let kafka = &mut with("group.consumer.migration.policy", policy);
        let mut modern = Modern::new(kafka, "a");
        modern.beat(kafka);
        let classic = Classic::new(kafka).with_instance("app");
        assert_eq!(kafka.call(&classic.request, 9).error_code, join, "{policy}");
        modern.at_epoch(-1).error(kafka);
        assert_eq!(describe_classic(kafka).error_code == 0, downgrades, "{policy}");
    }
}

#[test]
fn first_assignor_is_the_default_and_one_not_listed_is_refused() {
    for range in ["range", "org.apache.kafka.coordinator.group.assignor.RangeAssignor"] {
        let kafka = &mut with("group.consumer.assignors", range);
        let mut member = Modern::new(kafka, "a");
        member.beat(kafka);
        assert_eq!(describe_modern(kafka).assignor_name.as_str(), "range");
        member.request.server_assignor = Some("uniform".into());
        assert_eq!(member.error(kafka), UNSUPPORTED_ASSIGNOR);
    }
}

#[test]
fn consumer_protocol_can_be_switched_off() {
    let kafka = &mut with("group.coordinator.rebalance.protocols", "classic");
    assert_eq!(Modern::new(kafka, "a").error(kafka), UNSUPPORTED_VERSION);
    assert_eq!(describe_modern(kafka).error_code, UNSUPPORTED_VERSION);
    Classic::new(kafka).settle(kafka);
}

#[test]
fn each_member_shows_its_own_host_as_java_prints_it() {
    let kafka = &mut Broker::simulated(1, |_| {});
    kafka.harness().host = "::ffff:10.0.0.7".parse().unwrap();
    Classic::new(kafka).settle(kafka);
    assert_eq!(describe_classic(kafka).members[0].client_host.as_str(), "/10.0.0.7");
    kafka.harness().host = "::1".parse().unwrap();
    Modern::new(kafka, "a").beat(kafka);
    let members = describe_modern(kafka).members;
    let mut hosts = Vec::from_iter(members.iter().map(|it| it.client_host.as_str()));
    hosts.sort();
    assert_eq!(hosts, ["/0:0:0:0:0:0:0:1", "/10.0.0.7"]);
}
