//! `/api/VERB`: the path picks a `Command`, and the body has its fields.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use axum::body::{Body, to_bytes};
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::header::ACCEPT;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use serde_json::value::RawValue;
use serde_json::{Map, json};
use server::{Error, Handle};
use sim_core::{Command, MAX_RECORDS_BYTES};

use super::{openapi, text};
use crate::verbs::{Type, VERBS, Verb};

const MAX_BODY_BYTES: usize = 64 << 10;
/// Written as a JSON string, the text of a records file can double.
const MAX_BODY_WITH_RECORDS: usize = 2 * MAX_RECORDS_BYTES + MAX_BODY_BYTES;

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

pub(super) fn routes(handle: Handle) -> Router {
    Router::new()
        .route("/api/openapi.json", get(async || Json(openapi::document())))
        .route("/api/{*verb}", any(run))
        .with_state(handle)
}

async fn run(
    State(handle): State<Handle>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    query: Result<Query<Vec<(String, String)>>, QueryRejection>,
    body: Body,
) -> Result<Response, Failure> {
    let verb = find_verb(&method, uri.path())?;
    let takes_records = verb.fields().any(|field| field.is_records());
    let limit = if takes_records { MAX_BODY_WITH_RECORDS } else { MAX_BODY_BYTES };
    let body = to_bytes(body, limit).await.map_err(|error| {
        Failure(StatusCode::PAYLOAD_TOO_LARGE, format!("{error}; a body may have {limit} bytes"))
    })?;
    let command = (query.map_err(anyhow::Error::from))
        .and_then(|Query(query)| read_command(verb, query, &body))
        .map_err(|error| Failure(StatusCode::BAD_REQUEST, format!("{error:#}")))?;
    let answer = handle.command_async(command).await?;
    Ok(match headers.get(ACCEPT) {
        Some(accepted) if accepted == "text/plain" => text::render(&answer).into_response(),
        _ => Json(answer).into_response(),
    })
}

fn read_command(verb: &Verb, query: Vec<(String, String)>, body: &[u8]) -> anyhow::Result<Command> {
    ensure!(query.is_empty() || verb.gives.is_some(), "fields go in a JSON body, not in the query");
    let field = |name: &str| verb.fields().find(|field| field.name == name);
    let mut fields = Map::new();
    for (name, text) in query {
        let is_text = field(&name).is_none_or(|field| Type::of(field.schema).kind() == "string");
        let parsed = serde_json::from_str(&text).ok().filter(|_| !is_text);
        fields.insert(name, parsed.unwrap_or(text.into()));
    }
    let body: BTreeMap<String, &RawValue> = match body.trim_ascii() {
        [] => BTreeMap::new(),
        body => serde_json::from_slice(body).context("the body is not JSON with named fields")?,
    };
    for (name, json) in body {
        // A list of records stays text, so that `10.50` and long numbers are stored as written.
        let is_list = field(&name).is_some_and(|it| it.is_records()) && json.get().starts_with('[');
        let value = if is_list { json.get().into() } else { serde_json::from_str(json.get())? };
        fields.insert(name, value);
    }
    Ok(serde_json::from_value(json!({ verb.name: fields }))?)
}

fn find_verb(method: &Method, path: &str) -> Result<&'static Verb, Failure> {
    let Some(verb) = VERBS.iter().find(|verb| verb.path() == path) else {
        let paths: Vec<_> = VERBS.iter().map(Verb::path).collect();
        return Err(Failure(
            StatusCode::NOT_FOUND,
            format!("no route {path}. Valid choices: {}", paths.join(", ")),
        ));
    };
    if method == Method::POST || (method == Method::GET && verb.gives.is_some()) {
        return Ok(verb);
    }
    Err(Failure(StatusCode::METHOD_NOT_ALLOWED, format!("{path} takes POST")))
}
