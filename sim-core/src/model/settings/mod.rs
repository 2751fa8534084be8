//! Broker, topic and group settings, under Kafka's names and with Kafka's defaults.
//!
//! The tables in `catalog` say what exists, `given` holds what was set, and a `Scope` decides which
//! value counts. The typed structs are read from a scope, so that hot paths never look up a name.
//! To make a setting act, flag it `acts` in its table and read it into one of them.

mod catalog;
mod change;
mod foreign;
mod given;
mod group;
#[cfg(test)]
mod manual;
mod scope;
mod topic;
mod value;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use catalog::{BROKER, Catalog, Flag, GROUP, TOPIC};
pub(crate) use given::{Given, MIN_INSYNC_REPLICAS};
use group::ConsumerProtocol;
pub use group::GroupConfig;
pub(crate) use scope::{Scope, Source};
pub use topic::TopicConfig;
pub(crate) use value::Kind;

/// Names and values, as typed.
pub(crate) type Overrides = BTreeMap<String, String>;

/// The broker settings that act here. Every node has the same.
///
/// The fields are derived from names and values, so change them only through [`Settings::set`].
#[derive(Clone, Debug)]
pub struct Settings {
    pub transaction_version: i16,
    pub auto_create_topics_enable: bool,
    pub delete_topic_enable: bool,
    pub num_partitions: i32,
    pub default_replication_factor: i16,
    pub socket_request_max_bytes: usize,
    pub fetch_max_bytes: usize,
    pub max_connections: usize,
    /// `None` if it is negative.
    pub connections_max_idle: Option<Duration>,
    pub broker_rack: Option<String>,
    pub max_request_partition_size_limit: usize,
    pub replica_lag_time_max: Duration,
    pub broker_session_timeout: Duration,
    pub broker_heartbeat_interval: Duration,
    pub unclean_leader_election_interval: Duration,
    pub log_retention_check_interval: Duration,
    pub log_cleaner_enable: bool,
    pub log_cleaner_backoff: Duration,
    pub producer_id_expiration: Duration,
    pub producer_id_expiration_check_interval: Duration,
    pub transaction_max_timeout: Duration,
    pub transaction_partition_verification_enable: bool,
    pub transactional_id_expiration: Duration,
    pub transaction_remove_expired_transaction_cleanup_interval: Duration,
    pub add_partitions_to_txn_retry_backoff_max: Duration,
    pub transaction_state_log_num_partitions: i32,
    pub transaction_state_log_replication_factor: i16,
    pub transaction_state_log_min_isr: i32,
    pub offsets_topic_num_partitions: i32,
    pub offsets_topic_replication_factor: i16,
    pub offsets_commit_timeout: Duration,
    pub offsets_retention: Duration,
    pub offsets_retention_check_interval: Duration,
    pub offset_metadata_max_bytes: usize,
    pub group_initial_rebalance_delay: Duration,
    pub group_min_session_timeout: Duration,
    pub group_max_session_timeout: Duration,
    pub group_max_size: usize,
    pub group_consumer_max_size: usize,
    pub(crate) consumer_protocol: ConsumerProtocol,
    /// `fencepost.max.stored.bytes`: writes past it are refused, and nothing is dropped.
    pub max_stored_bytes: usize,
    /// `fencepost.max.partitions`, in the whole cluster.
    pub max_partitions: usize,
    /// `fencepost.max.request.bytes`, for all but Produce: decoding can grow a frame 36 times.
    pub max_request_bytes: usize,
    /// `fencepost.max.buffered.bytes`, of requests and replies in all connections.
    pub max_buffered_bytes: usize,
    /// `fencepost.max.expanded.batch.bytes`, after decompression.
    pub max_expanded_batch_bytes: usize,
    /// What a topic has unless it says otherwise.
    pub topic_defaults: TopicConfig,
    group_defaults: GroupConfig,
    pub(crate) given: Given,
}

impl Settings {
    pub fn new(brokers: u16) -> Self {
        Self::read(Given::new(brokers))
    }

    /// What [`set`](Self::set) has changed.
    pub fn chosen(&self) -> BTreeMap<String, String> {
        self.given.chosen()
    }

