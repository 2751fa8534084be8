//! ApiVersions. v3 adds features; v4 allows a supported range to start at 0.

use kafka_protocol::ResponseError::{self, InvalidRequest, UnsupportedVersion};
use kafka_protocol::messages::api_versions_response::{
    ApiVersion, FinalizedFeatureKey, SupportedFeatureKey,
};
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, ApiVersionsResponse};

use super::encode::encode;
use super::{ApiRow, api_table};
use crate::api::prelude::*;
use crate::model::Frame;

impl Api for ApiVersionsRequest {
    const ERRORS: &[ResponseError] = &[InvalidRequest, UnsupportedVersion];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<ApiVersionsResponse> {
        if call.version >= 3
            && !(is_label(&self.client_software_name) && is_label(&self.client_software_version))
        {
            let reason = "the client's software name or version is empty or has illegal characters";
            cluster.refuse(call, InvalidRequest, &reason, About::default());
            return Reply(self.refuse(InvalidRequest, call.version));
        }
        // Name, supported range, finalized level.
        let features = [
            ("eligible.leader.replicas.version", 0, 1, 1),
            ("group.version", 0, 1, 1),
            ("metadata.version", 7, 30, 30),
            ("transaction.version", 0, 2, cluster.settings().transaction_version),
        ];
        let supported = features.iter().filter(|(_, min, ..)| *min > 0 || call.version >= 4).map(
            |&(name, min, max, _)| {
                SupportedFeatureKey::default()
                    .with_name(name.into())
                    .with_min_version(min)
                    .with_max_version(max)
            },
        );
        let finalized = features.iter().map(|&(name, .., level)| {
            FinalizedFeatureKey::default()
                .with_name(name.into())
                .with_min_version_level(level)
                .with_max_version_level(level)
        });
        let response = ApiVersionsResponse::default()
            .with_api_keys(api_table().map(advertised).collect())
            .with_supported_features(supported.collect())
            .with_finalized_features_epoch(1)
            .with_finalized_features(finalized.collect());
        Reply(response)
    }

    fn refuse(&self, error: ResponseError, _: i16) -> ApiVersionsResponse {
        match error {
            UnsupportedVersion => own_versions(),
            _ => ApiVersionsResponse::default().with_error_code(error.code()),
        }
    }
}

/// Tells a client that opened with too new a version which one to use.
pub(crate) fn unsupported_version(correlation_id: i32) -> Result<Frame, String> {
    encode(correlation_id, &own_versions(), 0)
}

fn own_versions() -> ApiVersionsResponse {
    let own = api_table().filter(|row| row.api == ApiKey::ApiVersions).map(advertised);
    ApiVersionsResponse::default()
        .with_error_code(UnsupportedVersion.code())
        .with_api_keys(own.collect())
}

/// Like Kafka, we list Produce from v0 and serve it from v3: librdkafka stops compressing otherwise.
fn advertised(row: &ApiRow) -> ApiVersion {
    let min = if row.api == ApiKey::Produce { 0 } else { row.min };
    ApiVersion::default().with_api_key(row.api.0).with_min_version(min).with_max_version(row.max)
}

fn is_label(text: &str) -> bool {
    !text.is_empty()
        && text.trim_matches(['.', '-']) == text
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '.' || c == '-')
}
