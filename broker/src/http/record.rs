//! `/api/record`: what has happened, as a scenario file. It is no `Command`, since the cluster
//! knows nothing of scenarios.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::header::ACCEPT;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use replayer::record::Capture;
use serde::Deserialize;
use serde_json::{Value, json};
use server::Handle;

use super::api::Failure;

pub(crate) const PATH: &str = "/api/record";

/// Print what has happened as a scenario file.
#[derive(clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Range {
    /// Begin at this event. The file's steps say which events they tell of.
    #[arg(long, value_name = "SEQ")]
    pub from: Option<u64>,
    /// End after this event.
    #[arg(long, value_name = "SEQ")]
    pub to: Option<u64>,
}

pub(super) async fn answer(
    State(handle): State<Handle>,
    headers: HeaderMap,
    range: Result<Query<Range>, QueryRejection>,
) -> Result<Response, Failure> {
    let refused = |why: String| Failure(StatusCode::BAD_REQUEST, why);
    let Query(Range { from, to }) = range.map_err(|error| refused(error.to_string()))?;
    let capture = handle.inspect_async(Capture::of).await?;
    let write = move || capture.scenario(from.unwrap_or(0)..=to.unwrap_or(u64::MAX));
    let written = tokio::task::spawn_blocking(write).await;
    let written =
        written.map_err(|it| Failure(StatusCode::INTERNAL_SERVER_ERROR, it.to_string()))?;
    let scenario = written.map_err(|error| refused(error.to_string()))?;
    Ok(match headers.get(ACCEPT) {
        Some(accepted) if accepted == "text/plain" => scenario.into_response(),
        _ => Json(json!({ "scenario": scenario })).into_response(),
    })
}

/// Its entry in the API's description.
pub(super) fn operation() -> Value {
    let seq = |name| json!({ "name": name, "in": "query", "schema": { "type": "integer" } });
    json!({ "get": {
        "operationId": "record",
        "summary": "What has happened between two events, as a scenario file.",
        "parameters": [seq("from"), seq("to")],
        "responses": {
            "200": { "description": "The file in `scenario`, or by itself with `Accept: text/plain`." },
            "400": { "description": "Those events make no scenario. The error says why." },
        },
    } })
}
