//! What was sent and what came back, in a form that does not depend on the broker.
//!
//! `$` starts a name that is private to the history, `pid#1` and the like stand for ids that the
//! broker chose, and `t+5` is a time 5 ms after the history's own zero.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

// What stands in the place of a reply.
pub const WAITING: &str = "waiting";
pub const SILENCE: &str = "no reply, as asked";
pub const HUNG_UP: &str = "connection closed";
pub const NEVER_ANSWERED: &str = "never answered";

/// A transaction with this timeout is meant to time out. All others outlast the history.
pub const SHORT_TIMEOUT_MS: i64 = 1500;
pub const LONG_TIMEOUT_MS: i64 = 600_000;

/// Every topic that a history can create.
pub const TOPICS: [&str; 4] = ["$a", "$b", "$c", "$d"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub api: String,
    pub version: i16,
    pub client: String,
    pub body: Value,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Step {
    Send(Request),
    /// Waits while this transactional id has a transaction open with the short timeout.
    AwaitTimeout(String),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub reply: Value,
    /// Replies that this step set free, by the number of the step that was parked.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub released: BTreeMap<usize, Value>,
}

/// A history as one broker played it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Transcript {
    pub steps: Vec<Step>,
    pub outcomes: Vec<Outcome>,
    /// The machine was so slow that a transaction may have timed out before it was meant to.
    #[serde(default)]
    pub overran: bool,
}

impl Request {
    /// The client id of all but the members of a classic group.
    pub const CLIENT: &str = "client";
    pub fn new(api: &str, version: i16, body: Value) -> Self {
        Self { api: api.into(), version, client: Self::CLIENT.into(), body }
    }
}

impl Step {
    pub fn api(&self) -> &str {
        match self {
            Self::Send(request) => &request.api,
            Self::AwaitTimeout(_) => "AwaitTimeout",
        }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} v{} {}", self.api, self.version, compact(&self.body))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Send(request) => request.fmt(f),
            Self::AwaitTimeout(id) => write!(f, "wait until the transaction of {id} times out"),
        }
    }
}

/// JSON without quotes, cut to a length that can be read.
pub fn compact(value: &Value) -> String {
    let text = value.to_string().replace("\"\"", "''").replace('"', "").replace(',', " ");
    match text.char_indices().nth(700) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Every error code in a reply, at any depth, in order.
pub fn error_codes(reply: &Value) -> Vec<i64> {
    match reply {
        Value::Array(items) => items.iter().flat_map(error_codes).collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, value)| match value.as_i64() {
                Some(code) if name.ends_with("ErrorCode") => vec![code],
                _ => error_codes(value),
            })
            .collect(),
        _ => Vec::new(),
    }
}
