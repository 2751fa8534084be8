use kafka_protocol::messages::describe_topic_partitions_request::Cursor;
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::*;
use serde_json::json;
use sim_core::{Isolation, NodeId};

use crate::harness::codes::*;
use crate::harness::{Harness, plain, text};
use crate::requests::*;

const PREFERRED: i8 = 0;
const UNCLEAN: i8 = 1;

#[test]
fn a_stopped_node_is_listed_only_on_request_and_as_fenced() {
    let mut h = Harness::new(3);
    h.command(json!({"stop": {"node": 1}}));
    for (include, expected) in
        [(false, vec![(2, false), (3, false)]), (true, vec![(1, true), (2, false), (3, false)])]
    {
        let reply =
            h.call(2, 2, DescribeClusterRequest::default().with_include_fenced_brokers(include));
        let listed: Vec<_> = reply.brokers.iter().map(|b| (b.broker_id.0, b.is_fenced)).collect();
        assert_eq!((listed, reply.controller_id.0), (expected, 2));
    }
}

#[test]
fn a_broker_does_not_pass_for_a_controller_endpoint() {
    let mut h = Harness::new(1);
    for (endpoint_type, code) in
        [(1, 0), (2, MISMATCHED_ENDPOINT_TYPE), (0, UNSUPPORTED_ENDPOINT_TYPE)]
    {
        let request = DescribeClusterRequest::default().with_endpoint_type(endpoint_type);
        assert_eq!(h.call(1, 1, request).error_code, code);
    }
}

#[test]
fn pages_of_any_size_cover_every_partition_once() {
    let mut h = Harness::new(1);
    h.create(vec![topic("a", 4, 1), topic("z", 2, 1)]);
    for limit in 0..=8 {
        let mut request = describe_partitions(&[]).with_response_partition_limit(limit);
        let mut seen = Vec::new();
        loop {
            let page = h.call(1, 0, request.clone());
            let before = seen.len();
            for topic in &page.topics {
                let name = topic.name.as_ref().unwrap().as_str();
                seen.extend(
                    topic.partitions.iter().map(|p| format!("{name}{}", p.partition_index)),
                );
            }
            let Some(next) = page.next_cursor else { break };
            assert_eq!(seen.len() - before, limit.max(1) as usize);
            let cursor = Cursor::default().with_topic_name(next.topic_name);
            request.cursor = Some(cursor.with_partition_index(next.partition_index));
        }
        assert_eq!(seen.join(" "), "a0 a1 a2 a3 orders0 z0 z1");
    }
}

#[test]
fn describing_partitions_refuses_bad_names_and_cursors_and_creates_nothing() {
    let mut h = Harness::new(1);
    let mut codes = |request| -> Vec<i16> {
        let reply: DescribeTopicPartitionsResponse =
            h.call::<DescribeTopicPartitionsRequest>(1, 0, request);
        reply.topics.iter().map(|topic| topic.error_code).collect()
    };
    assert_eq!(
        codes(describe_partitions(&["x y", "orders", "nope", "orders"])),
        [UNKNOWN_TOPIC_OR_PARTITION, 0, INVALID_TOPIC_EXCEPTION]
    );
    assert_eq!(
        codes(describe_partitions(&["orders", ""])),
        [UNKNOWN_SERVER_ERROR, UNKNOWN_SERVER_ERROR]
    );
    for (name, index) in [("nope", 0), ("orders", -1)] {
        let cursor = Cursor::default().with_topic_name(text(name)).with_partition_index(index);
        assert_eq!(
            codes(describe_partitions(&["orders"]).with_cursor(Some(cursor))),
            [INVALID_REQUEST]
        );
    }
    assert_eq!(h.partition_count("nope"), 0);
}

#[test]
fn each_node_reports_the_bytes_that_it_has_copied() {
    let mut h = Harness::new(3);
    h.produce(9, None, &plain(&["a"]));
    h.command(json!({"stop": {"node": 3}}));
    h.produce(9, None, &plain(&["b"]));
    h.command(json!({"stall": {"node": 3}}));
    h.command(json!({"start": {"node": 3}}));
    let mut size_on = |node| {
        let reply = h.call(node, 4, DescribeLogDirsRequest::default().with_topics(None));
        reply.results[0].topics[0].partitions[0].partition_size
    };
    assert_eq!((size_on(1), size_on(3)), (138, 69));
}

fn elect(h: &mut Harness, node: i32, election_type: i8, partition: i32) -> i16 {
    let topic =
        TopicPartitions::default().with_topic(text("orders")).with_partitions(vec![partition]);
    let request = ElectLeadersRequest::default()
        .with_election_type(election_type)
        .with_topic_partitions(Some(vec![topic]));
    h.call(node, 2, request).replica_election_results[0].partition_result[0].error_code
}

#[test]
fn a_preferred_election_waits_for_the_first_replica_to_be_in_sync() {
    let mut h = Harness::new(3);
    assert_eq!(elect(&mut h, 2, PREFERRED, 0), ELECTION_NOT_NEEDED);
    assert_eq!(elect(&mut h, 2, PREFERRED, 9), UNKNOWN_TOPIC_OR_PARTITION);
    assert_eq!(elect(&mut h, 2, 5, 0), INVALID_REQUEST);
    h.command(json!({"stop": {"node": 1}}));
    assert_eq!(elect(&mut h, 2, PREFERRED, 0), PREFERRED_LEADER_NOT_AVAILABLE);
    assert_eq!(elect(&mut h, 2, UNCLEAN, 0), ELECTION_NOT_NEEDED);
    h.command(json!({"start": {"node": 1}}));
    assert_eq!(elect(&mut h, 2, PREFERRED, 0), 0);
    assert_eq!((h.orders().leader, h.orders().leader_epoch), (Some(NodeId(1)), 2));

    let everything = h.call(2, 0, ElectLeadersRequest::default().with_topic_partitions(None));
    assert_eq!(everything.replica_election_results[0].partition_result, []);
}

#[test]
fn an_unclean_election_gives_up_what_the_new_leader_lacks() {
    let mut h = Harness::new(4);
    h.produce(9, None, &plain(&["kept"]));
    h.command(json!({"stop": {"node": 2}}));
    h.command(json!({"stop": {"node": 3}}));
    h.produce(9, None, &plain(&["lost"]));
    h.command(json!({"stop": {"node": 1}}));
    assert_eq!(elect(&mut h, 4, UNCLEAN, 0), ELIGIBLE_LEADERS_NOT_AVAILABLE);

    h.command(json!({"start": {"node": 2}}));
    let described =
        h.call(4, 0, describe_partitions(&["orders"])).topics.remove(0).partitions.remove(0);
    assert_eq!((described.error_code, described.leader_id.0), (0, -1));
    assert_eq!(described.offline_replicas, [1, 3]);
    assert_eq!(described.eligible_leader_replicas.unwrap(), [1]);
    assert_eq!(described.last_known_elr.unwrap(), [1]);

    assert_eq!(elect(&mut h, 4, UNCLEAN, 0), 0);
    assert_eq!(h.values(Isolation::ReadUncommitted), ["kept"]);
}

#[test]
fn brokers_show_their_rack() {
    let mut h = Harness::with_settings(1, &[("broker.rack", "r1")]);
    assert_eq!(h.call(1, 1, MetadataRequest::default()).brokers[0].rack, Some("r1".into()));
    assert_eq!(h.call(1, 0, DescribeClusterRequest::default()).brokers[0].rack, Some("r1".into()));
}
