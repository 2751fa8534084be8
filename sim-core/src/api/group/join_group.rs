//! JoinGroup. v1: a rebalance timeout of its own. v4: a new member is told its id first.
//! v5: static members. v7: the protocol name may be null. v9: a leader may skip the assignment.

use bytes::Bytes;
use kafka_protocol::messages::join_group_response::JoinGroupResponseMember;
use kafka_protocol::messages::{JoinGroupRequest, JoinGroupResponse};

use super::check_group_coordinator;
use super::fields::{group_subject, identity, name, require_id};
use crate::api::failure::Failure;
use crate::api::prelude::*;
use crate::group::{Generation, GroupError, Join, Protocol};
use crate::model::settings::Settings;
use crate::model::{Name, millis};

impl Api for JoinGroupRequest {
    const ERRORS: &[ResponseError] = errors![
        InvalidGroupId,
        InvalidSessionTimeout,
        InconsistentGroupProtocol,
        UnknownMemberId,
        FencedInstanceId,
        GroupMaxSizeReached,
        RebalanceInProgress,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<JoinGroupResponse> {
        let group = name(&self.group_id);
        let valid = require_id(&group)
            .and_then(|()| check_session_timeout(self.session_timeout_ms, cluster.settings()));
        if let Err(error) = valid {
            return Reply(response(cluster, call, &group, &self.member_id, Err(error.into())));
        }
        if let Err(failure) = check_group_coordinator(cluster, call, &group) {
            return Reply(response(cluster, call, &group, "", Err(failure)));
        }
        cluster.with_groups(|groups| groups.join(&group, call, join(&self, call.version)));
        Progress::Held
    }

    fn refuse(&self, error: ResponseError, version: i16) -> JoinGroupResponse {
        refusal(error.code(), version)
    }

    fn succeeded(response: &JoinGroupResponse) -> bool {
        response.error_code == 0
    }

    fn binary_fields(&mut self) -> impl Iterator<Item = &mut bytes::Bytes> {
        self.protocols.iter_mut().map(|protocol| &mut protocol.metadata)
    }

    fn subject(&self, _: &Cluster) -> Subject {
        group_subject(Some(&self.group_id))
    }
}

fn check_session_timeout(sent: i32, settings: &Settings) -> Result<(), GroupError> {
    let min = settings.group_min_session_timeout.as_millis();
    let max = settings.group_max_session_timeout.as_millis();
    if u128::try_from(sent).is_ok_and(|sent| (min..=max).contains(&sent)) {
        return Ok(());
    }
    Err(GroupError::SessionTimeout { sent, min, max })
}

fn join(request: &JoinGroupRequest, version: i16) -> Join {
    let session_timeout = millis(request.session_timeout_ms);
    let protocols = request.protocols.iter().map(|protocol| Protocol {
        name: name(&protocol.name),
        metadata: Bytes::copy_from_slice(&protocol.metadata),
    });
    Join {
        who: identity(&request.member_id, request.group_instance_id.as_ref()),
        session_timeout,
        rebalance_timeout: match version {
            0 => session_timeout,
            _ => millis(request.rebalance_timeout_ms),
        },
        protocol_type: name(&request.protocol_type),
        protocols: protocols.collect(),
        can_retry_with_id: version >= 4,
        can_skip_assignment: version >= 9,
    }
}

pub(super) fn response(
    cluster: &mut Cluster,
    call: &Call,
    group: &Name,
    member_id: &str,
    result: Result<Generation, Failure>,
) -> JoinGroupResponse {
    match result {
        Ok(generation) => success(generation, call.version),
        Err(failure) => refusal(failure.report(cluster, call, About::group(group)), call.version),
    }
    .with_member_id(text(member_id))
}

fn success(generation: Generation, version: i16) -> JoinGroupResponse {
    let members = generation.members.into_iter().map(|(who, metadata)| {
        JoinGroupResponseMember::default()
            .with_member_id(text(&who.member_id))
            .with_group_instance_id(who.instance_id.as_ref().map(text))
            .with_metadata(metadata)
    });
    let protocol = generation.protocol.unwrap_or_default();
    JoinGroupResponse::default()
        .with_generation_id(generation.id)
        .with_protocol_type(generation.protocol_type.as_ref().map(text))
        .with_protocol_name((version < 7 || !protocol.is_empty()).then(|| text(&protocol)))
        .with_leader(text(generation.leader.unwrap_or_default()))
        .with_skip_assignment(generation.skip_assignment)
        .with_members(members.collect())
}

fn refusal(code: i16, version: i16) -> JoinGroupResponse {
    success(Generation { id: -1, ..Generation::default() }, version).with_error_code(code)
}
