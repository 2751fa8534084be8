//! IncrementalAlterConfigs: sets, deletes, appends to or subtracts from single settings.

use kafka_protocol::messages::incremental_alter_configs_request::AlterConfigsResource;
use kafka_protocol::messages::incremental_alter_configs_response::AlterConfigsResourceResponse;
use kafka_protocol::messages::{IncrementalAlterConfigsRequest, IncrementalAlterConfigsResponse};

use super::alter::{Alteration, Edit, alter_all};
use super::resource;
use crate::api::prelude::*;

impl Api for IncrementalAlterConfigsRequest {
    const ERRORS: &[ResponseError] = super::CONTROLLER_ERRORS;

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Self::Response> {
        let alterations: Vec<Alteration> = self.resources.iter().map(alteration).collect();
        let outcomes = alter_all(&alterations, self.validate_only, cluster, call);
        let results = (self.resources.iter().zip(outcomes))
            .map(|(resource, (code, message))| result(resource, code).with_error_message(message));
        Reply(IncrementalAlterConfigsResponse::default().with_responses(results.collect()))
    }

    fn refuse(&self, error: ResponseError, _version: i16) -> Self::Response {
        let results = self.resources.iter().map(|resource| result(resource, error.code()));
        IncrementalAlterConfigsResponse::default().with_responses(results.collect())
    }

    fn succeeded(response: &Self::Response) -> bool {
        response.responses.iter().any(|resource| resource.error_code == 0)
    }

    fn subject(&self, _cluster: &Cluster) -> Subject {
        resource::subject(self.resources.iter().map(|r| (r.resource_type, &*r.resource_name)))
    }
}

fn alteration(resource: &AlterConfigsResource) -> Alteration<'_> {
    let edits = resource.configs.iter().map(|config| Edit {
        name: &config.name,
        operation: config.config_operation,
        value: config.value.as_deref(),
    });
    Alteration {
        resource_type: resource.resource_type,
        name: &resource.resource_name,
        edits: edits.collect(),
        replaces: false,
    }
}

fn result(resource: &AlterConfigsResource, error_code: i16) -> AlterConfigsResourceResponse {
    AlterConfigsResourceResponse::default()
        .with_resource_type(resource.resource_type)
        .with_resource_name(resource.resource_name.clone())
        .with_error_code(error_code)
}
