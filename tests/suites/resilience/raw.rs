//! A client that sends whatever bytes it is told to.

use std::io::Write;
use std::net::Shutdown;

use bytes::Bytes;
use fencepost_tests::PATIENCE;
use harness::wire::{self, Frame};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{DeleteTopicsRequest, FetchRequest, ProduceRequest};
use kafka_protocol::protocol::{Request, StrBytes};
use sim_core::{BatchBuilder, Compression, Record};

pub struct Connection(pub wire::Connection);

pub fn text<T: From<StrBytes>>(text: impl Into<String>) -> T {
    StrBytes::from_string(text.into()).into()
}

pub fn checked(code: i16) -> Result<(), ResponseError> {
    ResponseError::try_from_code(code).map_or(Ok(()), Err)
}

pub fn framed(request: &[u8]) -> Vec<u8> {
    [&(request.len() as u32).to_be_bytes(), request].concat()
}

pub fn encode<R: Request>(version: i16, request: &R) -> Vec<u8> {
    Frame::new(request, version, "").unwrap().0
}

pub fn batch_of(record: Record, compression: Compression) -> Vec<u8> {
    BatchBuilder { compression, ..BatchBuilder::default() }.build(&[record]).bytes().to_vec()
}

/// One record of this many zeros.
pub fn zeros(size: usize, compression: Compression) -> Vec<u8> {
    batch_of(Record { value: Some(vec![0; size].into()), ..Record::default() }, compression)
}

/// To `abused:0`.
pub fn produce_request(batch: Vec<u8>) -> ProduceRequest {
    let data = PartitionProduceData::default().with_records(Some(batch.into()));
    let topic =
        TopicProduceData::default().with_name(text("abused")).with_partition_data(vec![data]);
    ProduceRequest::default().with_acks(-1).with_topic_data(vec![topic])
}

pub fn fetch_from(offset: i64) -> Vec<u8> {
    fetch("abused", offset)
}

/// Of all that its partition 0 has from there, waiting for as long as any test takes.
pub fn fetch(topic: &str, offset: i64) -> Vec<u8> {
    let partition =
        FetchPartition::default().with_fetch_offset(offset).with_partition_max_bytes(i32::MAX);
    let topic = FetchTopic::default().with_topic(text(topic)).with_partitions(vec![partition]);
    let request = FetchRequest::default().with_min_bytes(1).with_max_wait_ms(600_000);
    encode(12, &request.with_topics(vec![topic]))
}

impl Connection {
    pub fn open(address: &str) -> Self {
        Self(wire::Connection::open(address, PATIENCE).unwrap())
    }

    /// The broker may hang up before it has read everything.
    pub fn send(&mut self, bytes: &[u8]) {
        self.0.socket.write_all(bytes).ok();
    }

    /// The next reply without its size, or `None` once the broker has hung up.
    pub fn receive(&mut self) -> Option<Bytes> {
        match self.0.read_frame() {
            Err(wire::Error::HungUp) => None,
            reply => Some(reply.unwrap()),
        }
    }

    /// Says that nothing more will come, so that even a request that waits ends.
    pub fn send_last(mut self, bytes: &[u8]) -> Option<Bytes> {
        self.send(bytes);
        self.0.socket.shutdown(Shutdown::Write).ok();
        self.receive()
    }

    pub fn call<R: Request>(&mut self, version: i16, request: &R) -> Option<R::Response> {
        self.send(&encode(version, request));
        self.reply::<R>(version)
    }

    pub fn reply<R: Request>(&mut self, version: i16) -> Option<R::Response> {
        Some(wire::decode::<R>(self.receive()?, version).unwrap())
    }

    pub fn produce(&mut self, batch: Vec<u8>) -> Result<(), ResponseError> {
        let reply = self.call(11, &produce_request(batch)).unwrap();
        checked(reply.responses[0].partition_responses[0].error_code)
    }

    pub fn delete_topic(&mut self, name: &str) {
        let request = DeleteTopicsRequest::default().with_topic_names(vec![text(name)]);
        assert_eq!(
            self.call(5, &request.with_timeout_ms(10_000)).unwrap().responses[0].error_code,
            0
        );
    }
}
