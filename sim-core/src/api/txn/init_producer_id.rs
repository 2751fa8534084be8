//! InitProducerId. v3 carries the caller's own id and epoch; v4 knows PRODUCER_FENCED.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::{InitProducerIdRequest, InitProducerIdResponse};

use super::report;
use crate::api::errors::with_old_fencing;
use crate::api::prelude::*;
use crate::model::{CoordinatorKind, Producer, millis};
use crate::txn::{FencedBy, TxnError};

impl Api for InitProducerIdRequest {
    const ERRORS: &[ResponseError] = &[
        UnknownServerError,
        RequestTimedOut,
        CoordinatorLoadInProgress,
        CoordinatorNotAvailable,
        NotCoordinator,
        ClusterAuthorizationFailed,
        InvalidRequest,
        InvalidProducerEpoch,
        InvalidTransactionTimeout,
        ConcurrentTransactions,
        TransactionalIdAuthorizationFailed,
        ProducerFenced,
        TransactionAbortable,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<InitProducerIdResponse> {
        Reply(match init(&self, cluster, call) {
            Ok(producer) => InitProducerIdResponse::default()
                .with_producer_id(producer.id.0.into())
                .with_producer_epoch(producer.epoch.0),
            Err(error) => {
                let id = self.transactional_id.as_ref().map_or("", |id| id.as_str());
                self.refuse(report(cluster, call, id, &error, 4), call.version)
            }
        })
    }

    fn refuse(&self, error: ResponseError, version: i16) -> InitProducerIdResponse {
        InitProducerIdResponse::default()
            .with_error_code(with_old_fencing(error, version >= 4).code())
            .with_producer_epoch(-1)
    }

    fn succeeded(response: &InitProducerIdResponse) -> bool {
        response.error_code == 0
    }

    fn subject(&self, _: &Cluster) -> Subject {
        Subject {
            transactional_id: self.transactional_id.as_ref().map(|id| id.as_str().into()),
            ..Subject::default()
        }
    }
}

fn expected(request: &InitProducerIdRequest) -> Result<Option<Producer>, TxnError> {
    match (request.producer_id.0, request.producer_epoch) {
        (-1, -1) => Ok(None),
        (-1, _) | (_, -1) => {
            Err(TxnError::InvalidRequest("a producer id and its epoch must be given together"))
        }
        (id, epoch) => Ok(Some(Producer::new(id, epoch))),
    }
}

fn init(
    request: &InitProducerIdRequest,
    cluster: &mut Cluster,
    call: &Call,
) -> Result<Producer, TxnError> {
    let expected = expected(request)?;
    let Some(id) = &request.transactional_id else {
        return Ok(cluster.new_producer());
    };
    TxnError::check_id(id)?;
    let (asked, max) = (request.transaction_timeout_ms, cluster.settings().transaction_max_timeout);
    if asked <= 0 || millis(asked) > max {
        return Err(TxnError::InvalidTimeout { asked, max: max.as_millis() });
    }
    cluster.check_coordinator(call, CoordinatorKind::Transaction, id)?;
    let caller = FencedBy::Client(call.origin.client_id.clone());
    cluster.with_transaction(id, |all, cx| all.init(cx, asked, expected, caller))
}
