use kafka_protocol::messages::create_partitions_request::{
    CreatePartitionsAssignment, CreatePartitionsTopic,
};
use kafka_protocol::messages::create_topics_request::{CreatableReplicaAssignment, CreatableTopic};
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::*;
use serde_json::json;
use sim_core::NodeId;
use uuid::Uuid;

use crate::harness::codes::*;
use crate::harness::{Harness, text};
use crate::requests::{configured, topic};

fn brokers(ids: &[i32]) -> Vec<BrokerId> {
    ids.iter().copied().map(BrokerId).collect()
}

fn assigned(partitions: &[(i32, &[i32])]) -> CreatableTopic {
    let assignments = partitions.iter().map(|&(index, ids)| {
        CreatableReplicaAssignment::default()
            .with_partition_index(index)
            .with_broker_ids(brokers(ids))
    });
    topic("new", -1, -1).with_assignments(assignments.collect())
}

#[test]
fn a_topic_is_created_at_every_version_with_the_brokers_defaults() {
    let defaults = [("num.partitions", "4"), ("default.replication.factor", "2")];
    for version in 2..=7 {
        let mut h = Harness::with_settings(3, &defaults);
        let request = CreateTopicsRequest::default().with_topics(vec![topic("new", -1, -1)]);
        let created = h.call(2, version, request.clone()).topics.remove(0);
        assert_eq!((created.error_code, created.error_message), (0, None));
        assert_eq!((h.partition_count("new"), h.partition("new", 3).replicas.len()), (4, 2));
        if version >= 5 {
            assert_eq!((created.num_partitions, created.replication_factor), (4, 2));
            assert_eq!(created.configs.unwrap().len(), 34);
        }
        assert_eq!(created.topic_id == h.topic_id("new"), version == 7);

        let again = h.call(2, version, request).topics.remove(0);
        assert_eq!((again.error_code, again.num_partitions), (TOPIC_ALREADY_EXISTS, -1));
        assert_eq!(again.configs, Some(vec![]));
    }
}

#[test]
fn the_reply_shows_values_as_typed_and_where_each_came_from() {
    let mut h = Harness::with_settings(1, &[("log.roll.hours", "100")]);
    let new = configured("new", &[("min.cleanable.dirty.ratio", "0.00010")]);
    let mut reply = h.call(1, 7, CreateTopicsRequest::default().with_topics(vec![new]));
    let settings = reply.topics.remove(0).configs.unwrap();
    let shown = |name| {
        let setting = settings.iter().find(|setting| &*setting.name == name).unwrap();
        (setting.value.as_deref().unwrap(), setting.config_source)
    };
    assert_eq!(shown("min.cleanable.dirty.ratio"), ("0.00010", 1));
    assert_eq!(shown("min.insync.replicas"), ("1", 3));
    assert_eq!(shown("segment.ms"), ("360000000", 4));
    assert_eq!(shown("retention.ms"), ("604800000", 5));
}

