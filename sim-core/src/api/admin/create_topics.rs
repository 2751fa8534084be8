//! CreateTopics. Version 5 adds the new topic's size and settings to the reply, and 7 its id.

use std::collections::BTreeMap;

use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::create_topics_response::{
    CreatableTopicConfigs, CreatableTopicResult,
};
use kafka_protocol::messages::{CreateTopicsRequest, CreateTopicsResponse, TopicName};

use super::{
    Failure, about_topics, assignment, check_lengths, check_request_size, check_timeout,
    refuse_all, repeated,
};
use crate::api::prelude::*;
use crate::model::NodeId;
use crate::model::settings::{Overrides, Source, TopicConfig};

/// The controller's own log.
const METADATA_TOPIC: &str = "__cluster_metadata";

/// Asks for the broker's default partition count or replication factor.
const DEFAULT: i16 = -1;

/// A topic that has passed every check.
struct NewTopic {
    config: TopicConfig,
    assignment: Vec<Vec<NodeId>>,
}

impl Api for CreateTopicsRequest {
    const ERRORS: &[ResponseError] = super::CONTROLLER_ERRORS;

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Self::Response> {
        let plans = match plan_all(&self, cluster) {
            Ok(plans) => plans,
            Err(failure) => return refuse_all(&self, cluster, call, &failure),
        };
        let results = plans.into_iter().map(|(name, plan)| {
            let created = plan.and_then(|new| create(name, new, self.validate_only, cluster, call));
            created.unwrap_or_else(|failure| {
                let (code, message) = failure.report_with_message(cluster, call);
                result(name, code).with_error_message(message)
            })
        });
        Reply(CreateTopicsResponse::default().with_topics(results.collect()))
    }

    fn refuse(&self, error: ResponseError, _version: i16) -> Self::Response {
        let results = self.topics.iter().map(|topic| result(&topic.name, error.code()));
        CreateTopicsResponse::default().with_topics(results.collect())
    }

    fn succeeded(response: &Self::Response) -> bool {
        response.topics.iter().any(|topic| topic.error_code == 0)
    }

    fn subject(&self, _cluster: &Cluster) -> Subject {
        about_topics(self.topics.iter().map(|topic| topic.name.as_str()))
    }
}

type Checked<'a> = (&'a TopicName, Result<NewTopic, Failure>);

/// Each topic is checked against the cluster as it was before the request.
fn plan_all<'a>(
    request: &'a CreateTopicsRequest,
    cluster: &Cluster,
) -> Result<Vec<Checked<'a>>, Failure> {
    check_timeout(request.timeout_ms)?;
    let repeated = repeated(request.topics.iter().map(|topic| &topic.name));
    let (reserved, topics): (Vec<_>, Vec<_>) = (request.topics.iter())
        .filter(|topic| !repeated.contains(&topic.name))
        .partition(|topic| topic.name.as_str() == METADATA_TOPIC);
    check_request_size(topics.iter().map(|topic| partition_count(topic, cluster).max(1)).sum())?;

    let mut plans: Vec<Checked> = topics.iter().map(|&t| (&t.name, plan(t, cluster))).collect();
    let accepted = plans.iter().filter_map(|(_, plan)| plan.as_ref().ok());
    check_request_size(accepted.map(|t| 1 + t.config.overrides.len() + t.assignment.len()).sum())?;

    plans.extend(repeated.into_iter().map(|name| (name, Err(Failure::repeated(name.as_str())))));
    let is_reserved = || Failure::invalid_request(format!("{METADATA_TOPIC} is a reserved name"));
    plans.extend(reserved.iter().map(|topic| (&topic.name, Err(is_reserved()))));
    Ok(plans)
}

fn partition_count(topic: &CreatableTopic, cluster: &Cluster) -> usize {
    match topic.num_partitions {
        _ if !topic.assignments.is_empty() => topic.assignments.len(),
        count if count == i32::from(DEFAULT) => cluster.settings().num_partitions as usize,
        count => count.max(0) as usize,
    }
}

