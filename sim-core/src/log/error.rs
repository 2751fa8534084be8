//! A log's refusals.

use super::validator::Rejection;
use crate::model::records::{FramingError, RecordsError};
use crate::model::{Offset, Producer, ProducerEpoch};

/// Why a log took nothing.
#[derive(Debug, thiserror::Error)]
pub(crate) enum AppendError {
    #[error("the batch is invalid: {0}")]
    InvalidBatch(&'static str),
    #[error("the batch has {size} bytes, and max.message.bytes is {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("the batch has {size} bytes, and segment.bytes is {limit}")]
    LargerThanSegment { size: usize, limit: usize },
    #[error("the batch's checksum does not match its contents")]
    BadChecksum,
    #[error(transparent)]
    Framing(#[from] FramingError),
    #[error("the batch cannot be written with another codec: {0}")]
    CannotRecompress(&'static str),
    #[error(transparent)]
    Records(#[from] RecordsError),
    /// Never empty. Each comes with the record's place in the batch.
    #[error("record {} of the batch is refused: {}", .0[0].0, .0[0].1)]
    Rejected(Vec<(i32, Rejection)>),
    #[error("{received} is behind: the partition has seen epoch {current}")]
    StaleEpoch { received: Producer, current: ProducerEpoch },
    #[error("expected sequence {expected} from {producer}, got {received}")]
    OutOfOrderSequence { producer: Producer, expected: i32, received: i32 },
    #[error(
        "the batch is not transactional, but its producer has a transaction open at offset {0}"
    )]
    TransactionIsOpen(Offset),
    #[error("coordinator epoch {received} is behind: the partition has seen {current}")]
    CoordinatorFenced { received: i32, current: i32 },
}
