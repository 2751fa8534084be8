//! DeleteGroups.

use std::collections::BTreeSet;

use kafka_protocol::messages::delete_groups_response::DeletableGroupResult;
use kafka_protocol::messages::{DeleteGroupsRequest, DeleteGroupsResponse, GroupId};

use super::fields::{group_subject, name};
use super::{check_group_coordinator, check_group_log};
use crate::api::failure::outcome;
use crate::api::prelude::*;

impl Api for DeleteGroupsRequest {
    const ERRORS: &[ResponseError] = errors![GroupIdNotFound, NonEmptyGroup];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<DeleteGroupsResponse> {
        Reply(response(&self, |id| {
            let group = name(id);
            let result = check_group_coordinator(cluster, call, &group)
                .and_then(|()| check_group_log(cluster, &group))
                .and_then(|()| Ok(cluster.with_groups(|groups| groups.delete(&group))?));
            outcome(cluster, call, result, About::group(&group))
        }))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> DeleteGroupsResponse {
        response(self, |_| error.code())
    }

    fn succeeded(response: &DeleteGroupsResponse) -> bool {
        response.results.iter().any(|result| result.error_code == 0)
    }

    fn subject(&self, _: &Cluster) -> Subject {
        group_subject(self.groups_names.first().map(|id| &id.0))
    }
}

/// A group that is named twice is answered once.
fn response(
    request: &DeleteGroupsRequest,
    mut code: impl FnMut(&GroupId) -> i16,
) -> DeleteGroupsResponse {
    let mut seen = BTreeSet::new();
    let results = request.groups_names.iter().filter(|&id| seen.insert(id)).map(|id| {
        DeletableGroupResult::default().with_group_id(id.clone()).with_error_code(code(id))
    });
    DeleteGroupsResponse::default().with_results(results.collect())
}
