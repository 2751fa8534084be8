//! Just enough of a Kafka client to script one request at a time, on any target.

mod admin;
mod apis;
mod consumer;
mod group;
mod producer;
mod routes;

use std::collections::HashMap;
use std::time::Duration;

use apis::Api;
use bytes::Bytes;
pub use consumer::{Consumer, Seen};
pub use group::{Membership, rebalance};
use harness::wire::{self, Frame};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ApiVersionsRequest, ApiVersionsResponse};
use kafka_protocol::protocol::StrBytes;
pub use producer::{Prepared, Producer, Receipt};
use routes::Route;
use sim_core::{ApiName, ErrorName};

use crate::format::Protocol;
use crate::target::{Channel, Target};

/// How long a broker may work on a request; we wait twice that for its reply.
const REQUEST_TIMEOUT_MS: i32 = 10_000;
const REPLY_TIMEOUT: Duration = Duration::from_millis(2 * REQUEST_TIMEOUT_MS as u64);
/// How long passing errors are retried. A new Kafka is slow to make its internal topics.
const RETRY_TIMEOUT: Duration = Duration::from_secs(40);

/// The connections of every actor, and what they know about the cluster.
pub struct Client<'t> {
    pub target: &'t mut dyn Target,
    /// The cluster's `transaction.version`.
    pub protocol: Protocol,
    versions: HashMap<i16, (i16, i16)>,
    routes: HashMap<Route, String>,
}

/// Who sends a request, and how.
#[derive(Clone, Copy)]
pub struct Sender<'a> {
    pub name: &'a str,
    pub protocol: Protocol,
    /// An error that the story is waiting for, and that is therefore not retried.
    pub expects: Option<ErrorName>,
}

/// Sets up, looks and cleans up.
pub const STAGEHAND: Sender = Sender { name: "fencepost", protocol: Protocol::V1, expects: None };

#[derive(Clone, Debug, thiserror::Error)]
pub enum Trouble {
    #[error("{api} got {error}")]
    Refused { api: ApiName, error: ErrorName },
    #[error("the broker has no {0}")]
    Unsupported(String),
    #[error("cannot talk to {address}: {cause}")]
    Network { address: String, cause: String },
    #[error("{0}")]
    Garbled(String),
}

impl Trouble {
    /// The error as an application would see it.
    pub fn error(&self) -> Option<ErrorName> {
        match self {
            Self::Refused { error, .. } => Some(*error),
            Self::Network { .. } => Some(ResponseError::NetworkException.into()),
            Self::Unsupported(_) | Self::Garbled(_) => None,
        }
    }

    pub fn is(&self, error: ResponseError) -> bool {
        self.error() == Some(error.into())
    }

    fn is_passing(&self) -> bool {
        let error = self.error().and_then(|error| ResponseError::try_from_code(error.0));
        error.is_some_and(|it| it.is_retriable() || it == ResponseError::ConcurrentTransactions)
    }

    fn network(channel: &Channel, cause: &wire::Error) -> Self {
        Self::Network { address: channel.address.clone(), cause: cause.to_string() }
    }

    fn garbled(cause: impl std::fmt::Display) -> Self {
        Self::Garbled(format!("a message does not fit Kafka's protocol: {cause}"))
    }
}

impl<'t> Client<'t> {
    /// Asks the cluster what it speaks. An unreachable one is reported at once.
    pub fn connect(target: &'t mut dyn Target) -> Result<Self, Trouble> {
        let mut client = Self {
            target,
            protocol: Protocol::V1,
            versions: HashMap::new(),
            routes: HashMap::new(),
        };
        let offer = client.ask_any_node(Self::api_versions)?;
        client.versions = offer
            .api_keys
            .iter()
            .map(|it| (it.api_key, (it.min_version, it.max_version)))
            .collect();
        let mut features = offer.finalized_features.iter();
        if features.any(|it| it.name.as_str() == "transaction.version" && it.max_version_level >= 2)
        {
            client.protocol = Protocol::V2;
        }
        Ok(client)
    }

