//! Broker and topic settings, under Kafka's names and with Kafka's defaults.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::time::millis;

/// The broker settings that act here. Every node has the same.
#[derive(Clone, Debug)]
pub struct Settings {
    pub transaction_version: i16,
    pub auto_create_topics_enable: bool,
    pub num_partitions: i32,
    pub default_replication_factor: i16,
    pub socket_request_max_bytes: usize,
    pub fetch_max_bytes: usize,
    pub max_connections: usize,
    pub replica_lag_time_max: Duration,
    pub log_retention_check_interval: Duration,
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
    pub offsets_retention: Duration,
    pub offsets_retention_check_interval: Duration,
    pub offset_metadata_max_bytes: usize,
    pub group_initial_rebalance_delay: Duration,
    pub group_min_session_timeout: Duration,
    pub group_max_session_timeout: Duration,
    pub group_max_size: usize,
    pub group_consumer_session_timeout: Duration,
    pub group_consumer_heartbeat_interval: Duration,
    pub group_consumer_max_size: usize,
    /// `fencepost.max.stored.bytes`: writes past it are refused, and nothing is dropped.
    pub max_stored_bytes: usize,
    /// `fencepost.max.partitions`, in the whole cluster.
    pub max_partitions: usize,
    /// `fencepost.max.request.bytes`, for all but Produce: decoding can grow a frame 36 times.
    pub max_request_bytes: usize,
    /// `fencepost.max.expanded.batch.bytes`, after decompression.
    pub max_expanded_batch_bytes: usize,
    /// What a topic has unless it says otherwise.
    pub topic_defaults: TopicConfig,
}

impl Settings {
    pub fn new(brokers: u16) -> Self {
        let replicas = brokers.min(3) as i16;
        Self {
            transaction_version: 2,
            auto_create_topics_enable: true,
            num_partitions: 1,
            default_replication_factor: 1,
            socket_request_max_bytes: 100 << 20,
            fetch_max_bytes: 55 << 20,
            max_connections: 10_000,
            replica_lag_time_max: millis(30_000),
            log_retention_check_interval: millis(300_000),
            log_cleaner_backoff: millis(15_000),
            producer_id_expiration: millis(86_400_000),
            producer_id_expiration_check_interval: millis(600_000),
            transaction_max_timeout: millis(900_000),
            transaction_partition_verification_enable: true,
            transactional_id_expiration: millis(604_800_000),
            transaction_remove_expired_transaction_cleanup_interval: millis(3_600_000),
            add_partitions_to_txn_retry_backoff_max: millis(100),
            transaction_state_log_num_partitions: 50,
            transaction_state_log_replication_factor: replicas,
            transaction_state_log_min_isr: if replicas > 2 { 2 } else { 1 },
            offsets_topic_num_partitions: 50,
            offsets_topic_replication_factor: replicas,
            offsets_retention: millis(604_800_000),
            offsets_retention_check_interval: millis(600_000),
            offset_metadata_max_bytes: 4096,
            group_initial_rebalance_delay: Duration::ZERO,
            group_min_session_timeout: millis(6_000),
            group_max_session_timeout: millis(1_800_000),
            group_max_size: i32::MAX as usize,
            group_consumer_session_timeout: millis(45_000),
            group_consumer_heartbeat_interval: millis(5_000),
            group_consumer_max_size: i32::MAX as usize,
            max_stored_bytes: 4 << 30,
            max_partitions: 200_000,
            max_request_bytes: 4 << 20,
            max_expanded_batch_bytes: 128 << 20,
            topic_defaults: TopicConfig::default(),
        }
    }
}

/// A topic's effective settings.
#[derive(Clone, Debug)]
pub struct TopicConfig {
    /// What was set on the topic itself, as typed.
    pub overrides: BTreeMap<String, String>,
    pub compact: bool,
    pub delete: bool,
    pub max_message_bytes: usize,
    pub min_insync_replicas: usize,
    pub unclean_leader_election_enable: bool,
    pub log_append_time: bool,
    pub message_timestamp_before_max_ms: i64,
    pub message_timestamp_after_max_ms: i64,
    /// `None` keeps the producer's codec.
    pub compression: Option<crate::log::Compression>,
}

impl TopicConfig {
    pub fn new(settings: &Settings, overrides: BTreeMap<String, String>) -> Result<Self, String> {
        match overrides.keys().next() {
            Some(name) => Err(format!("unknown topic setting {name:?}")),
            None => Ok(settings.topic_defaults.clone()),
        }
    }
}

impl Default for TopicConfig {
    fn default() -> Self {
        Self {
            overrides: BTreeMap::new(),
            compact: false,
            delete: true,
            max_message_bytes: 1_048_588,
            min_insync_replicas: 1,
            unclean_leader_election_enable: false,
            log_append_time: false,
            message_timestamp_before_max_ms: i64::MAX,
            message_timestamp_after_max_ms: 3_600_000,
            compression: None,
        }
    }
}
