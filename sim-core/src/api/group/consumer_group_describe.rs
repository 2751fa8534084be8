//! ConsumerGroupDescribe, for KIP-848 groups. v1: which protocol each member speaks.

use kafka_protocol::messages::consumer_group_describe_response::{
    Assignment, DescribedGroup, Member, TopicPartitions,
};
use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, ConsumerGroupDescribeResponse, GroupId,
};

use super::fields::{GROUP_OPERATIONS, by_topic_id, group_subject};
use super::{check_consumer_protocol, check_named_group};
use crate::api::failure::refuse_all;
use crate::api::prelude::*;
use crate::api::repeats::limit_repeats;
use crate::group::{ConsumerGroup, ConsumerMember, Group, PartitionId};
use crate::replication::Topics;

impl Api for ConsumerGroupDescribeRequest {
    const ERRORS: &[ResponseError] =
        errors![InvalidGroupId, GroupIdNotFound, TopicAuthorizationFailed];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<ConsumerGroupDescribeResponse> {
        if let Err(failure) =
            check_consumer_protocol(cluster).and_then(|()| limit_repeats(&self.group_ids))
        {
            return refuse_all(&self, cluster, call, &failure);
        }
        Reply(response(&self, |id| {
            if let Err(failure) = check_named_group(cluster, call, id) {
                return refusal(failure.report(cluster, call, About::group(id)));
            }
            // Tools ask this of every group first, so a miss is not worth an event.
            let problem = match cluster.groups().get(id) {
                Some(Group::Consumer(group)) => return describe(group, cluster),
                Some(Group::Classic(_)) => "is not a consumer group",
                None => "not found",
            };
            refusal(ResponseError::GroupIdNotFound.code())
                .with_error_message(Some(format!("Group {} {problem}.", id.as_str()).into()))
        }))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> ConsumerGroupDescribeResponse {
        response(self, |_| refusal(error.code()))
    }

    fn succeeded(response: &ConsumerGroupDescribeResponse) -> bool {
        response.groups.iter().all(|group| group.error_code == 0)
    }

    fn subject(&self, _: &Cluster) -> Subject {
        group_subject(self.group_ids.first().map(|id| &id.0))
    }
}

fn response(
    request: &ConsumerGroupDescribeRequest,
    mut look_up: impl FnMut(&GroupId) -> DescribedGroup,
) -> ConsumerGroupDescribeResponse {
    let groups = request.group_ids.iter().map(|id| {
        let mut group = look_up(id).with_group_id(id.clone());
        if request.include_authorized_operations && group.error_code == 0 {
            group.authorized_operations = GROUP_OPERATIONS;
        }
        group
    });
    ConsumerGroupDescribeResponse::default().with_groups(groups.collect())
}

fn refusal(code: i16) -> DescribedGroup {
    DescribedGroup::default().with_error_code(code)
}

fn describe(group: &ConsumerGroup, cluster: &Cluster) -> DescribedGroup {
    let topics = cluster.topics();
    DescribedGroup::default()
        .with_group_state(group.state().into())
        .with_group_epoch(group.epoch())
        .with_assignment_epoch(group.assignment_epoch())
        .with_assignor_name(group.assignor(cluster.settings()).name().into())
        .with_members(group.members().map(|member| describe_member(member, topics)).collect())
}

fn describe_member(member: &ConsumerMember, topics: &Topics) -> Member {
    Member::default()
        .with_member_id(text(&member.who.member_id))
        .with_instance_id(member.who.instance_id.as_ref().map(text))
        .with_rack_id(member.rack_id.as_ref().map(text))
        .with_member_epoch(member.epoch)
        .with_client_id(text(&member.client.id))
        .with_client_host(text(&member.client.host))
        .with_subscribed_topic_names(member.topics.iter().map(text).collect())
        .with_subscribed_topic_regex(Some(text(member.regex.as_deref().unwrap_or_default())))
        .with_assignment(assignment(member.held(), topics))
        .with_target_assignment(assignment(member.target.iter().copied(), topics))
        .with_member_type(i8::from(member.classic.is_none()))
}

/// Deleted topics are left out.
fn assignment(partitions: impl Iterator<Item = PartitionId>, topics: &Topics) -> Assignment {
    let described = by_topic_id(partitions).filter_map(|(id, partitions)| {
        let described = TopicPartitions::default().with_topic_id(id).with_partitions(partitions);
        Some(described.with_topic_name(text(&topics.by_id(id)?.name)))
    });
    Assignment::default().with_topic_partitions(described.collect())
}
