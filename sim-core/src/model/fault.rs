//! A request rule as users write it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{NodeId, Outcome, Span};

/// A request rule: which requests it matches, and what happens to them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Fault {
    /// The name to wait for, release and remove it by.
    pub name: String,
    /// A Kafka API such as EndTxn, several with commas between them, or `*` for all.
    #[cfg_attr(feature = "clap", arg(long))]
    pub api: String,
    /// Only requests with this transactional id; may contain `*`.
    #[cfg_attr(feature = "clap", arg(long, value_name = "ID"))]
    pub transactional_id: Option<String>,
    /// Only requests for this group; may contain `*`.
    #[cfg_attr(feature = "clap", arg(long))]
    pub group: Option<String>,
    /// Only requests that name this topic, or end a transaction that wrote to it; may contain `*`.
    #[cfg_attr(feature = "clap", arg(long))]
    pub topic: Option<String>,
    /// Only requests that name this partition number.
    #[cfg_attr(feature = "clap", arg(long))]
    pub partition: Option<i32>,
    /// Only requests with this client.id; may contain `*`.
    #[cfg_attr(feature = "clap", arg(long))]
    pub client_id: Option<String>,
    /// Only requests sent to this node.
    #[cfg_attr(feature = "clap", arg(long))]
    pub node: Option<NodeId>,
    /// Only requests that came through this listener; the main one is 0.
    #[cfg_attr(feature = "clap", arg(long))]
    pub listener: Option<usize>,
    /// Only an EndTxn that asks for this outcome.
    #[cfg_attr(feature = "clap", arg(long))]
    pub outcome: Option<Outcome>,
    /// Let this many matching requests pass first.
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub skip: u64,
    /// Fire this often. Default: once.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub times: Option<u64>,
    /// Fire until removed.
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long))]
    pub always: bool,
    /// Fire on a matching request with this chance, from 0 to 1. The cluster's seed decides.
    #[cfg_attr(feature = "clap", arg(long))]
    pub probability: Option<f64>,
    /// Act on the reply of a request that took effect, and not before it does.
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long))]
    pub after: bool,
    /// Answer with this Kafka error, such as NOT_COORDINATOR.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub error: Option<String>,
    /// Make it wait this long.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DURATION"))]
    pub delay: Option<Span>,
    /// Keep it until released, even if its connection closes.
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long))]
    pub hold: bool,
    /// Close the connection. With a hold or a delay, the request still arrives later.
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long))]
    pub disconnect: bool,
    /// Never answer, and leave the connection open.
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long))]
    pub silence: bool,
}
