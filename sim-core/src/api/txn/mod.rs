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
use crate::cluster::Cluster;
use crate::model::{About, Call, CoordinatorKind, Subject};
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

fn check_coordinator(cluster: &mut Cluster, call: &Call, id: &str) -> Result<(), TxnError> {
    TxnError::check_id(id)?;
    Ok(cluster.check_coordinator(call, CoordinatorKind::Transaction, id)?)
}

/// Records the refusal. `first_with_fenced` is the API's first version that knows PRODUCER_FENCED.
fn report(
    cluster: &mut Cluster,
    call: &Call,
    id: &str,
    error: &TxnError,
    first_with_fenced: i16,
) -> ResponseError {
    let code = with_old_fencing(error.code(), call.version >= first_with_fenced);
    cluster.refuse(call, code, error, About::transaction(id));
    code
}

fn subject_of(id: &str) -> Subject {
    Subject { transactional_id: Some(id.into()), ..Subject::default() }
}