#[test]
fn a_bad_topic_gets_the_code_of_the_first_check_that_it_fails() {
    let mut h = Harness::new(3);
    assert_eq!(h.create(vec![topic("a.b", 1, 1)]), [0]);
    let mut null_value = configured("new", &[("retention.ms", "")]);
    null_value.configs[0].value = None;
    for (bad, code) in [
        (topic("", 1, 1), INVALID_TOPIC_EXCEPTION),
        (topic("a b", 0, 0), INVALID_TOPIC_EXCEPTION),
        (topic("..", 1, 1), INVALID_TOPIC_EXCEPTION),
        (topic(&"x".repeat(250), 1, 1), INVALID_TOPIC_EXCEPTION),
        (topic("a_b", 1, 1), INVALID_TOPIC_EXCEPTION),
        (topic("orders", 0, 0), TOPIC_ALREADY_EXISTS),
        (topic("__cluster_metadata", 1, 1), INVALID_REQUEST),
        (null_value, INVALID_CONFIG),
        (configured("new", &[("made.up", "1")]).with_num_partitions(0), INVALID_CONFIG),
        (topic("new", 0, 0), INVALID_REPLICATION_FACTOR),
        (topic("new", 0, 4), INVALID_PARTITIONS),
        (topic("new", 1, 4), INVALID_REPLICATION_FACTOR),
        (topic("new", 10_000, 1), POLICY_VIOLATION),
        (topic("new", i32::MAX, 1), POLICY_VIOLATION),
        (assigned(&[(0, &[1])]).with_num_partitions(1), INVALID_REQUEST),
        (assigned(&[(0, &[1])]).with_replication_factor(1), INVALID_REQUEST),
        (assigned(&[(1, &[1])]), INVALID_REPLICA_ASSIGNMENT),
        (assigned(&[(0, &[1]), (0, &[1])]), INVALID_REPLICA_ASSIGNMENT),
        (assigned(&[(0, &[])]), INVALID_REPLICA_ASSIGNMENT),
        (assigned(&[(0, &[1, 1])]), INVALID_REPLICA_ASSIGNMENT),
        (assigned(&[(0, &[7])]), INVALID_REPLICA_ASSIGNMENT),
        (assigned(&[(0, &[1]), (1, &[1, 2])]), INVALID_REPLICA_ASSIGNMENT),
    ] {
        assert_eq!(h.create(vec![bad.clone()]), [code], "{bad:?}");
    }
    assert_eq!(h.cluster.view().partitions.len(), 2);
}

#[test]
fn topic_settings_are_checked_as_kafka_checks_them() {
    for (name, value, code) in [
        ("retention.ms", " +5 ", 0),
        ("retention.ms", "-2", INVALID_CONFIG),
        ("retention.ms", "", INVALID_CONFIG),
        ("retention.ms", "1.0", INVALID_CONFIG),
        ("segment.bytes", "1000", INVALID_CONFIG),
        ("max.message.bytes", "2147483648", INVALID_CONFIG),
        ("min.insync.replicas", "9", 0),
        ("cleanup.policy", "", 0),
        ("cleanup.policy", "Compact", INVALID_CONFIG),
        ("cleanup.policy", "compact,", INVALID_CONFIG),
        ("preallocate", "TRUE", 0),
        ("compression.type", "none", INVALID_CONFIG),
        ("compression.gzip.level", "0", INVALID_CONFIG),
        ("min.cleanable.dirty.ratio", "1f", 0),
        ("remote.storage.enable", "true", INVALID_CONFIG),
        ("leader.replication.throttled.replicas", "*", 0),
        ("leader.replication.throttled.replicas", "0:1, ,2:3", 0),
        ("leader.replication.throttled.replicas", "0", INVALID_CONFIG),
        ("message.format.version", "3.0", INVALID_CONFIG),
    ] {
        let created = Harness::new(1).create(vec![configured("new", &[(name, value)])]);
        assert_eq!(created, [code], "{name}={value}");
    }
}

#[test]
fn a_repeated_name_is_refused_once_and_last() {
    let mut h = Harness::new(1);
    assert_eq!(
        h.create(vec![topic("twice", 1, 1), topic("once", 1, 1), topic("twice", 1, 1)]),
        [0, INVALID_REQUEST]
    );
    assert_eq!((h.partition_count("once"), h.partition_count("twice")), (1, 0));
}

#[test]
fn names_that_collide_only_within_one_request_are_both_created() {
    let mut h = Harness::new(1);
    let both = vec![topic("a.b", 1, 1), topic("a_b", 1, 1)];
    assert_eq!(h.create(both.clone()), [0, 0]);
    assert_eq!(h.create(both), [TOPIC_ALREADY_EXISTS, TOPIC_ALREADY_EXISTS]);
    assert_eq!(delete(&mut h, &[(Some("a_b"), Uuid::nil())]), [0]);
    assert_eq!(h.create(vec![topic("a_b", 1, 1)]), [INVALID_TOPIC_EXCEPTION]);
}