    fn read(given: Given) -> Self {
        let scope = given.broker(None);
        Self {
            transaction_version: scope.read("transaction.version"),
            auto_create_topics_enable: scope.read("auto.create.topics.enable"),
            delete_topic_enable: scope.read("delete.topic.enable"),
            num_partitions: scope.read("num.partitions"),
            default_replication_factor: scope.read("default.replication.factor"),
            socket_request_max_bytes: scope.read("socket.request.max.bytes"),
            fetch_max_bytes: scope.read("fetch.max.bytes"),
            max_connections: scope.read("max.connections"),
            connections_max_idle: scope
                .optional("connections.max.idle.ms")
                .map(Duration::from_millis),
            broker_rack: scope.optional("broker.rack"),
            max_request_partition_size_limit: scope.read("max.request.partition.size.limit"),
            replica_lag_time_max: scope.millis("replica.lag.time.max.ms"),
            broker_session_timeout: scope.millis("broker.session.timeout.ms"),
            broker_heartbeat_interval: scope.millis("broker.heartbeat.interval.ms"),
            unclean_leader_election_interval: scope.millis("unclean.leader.election.interval.ms"),
            log_retention_check_interval: scope.millis("log.retention.check.interval.ms"),
            log_cleaner_enable: scope.read("log.cleaner.enable"),
            log_cleaner_backoff: scope.millis("log.cleaner.backoff.ms"),
            producer_id_expiration: scope.millis("producer.id.expiration.ms"),
            producer_id_expiration_check_interval: scope
                .millis("producer.id.expiration.check.interval.ms"),
            transaction_max_timeout: scope.millis("transaction.max.timeout.ms"),
            transaction_partition_verification_enable: scope
                .read("transaction.partition.verification.enable"),
            transactional_id_expiration: scope.millis("transactional.id.expiration.ms"),
            transaction_remove_expired_transaction_cleanup_interval: scope
                .millis("transaction.remove.expired.transaction.cleanup.interval.ms"),
            add_partitions_to_txn_retry_backoff_max: scope
                .millis("add.partitions.to.txn.retry.backoff.max.ms"),
            transaction_state_log_num_partitions: scope
                .read("transaction.state.log.num.partitions"),
            transaction_state_log_replication_factor: scope
                .read("transaction.state.log.replication.factor"),
            transaction_state_log_min_isr: scope.read("transaction.state.log.min.isr"),
            offsets_topic_num_partitions: scope.read("offsets.topic.num.partitions"),
            offsets_topic_replication_factor: scope.read("offsets.topic.replication.factor"),
            offsets_commit_timeout: scope.millis("offsets.commit.timeout.ms"),
            offsets_retention: scope.millis("offsets.retention.minutes") * 60_000,
            offsets_retention_check_interval: scope.millis("offsets.retention.check.interval.ms"),
            offset_metadata_max_bytes: scope.read("offset.metadata.max.bytes"),
            group_initial_rebalance_delay: scope.millis("group.initial.rebalance.delay.ms"),
            group_min_session_timeout: scope.millis("group.min.session.timeout.ms"),
            group_max_session_timeout: scope.millis("group.max.session.timeout.ms"),
            group_max_size: scope.read("group.max.size"),
            group_consumer_max_size: scope.read("group.consumer.max.size"),
            consumer_protocol: ConsumerProtocol::read(&scope),
            max_stored_bytes: scope.read("fencepost.max.stored.bytes"),
            max_partitions: scope.read("fencepost.max.partitions"),
            max_request_bytes: scope.read("fencepost.max.request.bytes"),
            max_buffered_bytes: scope.read("fencepost.max.buffered.bytes"),
            max_expanded_batch_bytes: scope.read("fencepost.max.expanded.batch.bytes"),
            topic_defaults: TopicConfig::read(&given.topic(None, &Overrides::new())),
            group_defaults: GroupConfig::read(&given.group(None, &Overrides::new())),
            given,
        }
    }
}

fn check_values(catalog: &Catalog, overrides: &Overrides) -> Result<(), String> {
    overrides.iter().try_for_each(|(name, value)| catalog.find(name)?.normalize(value).map(drop))
}
