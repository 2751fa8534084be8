//! ConsumerGroupHeartbeat (KIP-848). v1: regex subscriptions, and the member makes up its own id.

use kafka_protocol::messages::consumer_group_heartbeat_response::{Assignment, TopicPartitions};
use kafka_protocol::messages::{ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse};
use kafka_protocol::protocol::StrBytes;

use super::fields::{by_topic_id, group_subject, identity, name};
use super::{check_consumer_protocol, check_group_coordinator, check_group_log};
use crate::api::failure::Failure;
use crate::api::prelude::*;
use crate::group::{
    Assignor, GroupError, Heartbeat, MemberUpdate, PartitionId, STATIC_LEAVE_EPOCH,
};
use crate::model::{Name, millis};

type Request = ConsumerGroupHeartbeatRequest;
type Response = ConsumerGroupHeartbeatResponse;

const LEAVE_EPOCH: i32 = -1;
const UNCHANGED_TIMEOUT: i32 = -1;

impl Api for Request {
    const ERRORS: &[ResponseError] = errors![
        InvalidRequest,
        TopicAuthorizationFailed,
        GroupIdNotFound,
        GroupMaxSizeReached,
        UnknownMemberId,
        FencedMemberEpoch,
        FencedInstanceId,
        UnreleasedInstanceId,
        UnsupportedAssignor,
        InvalidRegularExpression,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Response> {
        let group = name(&self.group_id);
        Reply(beat(&self, cluster, call, &group).unwrap_or_else(|failure| {
            Response::default()
                .with_error_code(failure.report(cluster, call, About::group(&group)))
                .with_error_message(Some(failure.reason.into()))
        }))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> Response {
        Response::default().with_error_code(error.code())
    }

    fn succeeded(response: &Response) -> bool {
        response.error_code == 0
    }

    fn subject(&self, _: &Cluster) -> Subject {
        Subject {
            topics: self.subscribed_topic_names.iter().flatten().map(|topic| name(topic)).collect(),
            ..group_subject(Some(&self.group_id))
        }
    }
}

fn beat(
    request: &Request,
    cluster: &mut Cluster,
    call: &Call,
    group: &Name,
) -> Result<Response, Failure> {
    check_consumer_protocol(cluster)?;
    validate(request, call.version).map_err(GroupError::InvalidRequest)?;
    let heartbeat = heartbeat(request, cluster, call)?;
    check_group_coordinator(cluster, call, group)?;
    // Joining and leaving write to the coordinator's log.
    if heartbeat.epoch <= 0 {
        check_group_log(cluster, group)?;
    }
    if heartbeat.epoch < 0 {
        let keep_place = heartbeat.epoch == STATIC_LEAVE_EPOCH;
        cluster.with_groups(|groups| groups.consumer_leave(group, &heartbeat.who, keep_place))?;
        let member_id = Some(request.member_id.clone());
        return Ok(Response::default()
            .with_member_id(member_id)
            .with_member_epoch(heartbeat.epoch));
    }
    let answer = cluster.with_groups(|groups| groups.consumer_heartbeat(group, heartbeat))?;
    let assignment = answer.assignment.map(|partitions| {
        let topics = by_topic_id(partitions).map(|(id, partitions)| {
            TopicPartitions::default().with_topic_id(id).with_partitions(partitions)
        });
        Assignment::default().with_topic_partitions(topics.collect())
    });
    let interval = cluster.settings().group(group).heartbeat_interval;
    Ok(Response::default()
        .with_member_id(Some(text(&answer.member_id)))
        .with_member_epoch(answer.epoch)
        .with_heartbeat_interval_ms(interval.as_millis() as i32)
        .with_assignment(assignment))
}

fn validate(request: &Request, version: i16) -> Result<(), &'static str> {
    let is_blank = |text: &StrBytes| text.bytes().all(|byte| byte <= b' ');
    let epoch = request.member_epoch;
    let joins = epoch == 0;
    let needs_id = version >= 1 || epoch > 0 || epoch == LEAVE_EPOCH;
    let subscribes =
        request.subscribed_topic_names.is_some() || request.subscribed_topic_regex.is_some();
    let owns_nothing = request.topic_partitions.as_ref().is_some_and(Vec::is_empty);
    let has_timeout = request.rebalance_timeout_ms != UNCHANGED_TIMEOUT;
    let faults = [
        (needs_id && is_blank(&request.member_id), "the member id is empty"),
        (is_blank(&request.group_id), "the group id is empty"),
        (request.instance_id.as_ref().is_some_and(is_blank), "the instance id is empty"),
        (request.rack_id.as_ref().is_some_and(is_blank), "the rack id is empty"),
        (joins && !has_timeout, "a joining member must give its rebalance timeout"),
        (joins && !owns_nothing, "a joining member must give an empty list of partitions"),
        (joins && !subscribes, "a joining member must give topic names or a regular expression"),
        (
            epoch == STATIC_LEAVE_EPOCH && request.instance_id.is_none(),
            "epoch -2 needs an instance id",
        ),
        (epoch < STATIC_LEAVE_EPOCH, "the member epoch is below -2"),
    ];
    faults.into_iter().find(|&(applies, _)| applies).map_or(Ok(()), |(_, fault)| Err(fault))
}

fn heartbeat(request: &Request, cluster: &Cluster, call: &Call) -> Result<Heartbeat, GroupError> {
    let offered = &cluster.settings().consumer_protocol.assignors;
    let assignor = request.server_assignor.as_ref().map(|asked| {
        let found =
            Assignor::named(asked).filter(|it| offered.iter().any(|name| name == it.name()));
        found.ok_or_else(|| GroupError::UnknownAssignor {
            asked: name(asked),
            offered: offered.join(", "),
        })
    });
    let timeout = Some(request.rebalance_timeout_ms).filter(|&ms| ms != UNCHANGED_TIMEOUT);
    let topics = request.subscribed_topic_names.as_ref();
    let owned = request.topic_partitions.as_ref().map(|topics| {
        let partitions = topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|&index| PartitionId { topic: topic.topic_id, index })
        });
        partitions.collect()
    });
    Ok(Heartbeat {
        who: identity(&request.member_id, request.instance_id.as_ref()),
        client: (&call.origin).into(),
        epoch: request.member_epoch,
        update: MemberUpdate {
            rack_id: request.rack_id.as_ref().map(name),
            rebalance_timeout: timeout.map(millis),
            topics: topics.map(|topics| topics.iter().map(|topic| name(topic)).collect()),
            regex: request.subscribed_topic_regex.as_ref().map(name),
            assignor: assignor.transpose()?,
        },
        owned,
    })
}
