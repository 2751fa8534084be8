//! Many clients, and clients that stall.

use std::net::Shutdown;

use fencepost_tests::wait_until;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::{ApiVersionsRequest, FetchRequest, ProduceRequest};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use sim_core::Compression;

use crate::Broker;
use crate::wire::{Connection, encode, produce_request, text, zeros};

fn fetch_everything() -> Vec<u8> {
    let partition = FetchPartition::default().with_partition_max_bytes(i32::MAX);
    let topic = FetchTopic::default().with_topic(text("abused")).with_partitions(vec![partition]);
    encode(
        12,
        &FetchRequest::default()
            .with_min_bytes(1)
            .with_max_wait_ms(600_000)
            .with_topics(vec![topic]),
    )
}

fn crowd(broker: &Broker, size: usize, first_bytes: &[u8]) -> Vec<Connection> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most.min(16_384), most).unwrap();
    let mut connections: Vec<_> = (0..size).map(|_| broker.connect()).collect();
    connections.iter_mut().for_each(|connection| connection.send(first_bytes));
    connections
}

#[test]
fn one_record_wakes_2000_waiting_connections() {
    let broker = &mut Broker::start(&[]);
    let mut waiting = crowd(broker, 2000, &fetch_everything());
    broker.assert_healthy();
    assert_eq!(broker.connect().produce(zeros(1000, Compression::None)), 0);
    assert!(waiting.iter_mut().all(|connection| connection.receive().unwrap().len() > 1000));
}

#[test]
fn request_behind_a_waiting_fetch_is_answered_after_it() {
    let broker = &mut Broker::start(&[]);
    let both = [fetch_everything(), encode(0, &ApiVersionsRequest::default())].concat();
    let connection = &mut crowd(broker, 1, &both)[0];
    broker.assert_healthy();
    assert_eq!(broker.connect().produce(zeros(5000, Compression::None)), 0);
    assert_eq!([(); 2].map(|()| connection.receive().unwrap().len() > 5000), [true, false]);
}

#[test]
fn client_that_closes_its_half_still_gets_every_reply() {
    let broker = &Broker::start(&[]);
    for count in [1, 100, 1000] {
        let mut connection = broker.connect();
        connection.send(&encode(0, &ApiVersionsRequest::default()).repeat(count));
        connection.0.shutdown(Shutdown::Write).unwrap();
        assert_eq!(std::iter::from_fn(|| connection.receive()).count(), count);
    }
}

#[test]
fn large_write_is_served_before_what_another_client_sent_later() {
    let broker = &Broker::start(&[]);
    let (mut writer, mut reader) = (broker.connect(), broker.connect());
    for connection in [&mut writer, &mut reader] {
        connection.call(0, &ApiVersionsRequest::default()).unwrap();
    }
    // Stopped, it finds both requests whole and at once.
    let pid = Pid::from_raw(broker.process.id() as i32);
    kill(pid, Signal::SIGSTOP).unwrap();
    waitpid(pid, Some(WaitPidFlag::WUNTRACED)).unwrap();
    let write = produce_request(zeros(20_000, Compression::None)).with_acks(0);
    writer.send(&encode(11, &write));
    reader.send(&encode(11, &produce_request(zeros(1, Compression::None))));
    kill(pid, Signal::SIGCONT).unwrap();
    let reply = reader.reply::<ProduceRequest>(11).unwrap();
    assert_eq!(reply.responses[0].partition_responses[0].base_offset, 1);
}

#[test]
fn client_that_reads_late_gets_every_reply() {
    let broker = &mut Broker::start(&[]);
    assert_eq!(broker.connect().produce(zeros(1_000_000, Compression::None)), 0);
    let late = &mut crowd(broker, 1, &fetch_everything().repeat(50))[0];
    broker.assert_healthy();
    assert!((0..50).all(|_| late.receive().unwrap().len() > 1_000_000));
}

/// Answering all of this at once would take 200 GB.
#[test]
fn clients_that_never_read_their_replies_delay_nobody() {
    let broker = &mut Broker::start(&[]);
    (0..20)
        .for_each(|_| assert_eq!(broker.connect().produce(zeros(1_000_000, Compression::None)), 0));
    let mut deaf = crowd(broker, 100, &fetch_everything().repeat(100));
    broker.assert_healthy();
    assert!(deaf[99].receive().unwrap().len() > 20_000_000);
}

#[test]
fn clients_that_stop_in_the_middle_of_a_frame_hold_bounded_memory() {
    let broker = &mut Broker::start(&[]);
    let produce_of_100_mb = b"\x06\0\0\0\0\0";
    let _promisers = crowd(broker, 1000, produce_of_100_mb);
    broker.assert_healthy();
    let _stallers = crowd(broker, 30, &[produce_of_100_mb, &vec![0; 40 << 20][..]].concat());
    broker.assert_logged("unfinished frames");
    broker.assert_healthy();
}

#[test]
fn running_out_of_file_descriptors_is_survived() {
    let broker = &mut Broker::with_open_files(64, &[]);
    let too_many = crowd(broker, 100, &[]);
    broker.assert_logged("cannot accept connections");
    broker.assert_healthy();
    drop(too_many);
    wait_until("room for a connection", || {
        broker.connect().call(0, &ApiVersionsRequest::default()).is_some()
    });
}
