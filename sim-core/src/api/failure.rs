//! An error code with the reason for it, which goes to the event log.

use std::fmt::Display;

use kafka_protocol::ResponseError::{self, *};
use kafka_protocol::messages::ApiKey;
use kafka_protocol::protocol::StrBytes;

use super::errors::Code;
use super::{Api, Progress};
use crate::cluster::{Cluster, WriteError};
use crate::log::AppendError;
use crate::model::{About, Call};

/// A reason may quote a value of any length, and old versions cannot carry a long message.
const MAX_MESSAGE_CHARS: usize = 1000;

#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub error: ResponseError,
    pub reason: String,
}

impl<E: Code> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error.code(), error.message())
    }
}

impl Failure {
    pub fn new(error: ResponseError, reason: impl Display) -> Self {
        Self { error, reason: reason.to_string().chars().take(MAX_MESSAGE_CHARS).collect() }
    }

    pub fn invalid_request(reason: impl Display) -> Self {
        Self::new(InvalidRequest, reason)
    }

    pub fn invalid_config(reason: impl Display) -> Self {
        Self::new(InvalidConfig, reason)
    }

    pub fn unknown_topic(name: &str) -> Self {
        Self::new(UnknownTopicOrPartition, format!("The topic '{name}' does not exist."))
    }

    pub fn repeated(name: impl Display) -> Self {
        Self::invalid_request(format!("the request names {name} more than once"))
    }

    /// A partition sees only that an epoch is old, so this adds who fenced it.
    pub fn of_write(error: &WriteError, cluster: &Cluster, transactional_id: Option<&str>) -> Self {
        if let WriteError::Append(AppendError::StaleEpoch { received, .. }) = error
            && let Some(transaction) =
                transactional_id.and_then(|id| cluster.transactions().get(id))
            && let Some(fencing) = transaction.fencing_of(*received)
        {
            return Self::new(error.code(), format!("{error}; {fencing}"));
        }
        Self::new(error.code(), error)
    }

    /// Records the refusal, unless every healthy group gets it in a rebalance, and gives its code.
    pub fn report(&self, cluster: &mut Cluster, call: &Call, about: About) -> i16 {
        match self.error {
            MemberIdRequired => self.error.code(),
            RebalanceInProgress if call.api != ApiKey::OffsetCommit => self.error.code(),
            _ => cluster.refuse(call, self.error, &self.reason, about),
        }
    }

    /// The same, for a reply that carries the reason too.
    pub fn report_with_message(
        &self,
        cluster: &mut Cluster,
        call: &Call,
    ) -> (i16, Option<StrBytes>) {
        (self.report(cluster, call, About::default()), Some(self.reason.clone().into()))
    }
}

/// The code for a result: zero, or a refusal that is recorded.
pub(super) fn outcome(
    cluster: &mut Cluster,
    call: &Call,
    result: Result<(), impl Into<Failure>>,
    about: About,
) -> i16 {
    result.map_or_else(|error| error.into().report(cluster, call, about), |()| 0)
}

/// Records the refusal, and gives the reply in which everything fails.
pub(super) fn refuse_all<A: Api>(
    request: &A,
    cluster: &mut Cluster,
    call: &Call,
    failure: &Failure,
) -> Progress<A::Response> {
    failure.report(cluster, call, About::default());
    Progress::Reply(request.refuse(failure.error, call.version))
}
