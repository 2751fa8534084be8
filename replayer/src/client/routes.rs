//! Finding the node that a request belongs to.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{
    ApiKey, CreateTopicsRequest, FindCoordinatorRequest, MetadataRequest, MetadataResponse,
};
use sim_core::TopicPartition;

use super::apis::Api;
use super::{Client, STAGEHAND, Sender, Trouble, only, string};
use crate::target::Channel;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    Controller,
    Leader(TopicPartition),
    Group(String),
    Transaction(String),
}

impl Client<'_> {
    pub(super) fn channel(&mut self, sender: Sender, route: &Route) -> Result<Channel, Trouble> {
        if !self.routes.contains_key(route) {
            let address = self.look_up(route)?;
            self.routes.insert(route.clone(), address);
        }
        Ok(Channel { client: sender.name.to_owned(), address: self.routes[route].clone() })
    }

    fn look_up(&mut self, route: &Route) -> Result<String, Trouble> {
        match route {
            Route::Controller => {
                let metadata = self.metadata(None)?;
                // A broker that names no controller passes the request on itself.
                let any = only(&metadata.brokers)?.node_id;
                address_of(&metadata, *metadata.controller_id).or(address_of(&metadata, *any))
            }
            Route::Leader(wanted) => {
                let metadata = self.metadata(Some(&wanted.topic))?;
                let mut partitions = metadata.topics.iter().flat_map(|topic| &topic.partitions);
                let partition = partitions.find(|it| it.partition_index == wanted.partition);
                address_of(&metadata, partition.map_or(-1, |it| *it.leader_id))
            }
            Route::Group(group) => self.coordinator(0, group),
            Route::Transaction(id) => self.coordinator(1, id),
        }
    }

    pub(super) fn metadata(&mut self, topic: Option<&str>) -> Result<MetadataResponse, Trouble> {
        let topic =
            topic.map(|it| MetadataRequestTopic::default().with_name(Some(string(it).into())));
        let request = MetadataRequest::default()
            .with_topics(Some(topic.into_iter().collect()))
            .with_allow_auto_topic_creation(!self.supports::<CreateTopicsRequest>());
        self.ask(&request)
    }

    pub(super) fn supports<R: Api>(&self) -> bool {
        self.version::<R>(STAGEHAND.protocol).is_ok()
    }

    fn coordinator(&mut self, key_type: i8, key: &str) -> Result<String, Trouble> {
        let request =
            FindCoordinatorRequest::default().with_key_type(key_type).with_key(string(key));
        self.ask(&request).map(|found| address(&found.host, found.port))
    }

    fn ask<R: Api>(&mut self, request: &R) -> Result<R::Response, Trouble> {
        let version = self.version::<R>(STAGEHAND.protocol)?;
        self.ask_any_node(|client, channel| client.exchange(channel, version, request))
    }

    /// Tries the bootstrap addresses in turn, until one answers.
    pub(super) fn ask_any_node<T>(
        &mut self,
        ask: impl Fn(&mut Self, &Channel) -> Result<T, Trouble>,
    ) -> Result<T, Trouble> {
        let mut answer = None;
        for address in self.target.bootstrap() {
            let channel = Channel { client: STAGEHAND.name.to_owned(), address };
            if !matches!(answer.insert(ask(self, &channel)), Err(Trouble::Network { .. })) {
                break;
            }
        }
        answer.expect("there is a bootstrap address")
    }
}

fn address_of(metadata: &MetadataResponse, node: i32) -> Result<String, Trouble> {
    let broker = metadata.brokers.iter().find(|broker| *broker.node_id == node);
    broker.map(|it| address(&it.host, it.port)).ok_or(Trouble::Refused {
        api: ApiKey::Metadata.into(),
        error: ResponseError::LeaderNotAvailable.into(),
    })
}

fn address(host: &str, port: i32) -> String {
    sim_core::Address { host: host.into(), port: port as u16 }.to_string()
}
