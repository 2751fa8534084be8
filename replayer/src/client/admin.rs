//! The requests of an admin client.

use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::delete_records_request::{
    DeleteRecordsPartition, DeleteRecordsTopic,
};
use kafka_protocol::messages::{
    CreateTopicsRequest, DeleteGroupsRequest, DeleteRecordsRequest, DeleteTopicsRequest,
    DescribeTransactionsRequest,
};
use sim_core::{Producer, TopicPartition};

use super::{Client, REQUEST_TIMEOUT_MS, Route, STAGEHAND, Trouble, only, string};
use crate::format::Topic;

impl Client<'_> {
    pub fn create_topic(&mut self, name: &str, topic: &Topic) -> Result<(), Trouble> {
        let brokers = self.metadata(None)?.brokers.len();
        let configs = topic.settings().map(|(name, value)| {
            CreatableTopicConfig::default()
                .with_name(string(&name))
                .with_value(Some(string(&value)))
        });
        let topic = CreatableTopic::default()
            .with_name(string(name).into())
            .with_num_partitions(topic.partitions)
            .with_replication_factor(topic.replicas(brokers))
            .with_configs(configs.collect());
        let request = CreateTopicsRequest::default()
            .with_topics(vec![topic])
            .with_timeout_ms(REQUEST_TIMEOUT_MS);
        self.call(STAGEHAND, &Route::Controller, &request).map(drop)
    }

    pub fn partition_count(&mut self, topic: &str) -> Result<usize, Trouble> {
        self.log_start(&TopicPartition::new(topic, 0))?;
        Ok(only(self.metadata(Some(topic))?.topics)?.partitions.len())
    }

    pub fn delete_topic(&mut self, name: &str) -> Result<(), Trouble> {
        let request = DeleteTopicsRequest::default()
            .with_topic_names(vec![string(name).into()])
            .with_timeout_ms(REQUEST_TIMEOUT_MS);
        self.call(STAGEHAND, &Route::Controller, &request).map(drop)
    }

    pub fn delete_group(&mut self, group: &str) -> Result<(), Trouble> {
        let request = DeleteGroupsRequest::default().with_groups_names(vec![string(group).into()]);
        self.call(STAGEHAND, &Route::Group(group.to_owned()), &request).map(drop)
    }

    pub fn delete_records(&mut self, of: &TopicPartition, before: i64) -> Result<(), Trouble> {
        let partition = DeleteRecordsPartition::default()
            .with_partition_index(of.partition)
            .with_offset(before);
        let topic = DeleteRecordsTopic::default()
            .with_name(string(&of.topic).into())
            .with_partitions(vec![partition]);
        let request = DeleteRecordsRequest::default()
            .with_topics(vec![topic])
            .with_timeout_ms(REQUEST_TIMEOUT_MS);
        self.call(STAGEHAND, &Route::Leader(of.clone()), &request).map(drop)
    }

    /// The coordinator's state for a transactional id, and who holds it.
    pub fn describe_transaction(&mut self, id: &str) -> Result<(String, Producer), Trouble> {
        let request =
            DescribeTransactionsRequest::default().with_transactional_ids(vec![string(id).into()]);
        let reply = self.call(STAGEHAND, &Route::Transaction(id.to_owned()), &request)?;
        let it = only(reply.transaction_states)?;
        Ok((it.transaction_state.to_string(), Producer::new(*it.producer_id, it.producer_epoch)))
    }
}
