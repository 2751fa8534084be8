//! EndTxn: answered once the outcome is decided, before any marker is written.
//! v2 knows PRODUCER_FENCED; v5 raises the epoch and returns it.

use kafka_protocol::messages::{EndTxnRequest, EndTxnResponse};

use super::check_coordinator;
use super::report;
use super::{COORDINATOR_ERRORS, subject_of};
use crate::api::errors::with_old_fencing;
use crate::api::prelude::*;
use crate::model::{Outcome, Producer};
use crate::txn::TransactionVersion;

impl Api for EndTxnRequest {
    const ERRORS: &[ResponseError] = COORDINATOR_ERRORS;

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<EndTxnResponse> {
        let id = &self.transactional_id;
        let producer = Producer::new(self.producer_id.0, self.producer_epoch);
        let version = TransactionVersion::of_request(call.version, 5);
        let outcome = Outcome::of(self.committed);
        let ended = check_coordinator(cluster, call, id).and_then(|()| {
            cluster.with_transaction(id, |all, cx| all.end(cx, producer, outcome, version))
        });
        Reply(match ended {
            Ok(next) => EndTxnResponse::default()
                .with_producer_id(next.id.0.into())
                .with_producer_epoch(next.epoch.0),
            Err(error) => self.refuse(report(cluster, call, id, &error, 2), call.version),
        })
    }

    fn refuse(&self, error: ResponseError, version: i16) -> EndTxnResponse {
        EndTxnResponse::default().with_error_code(with_old_fencing(error, version >= 2).code())
    }

    fn succeeded(response: &EndTxnResponse) -> bool {
        response.error_code == 0
    }

    fn subject(&self, cluster: &Cluster) -> Subject {
        let transaction = cluster.transactions().get(self.transactional_id.as_str());
        let partitions =
            transaction.into_iter().flat_map(|transaction| transaction.partitions.keys());
        Subject {
            outcome: Some(Outcome::of(self.committed)),
            partitions: partitions.map(|partition| (partition.clone(), None)).collect(),
            ..subject_of(&self.transactional_id)
        }
    }
}
