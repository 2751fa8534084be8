//! The versions of each API that scripted actors speak, and where its replies keep their errors.
//!
//! The ranges stop short of topic ids and batched lookups, which many brokers lack.

use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Request;

use crate::format::Protocol;

pub trait Api: Request {
    /// The request's version is what picks the transaction protocol.
    fn versions(protocol: Protocol) -> RangeInclusive<i16>;

    fn error_codes(response: &Self::Response) -> Vec<i16>;
}

macro_rules! apis {
    ($($request:ty: $versions:expr $(, v2 $v2:expr)? => |$reply:ident| $codes:expr;)*) => {$(
        impl Api for $request {
            fn versions(protocol: Protocol) -> RangeInclusive<i16> {
                match protocol {
                    $(Protocol::V2 => $v2,)?
                    _ => $versions,
                }
            }

            fn error_codes($reply: &Self::Response) -> Vec<i16> {
                $codes.into_iter().collect()
            }
        }
    )*};
}

/// The codes of a reply's topics, or of their partitions.
macro_rules! codes {
    ($topics:expr) => {
        $topics.iter().map(|it| it.error_code)
    };
    ($topics:expr, $partitions:ident) => {
        $topics.iter().flat_map(|topic| codes!(topic.$partitions))
    };
}

apis! {
    ApiVersionsRequest: 0..=3 => |it| [it.error_code];
    MetadataRequest: 4..=9 => |it| codes!(it.topics);
    FindCoordinatorRequest: 1..=3 => |it| [it.error_code];
    InitProducerIdRequest: 0..=4 => |it| [it.error_code];
    AddPartitionsToTxnRequest: 0..=3 => |it| (it.results_by_topic_v3_and_below.iter())
        .flat_map(|topic| &topic.results_by_partition)
        .map(|partition| partition.partition_error_code);
    AddOffsetsToTxnRequest: 0..=4 => |it| [it.error_code];
    ProduceRequest: 3..=11, v2 12..=12 => |it| codes!(it.responses, partition_responses);
    TxnOffsetCommitRequest: 0..=4, v2 5..=5 => |it| codes!(it.topics, partitions);
    EndTxnRequest: 0..=4, v2 5..=5 => |it| [it.error_code];
    FetchRequest: 5..=12 => |it| codes!(it.responses, partitions).chain([it.error_code]);
    ListOffsetsRequest: 2..=5 => |it| codes!(it.topics, partitions);
    OffsetCommitRequest: 2..=8 => |it| codes!(it.topics, partitions);
    OffsetFetchRequest: 2..=7 => |it| [it.error_code].into_iter().chain(codes!(it.topics, partitions));
    JoinGroupRequest: 4..=5 => |it| Some(it.error_code)
        .filter(|&code| code != ResponseError::MemberIdRequired.code());
    SyncGroupRequest: 0..=3 => |it| [it.error_code];
    HeartbeatRequest: 0..=3 => |it| [it.error_code];
    LeaveGroupRequest: 0..=2 => |it| [it.error_code];
    CreateTopicsRequest: 2..=7 => |it| codes!(it.topics);
    DeleteTopicsRequest: 1..=5 => |it| codes!(it.responses);
    DeleteGroupsRequest: 0..=2 => |it| codes!(it.results);
    DeleteRecordsRequest: 0..=2 => |it| codes!(it.topics, partitions);
    DescribeTransactionsRequest: 0..=0 => |it| codes!(it.transaction_states);
}
