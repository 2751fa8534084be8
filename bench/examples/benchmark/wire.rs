//! One blocking connection, on which every reply is decoded and its error code checked.

use std::io::{Read, Write};
use std::marker::PhantomData;
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::{Buf, Bytes, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};

const TIMEOUT: Duration = Duration::from_secs(30);
const MIN_READ: usize = 1024;
/// As many requests as a producer keeps in flight.
const WINDOW: usize = 5;

/// A request about one topic and partition.
pub trait Ask: Request {
    /// The newest version that the benchmark knows how to fill in.
    const NEWEST: i16;

    /// `None` if the reply leaves out what was asked about.
    fn error_code(reply: &Self::Response) -> Option<i16>;
}

macro_rules! asks {
    ($($request:ty, $newest:literal, |$reply:ident| $code:expr;)*) => {$(
        impl Ask for $request {
            const NEWEST: i16 = $newest;

            fn error_code($reply: &Self::Response) -> Option<i16> {
                Some($code)
            }
        }
    )*};
}

asks! {
    ApiVersionsRequest, 0, |r| r.error_code;
    MetadataRequest, 12, |r| r.topics.first().map_or(0, |topic| topic.error_code);
    CreateTopicsRequest, 7, |r| r.topics.first()?.error_code;
    DeleteTopicsRequest, 5, |r| r.responses.first()?.error_code;
    FindCoordinatorRequest, 3, |r| r.error_code;
    InitProducerIdRequest, 5, |r| r.error_code;
    AddPartitionsToTxnRequest, 3, |r| r.results_by_topic_v3_and_below.first()?
        .results_by_partition.first()?.partition_error_code;
    AddOffsetsToTxnRequest, 3, |r| r.error_code;
    TxnOffsetCommitRequest, 5, |r| r.topics.first()?.partitions.first()?.error_code;
    EndTxnRequest, 5, |r| r.error_code;
    ProduceRequest, 12, |r| r.responses.first()?.partition_responses.first()?.error_code;
    FetchRequest, 12, |r| r.responses.first()?.partitions.first()?.error_code;
    ListOffsetsRequest, 7, |r| r.topics.first()?.partitions.first()?.error_code;
    OffsetCommitRequest, 8, |r| r.topics.first()?.partitions.first()?.error_code;
    OffsetFetchRequest, 7, |r| r.topics.first()?.partitions.first()?.error_code;
}

/// A request that is ready to send, any number of times.
pub struct Encoded<R> {
    frame: Vec<u8>,
    version: i16,
    request: PhantomData<R>,
}

impl<R: Ask> Encoded<R> {
    pub fn new(request: &R, version: i16) -> Result<Self> {
        let mut frame = Vec::with_capacity(32 + request.compute_size(version)?);
        frame.resize(4, 0);
        RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_client_id(Some("bench".into()))
            .encode(&mut frame, R::header_version(version))?;
        request.encode(&mut frame, version)?;
        let size = u32::try_from(frame.len() - 4)?;
        frame[..4].copy_from_slice(&size.to_be_bytes());
        Ok(Self { frame, version, request: PhantomData })
    }
}

pub struct Connection {
    socket: TcpStream,
    /// Its first `filled` bytes have been received.
    buffer: BytesMut,
    filled: usize,
    /// The last frame, whose memory is used again if its reply has been dropped.
    spent: Bytes,
    correlation_id: i32,
}

impl Connection {
    pub fn open(address: &str) -> Result<Self> {
        let socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(TIMEOUT))?;
        Ok(Self {
            socket,
            buffer: BytesMut::new(),
            filled: 0,
            spent: Bytes::new(),
            correlation_id: 0,
        })
    }

    pub fn call<R: Ask>(&mut self, request: &mut Encoded<R>) -> Result<R::Response> {
        self.send(request)?;
        self.receive::<R>(request.version)
    }

    /// Sends `count` requests, going round `requests`, with several in flight.
    pub fn pipeline<R: Ask>(
        &mut self,
        requests: &mut [Encoded<R>],
        count: usize,
        mut inspect: impl FnMut(R::Response) -> Result<()>,
    ) -> Result<()> {
        for step in 0..count + WINDOW {
            if step >= WINDOW {
                inspect(self.receive::<R>(requests[0].version)?)?;
            }
            if step < count {
                self.send(&mut requests[step % requests.len()])?;
            }
        }
        Ok(())
    }

    pub fn send<R>(&mut self, request: &mut Encoded<R>) -> Result<()> {
        self.correlation_id += 1;
        request.frame[8..12].copy_from_slice(&self.correlation_id.to_be_bytes());
        Ok(self.socket.write_all(&request.frame)?)
    }

    /// Whether the connection is still open, with no reply waiting.
    pub fn is_silent(&self) -> Result<bool> {
        self.socket.set_nonblocking(true)?;
        let peeked = self.socket.peek(&mut [0]);
        self.socket.set_nonblocking(false)?;
        Ok(peeked.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock))
    }

    fn receive<R: Ask>(&mut self, version: i16) -> Result<R::Response> {
        let api = || ApiKey::try_from(R::KEY).expect("the codec knows its own keys");
        let mut frame = (self.read_frame()).with_context(|| format!("no reply to {:?}", api()))?;
        ResponseHeader::decode(&mut frame, R::Response::header_version(version))?;
        let reply = R::Response::decode(&mut frame, version)?;
        let code = R::error_code(&reply).with_context(|| format!("{:?} is empty", api()))?;
        match ResponseError::try_from_code(code) {
            None => Ok(reply),
            Some(error) => Err(error).with_context(|| format!("{:?} failed", api())),
        }
    }

    /// A small frame takes one read, and a large one is neither copied nor zeroed first.
    fn read_frame(&mut self) -> Result<Bytes> {
        let ahead = std::mem::take(&mut self.buffer);
        self.buffer = std::mem::take(&mut self.spent).into();
        self.grow_to(MIN_READ);
        self.buffer[..self.filled].copy_from_slice(&ahead);
        self.fill_to(4, MIN_READ)?;
        let end = 4 + (&self.buffer[..]).get_u32() as usize;
        self.grow_to(end);
        self.fill_to(end, end)?;
        let ahead = BytesMut::from(&self.buffer[end..self.filled]);
        self.filled = ahead.len();
        self.spent = std::mem::replace(&mut self.buffer, ahead).freeze();
        Ok(self.spent.slice(4..end))
    }

    fn grow_to(&mut self, length: usize) {
        self.buffer.resize(length.max(self.buffer.len()), 0);
    }

    fn fill_to(&mut self, least: usize, most: usize) -> Result<()> {
        while self.filled < least {
            let read = self.socket.read(&mut self.buffer[self.filled..most])?;
            ensure!(read > 0, "the broker closed the connection");
            self.filled += read;
        }
        Ok(())
    }
}
