//! One blocking connection, on which every reply is decoded and its error code checked.

use std::marker::PhantomData;
use std::time::Duration;

use anyhow::{Context, Result};
use harness::wire::{self, Frame};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Request;

const TIMEOUT: Duration = Duration::from_secs(30);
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
    frame: Frame,
    version: i16,
    request: PhantomData<R>,
}

impl<R: Ask> Encoded<R> {
    pub fn new(request: &R, version: i16) -> Result<Self> {
        Ok(Self { frame: Frame::new(request, version, "bench")?, version, request: PhantomData })
    }
}

pub struct Connection(wire::Connection);

impl Connection {
    pub fn open(address: &str) -> Result<Self> {
        Ok(Self(wire::Connection::open(address, TIMEOUT)?))
    }

    pub fn call<R: Ask>(&mut self, request: &mut Encoded<R>) -> Result<R::Response> {
        self.send(request)?;
        self.receive::<R>(request.version, 0)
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
                let later = step.min(count) - 1 - (step - WINDOW);
                inspect(self.receive::<R>(requests[0].version, later)?)?;
            }
            if step < count {
                self.send(&mut requests[step % requests.len()])?;
            }
        }
        Ok(())
    }

    pub fn send<R>(&mut self, request: &mut Encoded<R>) -> Result<()> {
        Ok(self.0.send(&mut request.frame)?)
    }

    /// Whether the connection is still open, with no reply waiting.
    pub fn is_silent(&self) -> Result<bool> {
        Ok(!self.0.is_ready(Duration::ZERO)?)
    }

    fn receive<R: Ask>(&mut self, version: i16, later: usize) -> Result<R::Response> {
        let api = || ApiKey::try_from(R::KEY).expect("the codec knows its own keys");
        let frame = self.0.receive(later).with_context(|| format!("no reply to {:?}", api()))?;
        let reply = wire::decode::<R>(frame, version)?;
        let code = R::error_code(&reply).with_context(|| format!("{:?} is empty", api()))?;
        match ResponseError::try_from_code(code) {
            None => Ok(reply),
            Some(error) => Err(error).with_context(|| format!("{:?} failed", api())),
        }
    }
}
