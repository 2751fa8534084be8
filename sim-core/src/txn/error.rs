//! The transaction coordinator's refusals.

use std::fmt;

use super::{FencedBy, Fencing};
use crate::model::{CoordinatorError, Outcome, Producer, ProducerId, TransactionState};

/// Why the coordinator changed nothing. `api/` picks the code, which depends on the version.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum TxnError {
    #[error("{0}")]
    InvalidRequest(&'static str),
    #[error("the timeout is {asked} ms, and must be from 1 to transaction.max.timeout.ms, {max}")]
    InvalidTimeout { asked: i32, max: u128 },
    #[error(transparent)]
    Coordinator(#[from] CoordinatorError),
    #[error("the coordinator does not know the id: it was never initialised, or has expired")]
    UnknownId,
    #[error("the id belongs to producer {current}, not {received}")]
    WrongProducerId { received: ProducerId, current: ProducerId },
    #[error("got {received}, expected {current}{}", Because(cause.as_ref()))]
    Fenced { received: Producer, current: Producer, cause: Option<Fencing> },
    #[error("the markers of the last {0} are still being written")]
    MarkersPending(Outcome),
    #[error("the last change to the id is not replicated yet")]
    Unreplicated,
    #[error("cannot {outcome} in state {state}")]
    InvalidState { state: TransactionState, outcome: Outcome },
    #[error("the partition is not part of the transaction, whose state is {0}")]
    NotInTransaction(TransactionState),
}

impl TxnError {
    pub fn check_id(id: &str) -> Result<(), Self> {
        if id.is_empty() {
            Err(Self::InvalidRequest("the transactional id is empty"))
        } else {
            Ok(())
        }
    }
}

struct Because<'a>(Option<&'a Fencing>);

impl fmt::Display for Because<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |fencing| write!(f, "; {fencing}"))
    }
}

impl fmt::Display for Fencing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "epoch {} was fenced ", self.victim.epoch)?;
        match &self.by {
            FencedBy::Client(client) => write!(f, "when client {client:?} took the id"),
            FencedBy::Timeout => f.write_str("because its transaction timed out"),
            FencedBy::Command => f.write_str("by the fence command"),
        }
    }
}
