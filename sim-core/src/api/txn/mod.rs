//! The transaction coordinator's APIs.

mod add_offsets_to_txn;
mod add_partitions_to_txn;
mod describe_transactions;
mod end_txn;
mod init_producer_id;
mod list_transactions;
mod write_txn_markers;

use kafka_protocol::ResponseError::{self, *};

use super::errors::{Code, with_old_fencing};
use crate::cluster::{Cluster, CoordinatorKind};
use crate::model::{About, Call, Subject};
use crate::txn::TxnError;

/// What AddOffsetsToTxn and EndTxn can be answered with.
const COORDINATOR_ERRORS: &[ResponseError] = &[
    UnknownServerError,
    RequestTimedOut,
    CoordinatorLoadInProgress,
    CoordinatorNotAvailable,
    NotCoordinator,
    GroupAuthorizationFailed,
    InvalidRequest,
    InvalidProducerEpoch,
    InvalidTxnState,
    InvalidProducerIdMapping,
    ConcurrentTransactions,
    TransactionalIdAuthorizationFailed,
    UnknownProducerId,
    ProducerFenced,
    TransactionAbortable,
];

impl Cluster {
    fn check_transaction_coordinator(&mut self, call: &Call, id: &str) -> Result<(), TxnError> {
        TxnError::check_id(id)?;
        Ok(self.check_coordinator(call, CoordinatorKind::Transaction, id)?)
    }

    /// `first_with_fenced` is the API's first version that knows PRODUCER_FENCED.
    fn refuse_transaction(
        &mut self,
        call: &Call,
        id: &str,
        error: &TxnError,
        first_with_fenced: i16,
    ) -> ResponseError {
        let code = with_old_fencing(error.code(), call.version >= first_with_fenced);
        self.refuse(call, code, error, About::transaction(id));
        code
    }
}

fn subject_of(id: &str) -> Subject {
    Subject { transactional_id: Some(id.into()), ..Subject::default() }
}