#[test]
fn chosen_replicas_are_kept_and_the_first_that_runs_leads() {
    let mut h = Harness::new(3);
    h.command(json!({"stop": {"node": 3}}));
    assert_eq!(h.create(vec![assigned(&[(0, &[3])])]), [INVALID_REPLICA_ASSIGNMENT]);
    assert_eq!(h.create(vec![assigned(&[(1, &[3, 2]), (0, &[1, 2])])]), [0]);
    let second = h.partition("new", 1);
    assert_eq!((&*second.replicas, second.leader), (&[NodeId(3), NodeId(2)][..], Some(NodeId(2))));
}

#[test]
fn validating_or_allowing_no_time_changes_nothing() {
    let mut h = Harness::new(1);
    let create = CreateTopicsRequest::default().with_topics(vec![topic("new", 1, 1)]);
    assert_eq!(h.call(1, 7, create.clone().with_validate_only(true)).topics[0].error_code, 0);
    assert_eq!(h.call(1, 7, create.with_timeout_ms(0)).topics[0].error_code, REQUEST_TIMED_OUT);
    let grow = grow_request("orders", 2, None);
    assert_eq!(h.call(1, 3, grow.clone().with_validate_only(true)).results[0].error_code, 0);
    assert_eq!(h.call(1, 3, grow.with_timeout_ms(0)).results[0].error_code, REQUEST_TIMED_OUT);
    let delete = DeleteTopicsRequest::default().with_topic_names(vec![text("orders")]);
    assert_eq!(h.call(1, 5, delete.with_timeout_ms(-1)).responses[0].error_code, REQUEST_TIMED_OUT);
    assert_eq!((h.partition_count("new"), h.partition_count("orders")), (0, 1));
}

#[test]
fn the_partition_limit_counts_the_whole_request_and_is_named() {
    let mut h = Harness::with_settings(1, &[("fencepost.max.partitions", "4")]);
    assert_eq!(h.create(vec![topic("a", 2, 1), topic("b", 2, 1)]), [0, POLICY_VIOLATION]);
    assert_eq!(h.call(1, 3, grow_request("a", 4, None)).results[0].error_code, POLICY_VIOLATION);
    assert!(h.said("fencepost.max.partitions"));
}

pub fn grow_request(name: &str, count: i32, chosen: Option<&[&[i32]]>) -> CreatePartitionsRequest {
    let assignment =
        |ids: &&[i32]| CreatePartitionsAssignment::default().with_broker_ids(brokers(ids));
    let topic = CreatePartitionsTopic::default()
        .with_name(text(name))
        .with_count(count)
        .with_assignments(chosen.map(|chosen| chosen.iter().map(assignment).collect()));
    CreatePartitionsRequest::default().with_topics(vec![topic]).with_timeout_ms(1000)
}

#[test]
fn a_topic_only_grows_and_keeps_its_replication_factor() {
    let mut h = Harness::new(2);
    for (request, code) in [
        (grow_request("nope", 2, None), UNKNOWN_TOPIC_OR_PARTITION),
        (grow_request("orders", 1, None), INVALID_PARTITIONS),
        (grow_request("orders", -1, None), INVALID_PARTITIONS),
        (grow_request("orders", 20_000, None), POLICY_VIOLATION),
        (grow_request("orders", 2, Some(&[])), INVALID_REPLICA_ASSIGNMENT),
        (grow_request("orders", 2, Some(&[&[1]])), INVALID_REPLICA_ASSIGNMENT),
        (grow_request("orders", 2, Some(&[&[1, 3]])), INVALID_REPLICA_ASSIGNMENT),
        (grow_request("orders", 2, Some(&[&[2, 1]])), 0),
        (grow_request("orders", 3, None), 0),
    ] {
        assert_eq!(h.call(1, 0, request.clone()).results[0].error_code, code, "{request:?}");
    }
    assert_eq!(h.partition("orders", 1).leader, Some(NodeId(2)));
    assert_eq!(h.partition("orders", 2).replicas.len(), 2);
}

