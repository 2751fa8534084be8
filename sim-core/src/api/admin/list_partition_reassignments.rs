//! ListPartitionReassignments, which `kafka-topics --describe` sends. Replicas move at once here,
//! so no reassignment is ever under way.

use kafka_protocol::messages::{
    ListPartitionReassignmentsRequest, ListPartitionReassignmentsResponse,
};

use crate::api::prelude::*;

impl Api for ListPartitionReassignmentsRequest {
    const ERRORS: &[ResponseError] = super::CONTROLLER_ERRORS;

    fn handle(self, _cluster: &mut Cluster, _call: &Call) -> Progress<Self::Response> {
        Reply(ListPartitionReassignmentsResponse::default().with_error_message(None))
    }

    fn refuse(&self, error: ResponseError, _version: i16) -> Self::Response {
        ListPartitionReassignmentsResponse::default()
            .with_error_code(error.code())
            .with_error_message(None)
    }
}