    fn api_versions(&mut self, channel: &Channel) -> Result<ApiVersionsResponse, Trouble> {
        let request = ApiVersionsRequest::default()
            .with_client_software_name(string("fencepost"))
            .with_client_software_version(string(env!("CARGO_PKG_VERSION")));
        self.post(channel, 3, &request)?;
        let reply = self.receive(channel, REPLY_TIMEOUT)?;
        // A refusal comes in an older layout, so its code is read before anything else.
        if reply.get(4..6) == Some(&[0, 0]) {
            return decode::<ApiVersionsRequest>(reply, 3);
        }
        self.exchange(channel, 0, &ApiVersionsRequest::default())
    }

    /// Sends a request to the right node, and again for as long as a real client would.
    fn call<R: Api>(
        &mut self,
        sender: Sender,
        route: &Route,
        request: &R,
    ) -> Result<R::Response, Trouble> {
        let version = self.version::<R>(sender.protocol)?;
        let started = self.target.now();
        loop {
            let result =
                self.channel(sender, route).and_then(|it| self.exchange(&it, version, request));
            let waited = self.target.now().since(started);
            match result {
                Err(trouble) if trouble.is_passing() => {
                    self.routes.remove(route);
                    if trouble.error() == sender.expects || waited > RETRY_TIMEOUT {
                        return Err(trouble);
                    }
                    self.target.sleep((waited / 2).max(Duration::from_millis(10)));
                }
                result => return result,
            }
        }
    }

    /// The newest version that both sides speak.
    fn version<R: Api>(&self, protocol: Protocol) -> Result<i16, Trouble> {
        let (ours, api) = (R::versions(protocol), ApiName(R::KEY));
        let &(min, max) =
            self.versions.get(&R::KEY).ok_or(Trouble::Unsupported(api.to_string()))?;
        let wanted = format!("{api} of version {} to {}", ours.start(), ours.end());
        ours.rev().find(|version| (min..=max).contains(version)).ok_or(Trouble::Unsupported(wanted))
    }

    fn exchange<R: Api>(
        &mut self,
        channel: &Channel,
        version: i16,
        request: &R,
    ) -> Result<R::Response, Trouble> {
        self.post(channel, version, request)?;
        decode::<R>(self.receive(channel, REPLY_TIMEOUT)?, version)
    }

    fn post<R: Api>(
        &mut self,
        channel: &Channel,
        version: i16,
        request: &R,
    ) -> Result<(), Trouble> {
        let frame = Frame::new(request, version, &channel.client)?;
        self.target.send(channel, frame).map_err(|cause| Trouble::network(channel, &cause))
    }

    fn receive(&mut self, channel: &Channel, timeout: Duration) -> Result<Bytes, Trouble> {
        self.target.receive(channel, timeout).map_err(|cause| Trouble::network(channel, &cause))
    }
}

impl From<server::Error> for Trouble {
    fn from(error: server::Error) -> Self {
        Self::Garbled(error.to_string())
    }
}

impl From<wire::Error> for Trouble {
    fn from(error: wire::Error) -> Self {
        Self::Garbled(error.to_string())
    }
}

fn decode<R: Api>(reply: Bytes, version: i16) -> Result<R::Response, Trouble> {
    let response = wire::decode::<R>(reply, version)?;
    match R::error_codes(&response).into_iter().find(|&code| code != 0) {
        Some(code) => Err(Trouble::Refused { api: ApiName(R::KEY), error: ErrorName(code) }),
        None => Ok(response),
    }
}

/// The one entry that a reply should have for the one thing that was asked about.
fn only<T>(entries: impl IntoIterator<Item = T>) -> Result<T, Trouble> {
    entries.into_iter().next().ok_or_else(|| Trouble::garbled("a reply leaves out what was asked"))
}

fn string(text: &str) -> StrBytes {
    StrBytes::from_string(text.to_owned())
}
