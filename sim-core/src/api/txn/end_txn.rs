//! EndTxn: answered once the outcome is decided, before any marker is written.
//! v2 knows PRODUCER_FENCED; v5 raises the epoch and returns it.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{EndTxnRequest, EndTxnResponse};

use super::{COORDINATOR_ERRORS, subject_of};
use crate::api::Api;
use crate::api::errors::with_old_fencing;
use crate::cluster::Cluster;
use crate::model::{Call, Outcome, Producer, Subject};
use crate::txn::TransactionVersion;

impl Api for EndTxnRequest {
    const ERRORS: &[ResponseError] = COORDINATOR_ERRORS;

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Option<EndTxnResponse> {
        let id = &self.transactional_id;
        let producer = Producer::new(self.producer_id.0, self.producer_epoch);
        let version = TransactionVersion::of_request(call.version, 5);
        let ended = cluster.check_transaction_coordinator(call, id).and_then(|()| {
            cluster.end_transaction(id, producer, Outcome::of(self.committed), version)
        });
        Some(match ended {
            Ok(next) => EndTxnResponse::default()
                .with_producer_id(next.id.0.into())
                .with_producer_epoch(next.epoch.0),
            Err(error) => {
                self.refuse(cluster.refuse_transaction(call, id, &error, 2), call.version)
            }
        })
    }

    fn refuse(&self, error: ResponseError, version: i16) -> EndTxnResponse {
        EndTxnResponse::default().with_error_code(with_old_fencing(error, version >= 2).code())
    }

    fn succeeded(response: &EndTxnResponse) -> bool {
        response.error_code == 0
    }

    fn subject(&self, cluster: &Cluster) -> Subject {
        let transaction = cluster.transactions.get(self.transactional_id.as_str());
        let partitions =
            transaction.into_iter().flat_map(|transaction| transaction.partitions.keys());
        Subject {
            outcome: Some(Outcome::of(self.committed)),
            partitions: partitions.map(|partition| (partition.clone(), None)).collect(),
            ..subject_of(&self.transactional_id)
        }
    }
}
