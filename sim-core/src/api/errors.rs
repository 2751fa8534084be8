//! Kafka's code for each of the domain's errors. Handlers adjust them to the request's version.

use kafka_protocol::ResponseError::{self, *};

use crate::cluster::WriteError;
use crate::group::GroupError;
use crate::log::{AppendError, Rejection};
use crate::model::CoordinatorError;
use crate::model::records::{ExpandError, FramingError, RecordsError};
use crate::replication::{LeaderError, TopicError};
use crate::txn::TxnError;

pub(crate) trait Code: std::fmt::Display {
    fn code(&self) -> ResponseError;

    /// Kafka's own words, where tools print them and scripts look for them.
    fn message(&self) -> String {
        self.to_string()
    }
}

impl Code for LeaderError {
    fn code(&self) -> ResponseError {
        match self {
            Self::UnknownPartition => UnknownTopicOrPartition,
            Self::UnknownTopicId => UnknownTopicId,
            Self::NotLeader { .. } | Self::Leaderless => NotLeaderOrFollower,
            Self::FencedEpoch { .. } => FencedLeaderEpoch,
            Self::UnknownEpoch { .. } => UnknownLeaderEpoch,
        }
    }
}

impl Code for TopicError {
    fn code(&self) -> ResponseError {
        match self {
            Self::InvalidName | Self::Collision(_) => InvalidTopicException,
            Self::AlreadyExists(_) => TopicAlreadyExists,
            Self::InvalidPartitions => InvalidPartitions,
            Self::InvalidReplicationFactor { .. } | Self::NoBrokers => InvalidReplicationFactor,
            Self::TooManyPartitions(_) => PolicyViolation,
        }
    }

    fn message(&self) -> String {
        match self {
            Self::AlreadyExists(name) => format!("Topic '{name}' already exists."),
            Self::InvalidPartitions => {
                "Number of partitions was set to an invalid non-positive value.".to_owned()
            }
            Self::InvalidReplicationFactor { asked: asked @ 1.., brokers } => format!(
                "Unable to replicate the partition {asked} time(s): The target replication factor \
                 of {asked} cannot be reached because only {brokers} broker(s) are registered or \
                 some brokers have all their log directories cordoned."
            ),
            _ => self.to_string(),
        }
    }
}

impl Code for CoordinatorError {
    fn code(&self) -> ResponseError {
        match self {
            Self::NotCoordinator(_) | Self::Moved(_) => NotCoordinator,
            Self::Loading => CoordinatorLoadInProgress,
            Self::Crashed(_)
            | Self::Unreplicated(_)
            | Self::Leaderless(_)
            | Self::UnderMinIsr(_)
            | Self::NoTopic(..) => CoordinatorNotAvailable,
        }
    }
}

impl Code for TxnError {
    fn code(&self) -> ResponseError {
        match self {
            Self::InvalidRequest(_) => InvalidRequest,
            Self::InvalidTimeout { .. } => InvalidTransactionTimeout,
            Self::Coordinator(error) => error.code(),
            Self::UnknownId | Self::WrongProducerId { .. } => InvalidProducerIdMapping,
            Self::Fenced { .. } => ProducerFenced,
            Self::MarkersPending(_) | Self::Unreplicated => ConcurrentTransactions,
            Self::InvalidState { .. } => InvalidTxnState,
            Self::NotInTransaction(_) => TransactionAbortable,
        }
    }
}

