//! The APIs that manage topics and settings. Kafka forwards most of them to its controller, so any
//! node answers them.

mod alter;
mod alter_configs;
mod assignment;
mod create_partitions;
mod create_topics;
mod delete_topics;
mod describe_cluster;
mod describe_configs;
mod describe_log_dirs;
mod describe_topic_partitions;
mod elect_leaders;
mod incremental_alter_configs;
mod list_config_resources;
mod list_partition_reassignments;
mod resource;

use std::collections::BTreeSet;

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;

use super::failure::{Failure, refuse_all};
use crate::cluster::Cluster;
use crate::model::settings::Overrides;
use crate::model::{Call, Subject};

/// What a request to the controller can fail with as a whole.
const CONTROLLER_ERRORS: &[ResponseError] = &[
    ResponseError::RequestTimedOut,
    ResponseError::NotController,
    ResponseError::InvalidRequest,
    ResponseError::PolicyViolation,
    ResponseError::ThrottlingQuotaExceeded,
    ResponseError::TopicAuthorizationFailed,
    ResponseError::ClusterAuthorizationFailed,
    ResponseError::UnknownServerError,
];

/// Kafka's controller writes one request's topics, settings and partitions in a single batch.
const MAX_RECORDS_PER_REQUEST: usize = 10_000;

/// The error code and message for one item of a reply.
fn outcome<T>(
    cluster: &mut Cluster,
    call: &Call,
    result: &Result<T, Failure>,
) -> (i16, Option<StrBytes>) {
    result.as_ref().err().map_or((0, None), |failure| failure.report_with_message(cluster, call))
}

/// A request with no time to run expires in the controller's queue, and does nothing.
fn check_timeout(timeout_ms: i32) -> Result<(), Failure> {
    if timeout_ms > 0 {
        return Ok(());
    }
    let reason = format!("the request's timeout is {timeout_ms} ms, so it expired before it ran");
    Err(Failure::new(ResponseError::RequestTimedOut, reason))
}

fn check_request_size(records: usize) -> Result<(), Failure> {
    if records <= MAX_RECORDS_PER_REQUEST {
        return Ok(());
    }
    let reason = format!("one request makes at most {MAX_RECORDS_PER_REQUEST} changes");
    Err(Failure::new(ResponseError::PolicyViolation, reason))
}

/// The items that occur more than once.
fn repeated<T: Ord + Copy>(items: impl IntoIterator<Item = T>) -> BTreeSet<T> {
    let mut seen = BTreeSet::new();
    items.into_iter().filter(|&item| !seen.insert(item)).collect()
}

fn about_topics<'a>(names: impl IntoIterator<Item = &'a str>) -> Subject {
    Subject { topics: names.into_iter().map(Into::into).collect(), ..Subject::default() }
}

/// Kafka stores settings as strings with a 16-bit length.
fn check_lengths(values: &Overrides) -> Result<(), Failure> {
    match values.iter().find(|(name, value)| name.len().max(value.len()) > i16::MAX as usize) {
        Some((name, _)) => Err(Failure::invalid_config(format!("over 32767 bytes in {name}"))),
        None => Ok(()),
    }
}
