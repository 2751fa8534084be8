//! A client with no threads, batching or timers, so that the broker is what gets measured.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Request, StrBytes};

use crate::brokers::{Broker, Running};
use crate::requests::{Ask, Connection, Encoded};

pub const TIMEOUT_MS: i32 = 20_000;
/// Stands for the first address in `bootstrap.servers`.
const BOOTSTRAP: BrokerId = BrokerId(-1);

pub struct Client {
    pub broker: Broker,
    newest_versions: BTreeMap<i16, i16>,
    addresses: BTreeMap<BrokerId, String>,
    connections: BTreeMap<BrokerId, Connection>,
}

/// Only partition 0 is ever used.
#[derive(Clone)]
pub struct Topic {
    pub name: TopicName,
    pub leader: BrokerId,
}

pub struct Group {
    pub id: GroupId,
    pub coordinator: BrokerId,
}

#[derive(Clone, Copy)]
pub enum CoordinatorOf {
    Group,
    Transaction,
}

pub fn unique<T: From<StrBytes>>() -> T {
    StrBytes::from_string(fencepost_tests::unique("bench") + &fencepost_tests::unique("")).into()
}

fn named(topic: &TopicName) -> MetadataRequestTopic {
    MetadataRequestTopic::default().with_name(Some(topic.clone()))
}

impl Client {
    pub fn connect(running: &Running) -> Result<Self> {
        let first = running.bootstrap.split(',').next().unwrap_or_default();
        let mut client = Self {
            broker: running.broker,
            newest_versions: [(ApiVersionsRequest::KEY, 0)].into(),
            addresses: [(BOOTSTRAP, first.to_owned())].into(),
            connections: BTreeMap::new(),
        };
        let apis = client.ask(BOOTSTRAP, &ApiVersionsRequest::default())?;
        let versions = apis.api_keys.iter().map(|a| (a.api_key, a.max_version));
        client.newest_versions = versions.collect();
        Ok(client)
    }

    pub fn version<R: Ask>(&self) -> Option<i16> {
        Some(R::NEWEST.min(*self.newest_versions.get(&R::KEY)?))
    }

    pub fn newest_api_versions(&self) -> i16 {
        self.newest_versions[&ApiVersionsRequest::KEY]
    }

    pub fn encode<R: Ask>(&self, request: &R) -> Result<Encoded<R>> {
        let version = self.version::<R>().context("it lacks an API for this")?;
        Encoded::new(request, version)
    }

