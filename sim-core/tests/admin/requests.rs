use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResult;
use kafka_protocol::messages::describe_topic_partitions_request::TopicRequest;
use kafka_protocol::messages::incremental_alter_configs_request::{
    AlterConfigsResource, AlterableConfig,
};
use kafka_protocol::messages::*;

use crate::harness::{Harness, text};

pub const TOPIC: i8 = 2;
pub const BROKER: i8 = 4;
pub const GROUP: i8 = 32;

pub const SET: i8 = 0;
pub const DELETE: i8 = 1;
pub const APPEND: i8 = 2;
pub const SUBTRACT: i8 = 3;

pub fn topic(name: &str, partitions: i32, replicas: i16) -> CreatableTopic {
    CreatableTopic::default()
        .with_name(text(name))
        .with_num_partitions(partitions)
        .with_replication_factor(replicas)
}

pub fn configured(name: &str, settings: &[(&str, &str)]) -> CreatableTopic {
    let settings = settings.iter().map(|(name, value)| {
        CreatableTopicConfig::default().with_name(text(name)).with_value(Some(text(value)))
    });
    topic(name, 1, 1).with_configs(settings.collect())
}

pub fn edits(kind: i8, name: &str, edits: &[(i8, &str, &str)]) -> AlterConfigsResource {
    let edits = edits.iter().map(|&(operation, name, value)| {
        AlterableConfig::default()
            .with_config_operation(operation)
            .with_name(text(name))
            .with_value((operation != DELETE).then(|| text(value)))
    });
    AlterConfigsResource::default()
        .with_resource_type(kind)
        .with_resource_name(text(name))
        .with_configs(edits.collect())
}

pub fn describe_request(kind: i8, name: &str, times: usize) -> DescribeConfigsRequest {
    let resource = DescribeConfigsResource::default()
        .with_resource_type(kind)
        .with_resource_name(text(name))
        .with_configuration_keys(None);
    DescribeConfigsRequest::default()
        .with_resources(vec![resource; times])
        .with_include_synonyms(true)
}

pub fn describe_partitions(names: &[&str]) -> DescribeTopicPartitionsRequest {
    let topics = names.iter().map(|name| TopicRequest::default().with_name(text(name)));
    DescribeTopicPartitionsRequest::default().with_topics(topics.collect())
}

/// These go to node 1, unless they name another, and return error codes.
impl Harness {
    pub fn with_settings(brokers: u16, settings: &[(&str, &str)]) -> Self {
        Self::with(brokers, |config| {
            for (name, value) in settings {
                config.settings.set(name, value).unwrap();
            }
        })
    }

    pub fn create(&mut self, topics: Vec<CreatableTopic>) -> Vec<i16> {
        let response = self.call(1, 7, CreateTopicsRequest::default().with_topics(topics));
        response.topics.iter().map(|topic| topic.error_code).collect()
    }

    pub fn partition_count(&self, topic: &str) -> usize {
        let partitions = self.cluster.view().partitions;
        partitions.iter().filter(|view| &*view.partition.topic == topic).count()
    }

    pub fn alter(&mut self, kind: i8, name: &str, changes: &[(i8, &str, &str)]) -> i16 {
        let node = name.parse().unwrap_or(1);
        let resources = vec![edits(kind, name, changes)];
        let request = IncrementalAlterConfigsRequest::default().with_resources(resources);
        self.call(node, 1, request).responses[0].error_code
    }

    pub fn describe(&mut self, kind: i8, name: &str) -> DescribeConfigsResult {
        self.call(1, 4, describe_request(kind, name, 1)).results.remove(0)
    }

    /// Written `VALUE from SOURCE [SOURCE:SYNONYM=VALUE ...]`.
    pub fn setting(&mut self, kind: i8, resource: &str, name: &str) -> String {
        let entries = self.describe(kind, resource).configs;
        let entry = entries.iter().find(|entry| &*entry.name == name).unwrap();
        let synonyms: Vec<_> = (entry.synonyms.iter())
            .map(|s| format!("{}:{}={}", s.source, s.name, s.value.as_deref().unwrap_or("null")))
            .collect();
        let value = entry.value.as_deref().unwrap_or("null");
        format!("{value} from {} [{}]", entry.config_source, synonyms.join(" "))
    }
}
