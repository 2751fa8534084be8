//! From the coordinator's errors to Kafka's codes and to `Refused` events.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;

use crate::api::Api;
use crate::api::errors::Code;
use crate::cluster::Cluster;
use crate::group::GroupError;
use crate::model::{About, Call, Name, TopicPartition};

/// An error code and the reason for it.
#[derive(Debug)]
pub(super) struct Rejection {
    pub error: ResponseError,
    pub reason: String,
}

impl<E: Code> From<E> for Rejection {
    fn from(error: E) -> Self {
        Self { error: error.code(), reason: error.to_string() }
    }
}

impl Rejection {
    /// Answers that every healthy group gets in a rebalance.
    fn is_routine(&self, call: &Call) -> bool {
        match self.error {
            ResponseError::MemberIdRequired => true,
            ResponseError::RebalanceInProgress => call.api != ApiKey::OffsetCommit,
            _ => false,
        }
    }

    /// Records the refusal, and gives its code.
    pub fn report(&self, cluster: &mut Cluster, call: &Call, about: About) -> i16 {
        if self.is_routine(call) {
            return self.error.code();
        }
        cluster.refuse(call, self.error, &self.reason, about)
    }
}

pub(super) fn about_partition(group: &Name, partition: &TopicPartition) -> About {
    About { partition: Some(partition.clone()), ..About::group(group) }
}

/// The code for a result: zero, or a refusal that is recorded.
pub(super) fn outcome(
    cluster: &mut Cluster,
    call: &Call,
    result: Result<(), impl Into<Rejection>>,
    about: About,
) -> i16 {
    result.map_or_else(|error| error.into().report(cluster, call, about), |()| 0)
}

impl Code for GroupError {
    fn code(&self) -> ResponseError {
        use ResponseError::*;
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
            Self::CommitTooOld => UnsupportedVersion,
            Self::MetadataTooLarge { .. } => OffsetMetadataTooLarge,
            Self::Unstable(_) => UnstableOffsetCommit,
            Self::UnknownPartition => UnknownTopicOrPartition,
            Self::InvalidRequest(_) | Self::Repeats(_) => InvalidRequest,
            Self::UnknownAssignor(_) => UnsupportedAssignor,
            Self::InvalidRegex { .. } => InvalidRegularExpression,
            Self::Unforeseen(_) => UnknownServerError,
        }
    }
}

/// Each repeat is answered in full, so without a limit a small request could ask for any amount.
const MAX_REPEATS: usize = 4;

pub(super) fn limit_repeats(names: impl IntoIterator<Item = impl Ord>) -> Result<(), Rejection> {
    let mut names = Vec::from_iter(names);
    names.sort();
    if names.chunk_by(|a, b| a == b).all(|repeats| repeats.len() <= MAX_REPEATS) {
        return Ok(());
    }
    Err(GroupError::Repeats(MAX_REPEATS).into())
}

/// Records the refusal, and gives the reply in which everything fails.
pub(super) fn refuse_all<A: Api>(
    request: &A,
    cluster: &mut Cluster,
    call: &Call,
    rejection: Rejection,
) -> Option<A::Response> {
    rejection.report(cluster, call, About::default());
    Some(request.refuse(rejection.error, call.version))
}
