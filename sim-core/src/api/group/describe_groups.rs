//! DescribeGroups, for classic groups. v3: authorized operations. v4: static members.
//! v6: a missing group is an error, and not only `Dead`.

use kafka_protocol::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use kafka_protocol::messages::{DescribeGroupsRequest, DescribeGroupsResponse, GroupId};

use super::check_group_coordinator;
use super::fields::{GROUP_OPERATIONS, group_subject};
use crate::api::failure::refuse_all;
use crate::api::prelude::*;
use crate::api::repeats::limit_repeats;
use crate::group::{ClassicGroup, Group};

impl Api for DescribeGroupsRequest {
    const ERRORS: &[ResponseError] = errors![GroupIdNotFound];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<DescribeGroupsResponse> {
        if let Err(failure) = limit_repeats(&self.groups) {
            return refuse_all(&self, cluster, call, &failure);
        }
        let groups = self.groups.into_iter().map(|id| {
            let mut group = look_up(cluster, call, &id).with_group_id(id);
            if self.include_authorized_operations && group.error_code == 0 {
                group.authorized_operations = GROUP_OPERATIONS;
            }
            group
        });
        Reply(DescribeGroupsResponse::default().with_groups(groups.collect()))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> DescribeGroupsResponse {
        let refused = DescribedGroup::default().with_error_code(error.code());
        let groups = self.groups.iter().map(|id| refused.clone().with_group_id(id.clone()));
        DescribeGroupsResponse::default().with_groups(groups.collect())
    }

    fn succeeded(response: &DescribeGroupsResponse) -> bool {
        response.groups.iter().all(|group| group.error_code == 0)
    }

    fn subject(&self, _: &Cluster) -> Subject {
        group_subject(self.groups.first().map(|id| &id.0))
    }
}

fn look_up(cluster: &mut Cluster, call: &Call, id: &GroupId) -> DescribedGroup {
    let described = DescribedGroup::default();
    if let Err(failure) = check_group_coordinator(cluster, call, id) {
        return described.with_error_code(failure.report(cluster, call, About::group(id)));
    }
    let problem = match cluster.groups().get(id) {
        Some(Group::Classic(group)) => return describe(group),
        Some(Group::Consumer(_)) => "is not a classic group",
        None => "not found",
    };
    let dead = described.with_group_state("Dead".into());
    if call.version < 6 {
        return dead;
    }
    dead.with_error_code(ResponseError::GroupIdNotFound.code())
        .with_error_message(Some(format!("Group {} {problem}.", id.as_str()).into()))
}

/// The protocol and its metadata are only shown once the group is stable.
fn describe(group: &ClassicGroup) -> DescribedGroup {
    let protocol = group.protocol().filter(|_| group.is_stable());
    let members = group.members().map(|member| {
        let metadata = protocol.and_then(|protocol| member.metadata(protocol));
        DescribedGroupMember::default()
            .with_member_id(text(&member.who.member_id))
            .with_group_instance_id(member.who.instance_id.as_ref().map(text))
            .with_client_id(text(&member.client.id))
            .with_client_host(text(&member.client.host))
            .with_member_metadata(metadata.cloned().unwrap_or_default())
            .with_member_assignment(member.assignment.clone())
    });
    DescribedGroup::default()
        .with_group_state(group.state().into())
        .with_protocol_type(group.protocol_type().map(text).unwrap_or_default())
        .with_protocol_data(protocol.map(text).unwrap_or_default())
        .with_members(members.collect())
}
