//! ListConfigResources. Version 0 lists client metrics subscriptions, of which there are none, and
//! version 1 anything that has settings.

use kafka_protocol::messages::list_config_resources_response::ConfigResource;
use kafka_protocol::messages::{ListConfigResourcesRequest, ListConfigResourcesResponse};

use super::{Failure, refuse_all, resource};
use crate::api::prelude::*;

impl Api for ListConfigResourcesRequest {
    const ERRORS: &[ResponseError] =
        &[ResponseError::ClusterAuthorizationFailed, ResponseError::UnknownServerError];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Self::Response> {
        let asked = &self.resource_types;
        if let Some(&unknown) = asked.iter().find(|asked| !resource::TYPES.contains(asked)) {
            let error = ResponseError::UnsupportedVersion;
            let failure = Failure { error, ..resource::unknown_type(unknown) };
            return refuse_all(&self, cluster, call, &failure);
        }
        let is_wanted = |kind: &i8| call.version > 0 && (asked.is_empty() || asked.contains(kind));
        let resources = resource::TYPES.into_iter().rev().filter(is_wanted).flat_map(|kind| {
            names(kind, cluster).into_iter().map(move |name| {
                ConfigResource::default().with_resource_type(kind).with_resource_name(name.into())
            })
        });
        Reply(ListConfigResourcesResponse::default().with_config_resources(resources.collect()))
    }

    fn refuse(&self, error: ResponseError, _version: i16) -> Self::Response {
        ListConfigResourcesResponse::default().with_error_code(error.code())
    }
}

fn names(resource_type: i8, cluster: &Cluster) -> Vec<String> {
    match resource_type {
        resource::TOPIC => cluster.topics().iter().map(|topic| topic.name.to_string()).collect(),
        resource::BROKER | resource::BROKER_LOGGER => {
            cluster.nodes().all().map(|node| node.to_string()).collect()
        }
        resource::GROUP => {
            cluster.settings().given.configured_groups().map(|group| group.to_string()).collect()
        }
        _ => Vec::new(),
    }
}
