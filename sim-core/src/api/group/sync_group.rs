//! SyncGroup. v3: static members. v5: both sides name the protocol.

use bytes::Bytes;
use kafka_protocol::messages::{SyncGroupRequest, SyncGroupResponse};

use super::check_named_group;
use super::fields::{group_subject, identity, name};
use crate::api::failure::Failure;
use crate::api::prelude::*;
use crate::group::{GroupError, Sync, Synced};
use crate::model::Name;

impl Api for SyncGroupRequest {
    const ERRORS: &[ResponseError] = errors![
        InvalidGroupId,
        InconsistentGroupProtocol,
        UnknownMemberId,
        FencedInstanceId,
        IllegalGeneration,
        RebalanceInProgress,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<SyncGroupResponse> {
        let group = name(&self.group_id);
        match hand_over(&self, cluster, call, &group) {
            Ok(()) => Progress::Held,
            Err(failure) => Reply(response(cluster, call, &group, Err(failure))),
        }
    }

    fn refuse(&self, error: ResponseError, _: i16) -> SyncGroupResponse {
        SyncGroupResponse::default().with_error_code(error.code())
    }

    fn succeeded(response: &SyncGroupResponse) -> bool {
        response.error_code == 0
    }

    fn binary_fields(&mut self) -> impl Iterator<Item = &mut bytes::Bytes> {
        self.assignments.iter_mut().map(|member| &mut member.assignment)
    }

    fn subject(&self, _: &Cluster) -> Subject {
        group_subject(Some(&self.group_id))
    }
}

fn hand_over(
    request: &SyncGroupRequest,
    cluster: &mut Cluster,
    call: &Call,
    group: &Name,
) -> Result<(), Failure> {
    if call.version >= 5 && (request.protocol_type.is_none() || request.protocol_name.is_none()) {
        let cause = "from version 5 the request must name its protocol type and protocol";
        return Err(GroupError::InconsistentProtocol(cause).into());
    }
    check_named_group(cluster, call, group)?;
    let assignments = request.assignments.iter();
    let sync = Sync {
        who: identity(&request.member_id, request.group_instance_id.as_ref()),
        generation: request.generation_id,
        protocol_type: request.protocol_type.as_ref().map(name),
        protocol: request.protocol_name.as_ref().map(name),
        assignments: assignments
            .map(|each| (name(&each.member_id), Bytes::copy_from_slice(&each.assignment)))
            .collect(),
        room: cluster.room_in_group_log(group).ok(),
    };
    cluster.with_groups(|groups| groups.sync(group, call, sync));
    Ok(())
}

pub(super) fn response(
    cluster: &mut Cluster,
    call: &Call,
    group: &Name,
    result: Result<Synced, Failure>,
) -> SyncGroupResponse {
    let response = SyncGroupResponse::default();
    match result {
        Ok(synced) => response
            .with_protocol_type(synced.protocol_type.as_ref().map(text))
            .with_protocol_name(synced.protocol.as_ref().map(text))
            .with_assignment(synced.assignment),
        Err(failure) => {
            response.with_error_code(failure.report(cluster, call, About::group(group)))
        }
    }
}
