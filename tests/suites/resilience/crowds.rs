//! Many clients at once, and the order in which they are served.

use fencepost_tests::wait_until;
use kafka_protocol::messages::{ApiVersionsRequest, ProduceRequest};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use sim_core::Compression;

use crate::Broker;
use crate::raw::{Connection, encode, fetch_from, produce_request, zeros};

#[test]
fn one_record_wakes_2000_waiting_connections() {
    let broker = &mut Broker::start(&[]);
    let mut waiting = broker.crowd(2000, &fetch_from(0));
    broker.assert_healthy();
    broker.connect().produce(zeros(1000, Compression::None)).unwrap();
    assert!(waiting.iter_mut().all(|connection| connection.receive().unwrap().len() > 1000));
}

#[test]
fn request_behind_a_waiting_fetch_is_answered_after_it() {
    let broker = &mut Broker::start(&[]);
    let both = [fetch_from(0), encode(0, &ApiVersionsRequest::default())].concat();
    let connection = &mut broker.crowd(1, &both)[0];
    broker.assert_healthy();
    broker.connect().produce(zeros(5000, Compression::None)).unwrap();
    assert_eq!([(); 2].map(|()| connection.receive().unwrap().len() > 5000), [true, false]);
}

/// The offset of a record that is sent, on another connection, just after `earlier`.
fn offset_after(broker: &Broker, mut writer: Connection, earlier: &[u8]) -> i64 {
    let mut other = broker.connect();
    for connection in [&mut writer, &mut other] {
        connection.call(0, &ApiVersionsRequest::default()).unwrap();
    }
    // Stopped, it finds all the requests whole and at once.
    let pid = Pid::from_raw(broker.process.id() as i32);
    kill(pid, Signal::SIGSTOP).unwrap();
    waitpid(pid, Some(WaitPidFlag::WUNTRACED)).unwrap();
    writer.send(earlier);
    other.send(&encode(11, &produce_request(zeros(1, Compression::None))));
    kill(pid, Signal::SIGCONT).unwrap();
    other.reply::<ProduceRequest>(11).unwrap().responses[0].partition_responses[0].base_offset
}

fn unacknowledged_write(size: usize) -> Vec<u8> {
    encode(11, &produce_request(zeros(size, Compression::None)).with_acks(0))
}

#[test]
fn large_write_is_served_before_what_another_client_sent_later() {
    let broker = &Broker::start(&[]);
    assert_eq!(offset_after(broker, broker.connect(), &unacknowledged_write(20_000)), 1);
}

#[test]
fn flood_of_small_writes_lets_another_client_in() {
    let broker = &Broker::start(&[]);
    // After a large request, a connection has room to read the whole flood at once.
    let mut writer = broker.connect();
    writer.produce(zeros(1_000_000, Compression::None)).unwrap();
    let offset = offset_after(broker, writer, &unacknowledged_write(1).repeat(400));
    assert!(offset < 100, "{offset} writes went first");
}

#[test]
fn client_that_reads_late_gets_every_reply() {
    let broker = &mut Broker::start(&[]);
    broker.connect().produce(zeros(1_000_000, Compression::None)).unwrap();
    let late = &mut broker.crowd(1, &fetch_from(0).repeat(50))[0];
    broker.assert_healthy();
    assert!((0..50).all(|_| late.receive().unwrap().len() > 1_000_000));
}

#[test]
fn soft_limit_on_file_descriptors_is_lifted() {
    let broker = &Broker::with_open_files("-S -n 64", &[]);
    let mut crowd = broker.crowd(100, &encode(0, &ApiVersionsRequest::default()));
    assert!(crowd.iter_mut().all(|connection| connection.receive().is_some()));
}

#[test]
fn running_out_of_file_descriptors_is_survived() {
    let broker = &mut Broker::with_open_files("-n 64", &[]);
    let too_many = broker.crowd(100, &[]);
    broker.assert_logged("cannot accept connections");
    broker.assert_healthy();
    drop(too_many);
    wait_until("room for a connection", || {
        broker.connect().call(0, &ApiVersionsRequest::default()).is_some()
    });
}
