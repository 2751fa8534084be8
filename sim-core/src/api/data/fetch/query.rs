//! What a Fetch would return now, worked out without touching the records.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_request::FetchPartition;

use crate::api::errors::Code;
use crate::api::known;
use crate::log::Slice;
use crate::model::{Call, Isolation, Offset, TopicPartition};
use crate::replication::{LeaderError, Partition, Topics};

/// The part of a Fetch that concerns partitions which existed when it arrived.
#[derive(Clone, Debug)]
pub(super) struct Query {
    pub partitions: Vec<(TopicPartition, FetchPartition)>,
    pub isolation: Isolation,
    pub min_bytes: i32,
    pub max_bytes: i32,
}

pub(super) struct PartitionRead<'a> {
    pub partition: &'a Partition,
    pub from: Offset,
    pub read: Result<Read, ReadError>,
}

pub(super) enum Read {
    /// The reader has all that it may see.
    CaughtUp,
    Records(Slice),
    /// The next batch is larger than the room that is left.
    TooLarge,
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
    OutOfRange { asked: Offset, start: Offset, end: Offset },
    #[error("the size limit is {0}")]
    NegativeLimit(i32),
}

impl Code for ReadError {
    fn code(&self) -> ResponseError {
        match self {
            Self::Leader(error) => error.code(),
            Self::OutOfRange { .. } => ResponseError::OffsetOutOfRange,
            Self::NegativeLimit(_) => ResponseError::UnknownServerError,
        }
    }
}

impl Query {
    /// One plan for each partition, or `None` if it has been deleted since. Earlier ones use up
    /// the request's size limit first.
    pub fn plan<'a>(
        &'a self,
        topics: &'a Topics,
        call: &'a Call,
    ) -> impl Iterator<Item = Option<PartitionRead<'a>>> {
        let mut room = self.max_bytes;
        let mut nothing_yet = true;
        self.partitions.iter().map(move |(id, asked)| {
            let partition = topics.partition(id)?;
            let limit = room.min(asked.partition_max_bytes);
            let read = self.read(partition, asked, limit, nothing_yet, call);
            let taken = match &read {
                Ok(Read::Records(slice)) => slice.len as i32,
                _ => 0,
            };
            room = room.saturating_sub(taken).max(0);
            nothing_yet &= taken == 0;
            let from = Offset(asked.fetch_offset);
            Some(PartitionRead { partition, from, read })
        })
    }

    fn visible_end(&self, partition: &Partition, call: &Call) -> Offset {
        let end = partition.log.visible_end(self.isolation);
        end.min(partition.end_of(call.node))
    }

    fn read(
        &self,
        partition: &Partition,
        asked: &FetchPartition,
        limit: i32,
        at_least_one: bool,
        call: &Call,
    ) -> Result<Read, ReadError> {
        if let Some(diverged) = check(partition, asked, call)? {
            return Ok(diverged);
        }
        let offsets = Offset(asked.fetch_offset)..self.visible_end(partition, call);
        if offsets.is_empty() {
            return Ok(Read::CaughtUp);
        }
        let limit = usize::try_from(limit).map_err(|_| ReadError::NegativeLimit(limit))?;
        Ok(match partition.log.slice(offsets, limit, at_least_one) {
            slice if slice.len == 0 && limit > 0 && slice.is_cut => Read::TooLarge,
            slice => Read::Records(slice),
        })
    }

    /// On arrival: whether a read gives enough, or something that waiting would not mend.
    pub fn is_satisfied(&self, topics: &Topics, call: &Call) -> bool {
        let sizes = self.plan(topics, call).map(|plan| match plan?.read {
            Ok(Read::Records(slice)) => Some(slice.len as i64),
            Ok(Read::CaughtUp | Read::TooLarge) => Some(0),
            Ok(Read::Diverged { .. }) | Err(_) => None,
        });
        self.is_enough(sizes.sum()) || self.is_ready(topics, call)
    }

    /// While it waits, Kafka does not read, and only adds up what lies within each partition's limit.
    pub fn is_ready(&self, topics: &Topics, call: &Call) -> bool {
        let sizes = self.partitions.iter().map(|(id, asked)| {
            let partition = topics.partition(id)?;
            let offsets = Offset(asked.fetch_offset)..self.visible_end(partition, call);
            // Kafka takes a reader beyond what it may see for a sign of truncation.
            let is_beyond = offsets.start > offsets.end
                && partition.log.batch_start(offsets.start) > offsets.end;
            match check(partition, asked, call) {
                Ok(None) if !is_beyond => {}
                // A reader learns that its records were deleted only when its wait ends.
                Err(ReadError::OutOfRange { asked, start, .. }) if asked < start => {}
                _ => return None,
            }
            let available = partition.log.slice(offsets, usize::MAX, true).len as i64;
            Some(available.min(asked.partition_max_bytes.max(0).into()))
        });
        self.is_enough(sizes.sum())
    }

    /// `None` stands for a partition that has to be answered now.
    fn is_enough(&self, bytes: Option<i64>) -> bool {
        bytes.is_none_or(|bytes| bytes >= self.min_bytes.min(self.max_bytes).into())
    }
}

fn check(
    partition: &Partition,
    asked: &FetchPartition,
    call: &Call,
) -> Result<Option<Read>, ReadError> {
    let epoch = known(asked.current_leader_epoch);
    // From v11 a consumer may read from a follower (KIP-392).
    if call.version >= 11 {
        partition.check_replica(call.node, epoch)?;
    } else {
        partition.check_leader(call.node, epoch)?;
    }
    let offset = Offset(asked.fetch_offset);
    let (start, end) = (partition.log.start(), partition.end_of(call.node));
    let out_of_range = || ReadError::OutOfRange { asked: offset, start, end };
    if offset < start {
        return Err(out_of_range());
    }
    if let Some(last_fetched) = known(asked.last_fetched_epoch) {
        let found = partition.log.epochs.end_offset_for(last_fetched, end);
        let (epoch, end) = found.ok_or_else(out_of_range)?;
        if epoch < last_fetched || end < offset {
            return Ok(Some(Read::Diverged { epoch, end }));
        }
    }
    if offset > end { Err(out_of_range()) } else { Ok(None) }
}
