//! ElectLeaders. Version 1 adds unclean elections, and an error code for the whole request.

use kafka_protocol::messages::elect_leaders_response::{PartitionResult, ReplicaElectionResult};
use kafka_protocol::messages::{ElectLeadersRequest, ElectLeadersResponse};

use super::{Failure, about_topics, check_request_size, check_timeout, outcome, refuse_all};
use crate::api::prelude::*;
use crate::model::{Name, NodeId, TopicPartition};

#[derive(Clone, Copy)]
enum Election {
    /// Hands a partition back to its first replica, if that loses nothing.
    Preferred,
    /// Gives a leaderless partition to any running replica, whatever it lacks.
    Unclean,
}

impl Api for ElectLeadersRequest {
    const ERRORS: &[ResponseError] = super::CONTROLLER_ERRORS;

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Self::Response> {
        let election = match check(&self) {
            Ok(election) => election,
            Err(failure) => return refuse_all(&self, cluster, call, &failure),
        };
        let mut response = ElectLeadersResponse::default();
        for (topic, indexes) in targets(&self, cluster) {
            let mut results = ReplicaElectionResult::default().with_topic(text(&topic));
            for index in indexes {
                let id = TopicPartition::new(topic.clone(), index);
                let elected = winner(&id, election, cluster).map(|node| cluster.elect(&id, node));
                let is_needless = matches!(&elected, Err(failure) if failure.error == NOT_NEEDED);
                if self.topic_partitions.is_some() || !is_needless {
                    let (code, message) = outcome(cluster, call, &elected);
                    results.partition_result.push(result(index, code).with_error_message(message));
                }
            }
            response.replica_election_results.push(results);
        }
        Reply(response)
    }

    fn refuse(&self, error: ResponseError, version: i16) -> Self::Response {
        let topics = self.topic_partitions.iter().flatten().map(|topic| {
            let results = topic.partitions.iter().map(|&index| result(index, error.code()));
            ReplicaElectionResult::default()
                .with_topic(topic.topic.clone())
                .with_partition_result(results.collect())
        });
        ElectLeadersResponse::default()
            .with_error_code(if version > 0 { error.code() } else { 0 })
            .with_replica_election_results(topics.collect())
    }

    fn succeeded(response: &Self::Response) -> bool {
        let topics = response.replica_election_results.iter();
        topics.flat_map(|topic| &topic.partition_result).any(|result| result.error_code == 0)
    }

    fn subject(&self, _cluster: &Cluster) -> Subject {
        about_topics(self.topic_partitions.iter().flatten().map(|topic| topic.topic.as_str()))
    }
}

const NOT_NEEDED: ResponseError = ResponseError::ElectionNotNeeded;

fn check(request: &ElectLeadersRequest) -> Result<Election, Failure> {
    check_timeout(request.timeout_ms)?;
    let named = request.topic_partitions.iter().flatten();
    check_request_size(named.map(|topic| topic.partitions.len()).sum())?;
    match request.election_type {
        0 => Ok(Election::Preferred),
        1 => Ok(Election::Unclean),
        other => Err(Failure::invalid_request(format!("there is no election type {other}"))),
    }
}

/// A request that names no partitions means all of them.
fn targets(request: &ElectLeadersRequest, cluster: &Cluster) -> Vec<(Name, Vec<i32>)> {
    match &request.topic_partitions {
        Some(named) => {
            named.iter().map(|t| (t.topic.as_str().into(), t.partitions.clone())).collect()
        }
        None => (cluster.topics().iter())
            .map(|topic| (topic.name.clone(), (0..topic.partitions.len() as i32).collect()))
            .collect(),
    }
}

fn winner(id: &TopicPartition, election: Election, cluster: &Cluster) -> Result<NodeId, Failure> {
    let fail = |error, problem| Failure::new(error, format!("{id} {problem}"));
    let partition = (cluster.topics().partition(id))
        .ok_or_else(|| fail(ResponseError::UnknownTopicOrPartition, "does not exist"))?;
    let preferred = partition.replicas[0];
    match (election, partition.leader) {
        (Election::Preferred, Some(leader)) if leader == preferred => {
            Err(fail(NOT_NEEDED, "has its preferred leader"))
        }
        (Election::Preferred, _) => {
            let is_ready =
                cluster.nodes().is_active(preferred) && partition.isr.contains(&preferred);
            is_ready.then_some(preferred).ok_or_else(|| {
                fail(
                    ResponseError::PreferredLeaderNotAvailable,
                    "lacks its first replica in the ISR",
                )
            })
        }
        (Election::Unclean, Some(_)) => Err(fail(NOT_NEEDED, "has a leader")),
        (Election::Unclean, None) => partition.successor(cluster.nodes(), true).ok_or_else(|| {
            fail(ResponseError::EligibleLeadersNotAvailable, "has no running replica")
        }),
    }
}

fn result(index: i32, error_code: i16) -> PartitionResult {
    PartitionResult::default()
        .with_partition_id(index)
        .with_error_code(error_code)
        .with_error_message(None)
}
