//! The limit of what sockets allow: a server that checks nothing and stores nothing.
//!
//! It decodes the first request of each API on a connection, and makes a reply of the size that a
//! broker would send. Later requests of that API get the same reply. Each connection has a
//! thread that blocks on it, so a small request costs one read and one write.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use anyhow::{Result, anyhow, bail};
use bytes::Bytes;
use kafka_protocol::messages::api_versions_response::{ApiVersion, FinalizedFeatureKey};
use kafka_protocol::messages::fetch_response::{FetchableTopicResponse, PartitionData};
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::produce_response::{PartitionProduceResponse, TopicProduceResponse};
use kafka_protocol::messages::txn_offset_commit_response::{
    TxnOffsetCommitResponsePartition, TxnOffsetCommitResponseTopic,
};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{
    Decodable, Encodable, HeaderVersion, Request, decode_request_header_from_buffer,
};

const HOST: &str = "127.0.0.1";
const NODE: BrokerId = BrokerId(1);
const NEWEST_VERSIONS: [(ApiKey, i16); 8] = [
    (ApiKey::ApiVersions, 4),
    (ApiKey::Metadata, 12),
    (ApiKey::FindCoordinator, 3),
    (ApiKey::InitProducerId, 5),
    (ApiKey::Produce, 12),
    (ApiKey::Fetch, 12),
    (ApiKey::TxnOffsetCommit, 5),
    (ApiKey::EndTxn, 5),
];

fn main() -> Result<()> {
    let listener = TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    println!(r#"{{"bootstrap":"{HOST}:{port}"}}"#);
    loop {
        let (socket, _) = listener.accept()?;
        std::thread::spawn(move || serve(&socket, port.into()));
    }
}

fn serve(mut socket: &TcpStream, port: i32) -> Result<()> {
    socket.set_nodelay(true)?;
    let mut replies = BTreeMap::new();
    let mut input = BufReader::new(socket);
    let (mut size, mut frame) = ([0; 4], Vec::new());
    while !input.fill_buf()?.is_empty() {
        input.read_exact(&mut size)?;
        frame.resize(u32::from_be_bytes(size) as usize, 0);
        input.read_exact(&mut frame)?;
        // Each Metadata request is about another topic.
        replies.remove(&(ApiKey::Metadata as i16).to_be_bytes());
        let reply = match replies.entry([frame[0], frame[1]]) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(first_reply(frame.clone().into(), port)?),
        };
        // The correlation id is at the same place in a request without its size.
        reply[4..8].copy_from_slice(&frame[4..8]);
        socket.write_all(reply)?;
    }
    Ok(())
}

fn first_reply(mut frame: Bytes, port: i32) -> Result<Vec<u8>> {
    let header = decode_request_header_from_buffer(&mut frame)?;
    let api = ApiKey::try_from(header.request_api_key).map_err(|()| anyhow!("unknown API"))?;
    let request = Undecoded(frame, header.request_api_version);
    match api {
        ApiKey::ApiVersions => request.answer(|_: ApiVersionsRequest| api_versions()),
        ApiKey::Metadata => request.answer(|request| metadata(request, port)),
        ApiKey::FindCoordinator => request.answer(|_: FindCoordinatorRequest| {
            FindCoordinatorResponse::default()
                .with_node_id(NODE)
                .with_host(HOST.into())
                .with_port(port)
        }),
        ApiKey::InitProducerId => request.answer(|_: InitProducerIdRequest| {
            InitProducerIdResponse::default().with_producer_id(ProducerId(1))
        }),
        ApiKey::Produce => request.answer(produce),
        ApiKey::Fetch => request.answer(fetch),
        ApiKey::TxnOffsetCommit => request.answer(txn_offset_commit),
        ApiKey::EndTxn => request.answer(|request: EndTxnRequest| {
            EndTxnResponse::default()
                .with_producer_id(request.producer_id)
                .with_producer_epoch(request.producer_epoch)
        }),
        other => bail!("{other:?} is not advertised"),
    }
}

/// A request's body and version.
struct Undecoded(Bytes, i16);

impl Undecoded {
    fn answer<R: Request>(self, respond: impl FnOnce(R) -> R::Response) -> Result<Vec<u8>> {
        let Self(mut body, version) = self;
        let mut reply = vec![0; 4];
        ResponseHeader::default().encode(&mut reply, R::Response::header_version(version))?;
        respond(<R as Decodable>::decode(&mut body, version)?).encode(&mut reply, version)?;
        let size = u32::try_from(reply.len() - 4)?;
        reply[..4].copy_from_slice(&size.to_be_bytes());
        Ok(reply)
    }
}

fn api_versions() -> ApiVersionsResponse {
    let versions = NEWEST_VERSIONS.map(|(api, newest)| {
        ApiVersion::default().with_api_key(api as i16).with_max_version(newest)
    });
    let transaction_version = FinalizedFeatureKey::default()
        .with_name("transaction.version".into())
        .with_min_version_level(2)
        .with_max_version_level(2);
    ApiVersionsResponse::default()
        .with_api_keys(versions.into())
        .with_finalized_features_epoch(0)
        .with_finalized_features(vec![transaction_version])
}

fn metadata(request: MetadataRequest, port: i32) -> MetadataResponse {
    let broker =
        MetadataResponseBroker::default().with_node_id(NODE).with_host(HOST.into()).with_port(port);
    let topics = request.topics.into_iter().flatten().map(|topic| {
        MetadataResponseTopic::default()
            .with_name(topic.name)
            .with_topic_id(uuid::Uuid::max())
            .with_partitions(vec![MetadataResponsePartition::default().with_leader_id(NODE)])
    });
    MetadataResponse::default().with_brokers(vec![broker]).with_topics(topics.collect())
}

fn produce(request: ProduceRequest) -> ProduceResponse {
    let topics = request.topic_data.into_iter().map(|topic| {
        TopicProduceResponse::default()
            .with_name(topic.name)
            .with_partition_responses(vec![PartitionProduceResponse::default()])
    });
    ProduceResponse::default().with_responses(topics.collect())
}

/// The benchmark asks for exactly as many bytes as it expects.
fn fetch(request: FetchRequest) -> FetchResponse {
    let topics = request.topics.into_iter().map(|topic| {
        let records = vec![0; topic.partitions[0].partition_max_bytes as usize];
        FetchableTopicResponse::default()
            .with_topic(topic.topic)
            .with_partitions(vec![PartitionData::default().with_records(Some(records.into()))])
    });
    FetchResponse::default().with_responses(topics.collect())
}

fn txn_offset_commit(request: TxnOffsetCommitRequest) -> TxnOffsetCommitResponse {
    let topics = request.topics.into_iter().map(|topic| {
        TxnOffsetCommitResponseTopic::default()
            .with_name(topic.name)
            .with_partitions(vec![TxnOffsetCommitResponsePartition::default()])
    });
    TxnOffsetCommitResponse::default().with_topics(topics.collect())
}
