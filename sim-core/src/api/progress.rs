//! What becomes of a request once its handler has run. Handlers say it, and `machine` does it.

use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ProduceRequest;

use super::Api;
use super::data::{ParkedFetch, ParkedProduce};
use super::encode::encode;
use super::errors::Code;
use super::row_for;
use crate::cluster::{Cluster, PendingState};
use crate::model::{About, Call, CoordinatorError, ErrorName, Frame, Subject, TopicPartition};

pub(crate) enum Progress<Response = Encoded> {
    Reply(Response),
    /// As with `acks=0`.
    NoReply,
    /// Closes the connection, which is the only way to refuse a write with `acks=0`.
    Close,
    /// The same, with a warning, for a request that Kafka cannot answer.
    HangUp(String),
    Wait(Wait),
    /// Its group keeps it, and answers it once.
    Held,
}

#[derive(Clone, Debug)]
pub(crate) struct Encoded {
    pub frame: Frame,
    /// Only then may an `--after` rule fire.
    pub took_effect: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Wait {
    pub waiting: Waiting,
    /// A change to any of these may end the wait.
    pub watches: Vec<TopicPartition>,
    pub at_most: Duration,
}

#[derive(Clone, Debug)]
pub(crate) enum Waiting {
    /// For enough bytes.
    Fetch(ParkedFetch),
    /// For followers.
    Produce(ParkedProduce),
    /// For the followers of a coordinator's log, with the reply that is then due.
    Coordinator(Vec<PendingState>, Encoded),
    /// To be served again from the start.
    Retry,
}

impl Progress {
    /// Holds a reply back until what its coordinator wrote is replicated.
    pub(super) fn after(self, pending: Vec<PendingState>) -> Self {
        match (self, pending.iter().map(|state| state.timeout).min()) {
            (Self::Reply(reply), Some(at_most)) => {
                let watches = pending.iter().map(|state| state.partition.clone()).collect();
                Self::Wait(Wait { waiting: Waiting::Coordinator(pending, reply), watches, at_most })
            }
            (progress, _) => progress,
        }
    }
}

impl Waiting {
    pub fn is_over(&mut self, cluster: &Cluster, call: &Call) -> bool {
        match self {
            Self::Fetch(fetch) => fetch.is_ready(cluster.topics(), call),
            Self::Produce(produce) => produce.settle(cluster, call.node),
            Self::Coordinator(pending, _) => {
                pending.retain(|state| cluster.check_replicated(state).is_err());
                !matches!(
                    pending.first().map(|state| cluster.check_replicated(state)),
                    Some(Err(CoordinatorError::Unreplicated(_)))
                )
            }
            Self::Retry => false,
        }
    }

    /// Answers with whatever there is now. `None` asks for the request to be served again.
    pub fn finish(self, cluster: &mut Cluster, call: &Call) -> Option<Progress> {
        match self {
            Self::Fetch(fetch) => Some(fetch.finish(cluster, call)),
            Self::Produce(produce) => {
                Some(reply::<ProduceRequest>(call, &produce.finish(cluster, call)))
            }
            Self::Coordinator(pending, reply) => {
                let Err(error) =
                    pending.iter().try_for_each(|state| cluster.check_replicated(state))
                else {
                    return Some(Progress::Reply(reply));
                };
                let row = row_for(call);
                let Subject { transactional_id, group, .. } =
                    (row.subject)(cluster, call).unwrap_or_default();
                cluster.refuse(
                    call,
                    error.code(),
                    &error,
                    About { transactional_id, group, partition: None },
                );
                Some((row.refuse)(call, error.code()))
            }
            Self::Retry => None,
        }
    }
}

/// Decodes a request, handles it, and encodes its reply.
pub(super) fn serve<A: Api>(cluster: &mut Cluster, call: &Call) -> Progress {
    match read::<A>(call).map_or_else(Progress::HangUp, |request| request.handle(cluster, call)) {
        Progress::Reply(response) => {
            reply::<A>(call, &response).after(cluster.take_pending_state())
        }
        Progress::NoReply => Progress::NoReply,
        Progress::Close => Progress::Close,
        Progress::HangUp(cause) => Progress::HangUp(cause),
        Progress::Wait(wait) => Progress::Wait(wait),
        Progress::Held => Progress::Held,
    }
}

/// Answers with an error, and does nothing else.
pub(super) fn refuse<A: Api>(call: &Call, error: ResponseError) -> Progress {
    match read::<A>(call) {
        Ok(request) if request.expects_reply() => encoded(
            call,
            encode(call.correlation_id, &request.refuse(error, call.version), call.version),
            false,
        ),
        Ok(_) => Progress::HangUp(format!(
            "{} with acks=0 failed with {}",
            call.api,
            ErrorName::from(error)
        )),
        Err(cause) => Progress::HangUp(cause),
    }
}

pub(super) fn read<A: Api>(call: &Call) -> Result<A, String> {
    let Call { api, version, body, .. } = call;
    A::read(body, *version).map_err(|cause| format!("{api} v{version} is malformed: {cause}"))
}

pub(super) fn reply<A: Api>(call: &Call, response: &A::Response) -> Progress {
    encoded(call, encode(call.correlation_id, response, call.version), A::succeeded(response))
}

pub(super) fn encoded(call: &Call, frame: Result<Frame, String>, took_effect: bool) -> Progress {
    match frame {
        Ok(frame) => Progress::Reply(Encoded { frame, took_effect }),
        Err(cause) => Progress::HangUp(format!("{}: {cause}", call.api)),
    }
}