fn plan(topic: &CreatableTopic, cluster: &Cluster) -> Result<NewTopic, Failure> {
    cluster.topics().check_new_name(&topic.name)?;
    let config = TopicConfig::new(cluster.settings(), overrides(topic)?);
    let config = config.map_err(Failure::invalid_config)?;
    let assignment = match topic.assignments.is_empty() {
        true => place(topic, cluster)?,
        false => chosen_assignment(topic, cluster)?,
    };
    Ok(NewTopic { config, assignment })
}

fn overrides(topic: &CreatableTopic) -> Result<Overrides, Failure> {
    let mut overrides = Overrides::new();
    for setting in &topic.configs {
        let missing = || Failure::invalid_config(format!("{} has no value", setting.name));
        let value = setting.value.as_ref().ok_or_else(missing)?;
        overrides.insert(setting.name.to_string(), value.to_string());
    }
    check_lengths(&overrides).map(|()| overrides)
}

fn place(topic: &CreatableTopic, cluster: &Cluster) -> Result<Vec<Vec<NodeId>>, Failure> {
    let replication_factor = match topic.replication_factor {
        DEFAULT => cluster.settings().default_replication_factor,
        // Kafka notices this before a bad partition count, and too few brokers only after.
        asked @ ..=0 => {
            let reason = format!("the replication factor is {asked}, and must be positive or -1");
            return Err(Failure::new(ResponseError::InvalidReplicationFactor, reason));
        }
        asked => asked,
    };
    Ok(cluster.place_replicas(partition_count(topic, cluster) as i32, replication_factor)?)
}

fn chosen_assignment(
    topic: &CreatableTopic,
    cluster: &Cluster,
) -> Result<Vec<Vec<NodeId>>, Failure> {
    if topic.replication_factor != DEFAULT || topic.num_partitions != i32::from(DEFAULT) {
        let reason = "with an assignment, the partition count and replication factor must be -1";
        return Err(Failure::invalid_request(reason));
    }
    let replication_factor = topic.assignments[0].broker_ids.len();
    let mut by_index = BTreeMap::new();
    for partition in &topic.assignments {
        let brokers = &partition.broker_ids;
        let replicas = assignment::check_replicas(brokers, replication_factor, cluster.nodes())?;
        by_index.insert(partition.partition_index, replicas);
    }
    if !by_index.keys().copied().eq(0..topic.assignments.len() as i32) {
        return Err(assignment::invalid("partitions must count up from 0, each once"));
    }
    Ok(by_index.into_values().collect())
}

fn create(
    name: &TopicName,
    NewTopic { config, assignment }: NewTopic,
    validate_only: bool,
    cluster: &mut Cluster,
    call: &Call,
) -> Result<CreatableTopicResult, Failure> {
    cluster.topics().check_room(assignment.len(), cluster.settings().max_partitions)?;
    let mut result = result(name, 0);
    if call.version >= 5 {
        result.num_partitions = assignment.len() as i32;
        result.replication_factor = assignment[0].len() as i16;
        result.configs = Some(effective_settings(&config.overrides, cluster));
    }
    let id = if validate_only {
        cluster.new_uuid()
    } else {
        cluster.create_topic(name, assignment, config);
        cluster.delay_topic(name, Some(call.node));
        cluster.topics().get(name).map(|topic| topic.id).unwrap_or_default()
    };
    Ok(result.with_topic_id(id))
}

/// Unlike DescribeConfigs, this shows the topic's own values as typed, and every true source.
fn effective_settings(overrides: &Overrides, cluster: &Cluster) -> Vec<CreatableTopicConfigs> {
    let scope = cluster.settings().given.topic(cluster.nodes().controller(), overrides);
    let describe = |name| {
        let source = scope.strongest(name).map_or(Source::Default, |found| found.source);
        CreatableTopicConfigs::default()
            .with_name(text(name))
            .with_value(overrides.get(name).cloned().or_else(|| scope.value(name)).map(Into::into))
            .with_config_source(source as i8)
    };
    scope.names().into_iter().map(describe).collect()
}

fn result(name: &TopicName, error_code: i16) -> CreatableTopicResult {
    CreatableTopicResult::default()
        .with_name(name.clone())
        .with_error_code(error_code)
        .with_error_message(None)
}
