//! Keeps web pages out. A browser will send a request to loopback for any site that asks.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::api::Failure;

const ALWAYS_ALLOWED: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

pub(super) async fn admit(
    State(allowed_hosts): State<Arc<[String]>>,
    request: Request,
    next: Next,
) -> Response {
    match check(&request, &allowed_hosts) {
        Ok(()) => next.run(request).await,
        Err(why) => Failure(StatusCode::FORBIDDEN, why).into_response(),
    }
}

fn check(request: &Request, allowed_hosts: &[String]) -> Result<(), String> {
    let header =
        |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));

    // A site can point its own name at loopback, and is then of the same origin.
    let host = header(HOST.as_str()).unwrap_or_default();
    let authority =
        host.parse::<Authority>().map_err(|_| "the Host header is missing or malformed")?;
    let name = authority.host().trim_matches(['[', ']']);
    let mut allowed = allowed_hosts.iter().map(String::as_str).chain(ALWAYS_ALLOWED);
    if !allowed.any(|allowed| allowed == "*" || allowed.eq_ignore_ascii_case(name)) {
        return Err(format!(
            "host {name:?} is not allowed; start with --control-allow-host {name} to allow it"
        ));
    }

    // Other sites may link to the page or embed it, which tells them nothing.
    let opens_page = request.method() == Method::GET
        && request.uri().path() == "/"
        && header("sec-fetch-mode") == Some("navigate");
    let foreign_origin = header(ORIGIN.as_str())
        .is_some_and(|origin| origin.split_once("://").map(|(_, rest)| rest) != Some(host));
    let foreign_site = matches!(header("sec-fetch-site"), Some("cross-site" | "same-site"));
    if (foreign_origin || foreign_site) && !opens_page {
        return Err("requests from other web origins are refused".into());
    }
    Ok(())
}
