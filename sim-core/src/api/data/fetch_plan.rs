//! What a Fetch would return now, worked out without touching the records.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::FetchRequest;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};

use super::leader_epoch;
use crate::api::errors::Code;
use crate::api::known;
use crate::call::Call;
use crate::log::Slice;
use crate::replication::{LeaderError, Partition, Topics};
use crate::types::{Isolation, Offset};

pub(super) struct Plan<'a> {
    /// `None` if the cluster has no such partition.
    pub partition: Option<&'a Partition>,
    pub read: Result<Read, ReadError>,
}

pub(super) enum Read {
    Records(Slice),
    /// The reader has records that this log lost: its last epoch ended at this offset.
    Diverged {
        epoch: i32,
        end: Offset,
    },
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ReadError {
    #[error(transparent)]
    Leader(#[from] LeaderError),
    #[error("offset {asked} is outside the log, which runs from {start} to {end}")]
    OutOfRange {
        asked: Offset,
        start: Offset,
        end: Offset,
    },
}

impl Code for ReadError {
    fn code(&self) -> ResponseError {
        match self {
            Self::Leader(error) => error.code(),
            Self::OutOfRange { .. } => ResponseError::OffsetOutOfRange,
        }
    }
}

pub(super) fn entries(
    request: &FetchRequest,
) -> impl Iterator<Item = (&FetchTopic, &FetchPartition)> {
    request
        .topics
        .iter()
        .flat_map(|topic| topic.partitions.iter().map(move |asked| (topic, asked)))
}

/// One plan for each entry. Earlier entries use up the request's size limit first.
pub(super) fn plan<'a>(
    request: &'a FetchRequest,
    isolation: Isolation,
    topics: &'a Topics,
    call: &'a Call,
) -> impl Iterator<Item = Plan<'a>> {
    let mut room = usize::try_from(request.max_bytes).unwrap_or(0);
    let mut nothing_yet = true;
    entries(request).map(move |(topic, asked)| {
        let found = topics.resolve(&topic.topic, (call.version >= 13).then_some(topic.topic_id));
        let partition = match found.and_then(|t| {
            t.partition(asked.partition)
                .ok_or(LeaderError::UnknownPartition)
        }) {
            Ok(partition) => partition,
            Err(error) => {
                return Plan {
                    partition: None,
                    read: Err(error.into()),
                };
            }
        };
        let read = check(partition, asked, call).map(|diverged| {
            diverged.unwrap_or_else(|| {
                let end = partition
                    .log
                    .visible_end(isolation)
                    .min(partition.end_of(call.node));
                let limit = room.min(usize::try_from(asked.partition_max_bytes).unwrap_or(0));
                let slice =
                    partition
                        .log
                        .slice(Offset(asked.fetch_offset)..end, limit, nothing_yet);
                room = room.saturating_sub(slice.len);
                nothing_yet &= slice.len == 0;
                Read::Records(slice)
            })
        });
        Plan {
            partition: Some(partition),
            read,
        }
    })
}

fn check(
    partition: &Partition,
    asked: &FetchPartition,
    call: &Call,
) -> Result<Option<Read>, ReadError> {
    let epoch = leader_epoch(asked.current_leader_epoch);
    // From v11 a consumer may read from a follower (KIP-392).
    if call.version >= 11 {
        partition.check_replica(call.node, epoch)?;
    } else {
        partition.check_leader(call.node, epoch)?;
    }
    let (offset, start, end) = (
        Offset(asked.fetch_offset),
        partition.log.start(),
        partition.end_of(call.node),
    );
    let out_of_range = || ReadError::OutOfRange {
        asked: offset,
        start,
        end,
    };
    if offset < start {
        return Err(out_of_range());
    }
    if let Some(last_fetched) = known(asked.last_fetched_epoch) {
        let (epoch, epoch_end) = partition
            .log
            .epochs
            .end_offset_for(last_fetched, end)
            .ok_or_else(out_of_range)?;
        if epoch < last_fetched || epoch_end < offset {
            return Ok(Some(Read::Diverged {
                epoch,
                end: epoch_end,
            }));
        }
    }
    if offset > end {
        Err(out_of_range())
    } else {
        Ok(None)
    }
}