    pub fn connection(&mut self, node: BrokerId) -> Result<&mut Connection> {
        Ok(match self.connections.entry(node) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(new) => new.insert(Connection::open(&self.addresses[&node])?),
        })
    }

    pub fn extra_connection(&self, node: BrokerId) -> Result<Connection> {
        Connection::open(&self.addresses[&node])
    }

    pub fn ask<R: Ask>(&mut self, node: BrokerId, request: &R) -> Result<R::Response> {
        let mut request = self.encode(request)?;
        // Only Kafka has leaders to wait for. From another broker an error is a wrong answer.
        if self.broker != Broker::Kafka {
            return self.connection(node)?.call(&mut request);
        }
        self.patiently(|client| client.connection(node)?.call(&mut request))
    }

    pub fn patiently<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let started = Instant::now();
        loop {
            match attempt(self) {
                Err(_) if started.elapsed() < self.broker.patience() => {
                    std::thread::sleep((started.elapsed() / 10).min(Duration::from_millis(50)));
                }
                result => return result,
            }
        }
    }

    pub fn create_topic(&mut self, partitions: i32) -> Result<Topic> {
        let name: TopicName = unique();
        // A broker without this API makes topics on first use.
        if self.version::<CreateTopicsRequest>().is_some() {
            let topic = CreatableTopic::default()
                .with_name(name.clone())
                .with_num_partitions(partitions)
                .with_replication_factor(3);
            let request = CreateTopicsRequest::default().with_topics(vec![topic]);
            self.ask_controller(&request.with_timeout_ms(TIMEOUT_MS))?;
        }
        let leader = self.patiently(|client| client.leader_of(&name))?;
        // Each node learns of a topic in its own time.
        for node in Vec::from_iter(self.addresses.keys().copied().filter(|&it| it != BOOTSTRAP)) {
            self.patiently(|client| client.metadata(node, vec![named(&name)]))?;
        }
        Ok(Topic { name, leader })
    }

    pub fn leader_of(&mut self, name: &TopicName) -> Result<BrokerId> {
        let reply = self.metadata(BOOTSTRAP, vec![named(name)])?;
        let mut partitions = reply.topics.iter().flat_map(|topic| &topic.partitions);
        let first = partitions.find(|partition| partition.partition_index == 0);
        let leader = first.context("the topic has no partitions")?.leader_id;
        ensure!(leader.0 >= 0, "the partition has no leader");
        Ok(leader)
    }

    pub fn delete_topic(&mut self, topic: Topic) -> Result<()> {
        let request = DeleteTopicsRequest::default().with_topic_names(vec![topic.name]);
        self.ask_controller(&request.with_timeout_ms(TIMEOUT_MS))
    }

    fn ask_controller<R: Ask>(&mut self, request: &R) -> Result<()> {
        let controller = self.metadata(BOOTSTRAP, Vec::new())?.controller_id;
        let known = self.addresses.contains_key(&controller);
        (self.ask(if known { controller } else { BOOTSTRAP }, request)).map(drop)
    }

    fn metadata(
        &mut self,
        asked: BrokerId,
        topics: Vec<MetadataRequestTopic>,
    ) -> Result<MetadataResponse> {
        let request = MetadataRequest::default()
            .with_topics(Some(topics))
            .with_allow_auto_topic_creation(self.version::<CreateTopicsRequest>().is_none());
        let reply = self.ask(asked, &request)?;
        for node in &reply.brokers {
            self.learn(node.node_id, &node.host, node.port);
        }
        Ok(reply)
    }

    pub fn coordinator(&mut self, kind: CoordinatorOf, key: &StrBytes) -> Result<BrokerId> {
        let request =
            FindCoordinatorRequest::default().with_key(key.clone()).with_key_type(kind as i8);
        let reply = self.patiently(|client| client.ask(BOOTSTRAP, &request))?;
        self.learn(reply.node_id, &reply.host, reply.port);
        Ok(reply.node_id)
    }

    fn learn(&mut self, node: BrokerId, host: &str, port: i32) {
        self.addresses.insert(node, format!("{host}:{port}"));
    }

    pub fn new_group(&mut self) -> Result<Group> {
        let id: GroupId = unique();
        let coordinator = self.coordinator(CoordinatorOf::Group, &id)?;
        Ok(Group { id, coordinator })
    }

    pub fn commit_offset(&mut self, group: &Group, topic: &Topic, offset: i64) -> Result<()> {
        let partition = OffsetCommitRequestPartition::default().with_committed_offset(offset);
        let topic = OffsetCommitRequestTopic::default()
            .with_name(topic.name.clone())
            .with_partitions(vec![partition]);
        let request =
            OffsetCommitRequest::default().with_group_id(group.id.clone()).with_topics(vec![topic]);
        self.ask(group.coordinator, &request).map(drop)
    }

    pub fn expect_offset(&mut self, group: &Group, topic: &Topic, expected: i64) -> Result<()> {
        let topic = OffsetFetchRequestTopic::default()
            .with_name(topic.name.clone())
            .with_partition_indexes(vec![0]);
        let request = OffsetFetchRequest::default()
            .with_group_id(group.id.clone())
            .with_topics(Some(vec![topic]));
        self.patiently(|client| {
            let reply = client.ask(group.coordinator, &request)?;
            let found = reply.topics[0].partitions[0].committed_offset;
            ensure!(found == expected, "a committed offset reads back as {found}");
            Ok(())
        })
    }
}
