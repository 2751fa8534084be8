//! Cutting a byte stream into requests, and naming what is not Kafka's protocol.

use bytes::{Buf, Bytes, BytesMut};
use sim_core::Settings;

const MIN_READ: usize = 4 << 10;
/// Room grows with what has arrived, so a size prefix alone reserves no more than this.
const MAX_STEP: usize = 2 << 20;

#[derive(Default)]
pub(super) struct Frames {
    buffer: BytesMut,
    /// Of the frame at the front, with its prefix, once that has been checked.
    expected: usize,
}

impl Frames {
    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    /// Where to read more bytes to.
    pub fn room(&mut self) -> &mut BytesMut {
        let missing = self.expected.saturating_sub(self.buffer.len());
        if missing == 0 || missing > self.buffer.capacity() - self.buffer.len() {
            self.buffer.reserve(missing.min(MAX_STEP) + MIN_READ);
        }
        &mut self.buffer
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
        let frame = self.buffer.split_to(size).freeze();
        self.expected = 0;
        if size > MAX_STEP {
            // Or one large request would pin its buffer for as long as the connection lasts.
            self.buffer = BytesMut::from(&self.buffer[..]);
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
        None | Some([0, 0]) => (
            settings.socket_request_max_bytes,
            "socket.request.max.bytes",
        ),
        Some(_) if settings.socket_request_max_bytes < settings.max_request_bytes => (
            settings.socket_request_max_bytes,
            "socket.request.max.bytes",
        ),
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
