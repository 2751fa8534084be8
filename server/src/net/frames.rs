//! Cutting a byte stream into requests, and naming what is not Kafka's protocol.

use std::io;
use std::pin::pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes, BytesMut};
use sim_core::Settings;
use tokio::io::AsyncReadExt;
use tokio::net::tcp::ReadHalf;

const MIN_READ: usize = 4 << 10;
/// A buffer up to this size is kept for the connection's next request.
const MAX_KEPT: usize = 2 << 20;
/// A request up to this size is copied out of a larger buffer, which it would keep alive.
pub(crate) const MAX_COPIED: usize = 4 << 10;

#[derive(Default)]
pub(crate) struct Frames {
    buffer: BytesMut,
    /// Of the frame at the front, with its prefix, once that has been checked.
    expected: usize,
    /// The most that the buffer has held, for which it keeps room.
    peak: usize,
}

impl Frames {
    pub fn held(&self) -> usize {
        self.peak
    }

    /// Gives up the room that was kept for later requests.
    pub fn shrink(&mut self) {
        if self.buffer.len() < self.peak {
            (self.buffer, self.peak) = (BytesMut::from(&self.buffer[..]), self.buffer.len());
        }
    }

    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    pub fn has_whole_request(&self) -> bool {
        let size = self.buffer.first_chunk().map(|prefix| u32::from_be_bytes(*prefix) as usize);
        size.is_some_and(|size| self.buffer.len() - 4 >= size)
    }

    /// Reads once. It is no future, since the buffer must be free to shrink while the read waits.
    pub fn poll_fill(
        &mut self,
        socket: &mut ReadHalf,
        context: &mut Context,
    ) -> Poll<io::Result<usize>> {
        // Room that is made before there is anything to read could not reuse the last request's.
        ready!(socket.as_ref().poll_read_ready(context))?;
        self.make_room();
        let read = pin!(socket.read_buf(&mut self.buffer)).poll(context);
        self.peak = self.peak.max(self.buffer.len());
        read
    }

    /// The buffer grows with what has arrived, never with what is promised.
    fn make_room(&mut self) {
        let arrived = self.buffer.len();
        let missing = self.expected.saturating_sub(arrived);
        let spare = self.buffer.capacity() - arrived;
        if missing == 0
            || (missing > spare && !self.buffer.try_reclaim(missing) && spare < MIN_READ)
        {
            self.buffer.reserve(missing.min(arrived) + MIN_READ);
        }
    }

    /// The next whole request, without its size. The error says why the connection must close.
    pub fn next(&mut self, settings: &Settings) -> Result<Option<Bytes>, String> {
        let Some(prefix) = self.buffer.first_chunk() else {
            return Ok(None);
        };
        let size = check_size(*prefix, self.buffer.get(4..6), settings)?;
        self.expected = 4 + size;
        if self.buffer.len() < self.expected {
            return Ok(None);
        }
        self.buffer.advance(4);
        let mut frame = self.buffer.split_to(size).freeze();
        if size <= MAX_COPIED && self.peak > MAX_COPIED {
            frame = Bytes::copy_from_slice(&frame);
        }
        self.expected = 0;
        if size > MAX_KEPT {
            self.shrink();
        }
        Ok(Some(frame))
    }
}

fn check_size(
    prefix: [u8; 4],
    api_key: Option<&[u8]>,
    settings: &Settings,
) -> Result<usize, String> {
    let size = i32::from_be_bytes(prefix);
    let (limit, setting) = match api_key {
        None | Some([0, 0]) => (settings.socket_request_max_bytes, "socket.request.max.bytes"),
        Some(_) if settings.socket_request_max_bytes < settings.max_request_bytes => {
            (settings.socket_request_max_bytes, "socket.request.max.bytes")
        }
        Some(_) => (settings.max_request_bytes, "fencepost.max.request.bytes"),
    };
    match usize::try_from(size) {
        Ok(size) if size <= limit => Ok(size),
        Ok(_) => Err(other_protocol(prefix).map_or_else(
            || format!("a frame of {size} bytes is past the {limit} that {setting} allows"),
            String::from,
        )),
        Err(_) => Err(format!("a frame's size is negative: {size}")),
    }
}

fn other_protocol(prefix: [u8; 4]) -> Option<&'static str> {
    match &prefix {
        [0x16, 0x03, ..] => Some(
            "it began a TLS handshake. There is no TLS here: set security.protocol=PLAINTEXT in the client",
        ),
        b"GET " | b"POST" | b"PUT " | b"HEAD" | b"DELE" | b"OPTI" | b"PATC" | b"CONN" | b"PRI " => {
            Some(
                "it sent HTTP to a Kafka port. Use the control port for HTTP, and this one in bootstrap.servers",
            )
        }
        _ => None,
    }
}
