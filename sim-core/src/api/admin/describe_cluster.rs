//! DescribeCluster. Version 1 says which kind of endpoint is meant, and 2 can list fenced brokers.

use kafka_protocol::messages::describe_cluster_response::DescribeClusterBroker;
use kafka_protocol::messages::{DescribeClusterRequest, DescribeClusterResponse};

use super::Failure;
use crate::api::metadata::CLUSTER_OPERATIONS;
use crate::api::prelude::*;

const BROKER_ENDPOINT: i8 = 1;
const CONTROLLER_ENDPOINT: i8 = 2;

impl Api for DescribeClusterRequest {
    const ERRORS: &[ResponseError] =
        &[ResponseError::MismatchedEndpointType, ResponseError::UnknownServerError];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Self::Response> {
        if self.endpoint_type != BROKER_ENDPOINT {
            let error = match self.endpoint_type {
                CONTROLLER_ENDPOINT => ResponseError::MismatchedEndpointType,
                _ => ResponseError::UnsupportedEndpointType,
            };
            let reason = "this port is a broker's: use bootstrap.servers";
            let (_, message) = Failure::new(error, reason).report_with_message(cluster, call);
            return Reply(self.refuse(error, call.version).with_error_message(message));
        }
        let nodes = cluster.nodes();
        let listed = nodes.all().filter(|&id| self.include_fenced_brokers || nodes.is_active(id));
        let brokers = listed.map(|id| {
            let address = nodes.address(id, call.origin.listener);
            DescribeClusterBroker::default()
                .with_broker_id(id.0.into())
                .with_host(text(&address.host))
                .with_port(address.port.into())
                .with_rack(cluster.settings().broker_rack.as_ref().map(text))
                .with_is_fenced(!nodes.is_active(id))
        });
        let mut response = DescribeClusterResponse::default()
            .with_cluster_id(text(cluster.id()))
            .with_controller_id(nodes.controller().map_or(-1, |node| node.0).into())
            .with_brokers(brokers.collect());
        if self.include_cluster_authorized_operations {
            response.cluster_authorized_operations = CLUSTER_OPERATIONS;
        }
        Reply(response)
    }

    fn refuse(&self, error: ResponseError, _version: i16) -> Self::Response {
        DescribeClusterResponse::default().with_error_code(error.code())
    }
}
