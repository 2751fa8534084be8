//! The APIs that the cluster serves. ApiVersions, dispatch and the docs all come from this list.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;

use super::Api;
use super::progress::{Progress, read, refuse, serve};
use crate::cluster::Cluster;
use crate::model::{ApiName, Call, Subject};

const TABLE: &[ApiRow] = &[
    row::<ProduceRequest>(),
    row::<FetchRequest>(),
    row::<ListOffsetsRequest>(),
    row::<MetadataRequest>(),
    row::<FindCoordinatorRequest>(),
    row::<ApiVersionsRequest>(),
    row::<DeleteRecordsRequest>(),
    row::<OffsetForLeaderEpochRequest>(),
    row::<DescribeProducersRequest>(),
    // Transactions
    row::<InitProducerIdRequest>(),
    row::<AddPartitionsToTxnRequest>(),
    row::<AddOffsetsToTxnRequest>(),
    row::<EndTxnRequest>(),
    row::<WriteTxnMarkersRequest>(),
    row::<DescribeTransactionsRequest>(),
    row::<ListTransactionsRequest>(),
    // Groups
    row::<JoinGroupRequest>(),
    row::<SyncGroupRequest>(),
    row::<HeartbeatRequest>(),
    row::<LeaveGroupRequest>(),
    row::<ConsumerGroupHeartbeatRequest>(),
    row::<OffsetCommitRequest>(),
    row::<TxnOffsetCommitRequest>(),
    row::<OffsetFetchRequest>(),
    row::<OffsetDeleteRequest>(),
    row::<ListGroupsRequest>(),
    row::<DescribeGroupsRequest>(),
    row::<ConsumerGroupDescribeRequest>(),
    row::<DeleteGroupsRequest>(),
    // Administration
    row::<CreateTopicsRequest>(),
    row::<DeleteTopicsRequest>(),
    row::<CreatePartitionsRequest>(),
    row::<DescribeClusterRequest>(),
    row::<DescribeTopicPartitionsRequest>(),
    row::<DescribeConfigsRequest>(),
    row::<AlterConfigsRequest>(),
    row::<IncrementalAlterConfigsRequest>(),
    row::<ListConfigResourcesRequest>(),
    row::<DescribeLogDirsRequest>(),
    row::<ListPartitionReassignmentsRequest>(),
    row::<ElectLeadersRequest>(),
];

/// An API and the versions of it that are served.
#[derive(Debug)]
pub struct ApiRow {
    pub api: ApiName,
    pub min: i16,
    pub max: i16,
    pub(crate) errors: &'static [ResponseError],
    pub(crate) header_version: fn(i16) -> i16,
    pub(crate) serve: fn(&mut Cluster, &Call) -> Progress,
    pub(crate) refuse: fn(&Call, ResponseError) -> Progress,
    /// `None` if the request is malformed.
    pub(crate) subject: fn(&Cluster, &Call) -> Option<Subject>,
}

const fn row<A: Api>() -> ApiRow {
    ApiRow {
        api: ApiName(A::KEY),
        min: A::VERSIONS.min,
        max: A::VERSIONS.max,
        errors: A::ERRORS,
        header_version: A::header_version,
        serve: serve::<A>,
        refuse: refuse::<A>,
        subject: |cluster, call| Some(read::<A>(call).ok()?.subject(cluster)),
    }
}

/// In the order of their keys.
pub fn api_table() -> impl Iterator<Item = &'static ApiRow> {
    let last = TABLE.iter().map(|row| row.api.0).max().unwrap_or_default();
    (0..=last).map(ApiName).filter_map(row_of)
}

pub(crate) fn row_of(api: ApiName) -> Option<&'static ApiRow> {
    TABLE.iter().find(|row| row.api == api)
}

pub(crate) fn row_for(call: &Call) -> &'static ApiRow {
    row_of(call.api).expect("only an API that is served makes a call")
}
