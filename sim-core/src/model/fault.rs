//! A request rule as users write it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{NodeId, Outcome, Span};

/// A request rule: which requests it matches, and what happens to them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Fault {
    /// The name to wait for, release and remove it by.
    pub name: String,
    /// A Kafka API such as EndTxn, several with commas between them, or `*` for all.
    #[schemars(extend("x-positional" = false))]
    pub api: String,
    /// Only requests with this transactional id; may contain `*`.
    pub transactional_id: Option<String>,
    /// Only requests for this group; may contain `*`.
    pub group: Option<String>,
    /// Only requests that name this topic, or end a transaction that wrote to it; may contain `*`.
    pub topic: Option<String>,
    /// Only requests that name this partition number.
    pub partition: Option<i32>,
    /// Only requests with this client.id; may contain `*`.
    pub client_id: Option<String>,
    /// Only requests sent to this node.
    pub node: Option<NodeId>,
    /// Only requests that came through this listener; the main one is 0.
    pub listener: Option<usize>,
    /// Only an EndTxn that asks for this outcome.
    pub outcome: Option<Outcome>,
    /// Let this many matching requests pass first.
    #[serde(default)]
    pub skip: u64,
    /// Fire this often. Default: once.
    pub times: Option<u64>,
    /// Fire until removed.
    #[serde(default)]
    pub always: bool,
    /// Fire on a matching request with this chance, from 0 to 1. The cluster's seed decides.
    pub probability: Option<f64>,
    /// Act on the reply of a request that took effect, and not before it does.
    #[serde(default)]
    pub after: bool,
    /// Answer with this Kafka error, such as NOT_COORDINATOR.
    pub error: Option<String>,
    /// Make it wait this long.
    pub delay: Option<Span>,
    /// Keep it until released, even if its connection closes.
    #[serde(default)]
    pub hold: bool,
    /// Close the connection. With a hold or a delay, the request still arrives later.
    #[serde(default)]
    pub disconnect: bool,
    /// Never answer, and leave the connection open.
    #[serde(default)]
    pub silence: bool,
}
