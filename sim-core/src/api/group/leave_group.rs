//! LeaveGroup. v3: many members at once, static ones too, each with its own error.

use kafka_protocol::messages::leave_group_response::MemberResponse;
use kafka_protocol::messages::{LeaveGroupRequest, LeaveGroupResponse};

use super::check_named_group;
use super::fields::{group_subject, identity, name};
use crate::api::failure::outcome;
use crate::api::prelude::*;

impl Api for LeaveGroupRequest {
    const ERRORS: &[ResponseError] = errors![InvalidGroupId, UnknownMemberId];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<LeaveGroupResponse> {
        let group = name(&self.group_id);
        let response = LeaveGroupResponse::default();
        if let Err(failure) = check_named_group(cluster, call, &group) {
            return Reply(response.with_error_code(failure.report(
                cluster,
                call,
                About::group(&group),
            )));
        }
        let leavers: Vec<_> = if call.version < 3 {
            vec![identity(&self.member_id, None)]
        } else {
            let members = self.members.iter();
            members.map(|each| identity(&each.member_id, each.group_instance_id.as_ref())).collect()
        };
        let results = cluster.with_groups(|groups| groups.leave(&group, &leavers));
        let members = leavers.iter().zip(results).map(|(who, result)| {
            MemberResponse::default()
                .with_member_id(text(&who.member_id))
                .with_group_instance_id(who.instance_id.as_ref().map(text))
                .with_error_code(outcome(cluster, call, result, About::group(&group)))
        });
        let members: Vec<_> = members.collect();
        Reply(if call.version < 3 {
            response.with_error_code(members[0].error_code)
        } else {
            response.with_members(members)
        })
    }

    fn refuse(&self, error: ResponseError, _: i16) -> LeaveGroupResponse {
        LeaveGroupResponse::default().with_error_code(error.code())
    }

    fn succeeded(response: &LeaveGroupResponse) -> bool {
        response.error_code == 0 && response.members.iter().all(|member| member.error_code == 0)
    }

    fn subject(&self, _: &Cluster) -> Subject {
        group_subject(Some(&self.group_id))
    }
}
