//! FindCoordinator. v1 adds transactional ids; v4 asks for many keys at once.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::find_coordinator_response::Coordinator;
use kafka_protocol::messages::{FindCoordinatorRequest, FindCoordinatorResponse};
use kafka_protocol::protocol::StrBytes;

use crate::api::prelude::*;
use crate::model::CoordinatorKind;

impl Api for FindCoordinatorRequest {
    const ERRORS: &[ResponseError] = &[
        CoordinatorNotAvailable,
        CoordinatorLoadInProgress,
        NotCoordinator,
        GroupAuthorizationFailed,
        TransactionalIdAuthorizationFailed,
        InvalidRequest,
        UnknownServerError,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<FindCoordinatorResponse> {
        Reply(respond(&self, call.version, |key| {
            let Some(kind) = kind(&self) else {
                let reason = format!(
                    "key type {} is not a group (0) or a transactional id (1)",
                    self.key_type
                );
                return not_found(cluster.refuse(call, InvalidRequest, &reason, About::default()));
            };
            match cluster.find_coordinator(kind, key) {
                Ok(node) => {
                    let address = cluster.nodes().address(node, call.origin.listener);
                    Coordinator::default()
                        .with_node_id(node.0.into())
                        .with_host(text(&address.host))
                        .with_port(address.port.into())
                }
                Err(error) => {
                    not_found(cluster.refuse(call, error.code(), &error, about(kind, key)))
                }
            }
        }))
    }

    fn refuse(&self, error: ResponseError, version: i16) -> FindCoordinatorResponse {
        respond(self, version, |_| not_found(error.code()))
    }

    fn subject(&self, _: &Cluster) -> Subject {
        let key = self.coordinator_keys.first().unwrap_or(&self.key);
        let About { transactional_id, group, .. } =
            kind(self).map(|kind| about(kind, key)).unwrap_or_default();
        Subject { transactional_id, group, ..Subject::default() }
    }
}

fn kind(request: &FindCoordinatorRequest) -> Option<CoordinatorKind> {
    match request.key_type {
        0 => Some(CoordinatorKind::Group),
        1 => Some(CoordinatorKind::Transaction),
        _ => None,
    }
}

fn about(kind: CoordinatorKind, key: &str) -> About {
    match kind {
        CoordinatorKind::Group => About::group(key),
        CoordinatorKind::Transaction => About::transaction(key),
    }
}

fn not_found(error_code: i16) -> Coordinator {
    Coordinator::default().with_error_code(error_code).with_node_id((-1).into()).with_port(-1)
}

fn respond(
    request: &FindCoordinatorRequest,
    version: i16,
    mut find: impl FnMut(&StrBytes) -> Coordinator,
) -> FindCoordinatorResponse {
    if version >= 4 {
        let found = request.coordinator_keys.iter().map(|key| find(key).with_key(key.clone()));
        return FindCoordinatorResponse::default().with_coordinators(found.collect());
    }
    let Coordinator { error_code, node_id, host, port, .. } = find(&request.key);
    FindCoordinatorResponse::default()
        .with_error_code(error_code)
        .with_node_id(node_id)
        .with_host(host)
        .with_port(port)
}
