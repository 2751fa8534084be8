//! The codec refuses to encode a field at a version that lacks it, so each version is tried.

use std::fmt::Debug;

use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Request;

use crate::harness::{Harness, text};
use crate::requests::*;
use crate::topics::grow_request;

fn succeeds_at_every_version<R: Request<Response: Debug>>(request: impl Fn(i16) -> R) {
    for version in R::VERSIONS.min..=R::VERSIONS.max {
        let reply = format!("{:?}", Harness::new(3).call(1, version, request(version)));
        let errors =
            reply.matches("error_code: ").count() - reply.matches("error_code: 0,").count();
        assert_eq!(errors, 0, "version {version}: {reply}");
    }
}

#[test]
fn every_api_answers_at_every_version() {
    succeeds_at_every_version(|version| {
        let request = DeleteTopicsRequest::default().with_timeout_ms(1000);
        match version {
            6.. => request
                .with_topics(vec![DeleteTopicState::default().with_name(Some(text("orders")))]),
            _ => request.with_topic_names(vec![text("orders")]),
        }
    });
    succeeds_at_every_version(|_| grow_request("orders", 2, None));
    succeeds_at_every_version(|_| DescribeClusterRequest::default());
    succeeds_at_every_version(|_| describe_partitions(&["orders"]));
    succeeds_at_every_version(|_| describe_request(BROKER, "1", 1));
    succeeds_at_every_version(|_| {
        let orders =
            alter_configs_request::AlterConfigsResource::default().with_resource_type(TOPIC);
        AlterConfigsRequest::default()
            .with_resources(vec![orders.with_resource_name(text("orders"))])
    });
    succeeds_at_every_version(|_| {
        IncrementalAlterConfigsRequest::default().with_resources(vec![edits(TOPIC, "orders", &[])])
    });
    succeeds_at_every_version(|_| ListConfigResourcesRequest::default());
    succeeds_at_every_version(|_| DescribeLogDirsRequest::default().with_topics(None));
    succeeds_at_every_version(|_| ListPartitionReassignmentsRequest::default());
    succeeds_at_every_version(|_| ElectLeadersRequest::default().with_topic_partitions(None));
}
