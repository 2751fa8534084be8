//! `/api/VERB`: the path picks a `Command`, and the body has its fields.

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::header::ACCEPT;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use server::{Error, Handle};
use sim_core::Command;

use super::{openapi, text};
use crate::verbs::{VERBS, Verb};

const MAX_BODY_BYTES: usize = 64 << 10;

pub(super) struct Failure(pub StatusCode, pub String);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::NeverFired(_) => StatusCode::REQUEST_TIMEOUT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error.to_string())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    after: Option<u64>,
}

pub(super) fn routes(handle: Handle) -> Router {
    Router::new()
        .route("/api/openapi.json", get(async || Json(openapi::document())))
        .route("/api/{*verb}", any(run))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(handle)
}

async fn run(
    State(handle): State<Handle>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    parameters: Result<Query<Parameters>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Failure> {
    let verb = find_verb(&method, uri.path())?;
    let bad_request = |why: String| Failure(StatusCode::BAD_REQUEST, why);
    let body = body.map_err(|error| {
        Failure(error.status(), format!("{error}; a body may have {MAX_BODY_BYTES} bytes"))
    })?;
    let after = parameters
        .map_err(|error| bad_request(format!("{error}; fields go in a JSON body")))?
        .after;
    let fields: Value = match (body.trim_ascii(), after) {
        ([], None) => json!({}),
        ([], Some(after)) => json!({ "after": after }),
        (body, _) => serde_json::from_slice(body)
            .map_err(|error| bad_request(format!("the body is not JSON: {error}")))?,
    };
    let command: Command = serde_json::from_value(json!({ verb: fields }))
        .map_err(|error| bad_request(error.to_string()))?;
    let answer = handle.command_async(command).await?;
    Ok(match headers.get(ACCEPT) {
        Some(accepted) if accepted == "text/plain" => text::render(&answer).into_response(),
        _ => Json(answer).into_response(),
    })
}

fn find_verb(method: &Method, path: &str) -> Result<&'static str, Failure> {
    let Some(verb) = VERBS.iter().find(|verb| verb.path() == path) else {
        let paths: Vec<_> = VERBS.iter().map(Verb::path).collect();
        return Err(Failure(
            StatusCode::NOT_FOUND,
            format!("no route {path}. Valid choices: {}", paths.join(", ")),
        ));
    };
    if method == Method::POST || (method == Method::GET && verb.gives.is_some()) {
        return Ok(verb.name);
    }
    Err(Failure(StatusCode::METHOD_NOT_ALLOWED, format!("{path} takes POST")))
}
