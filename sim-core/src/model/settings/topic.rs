//! The settings of one topic.

use std::time::Duration;

use super::catalog::TOPIC;
use super::{Overrides, Scope, Settings};
use crate::model::records::Compression;

/// A topic's effective settings.
#[derive(Clone, Debug)]
pub struct TopicConfig {
    /// What was set on the topic itself, as typed.
    pub overrides: Overrides,
    pub compact: bool,
    pub delete: bool,
    pub max_message_bytes: usize,
    /// For one record of a compressed batch.
    pub max_decompressed_message_bytes: usize,
    pub min_insync_replicas: usize,
    pub unclean_leader_election_enable: bool,
    pub log_append_time: bool,
    pub message_timestamp_before_max_ms: i64,
    pub message_timestamp_after_max_ms: i64,
    /// `None` keeps the producer's codec.
    pub compression: Option<Compression>,
    pub segment_bytes: usize,
    /// `segment.ms`, or the largest compaction lag if that comes sooner.
    pub segment_age: Duration,
    /// `None` if it is unlimited, or the cleanup policy does not delete.
    pub retention: Option<Duration>,
    /// Likewise.
    pub retention_bytes: Option<usize>,
    pub delete_retention: Duration,
    pub min_compaction_lag: Duration,
    pub max_compaction_lag: Duration,
    pub min_cleanable_dirty_ratio: f64,
}

impl TopicConfig {
    /// Refuses what Kafka refuses with INVALID_CONFIG.
    pub fn new(settings: &Settings, overrides: Overrides) -> Result<Self, String> {
        if overrides.is_empty() {
            return Ok(settings.topic_defaults.clone());
        }
        super::check_values(&TOPIC, &overrides)?;
        let scope = settings.given.topic(None, &overrides);
        if scope.value("remote.storage.enable").as_deref() == Some("true") {
            return Err("remote.storage.enable needs tiered storage, which is off".to_owned());
        }
        let config = Self::read(&scope);
        config.check()?;
        Ok(config)
    }

    pub(crate) fn of_offsets_topic(settings: &Settings) -> Self {
        Self::internal(settings, "offsets.topic.segment.bytes", &[("compression.type", "producer")])
    }

    pub(crate) fn of_transaction_state_topic(settings: &Settings) -> Self {
        let min_isr = settings.transaction_state_log_min_isr.to_string();
        let own = [
            ("compression.type", "uncompressed"),
            ("min.insync.replicas", &min_isr),
            ("unclean.leader.election.enable", "false"),
        ];
        Self::internal(settings, "transaction.state.log.segment.bytes", &own)
    }

    fn internal(settings: &Settings, segment_bytes: &str, own: &[(&str, &str)]) -> Self {
        let segment_bytes = settings.given.broker(None).value(segment_bytes).unwrap_or_default();
        let common = [("cleanup.policy", "compact"), ("segment.bytes", &*segment_bytes)];
        let overrides = common.iter().chain(own).map(|&(name, value)| (name.into(), value.into()));
        Self::read(&settings.given.topic(None, &overrides.collect()))
    }

    /// The same topic, once the broker settings have changed.
    pub(crate) fn under(&self, settings: &Settings) -> Self {
        Self::read(&settings.given.topic(None, &self.overrides))
    }

    pub(super) fn read(scope: &Scope) -> Self {
        let policy: String = scope.read("cleanup.policy");
        let (compact, delete) = (policy.contains("compact"), policy.contains("delete"));
        let max_compaction_lag = scope.millis("max.compaction.lag.ms");
        let segment_age = scope.millis("segment.ms");
        Self {
            overrides: scope.own.map(|(_, own)| own.clone()).unwrap_or_default(),
            compact,
            delete,
            max_message_bytes: scope.read("max.message.bytes"),
            max_decompressed_message_bytes: scope.read("max.decompressed.message.bytes"),
            min_insync_replicas: scope.read("min.insync.replicas"),
            unclean_leader_election_enable: scope.read("unclean.leader.election.enable"),
            log_append_time: scope.read::<String>("message.timestamp.type") == "LogAppendTime",
            message_timestamp_before_max_ms: scope.read("message.timestamp.before.max.ms"),
            message_timestamp_after_max_ms: scope.read("message.timestamp.after.max.ms"),
            compression: codec(&scope.read::<String>("compression.type")),
            segment_bytes: scope
                .optional("internal.segment.bytes")
                .unwrap_or_else(|| scope.read("segment.bytes")),
            segment_age: if compact { segment_age.min(max_compaction_lag) } else { segment_age },
            retention: scope.optional("retention.ms").filter(|_| delete).map(Duration::from_millis),
            retention_bytes: scope.optional("retention.bytes").filter(|_| delete),
            delete_retention: scope.millis("delete.retention.ms"),
            min_compaction_lag: scope.millis("min.compaction.lag.ms"),
            max_compaction_lag,
            min_cleanable_dirty_ratio: scope.read("min.cleanable.dirty.ratio"),
        }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let (min, max) = (self.min_compaction_lag.as_millis(), self.max_compaction_lag.as_millis());
        if min > max {
            return Err(format!(
                "min.compaction.lag.ms ({min}) exceeds max.compaction.lag.ms ({max})"
            ));
        }
        Ok(())
    }
}

fn codec(compression_type: &str) -> Option<Compression> {
    match compression_type {
        "uncompressed" => Some(Compression::None),
        "gzip" => Some(Compression::Gzip),
        "snappy" => Some(Compression::Snappy),
        "lz4" => Some(Compression::Lz4),
        "zstd" => Some(Compression::Zstd),
        _ => None,
    }
}
