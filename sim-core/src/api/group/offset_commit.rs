//! OffsetCommit. Up to v4: a retention of its own. v6: leader epochs. v7: static members.
//! v9: member epochs, and GROUP_ID_NOT_FOUND.

use kafka_protocol::messages::offset_commit_response::{
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};

use super::check_group_coordinator;
use super::fields::{group_subject, identity, name};
use super::partitions::{self, ByTopic, Commit, Results, Sorted, commits, response_topics};
use crate::api::failure::Failure;
use crate::api::prelude::*;
use crate::group::{Committer, GroupError};
use crate::model::{Name, millis};

impl Api for OffsetCommitRequest {
    const ERRORS: &[ResponseError] = errors![
        UnknownTopicOrPartition,
        TopicAuthorizationFailed,
        GroupIdNotFound,
        UnknownMemberId,
        FencedInstanceId,
        IllegalGeneration,
        StaleMemberEpoch,
        RebalanceInProgress,
        OffsetMetadataTooLarge,
        InvalidCommitOffsetSize,
        RequestTimedOut,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<OffsetCommitResponse> {
        let group = name(&self.group_id);
        let sorted = Sorted::new(cluster, commits!(self));
        let results = commit(&self, cluster, call, &group, &sorted)
            .map_err(|failure| failure.report(cluster, call, About::group(&group)));
        Reply(response(sorted.answer(cluster, call, About::group(&group), results)))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> OffsetCommitResponse {
        response(partitions::map(commits!(self), |_| error.code()))
    }

    fn succeeded(response: &OffsetCommitResponse) -> bool {
        response.topics.iter().flat_map(|topic| &topic.partitions).any(|it| it.error_code == 0)
    }

    fn subject(&self, _: &Cluster) -> Subject {
        Subject {
            partitions: partitions::offsets(&commits!(self)),
            ..group_subject(Some(&self.group_id))
        }
    }
}

fn commit(
    request: &OffsetCommitRequest,
    cluster: &mut Cluster,
    call: &Call,
    group: &Name,
    sorted: &Sorted<Commit>,
) -> Result<Results, Failure> {
    if !sorted.has_known() {
        return Ok(Vec::new());
    }
    check_group_coordinator(cluster, call, group)?;
    let committer = Committer {
        who: identity(&request.member_id, request.group_instance_id.as_ref()),
        generation: request.generation_id_or_member_epoch,
        knows_member_epochs: call.version >= 9,
        transaction: None,
    };
    let retention = Some(request.retention_time_ms).filter(|&ms| ms != -1);
    let expires_at = retention.map(|ms| cluster.clock().now() + millis(ms));
    let (positions, results) = sorted.positions(cluster, expires_at);
    cluster
        .with_groups(|groups| groups.admit_commit(group, &committer, &positions))
        .map_err(|error| for_version(error, call.version))?;
    cluster.commit_offsets(group, &committer, None, positions)?;
    Ok(results)
}

fn for_version(error: GroupError, version: i16) -> Failure {
    match error {
        GroupError::GenerationWithoutGroup(_) if version >= 9 => {
            Failure { error: ResponseError::GroupIdNotFound, ..error.into() }
        }
        error => error.into(),
    }
}

fn response(codes: ByTopic<i16>) -> OffsetCommitResponse {
    let topics = response_topics!(codes, OffsetCommitResponseTopic, OffsetCommitResponsePartition);
    OffsetCommitResponse::default().with_topics(topics)
}
