//! Drives a cluster through the codec, on virtual time, checking its invariants after each step.

// Each test binary uses its own part of this.
#![allow(dead_code)]

pub mod codes;
mod requests;

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use kafka_protocol::messages::{RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};
use sim_core::{
    Answer, Command, CommandError, Config, ConnectionId, Event, Input, ListenerId, Machine, NodeId,
    Output,
};
#[allow(unused_imports)]
pub use {codes::*, requests::*};

#[derive(Clone)]
pub struct Harness {
    pub cluster: Machine,
    pub now: Duration,
    pub client_id: &'static str,
    pub host: IpAddr,
    /// A check reads every stored batch, which a long run cannot afford.
    pub checks_every_step: bool,
    pub events: Vec<Arc<Event>>,
    pub closed: Vec<ConnectionId>,
    pub command_results: BTreeMap<u64, Result<Answer, CommandError>>,
    replies: BTreeMap<ConnectionId, Bytes>,
    next_id: u64,
}

/// A request that was sent on a connection of its own.
pub struct Sent<R> {
    pub connection: ConnectionId,
    version: i16,
    request: PhantomData<R>,
}

/// Any of the codec's string types.
pub fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.to_owned()).into()
}

pub fn encode<R: Request>(version: i16, request: &R, client_id: &str) -> Bytes {
    let header = RequestHeader::default()
        .with_request_api_key(R::KEY)
        .with_request_api_version(version)
        .with_client_id(Some(text(client_id)));
    let mut frame = BytesMut::new();
    header.encode(&mut frame, R::header_version(version)).unwrap();
    request.encode(&mut frame, version).unwrap();
    frame.freeze()
}

impl Harness {
    /// With the topic `orders`: one partition, led by node 1, with a replica on up to three nodes.
    pub fn new(brokers: u16) -> Self {
        Self::with(brokers, |_| {})
    }

    pub fn with(brokers: u16, configure: impl FnOnce(&mut Config)) -> Self {
        let mut config = Config::new(brokers);
        config.topics.push(("orders".into(), 1));
        configure(&mut config);
        Self {
            cluster: Machine::new(config).unwrap(),
            now: Duration::ZERO,
            client_id: "test",
            host: [127, 0, 0, 1].into(),
            checks_every_step: true,
            events: Vec::new(),
            closed: Vec::new(),
            command_results: BTreeMap::new(),
            replies: BTreeMap::new(),
            next_id: 0,
        }
    }

    pub fn step(&mut self, input: Input) {
        let mut outputs = Vec::new();
        self.cluster.step(self.now, input, &mut outputs);
        if self.checks_every_step {
            self.cluster.check_invariants().unwrap();
        }
        for output in outputs {
            match output {
                Output::Reply { connection, frame } => {
                    assert!(
                        self.replies.insert(connection, frame.into_bytes()).is_none(),
                        "a request was answered twice"
                    );
                }
                Output::Close { connection } => self.closed.push(connection),
                Output::CommandResult { id, result } => {
                    drop(self.command_results.insert(id, result))
                }
                Output::Event(event) => self.events.push(event),
                Output::NoReply { .. } | Output::Silence { .. } | Output::Listen { .. } => {}
            }
        }
    }

    pub fn wait(&mut self, duration: Duration) {
        self.now += duration;
        self.step(Input::Tick);
    }

    pub fn send_frame(&mut self, node: i32, frame: Bytes) -> ConnectionId {
        self.next_id += 1;
        let connection = ConnectionId(self.next_id);
        self.step(Input::Connected {
            connection,
            node: NodeId(node),
            listener: ListenerId(0),
            host: self.host,
        });
        self.step(Input::Request { connection, frame });
        connection
    }

    pub fn send<R: Request>(&mut self, node: i32, version: i16, request: R) -> Sent<R> {
        self.send_encoded(node, version, encode(version, &request, self.client_id))
    }

    pub fn send_encoded<R>(&mut self, node: i32, version: i16, frame: Bytes) -> Sent<R> {
        Sent { connection: self.send_frame(node, frame), version, request: PhantomData }
    }

    /// The reply without its size prefix, if it has come.
    pub fn reply_frame(&mut self, connection: ConnectionId) -> Option<Bytes> {
        let mut frame = self.replies.remove(&connection)?;
        assert_eq!(frame.get_u32() as usize, frame.len());
        self.step(Input::Disconnected { connection });
        Some(frame)
    }

    pub fn reply<R: Request>(&mut self, sent: &Sent<R>) -> Option<R::Response> {
        let mut frame = self.reply_frame(sent.connection)?;
        ResponseHeader::decode(&mut frame, R::Response::header_version(sent.version)).unwrap();
        let response = R::Response::decode(&mut frame, sent.version).unwrap();
        assert!(frame.is_empty(), "bytes follow the reply");
        Some(response)
    }

    /// Sends a request that must be answered at once.
    #[track_caller]
    pub fn call<R: Request>(&mut self, node: i32, version: i16, request: R) -> R::Response {
        let sent = self.send(node, version, request);
        match self.reply(&sent) {
            Some(response) => response,
            None => panic!(
                "no reply; the last event was {:?}",
                self.events.last().map(ToString::to_string)
            ),
        }
    }

    /// Takes the command as it is written in JSON. Its result comes under the returned id.
    pub fn start_command(&mut self, command: serde_json::Value) -> u64 {
        let command: Command = serde_json::from_value(command).unwrap();
        self.next_id += 1;
        self.step(Input::Command { id: self.next_id, command: Box::new(command) });
        self.next_id
    }

    pub fn try_command(&mut self, command: serde_json::Value) -> Result<Answer, CommandError> {
        let id = self.start_command(command);
        self.command_results.remove(&id).expect("the command is still waiting")
    }

    #[track_caller]
    pub fn command(&mut self, command: serde_json::Value) -> Answer {
        self.try_command(command).unwrap()
    }

    /// Whether some event's sentence holds these words.
    pub fn said(&self, words: &str) -> bool {
        self.events.iter().any(|event| event.to_string().contains(words))
    }
}
