//! OffsetFetch. v2: no topics means all, and the group has an error of its own. v5: leader epochs.
//! v7: `require_stable`. v8: many groups. v9: a KIP-848 member names itself.

use kafka_protocol::messages::offset_fetch_request::{
    OffsetFetchRequestGroup, OffsetFetchRequestTopics,
};
use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponseGroup, OffsetFetchResponsePartition, OffsetFetchResponsePartitions,
    OffsetFetchResponseTopic, OffsetFetchResponseTopics,
};
use kafka_protocol::messages::{OffsetFetchRequest, OffsetFetchResponse};

use super::check_group_coordinator;
use super::fields::{group_subject, name};
use crate::api::failure::{Failure, outcome, refuse_all};
use crate::api::prelude::*;
use crate::api::repeats::limit_repeats;
use crate::cluster::Read;
use crate::group::{Fetcher, GroupError, Slot};
use crate::model::{Name, TopicPartition};

impl Api for OffsetFetchRequest {
    const ERRORS: &[ResponseError] =
        errors![UnknownMemberId, StaleMemberEpoch, UnstableOffsetCommit];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<OffsetFetchResponse> {
        if let Err(failure) = limit_repeats(self.groups.iter().map(|group| &group.group_id)) {
            return refuse_all(&self, cluster, call, &failure);
        }
        let groups = groups(&self, call.version).into_iter().map(|request| {
            fetch(cluster, call, &request, self.require_stable).unwrap_or_else(|failure| {
                failure.report(cluster, call, About::group(&request.group_id));
                refusal(&request, failure.error, call.version)
            })
        });
        Reply(response(groups.collect(), call.version))
    }

    fn refuse(&self, error: ResponseError, version: i16) -> OffsetFetchResponse {
        let groups = groups(self, version);
        response(groups.iter().map(|group| refusal(group, error, version)).collect(), version)
    }

    fn succeeded(response: &OffsetFetchResponse) -> bool {
        let single = response.topics.iter().flat_map(|topic| &topic.partitions);
        let topics = response.groups.iter().flat_map(|group| &group.topics);
        let mut codes = (single.map(|partition| partition.error_code))
            .chain(topics.flat_map(|topic| &topic.partitions).map(|partition| partition.error_code))
            .chain(response.groups.iter().map(|group| group.error_code));
        response.error_code == 0 && codes.all(|code| code == 0)
    }

    fn subject(&self, _: &Cluster) -> Subject {
        let request = self.groups.first().cloned().unwrap_or_else(|| single_group(self));
        let partitions = request.topics.iter().flatten().flat_map(partitions);
        Subject {
            partitions: partitions.map(|partition| (partition, None)).collect(),
            ..group_subject(Some(&request.group_id))
        }
    }
}

/// Every version is handled in the shape of the latest.
fn groups(request: &OffsetFetchRequest, version: i16) -> Vec<OffsetFetchRequestGroup> {
    if version < 8 { vec![single_group(request)] } else { request.groups.clone() }
}

fn single_group(request: &OffsetFetchRequest) -> OffsetFetchRequestGroup {
    let topics = request.topics.as_ref().map(|topics| {
        let topics = topics.iter().map(|topic| {
            OffsetFetchRequestTopics::default()
                .with_name(topic.name.clone())
                .with_partition_indexes(topic.partition_indexes.clone())
        });
        topics.collect()
    });
    OffsetFetchRequestGroup::default().with_group_id(request.group_id.clone()).with_topics(topics)
}

fn partitions(topic: &OffsetFetchRequestTopics) -> impl Iterator<Item = TopicPartition> {
    let name = name(&topic.name);
    topic.partition_indexes.iter().map(move |&index| TopicPartition::new(name.clone(), index))
}

