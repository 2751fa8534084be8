//! Clients that leave while their requests still wait.

use std::net::Shutdown;
use std::time::Duration;

use fencepost_tests::{Cluster, need, wait_until};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{ApiVersionsRequest, ListOffsetsRequest, MetadataRequest};
use sim_core::Compression;
use socket2::SockRef;

use crate::Broker;
use crate::raw::{Connection, encode, fetch, fetch_from, produce_request, text, zeros};

fn five_writes(size: usize, acks: i16) -> Vec<u8> {
    encode(11, &produce_request(zeros(size, Compression::None)).with_acks(acks)).repeat(5)
}

/// Of its partition 0, or -1 if that has no leader yet.
fn end_offset(connection: &mut Connection, topic: &str) -> i64 {
    let latest = ListOffsetsPartition::default().with_timestamp(-1);
    let topic = ListOffsetsTopic::default().with_name(text(topic)).with_partitions(vec![latest]);
    let request = ListOffsetsRequest::default().with_replica_id((-1).into());
    connection.call(6, &request.with_topics(vec![topic])).unwrap().topics[0].partitions[0].offset
}

fn create(connection: &mut Connection, name: &str) {
    let topic = MetadataRequestTopic::default().with_name(Some(text(name)));
    connection.call(12, &MetadataRequest::default().with_topics(Some(vec![topic]))).unwrap();
    wait_until("a leader", || end_offset(connection, name) == 0);
}

/// The wait ends with a deletion. Kafka would send records in a second write, which fails or not
/// by how soon the first one's reset comes back.
fn requests_are_served_until_a_reply_cannot_be_written(address: &str) {
    let other = &mut Connection::open(address);
    create(other, "abused");
    let mut end = 0;
    for size in [10, 14_000] {
        for (acks, still_reads, stored) in [(0, false, 5), (1, false, 1), (1, true, 5)] {
            let awaited = format!("awaited-{end}");
            create(other, &awaited);
            let mut leaver = Connection::open(address);
            leaver.send(&[fetch(&awaited, 0), five_writes(size, acks)].concat());
            leaver.0.socket.shutdown(Shutdown::Write).unwrap();
            let reader = still_reads.then_some(leaver);
            // By this answer, the broker has seen it leave.
            assert_eq!(end_offset(other, "abused"), end);
            other.delete_topic(&awaited);
            end += stored;
            let writes = format!("{stored} writes of {size} bytes at acks={acks}");
            wait_until(&writes, || end_offset(other, "abused") == end);
            if let Some(mut reader) = reader {
                assert_eq!(std::iter::from_fn(|| reader.receive()).count(), 6);
            }
        }
    }
}

#[test]
fn requests_behind_a_waiting_one_outlive_their_client() {
    requests_are_served_until_a_reply_cannot_be_written(&Broker::start(&[]).address);
}

#[test]
#[ignore = "slow"]
fn requests_behind_a_waiting_one_outlive_their_client_on_kafka() {
    let kafka = need!(Cluster::kafka(1, 2, &[]));
    requests_are_served_until_a_reply_cannot_be_written(kafka.bootstrap());
}

#[test]
fn client_that_closes_its_half_still_gets_every_reply() {
    let broker = &mut Broker::start(&[]);
    broker.connect().produce(zeros(1_000_000, Compression::None)).unwrap();
    let small = encode(0, &ApiVersionsRequest::default());
    for (request, count) in [(&small, 1), (&small, 100), (&small, 1000), (&fetch_from(0), 50)] {
        let mut connection = broker.connect();
        connection.send(&request.repeat(count));
        connection.0.socket.shutdown(Shutdown::Write).unwrap();
        broker.assert_healthy();
        assert_eq!(std::iter::from_fn(|| connection.receive()).count(), count);
    }
}

#[test]
fn client_that_gives_up_on_a_silent_broker_frees_its_connection() {
    let cluster = Cluster::fencepost(&["--brokers=1", "--topic=abused", "--set=max.connections=1"]);
    let silence = "ctl fault add silence --api Produce --silence --always".split(' ');
    let mut ctl = fencepost_tests::fencepost();
    fencepost_tests::run(ctl.args(silence).env("FENCEPOST_CONTROL", cluster.control())).success();
    for size in [10, 20_000, 1_000_000, 10] {
        wait_until("the only connection", || {
            let mut connection = Connection::open(cluster.bootstrap());
            let is_served = connection.call(0, &ApiVersionsRequest::default()).is_some();
            connection.send(&five_writes(size, -1));
            is_served
        });
    }
}

#[test]
fn client_that_leaves_nothing_to_serve_behind_a_waiting_request_frees_its_connection() {
    let cluster = Cluster::fencepost(&["--brokers=1", "--topic=abused", "--set=max.connections=1"]);
    let writes = five_writes(10, 0);
    for (behind, resets) in [(4, false), (40, false), (writes.len(), true), (0, false)] {
        wait_until("the only connection", || {
            let mut connection = Connection::open(cluster.bootstrap());
            let is_served = connection.call(0, &ApiVersionsRequest::default()).is_some();
            connection.send(&[&fetch_from(0), &writes[..behind]].concat());
            SockRef::from(&connection.0.socket)
                .set_linger(resets.then_some(Duration::ZERO))
                .unwrap();
            is_served
        });
    }
}
