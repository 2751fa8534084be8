//! AddOffsetsToTxn: adds the group's partition of the offsets topic. v2 knows PRODUCER_FENCED.

use kafka_protocol::messages::{AddOffsetsToTxnRequest, AddOffsetsToTxnResponse};

use super::check_coordinator;
use super::report;
use super::{COORDINATOR_ERRORS, subject_of};
use crate::api::errors::with_old_fencing;
use crate::api::prelude::*;
use crate::model::{CoordinatorKind, Producer};

impl Api for AddOffsetsToTxnRequest {
    const ERRORS: &[ResponseError] = COORDINATOR_ERRORS;

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<AddOffsetsToTxnResponse> {
        let id = &self.transactional_id;
        let producer = Producer::new(self.producer_id.0, self.producer_epoch);
        let partition = cluster.coordinator_partition(CoordinatorKind::Group, &self.group_id);
        let added = check_coordinator(cluster, call, id)
            .and_then(|()| cluster.add_to_transaction(id, producer, &[partition]));
        Reply(match added {
            Ok(()) => AddOffsetsToTxnResponse::default(),
            Err(error) => self.refuse(report(cluster, call, id, &error, 2), call.version),
        })
    }

    fn refuse(&self, error: ResponseError, version: i16) -> AddOffsetsToTxnResponse {
        AddOffsetsToTxnResponse::default()
            .with_error_code(with_old_fencing(error, version >= 2).code())
    }

    fn succeeded(response: &AddOffsetsToTxnResponse) -> bool {
        response.error_code == 0
    }

    fn subject(&self, _: &Cluster) -> Subject {
        Subject { group: Some(self.group_id.as_str().into()), ..subject_of(&self.transactional_id) }
    }
}
