//! ListGroups: the groups that one node coordinates. v4: by state. v5: by type.

use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::{ListGroupsRequest, ListGroupsResponse};
use kafka_protocol::protocol::StrBytes;

use crate::api::failure::refuse_all;
use crate::api::prelude::*;
use crate::model::{CoordinatorError, CoordinatorKind};

impl Api for ListGroupsRequest {
    const ERRORS: &[ResponseError] = &[
        ResponseError::CoordinatorNotAvailable,
        ResponseError::CoordinatorLoadInProgress,
        ResponseError::UnknownServerError,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<ListGroupsResponse> {
        if cluster.is_loading_any(call.node, CoordinatorKind::Group) {
            return refuse_all(&self, cluster, call, &CoordinatorError::Loading.into());
        }
        let groups = cluster.groups().iter().filter(|(id, group)| {
            passes(&self.states_filter, |state| state.trim().eq_ignore_ascii_case(group.state()))
                && passes(&self.types_filter, |kind| kind.eq_ignore_ascii_case(group.kind()))
                && cluster.coordinates(call.node, CoordinatorKind::Group, id)
        });
        let groups = groups.map(|(id, group)| {
            ListedGroup::default()
                .with_group_id(text(id))
                .with_protocol_type(text(group.protocol_type().unwrap_or_default()))
                .with_group_state(group.state().into())
                .with_group_type(group.kind().into())
        });
        Reply(ListGroupsResponse::default().with_groups(groups.collect()))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> ListGroupsResponse {
        ListGroupsResponse::default().with_error_code(error.code())
    }

    fn succeeded(response: &ListGroupsResponse) -> bool {
        response.error_code == 0
    }
}

fn passes(filter: &[StrBytes], matches: impl Fn(&str) -> bool) -> bool {
    filter.is_empty() || filter.iter().any(|entry| matches(entry))
}
