//! Well-formed requests of any API and version, made by running the codec's decoder over a buffer
//! that invents each field as it is read. Small numbers and short names often hit real things.

use std::ops::Range;

use bytes::{Buf, Bytes, TryGetError};
use fastrand::Rng;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::buf::ByteBuf;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};
use sim_core::ApiName;

/// For topics, groups and ids alike. A string's length picks one.
pub const NAMES: [&str; 2] = ["a", "bb"];

struct Inventor<'a>(&'a mut Rng);

impl Inventor<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> Result<T, TryGetError> {
        Ok(choices[self.0.usize(..choices.len())])
    }
}

impl Buf for Inventor<'_> {
    fn remaining(&self) -> usize {
        usize::MAX
    }

    fn chunk(&self) -> &[u8] {
        &[0; 16]
    }

    fn advance(&mut self, _: usize) {}

    fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
        self.pick(&[0, 0, 1, 2, 2, 2, 2, 2, 3, 3])
    }

    fn try_get_i8(&mut self) -> Result<i8, TryGetError> {
        self.pick(&[0, 0, 1, 1, 2, 4, -1])
    }

    fn try_get_i16(&mut self) -> Result<i16, TryGetError> {
        self.pick(&[-1, 0, 0, 1, 1, 1, 2])
    }

    fn try_get_i32(&mut self) -> Result<i32, TryGetError> {
        self.pick(&[-1, 0, 0, 1, 1, 1, 1, 2])
    }

    fn try_get_i64(&mut self) -> Result<i64, TryGetError> {
        self.pick(&[i64::MIN, -3, -2, -1, 0, 0, 1, 1, 2, 3, i64::MAX])
    }
}

impl ByteBuf for Inventor<'_> {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.get_bytes(range.len())
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        ["", NAMES[0], NAMES[1], "ccc"][size].into()
    }
}

/// A request without its size prefix, and a check that panics unless a reply to it decodes.
pub struct Invented {
    pub frame: Bytes,
    pub check_reply: fn(Bytes, i16),
}

fn invent_as<R: Request>(random: &mut Rng, version: i16) -> Invented {
    // Most tries put a null where none may be.
    let request = std::iter::repeat_with(|| R::decode(&mut Inventor(random), version))
        .find_map(Result::ok)
        .unwrap();
    let header =
        RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
    let mut frame = Vec::new();
    header.encode(&mut frame, R::header_version(version)).unwrap();
    request.encode(&mut frame, version).unwrap();
    let check_reply = |mut reply: Bytes, version| {
        ResponseHeader::decode(&mut reply, R::Response::header_version(version)).unwrap();
        R::Response::decode(&mut reply, version).unwrap();
        assert!(reply.is_empty(), "bytes follow the reply");
    };
    Invented { frame: frame.into(), check_reply }
}

macro_rules! requests {
    ($($request:ty)*) => {
        pub fn invent(random: &mut Rng, api: ApiName, version: i16) -> Invented {
            match api.0 {
                $(<$request>::KEY => invent_as::<$request>(random, version),)*
                _ => panic!("add {api} to this list"),
            }
        }
    };
}

requests! {
    AddOffsetsToTxnRequest AddPartitionsToTxnRequest AlterConfigsRequest ApiVersionsRequest
    ConsumerGroupDescribeRequest ConsumerGroupHeartbeatRequest CreatePartitionsRequest
    CreateTopicsRequest DeleteGroupsRequest DeleteRecordsRequest DeleteTopicsRequest
    DescribeClusterRequest DescribeConfigsRequest DescribeGroupsRequest DescribeLogDirsRequest
    DescribeProducersRequest DescribeTopicPartitionsRequest DescribeTransactionsRequest
    ElectLeadersRequest EndTxnRequest FetchRequest FindCoordinatorRequest HeartbeatRequest
    IncrementalAlterConfigsRequest InitProducerIdRequest JoinGroupRequest LeaveGroupRequest
    ListConfigResourcesRequest ListGroupsRequest ListOffsetsRequest
    ListPartitionReassignmentsRequest ListTransactionsRequest MetadataRequest OffsetCommitRequest
    OffsetDeleteRequest OffsetFetchRequest OffsetForLeaderEpochRequest ProduceRequest
    SyncGroupRequest TxnOffsetCommitRequest WriteTxnMarkersRequest
}