fn delete(h: &mut Harness, targets: &[(Option<&str>, Uuid)]) -> Vec<i16> {
    let topics = targets
        .iter()
        .map(|&(name, id)| DeleteTopicState::default().with_name(name.map(text)).with_topic_id(id));
    let request =
        DeleteTopicsRequest::default().with_topics(topics.collect()).with_timeout_ms(1000);
    h.call(1, 6, request).responses.iter().map(|result| result.error_code).collect()
}

#[test]
fn a_topic_is_deleted_only_when_it_is_named_exactly_once() {
    let mut h = Harness::new(1);
    let id = h.topic_id("orders");
    let (by_id, by_name) = ((None, id), (Some("orders"), Uuid::nil()));
    assert_eq!(delete(&mut h, &[(None, Uuid::nil())]), [INVALID_REQUEST]);
    assert_eq!(delete(&mut h, &[(Some("orders"), id)]), [INVALID_REQUEST]);
    assert_eq!(delete(&mut h, &[by_id, by_id]), [INVALID_REQUEST]);
    assert_eq!(delete(&mut h, &[by_name, by_name]), [INVALID_REQUEST]);
    assert_eq!(delete(&mut h, &[by_id, by_name]), [INVALID_REQUEST]);
    assert_eq!(delete(&mut h, &[by_id, by_id, by_name]), [INVALID_REQUEST, INVALID_REQUEST]);
    assert_eq!(delete(&mut h, &[by_id]), [0]);
    assert_eq!(delete(&mut h, &[by_id, by_name]), [UNKNOWN_TOPIC_ID, UNKNOWN_TOPIC_OR_PARTITION]);

    assert_eq!(h.create(vec![topic("orders", 1, 1)]), [0]);
    assert_ne!(h.topic_id("orders"), id);
}

#[test]
fn deletion_can_be_turned_off() {
    let mut h = Harness::with_settings(1, &[("delete.topic.enable", "false")]);
    let request = DeleteTopicsRequest::default().with_topic_names(vec![text("orders")]);
    for (version, code) in [(2, INVALID_REQUEST), (3, TOPIC_DELETION_DISABLED)] {
        let reply = h.call(1, version, request.clone().with_timeout_ms(1000));
        assert_eq!(reply.responses[0].error_code, code);
    }
}

#[test]
fn the_commonest_refusals_have_kafkas_words() {
    let mut h = Harness::new(1);
    let create = vec![topic("orders", 1, 1), topic("empty", 0, 1), topic("wide", 1, 3)];
    let created = h.call(1, 7, CreateTopicsRequest::default().with_topics(create)).topics;
    let mut messages = Vec::from_iter(created.into_iter().map(|it| it.error_message));
    for count in [1, 0] {
        let topic = CreatePartitionsTopic::default().with_name(text("orders")).with_count(count);
        let request = CreatePartitionsRequest::default().with_topics(vec![topic]);
        messages.push(h.call(1, 3, request.with_timeout_ms(1000)).results.remove(0).error_message);
    }
    let delete = DeleteTopicsRequest::default().with_topic_names(vec![text("nope")]);
    messages.push(h.call(1, 5, delete.with_timeout_ms(1000)).responses.remove(0).error_message);
    for words in [
        "Topic 'orders' already exists.",
        "Number of partitions was set to an invalid non-positive value.",
        "Unable to replicate the partition 3 time(s): The target replication factor of 3 cannot",
        "Topic already has 1 partition(s).",
        "The topic orders currently has 1 partition(s); 0 would not be an increase.",
        "This server does not host this topic-partition.",
    ] {
        assert!(messages.iter().flatten().any(|it| it.starts_with(words)), "{messages:?}");
    }
}
