//! DescribeLogDirs. Version 3 adds an error code, and 4 the size of the disk.
//!
//! Every node has one directory, whose disk is `fencepost.max.stored.bytes`.

use std::collections::BTreeSet;

use kafka_protocol::messages::describe_log_dirs_response::{
    DescribeLogDirsPartition, DescribeLogDirsResult, DescribeLogDirsTopic,
};
use kafka_protocol::messages::{DescribeLogDirsRequest, DescribeLogDirsResponse};

use super::about_topics;
use crate::api::prelude::*;
use crate::model::NodeId;
use crate::replication::Partition;

/// Only a name: nothing is written to disk.
pub(super) const LOG_DIR: &str = "/fencepost/memory";

impl Api for DescribeLogDirsRequest {
    const ERRORS: &[ResponseError] =
        &[ResponseError::ClusterAuthorizationFailed, ResponseError::UnknownServerError];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Self::Response> {
        let wanted: BTreeSet<(&str, i32)> = (self.topics.iter().flatten())
            .flat_map(|topic| topic.partitions.iter().map(|&index| (topic.topic.as_str(), index)))
            .collect();
        let is_listed = |Partition { id, replicas, .. }: &&Partition| {
            replicas.contains(&call.node)
                && (self.topics.is_none() || wanted.contains(&(&id.topic, id.partition)))
        };
        let topics = cluster.topics().iter().map(|topic| {
            let listed = topic.partitions.iter().filter(is_listed);
            DescribeLogDirsTopic::default()
                .with_name(text(&topic.name))
                .with_partitions(listed.map(|partition| replica(partition, call.node)).collect())
        });
        let used = cluster.topics().stored_bytes();
        let capacity = cluster.settings().max_stored_bytes;
        let directory = DescribeLogDirsResult::default()
            .with_log_dir(LOG_DIR.into())
            .with_topics(topics.filter(|topic| !topic.partitions.is_empty()).collect())
            .with_total_bytes(capacity as i64)
            .with_usable_bytes(capacity.saturating_sub(used) as i64);
        Reply(DescribeLogDirsResponse::default().with_results(vec![directory]))
    }

    fn refuse(&self, error: ResponseError, _version: i16) -> Self::Response {
        DescribeLogDirsResponse::default().with_error_code(error.code())
    }

    fn subject(&self, _cluster: &Cluster) -> Subject {
        about_topics(self.topics.iter().flatten().map(|topic| topic.topic.as_str()))
    }
}

/// Its lag is counted against its own high watermark, which is never ahead of it.
fn replica(partition: &Partition, node: NodeId) -> DescribeLogDirsPartition {
    let log = &partition.log;
    let missing = log.slice(partition.end_of(node)..log.end(), usize::MAX, true).len;
    DescribeLogDirsPartition::default()
        .with_partition_index(partition.id.partition)
        .with_partition_size((log.size_in_bytes() - missing) as i64)
        .with_offset_lag(0)
}
