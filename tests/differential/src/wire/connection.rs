//! One blocking connection to a broker.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::{Buf, BufMut};
use serde_json::Value;

use super::codec::{Layout, take};
use super::schema::Protocol;
use crate::history::{HUNG_UP, NEVER_ANSWERED, Request};

/// A broker that takes longer than this has hung.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Connection<'a> {
    protocol: &'a Protocol,
    stream: TcpStream,
    correlation_id: i32,
}

impl<'a> Connection<'a> {
    pub fn open(protocol: &'a Protocol, address: &str) -> Result<Self> {
        let stream =
            TcpStream::connect(address).with_context(|| format!("connect to {address}"))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self { protocol, stream, correlation_id: 0 })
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
        self.correlation_id += 1;
        let mut frame = vec![0; 4];
        frame.put_i16(api.key);
        frame.put_i16(request.version);
        frame.put_i32(self.correlation_id);
        frame.put_i16(request.client.len() as i16);
        frame.put_slice(request.client.as_bytes());
        if layout.flexible {
            frame.put_u8(0);
        }
        layout.encode(&request.body, &mut frame).with_context(|| format!("encode {request}"))?;
        let length = frame.len() as u32 - 4;
        frame[..4].copy_from_slice(&length.to_be_bytes());
        match self.stream.write_all(&frame) {
            // The next read reports it.
            Err(error) if hung_up(error.kind()) => Ok(()),
            written => Ok(written?),
        }
    }

    /// The reply to the request sent last, or a string that says why there is none.
    pub fn receive(&mut self, request: &Request) -> Result<Value> {
        let mut length = [0; 4];
        match self.stream.read_exact(&mut length) {
            Err(error) if hung_up(error.kind()) => return Ok(HUNG_UP.into()),
            Err(error) if timed_out(error.kind()) => return Ok(NEVER_ANSWERED.into()),
            read => read?,
        }
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        self.stream.read_exact(&mut frame)?;
        let reply = self.decode(request, &frame);
        Ok(reply.unwrap_or_else(|error| format!("unreadable: {error:#}").into()))
    }

    fn decode(&self, request: &Request, mut frame: &[u8]) -> Result<Value> {
        let layout = Layout::new(&self.protocol.api(&request.api).response, request.version);
        ensure!(frame.try_get_i32()? == self.correlation_id, "it answers another request");
        if layout.flexible && request.api != "ApiVersions" {
            ensure!(take(&mut frame, 1)? == [0], "the header has tags");
        }
        layout.decode(frame)
    }

    /// Whether the broker answers or hangs up within `wait`.
    pub fn is_ready(&self, wait: Duration) -> Result<bool> {
        self.stream.set_nonblocking(wait.is_zero())?;
        self.stream.set_read_timeout(Some(wait).filter(|wait| !wait.is_zero()))?;
        let peeked = self.stream.peek(&mut [0]).map_err(|error| error.kind());
        self.stream.set_nonblocking(false)?;
        self.stream.set_read_timeout(Some(PATIENCE))?;
        Ok(!peeked.is_err_and(timed_out))
    }
}

fn hung_up(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe)
}

fn timed_out(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::WouldBlock | ErrorKind::TimedOut)
}
