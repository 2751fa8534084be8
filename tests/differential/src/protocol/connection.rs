//! A connection to a broker that takes and gives JSON trees.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::BufMut;
use harness::wire::{self, Frame};
use serde_json::Value;

use super::codec::{Layout, take};
use super::schema::Protocol;
use crate::history::{HUNG_UP, NEVER_ANSWERED, Request};

/// A broker that takes longer than this has hung.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Connection<'a> {
    protocol: &'a Protocol,
    inner: wire::Connection,
}

impl<'a> Connection<'a> {
    pub fn open(protocol: &'a Protocol, address: &str) -> Result<Self> {
        let inner = wire::Connection::open(address, PATIENCE);
        Ok(Self { protocol, inner: inner.with_context(|| format!("connect to {address}"))? })
    }

    /// Sends a request that the broker has no reason to leave unanswered, and waits for the reply.
    pub fn call(&mut self, request: &Request) -> Result<Value> {
        self.send(request)?;
        let reply = self.receive(request)?;
        ensure!(reply.is_object(), "{request}: {reply}");
        Ok(reply)
    }

    pub fn send(&mut self, request: &Request) -> Result<()> {
        let api = self.protocol.api(&request.api);
        let layout = Layout::new(&api.request, request.version);
        let frame = Frame::written_by(|frame| {
            frame.put_i16(api.key);
            frame.put_i16(request.version);
            frame.put_i32(0);
            frame.put_i16(request.client.len() as i16);
            frame.put_slice(request.client.as_bytes());
            if layout.flexible {
                frame.put_u8(0);
            }
            layout.encode(&request.body, frame)
        });
        match self.inner.send(&mut frame.with_context(|| format!("encode {request}"))?) {
            // The next read reports it.
            Err(wire::Error::HungUp) => Ok(()),
            written => Ok(written?),
        }
    }

    /// The reply to the request sent last, or a string that says why there is none.
    pub fn receive(&mut self, request: &Request) -> Result<Value> {
        let reply = match self.inner.receive(0) {
            Err(wire::Error::HungUp) => return Ok(HUNG_UP.into()),
            Err(wire::Error::Silent) => return Ok(NEVER_ANSWERED.into()),
            Err(wire::Error::Garbled(error)) => Err(error),
            frame => self.decode(request, &frame?[4..]),
        };
        Ok(reply.unwrap_or_else(|error| format!("unreadable: {error:#}").into()))
    }

    fn decode(&self, request: &Request, mut frame: &[u8]) -> Result<Value> {
        let layout = Layout::new(&self.protocol.api(&request.api).response, request.version);
        if layout.flexible && request.api != "ApiVersions" {
            ensure!(take(&mut frame, 1)? == [0], "the header has tags");
        }
        layout.decode(frame)
    }

    /// Whether the broker answers or hangs up within `wait`.
    pub fn is_ready(&self, wait: Duration) -> Result<bool> {
        Ok(self.inner.is_ready(wait)?)
    }
}