fn fetch(
    cluster: &mut Cluster,
    call: &Call,
    request: &OffsetFetchRequestGroup,
    require_stable: bool,
) -> Result<OffsetFetchResponseGroup, Failure> {
    let group = name(&request.group_id);
    check_group_coordinator(cluster, call, &group)?;
    let member_id = request.member_id.as_ref().map(name);
    let epoch = request.member_epoch;
    cluster.groups().check_fetcher(&group, &Fetcher { member_id, epoch })?;
    let topics = request.topics.clone().unwrap_or_else(|| committed_topics(cluster, &group));
    limit_repeats(topics.iter().map(|topic| &topic.name))?;
    topics.iter().try_for_each(|topic| limit_repeats(&topic.partition_indexes))?;
    Ok(answer(request, &topics, |partition| {
        if !require_stable {
            cluster.note_read(call, Read::Offset(group.clone(), partition.clone()));
        }
        let slot = cluster.groups().slot(&group, partition);
        if let Some(stager) = slot.and_then(Slot::stager).filter(|_| require_stable) {
            let unstable = Err(GroupError::Unstable(stager.transactional_id.clone()));
            let about = About { partition: Some(partition.clone()), ..About::group(&group) };
            return no_offset(outcome(cluster, call, unstable, about));
        }
        let Some(position) = slot.and_then(Slot::committed) else {
            return no_offset(0);
        };
        OffsetFetchResponsePartitions::default()
            .with_committed_offset(position.offset.0)
            .with_committed_leader_epoch(position.leader_epoch)
            .with_metadata(Some(text(&position.metadata)))
    }))
}

/// A partition that only has a staged offset is not among them.
fn committed_topics(cluster: &Cluster, group: &Name) -> Vec<OffsetFetchRequestTopics> {
    let partitions: Vec<_> = cluster.groups().committed_partitions(group).collect();
    let topics = partitions.chunk_by(|a, b| a.topic == b.topic).map(|partitions| {
        OffsetFetchRequestTopics::default()
            .with_name(text(&partitions[0].topic))
            .with_partition_indexes(partitions.iter().map(|each| each.partition).collect())
    });
    topics.collect()
}

fn answer(
    request: &OffsetFetchRequestGroup,
    topics: &[OffsetFetchRequestTopics],
    mut look_up: impl FnMut(&TopicPartition) -> OffsetFetchResponsePartitions,
) -> OffsetFetchResponseGroup {
    let topics = topics.iter().map(|topic| {
        let answers = partitions(topic).map(|it| look_up(&it).with_partition_index(it.partition));
        OffsetFetchResponseTopics::default()
            .with_name(topic.name.clone())
            .with_partitions(answers.collect())
    });
    OffsetFetchResponseGroup::default()
        .with_group_id(request.group_id.clone())
        .with_topics(topics.collect())
}

fn no_offset(code: i16) -> OffsetFetchResponsePartitions {
    OffsetFetchResponsePartitions::default().with_committed_offset(-1).with_error_code(code)
}

fn refusal(
    request: &OffsetFetchRequestGroup,
    error: ResponseError,
    version: i16,
) -> OffsetFetchResponseGroup {
    if version < 2 || error == ResponseError::UnstableOffsetCommit {
        let topics = request.topics.as_deref().unwrap_or_default();
        return answer(request, topics, |_| no_offset(error.code()));
    }
    OffsetFetchResponseGroup::default()
        .with_group_id(request.group_id.clone())
        .with_error_code(error.code())
}

fn response(mut groups: Vec<OffsetFetchResponseGroup>, version: i16) -> OffsetFetchResponse {
    let Some(group) = groups.pop_if(|_| version < 8) else {
        return OffsetFetchResponse::default().with_groups(groups);
    };
    let topics = group.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.into_iter().map(|partition| {
            OffsetFetchResponsePartition::default()
                .with_partition_index(partition.partition_index)
                .with_committed_offset(partition.committed_offset)
                .with_committed_leader_epoch(partition.committed_leader_epoch)
                .with_metadata(partition.metadata)
                .with_error_code(partition.error_code)
        });
        OffsetFetchResponseTopic::default()
            .with_name(topic.name)
            .with_partitions(partitions.collect())
    });
    OffsetFetchResponse::default().with_error_code(group.error_code).with_topics(topics.collect())
}
