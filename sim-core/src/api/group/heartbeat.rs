//! Heartbeat. v3: static members.

use kafka_protocol::messages::{HeartbeatRequest, HeartbeatResponse};

use super::check_named_group;
use super::fields::{group_subject, identity};
use crate::api::failure::{Failure, outcome};
use crate::api::prelude::*;

impl Api for HeartbeatRequest {
    const ERRORS: &[ResponseError] = errors![
        InvalidGroupId,
        UnknownMemberId,
        FencedInstanceId,
        IllegalGeneration,
        RebalanceInProgress,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<HeartbeatResponse> {
        let code = match beat(&self, cluster, call) {
            // A member need not know that the coordinator is loading: its session is safe.
            Ok(()) | Err(Failure { error: ResponseError::CoordinatorLoadInProgress, .. }) => 0,
            refused => outcome(cluster, call, refused, About::group(&self.group_id)),
        };
        Reply(HeartbeatResponse::default().with_error_code(code))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> HeartbeatResponse {
        HeartbeatResponse::default().with_error_code(error.code())
    }

    fn succeeded(response: &HeartbeatResponse) -> bool {
        response.error_code == 0
    }

    fn subject(&self, _: &Cluster) -> Subject {
        group_subject(Some(&self.group_id))
    }
}

fn beat(request: &HeartbeatRequest, cluster: &mut Cluster, call: &Call) -> Result<(), Failure> {
    let group = &request.group_id;
    check_named_group(cluster, call, group)?;
    let who = identity(&request.member_id, request.group_instance_id.as_ref());
    Ok(cluster.with_groups(|groups| groups.heartbeat(group, &who, request.generation_id))?)
}