impl Code for GroupError {
    fn code(&self) -> ResponseError {
        match self {
            Self::EmptyGroupId => InvalidGroupId,
            Self::NoSuchGroup | Self::NotOfKind(_) | Self::CannotUpgrade(_) => GroupIdNotFound,
            Self::NotEmpty => NonEmptyGroup,
            Self::Full { .. } => GroupMaxSizeReached,
            Self::CoordinatorMoved => NotCoordinator,
            Self::CannotStore => CoordinatorNotAvailable,
            Self::Rebalancing => RebalanceInProgress,
            Self::Subscribed => GroupSubscribedToTopic,
            Self::MemberIdRequired => MemberIdRequired,
            Self::UnknownMember(_)
            | Self::UnknownInstance(_)
            | Self::Anonymous
            | Self::NotClassicMember(_) => UnknownMemberId,
            Self::FencedInstance { .. } => FencedInstanceId,
            Self::UnreleasedInstance { .. } => UnreleasedInstanceId,
            Self::InconsistentProtocol(_) => InconsistentGroupProtocol,
            Self::SessionTimeout { .. } => InvalidSessionTimeout,
            Self::WrongGeneration { .. }
            | Self::GenerationWithoutGroup(_)
            | Self::StaleEpoch { classic: true, .. }
            | Self::NotHeldSince { classic: true, .. } => IllegalGeneration,
            Self::StaleEpoch { .. } | Self::NotHeldSince { .. } => StaleMemberEpoch,
            Self::FencedEpoch { .. } => FencedMemberEpoch,
            Self::CommitTooOld | Self::ProtocolDisabled => UnsupportedVersion,
            Self::MetadataTooLarge { .. } => OffsetMetadataTooLarge,
            Self::Unstable(_) => UnstableOffsetCommit,
            Self::UnknownPartition => UnknownTopicOrPartition,
            Self::InvalidRequest(_) | Self::Repeats(_) => InvalidRequest,
            Self::UnknownAssignor { .. } => UnsupportedAssignor,
            Self::InvalidRegex { .. } => InvalidRegularExpression,
            Self::Unforeseen(_) | Self::TooLarge { .. } => UnknownServerError,
        }
    }
}

impl Code for FramingError {
    fn code(&self) -> ResponseError {
        match self {
            Self::Incomplete | Self::OldMagic(_) => InvalidRecord,
            Self::TooShort(_) | Self::UnknownMagic(_) => CorruptMessage,
            Self::UnknownCompression(_) => UnknownServerError,
        }
    }
}

impl Code for AppendError {
    fn code(&self) -> ResponseError {
        match self {
            Self::InvalidBatch(_) | Self::Records(RecordsError::Malformed(_)) => InvalidRecord,
            Self::TooLarge { .. }
            | Self::Records(RecordsError::Expand(ExpandError::TooLarge(_))) => MessageTooLarge,
            Self::LargerThanSegment { .. } => RecordListTooLarge,
            Self::BadChecksum => CorruptMessage,
            Self::Framing(error) => error.code(),
            Self::CannotRecompress(_) => UnknownServerError,
            Self::Records(RecordsError::Expand(ExpandError::Garbage(_))) => UnknownServerError,
            Self::Rejected(records) if records.iter().all(|(_, why)| *why == Rejection::NoKey) => {
                InvalidRecord
            }
            Self::Rejected(_) => InvalidTimestamp,
            Self::StaleEpoch { .. } => InvalidProducerEpoch,
            Self::OutOfOrderSequence { .. } => OutOfOrderSequenceNumber,
            Self::TransactionIsOpen(_) => InvalidTxnState,
            Self::CoordinatorFenced { .. } => TransactionCoordinatorFenced,
        }
    }
}

impl Code for WriteError {
    fn code(&self) -> ResponseError {
        match self {
            Self::Leader(error) => error.code(),
            Self::Append(error) => error.code(),
            // A write is never told PRODUCER_FENCED, at any version.
            Self::Transaction(TxnError::Fenced { .. }) => InvalidProducerEpoch,
            Self::Transaction(error) => error.code(),
            Self::NotEnoughReplicas { .. } => NotEnoughReplicas,
            // Not a retriable code, so that a test fails at once.
            Self::StoreIsFull(_) => PolicyViolation,
            Self::Group(error) => error.code(),
        }
    }
}

/// Clients from before PRODUCER_FENCED are told INVALID_PRODUCER_EPOCH.
pub(crate) fn with_old_fencing(error: ResponseError, knows_producer_fenced: bool) -> ResponseError {
    if error == ProducerFenced && !knows_producer_fenced { InvalidProducerEpoch } else { error }
}

/// Clients from before TRANSACTION_ABORTABLE are told INVALID_TXN_STATE.
pub(crate) fn with_old_abortable(error: ResponseError, knows_abortable: bool) -> ResponseError {
    if error == TransactionAbortable && !knows_abortable { InvalidTxnState } else { error }
}
