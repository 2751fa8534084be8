//! A scenario in the making.

use std::collections::BTreeMap;

use serde_json::Value;
use sim_core::{Isolation, Name};

/// An index into `Draft::clients`.
pub type ClientId = usize;

#[derive(Default)]
pub struct Draft {
    pub lines: Vec<Line>,
    pub clients: Vec<Client>,
    /// Each topic's partitions and replicas.
    pub topics: BTreeMap<Name, (usize, usize)>,
    /// Each producer, with a consumer whose offsets it sent.
    pub pairs: Vec<(ClientId, ClientId)>,
    /// Whether events that were asked for are no longer kept.
    pub lacks_start: bool,
}

/// One producer or one consumer, from its start to its end.
#[derive(Clone, Default)]
pub struct Client {
    pub client_id: Name,
    pub transactional_id: Option<Name>,
    pub speaks_v1: bool,
    /// Only if a transaction timed out.
    pub timeout_ms: Option<i32>,
    pub group: Option<Name>,
    pub instance_id: Option<Name>,
    pub isolation: Option<Isolation>,
    pub longest_poll: usize,
    /// The earlier client with which it makes one actor.
    pub part_of: Option<ClientId>,
}

pub struct Line {
    /// That of the event that it tells of.
    pub seq: u64,
    /// An action's name, or `#` for a comment.
    pub verb: &'static str,
    pub by: Option<ClientId>,
    /// The other keys. A client stands in them as its `mention`.
    pub body: Value,
    /// The member whose session ended by itself, if that is what it tells of.
    pub expires: Option<ClientId>,
    /// What came instead when it was run, if it did not hold.
    pub struck_out: Option<String>,
}

impl Line {
    pub fn new(seq: u64, verb: &'static str, by: Option<ClientId>, body: Value) -> Self {
        Self { seq, verb, by, body, expires: None, struck_out: None }
    }

    pub fn is_action(&self) -> bool {
        self.verb != "#" && self.struck_out.is_none()
    }
}

impl Draft {
    pub fn actions(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| line.is_action())
    }

    /// The first client of the actor that `client` is part of.
    pub fn actor(&self, client: ClientId) -> ClientId {
        self.clients[client].part_of.map_or(client, |earlier| self.actor(earlier))
    }
}

/// Stands for a client until its actor has a name. Text with a NUL is written in base64, so no
/// record looks like this.
pub fn mention(client: ClientId) -> String {
    format!("\0{client}")
}

pub fn mentioned(text: &str) -> Option<ClientId> {
    text.strip_prefix('\0')?.parse().ok()
}
