//! A blocking connection to a broker: frames, correlation ids and headers, and nothing above them.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use kafka_protocol::messages::{RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// No broker sends as much, and the first bytes of an HTTP or TLS answer read as more.
const MAX_REPLY_BYTES: usize = 256 << 20;
const MIN_READ: usize = 1024;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it closed the connection")]
    HungUp,
    #[error("no reply came in time")]
    Silent,
    #[error("it does not speak plain-text Kafka")]
    NotKafka,
    #[error("a message does not fit Kafka's protocol: {0}")]
    Garbled(anyhow::Error),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use ErrorKind::*;
        match error.kind() {
            UnexpectedEof | ConnectionReset | BrokenPipe => Self::HungUp,
            WouldBlock | TimedOut => Self::Silent,
            _ => Self::Io(error),
        }
    }
}

/// A request behind its size, ready to be sent any number of times.
pub struct Frame(pub Vec<u8>);

impl Frame {
    pub fn new<R: Request>(request: &R, version: i16, client_id: &str) -> Result<Self, Error> {
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_client_id(Some(StrBytes::from_string(client_id.to_owned())));
        let frame = Self::written_by(|bytes| {
            bytes.reserve(32 + client_id.len() + request.compute_size(version)?);
            header.encode(bytes, R::header_version(version))?;
            request.encode(bytes, version)
        });
        frame.map_err(Error::Garbled)
    }

    /// `write` appends the header and the body.
    pub fn written_by(
        write: impl FnOnce(&mut Vec<u8>) -> anyhow::Result<()>,
    ) -> anyhow::Result<Self> {
        let mut bytes = vec![0; 4];
        write(&mut bytes)?;
        let size = i32::try_from(bytes.len() - 4)?;
        bytes[..4].copy_from_slice(&size.to_be_bytes());
        Ok(Self(bytes))
    }
}

/// `reply` is a frame without its size.
pub fn decode<R: Request>(mut reply: Bytes, version: i16) -> Result<R::Response, Error> {
    ResponseHeader::decode(&mut reply, R::Response::header_version(version))
        .and_then(|_| R::Response::decode(&mut reply, version))
        .map_err(Error::Garbled)
}

/// After an error it is of no further use.
pub struct Connection {
    pub socket: TcpStream,
    /// The correlation id of the last request.
    sent: i32,
    /// What has been read beyond the last frame.
    ahead: Vec<u8>,
    /// The last frame, whose memory is used again if its reply has been dropped.
    spent: Bytes,
}

impl Connection {
    /// `patience` is how long a read or a write may take.
    pub fn open(address: &str, patience: Duration) -> io::Result<Self> {
        let mut socket = Err(ErrorKind::AddrNotAvailable.into());
        for candidate in address.to_socket_addrs()? {
            socket = socket.or_else(|_| TcpStream::connect_timeout(&candidate, CONNECT_TIMEOUT));
        }
        let socket = socket?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(patience))?;
        socket.set_write_timeout(Some(patience))?;
        Ok(Self { socket, sent: 0, ahead: Vec::new(), spent: Bytes::new() })
    }

    /// Gives the request the next correlation id, and sends it.
    pub fn send(&mut self, Frame(frame): &mut Frame) -> Result<(), Error> {
        self.sent = self.sent.wrapping_add(1);
        frame[8..12].copy_from_slice(&self.sent.to_be_bytes());
        Ok(self.socket.write_all(frame)?)
    }

    /// The reply, without its size, to the request after which `later` more have been sent.
    pub fn receive(&mut self, later: usize) -> Result<Bytes, Error> {
        let reply = self.read_frame()?;
        if !reply.starts_with(&self.sent.wrapping_sub(later as i32).to_be_bytes()) {
            return Err(Error::Garbled(anyhow::anyhow!("it answers another request")));
        }
        Ok(reply)
    }

    /// Whatever frame comes next. A small one takes one read, and a large one is not copied.
    pub fn read_frame(&mut self) -> Result<Bytes, Error> {
        let mut buffer = std::mem::take(&mut self.spent).try_into_mut().unwrap_or_default();
        let mut filled = self.ahead.len();
        self.fill(&mut buffer, &mut filled, 0, MIN_READ)?;
        buffer[..filled].copy_from_slice(&self.ahead);
        self.fill(&mut buffer, &mut filled, 4, MIN_READ)?;
        let end = 4 + (&buffer[..]).get_u32() as usize;
        if end > MAX_REPLY_BYTES {
            return Err(Error::NotKafka);
        }
        self.fill(&mut buffer, &mut filled, end, end)?;
        self.ahead.clear();
        self.ahead.extend(&buffer[end..filled]);
        self.spent = buffer.freeze();
        Ok(self.spent.slice(4..end))
    }

    fn fill(
        &mut self,
        buffer: &mut BytesMut,
        filled: &mut usize,
        least: usize,
        most: usize,
    ) -> Result<(), Error> {
        buffer.resize(most.max(buffer.len()), 0);
        while *filled < least {
            match self.socket.read(&mut buffer[*filled..most]) {
                Ok(0) => return Err(Error::HungUp),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => *filled += read?,
            }
        }
        Ok(())
    }

    /// Whether the broker answers or hangs up within `wait`.
    pub fn is_ready(&self, wait: Duration) -> io::Result<bool> {
        if !self.ahead.is_empty() {
            return Ok(true);
        }
        let patience = self.socket.read_timeout()?;
        self.socket.set_nonblocking(wait.is_zero())?;
        self.socket.set_read_timeout(Some(wait).filter(|wait| !wait.is_zero()))?;
        let peeked = self.socket.peek(&mut [0]).map_err(Error::from);
        self.socket.set_nonblocking(false)?;
        self.socket.set_read_timeout(patience)?;
        Ok(!matches!(peeked, Err(Error::Silent)))
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    /// A connection on which two requests have been sent, and `answer` has come back.
    fn answered(answer: &[u8]) -> (Connection, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let mut connection = Connection::open(&address, Duration::from_secs(60)).unwrap();
        let (mut broker, _) = listener.accept().unwrap();
        (0..2).for_each(|_| connection.send(&mut Frame(vec![0; 12])).unwrap());
        broker.write_all(answer).unwrap();
        broker.shutdown(std::net::Shutdown::Write).unwrap();
        (connection, broker)
    }

    #[test]
    fn replies_that_arrive_together_are_handed_out_one_by_one() {
        let (mut connection, _broker) = answered(b"\0\0\0\x05\0\0\0\x01a\0\0\0\x06\0\0\0\x02bc");
        let first = connection.receive(1).unwrap();
        assert!(connection.is_ready(Duration::ZERO).unwrap());
        assert_eq!(connection.receive(0).unwrap(), b"\0\0\0\x02bc"[..]);
        assert_eq!(first, b"\0\0\0\x01a"[..]);
        assert!(matches!(connection.receive(0), Err(Error::HungUp)));
    }

    #[test]
    fn a_reply_to_another_request_or_in_another_protocol_is_refused() {
        assert!(matches!(answered(b"\0\0\0\x04\0\0\0\x01").0.receive(0), Err(Error::Garbled(_))));
        assert!(matches!(answered(b"HTTP/1.1 400").0.receive(0), Err(Error::NotKafka)));
    }
}
