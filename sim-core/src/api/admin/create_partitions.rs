//! CreatePartitions. Its versions differ only in encoding.

use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_partitions_response::CreatePartitionsTopicResult;
use kafka_protocol::messages::{CreatePartitionsRequest, CreatePartitionsResponse, TopicName};

use super::{
    Failure, about_topics, assignment, check_request_size, check_timeout, outcome, refuse_all,
    repeated,
};
use crate::api::prelude::*;
use crate::model::NodeId;

impl Api for CreatePartitionsRequest {
    const ERRORS: &[ResponseError] = super::CONTROLLER_ERRORS;

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Self::Response> {
        let repeated = repeated(self.topics.iter().map(|topic| &topic.name));
        let distinct = || self.topics.iter().filter(|topic| !repeated.contains(&topic.name));
        let total = distinct().map(|topic| additional(topic, cluster).unwrap_or(1)).sum();
        if let Err(failure) = check_timeout(self.timeout_ms).and(check_request_size(total)) {
            return refuse_all(&self, cluster, call, &failure);
        }
        let mut results = Vec::new();
        for &name in &repeated {
            let (code, message) =
                Failure::repeated(name.as_str()).report_with_message(cluster, call);
            results.push(result(name, code).with_error_message(message));
        }
        for topic in distinct() {
            let added = plan(topic, cluster).map(|assignment| {
                if !self.validate_only {
                    cluster.add_partitions(&topic.name, assignment);
                }
            });
            let (code, message) = outcome(cluster, call, &added);
            let message = message.filter(|_| code != ResponseError::UnknownTopicOrPartition.code());
            results.push(result(&topic.name, code).with_error_message(message));
        }
        Reply(CreatePartitionsResponse::default().with_results(results))
    }

    fn refuse(&self, error: ResponseError, _version: i16) -> Self::Response {
        let results = self.topics.iter().map(|topic| result(&topic.name, error.code()));
        CreatePartitionsResponse::default().with_results(results.collect())
    }

    fn succeeded(response: &Self::Response) -> bool {
        response.results.iter().any(|topic| topic.error_code == 0)
    }

    fn subject(&self, _cluster: &Cluster) -> Subject {
        about_topics(self.topics.iter().map(|topic| topic.name.as_str()))
    }
}

/// The request gives the new total, and not the number to add.
fn additional(wanted: &CreatePartitionsTopic, cluster: &Cluster) -> Result<usize, Failure> {
    let CreatePartitionsTopic { name, count, .. } = wanted;
    let topic = cluster.topics().get(name).ok_or_else(|| Failure::unknown_topic(name))?;
    let current = topic.partitions.len();
    match usize::try_from(*count) {
        Ok(count) if count > current => Ok(count - current),
        _ => {
            let reason = match usize::try_from(*count) == Ok(current) {
                true => format!("Topic already has {current} partition(s)."),
                false => format!(
                    "The topic {} currently has {current} partition(s); {count} would not be an \
                     increase.",
                    topic.name
                ),
            };
            Err(Failure::new(ResponseError::InvalidPartitions, reason))
        }
    }
}

fn plan(wanted: &CreatePartitionsTopic, cluster: &Cluster) -> Result<Vec<Vec<NodeId>>, Failure> {
    let additional = additional(wanted, cluster)?;
    let first = cluster.topics().get(&wanted.name).and_then(|topic| topic.partition(0));
    let factor = first.map_or(0, |partition| partition.replicas.len());
    let (nodes, limit) = (cluster.nodes(), cluster.settings().max_partitions);
    let Some(chosen) = &wanted.assignments else {
        return Ok(cluster.place_replicas(additional as i32, factor as i16)?);
    };
    if chosen.len() != additional {
        let reason = format!("{additional} partitions are new, and {} assigned", chosen.len());
        return Err(assignment::invalid(reason));
    }
    cluster.topics().check_room(additional, limit)?;
    chosen.iter().map(|new| assignment::check_replicas(&new.broker_ids, factor, nodes)).collect()
}

fn result(name: &TopicName, error_code: i16) -> CreatePartitionsTopicResult {
    CreatePartitionsTopicResult::default().with_name(name.clone()).with_error_code(error_code)
}
