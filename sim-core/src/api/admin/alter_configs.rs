//! AlterConfigs, the older API: the settings that it does not name return to their defaults.

use kafka_protocol::messages::alter_configs_response::AlterConfigsResourceResponse;
use kafka_protocol::messages::{AlterConfigsRequest, AlterConfigsResponse};
use kafka_protocol::protocol::StrBytes;

use super::alter::{Alteration, Edit, SET, alter_all};
use super::resource;
use crate::api::prelude::*;

impl Api for AlterConfigsRequest {
    const ERRORS: &[ResponseError] = super::CONTROLLER_ERRORS;

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Self::Response> {
        Reply(response(&self, alter_all(&replacements(&self), self.validate_only, cluster, call)))
    }

    fn refuse(&self, error: ResponseError, _version: i16) -> Self::Response {
        response(self, std::iter::repeat((error.code(), None)))
    }

    fn succeeded(response: &Self::Response) -> bool {
        response.responses.iter().any(|resource| resource.error_code == 0)
    }

    fn subject(&self, _cluster: &Cluster) -> Subject {
        resource::subject(self.resources.iter().map(|r| (r.resource_type, &*r.resource_name)))
    }
}

fn replacements(request: &AlterConfigsRequest) -> Vec<Alteration<'_>> {
    let replacements = request.resources.iter().map(|resource| Alteration {
        resource_type: resource.resource_type,
        name: &resource.resource_name,
        edits: (resource.configs.iter())
            .map(|new| Edit { name: &new.name, operation: SET, value: new.value.as_deref() })
            .collect(),
        replaces: true,
    });
    replacements.collect()
}

fn response(
    request: &AlterConfigsRequest,
    outcomes: impl IntoIterator<Item = (i16, Option<StrBytes>)>,
) -> AlterConfigsResponse {
    let results = request.resources.iter().zip(outcomes).map(|(resource, (code, message))| {
        AlterConfigsResourceResponse::default()
            .with_resource_type(resource.resource_type)
            .with_resource_name(resource.resource_name.clone())
            .with_error_code(code)
            .with_error_message(message)
    });
    AlterConfigsResponse::default().with_responses(results.collect())
}
