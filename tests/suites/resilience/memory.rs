//! Clients that stall hold bounded memory, and only they pay for it.

use kafka_protocol::messages::ApiVersionsRequest;
use sim_core::Compression;

use crate::Broker;
use crate::raw::{encode, fetch_from, framed, produce_request, zeros};

const SETTING: &str = "fencepost.max.buffered.bytes";
const START_OF_A_100_MB_PRODUCE: &[u8] = b"\x06\0\0\0\0\0";

fn write_batches(broker: &Broker, count: usize, size: usize) {
    let write = produce_request(zeros(size, Compression::None));
    let mut writer = broker.connect();
    writer.send(&encode(11, &write.with_acks(0)).repeat(count));
    writer.call(0, &ApiVersionsRequest::default()).unwrap();
}

/// Answering all of this at once would take 200 GB.
#[test]
fn clients_that_never_read_their_replies_delay_nobody() {
    for (count, size) in [(20, 1_000_000), (11_000, 1_900)] {
        let broker = &mut Broker::start(&[]);
        write_batches(broker, count, size);
        let mut deaf = broker.crowd(100, &fetch_from(0).repeat(100));
        broker.assert_healthy();
        for late in [99, 0] {
            assert!(deaf[late].receive().unwrap().len() > 20_000_000);
        }
    }
}

#[test]
fn unread_replies_past_the_limit_cost_the_stalest_client_its_connection() {
    let broker = &mut Broker::start(&[&format!("{SETTING}=1000000")]);
    write_batches(broker, 11_000, 1_900);
    let _deaf = broker.crowd(10, &fetch_from(0));
    broker.assert_logged(SETTING);
    broker.assert_healthy();
    assert!(broker.crowd(1, &fetch_from(0))[0].receive().unwrap().len() > 20_000_000);
}

#[test]
fn clients_that_stop_in_the_middle_of_a_frame_hold_bounded_memory() {
    let broker = &mut Broker::start(&[]);
    let _promisers = broker.crowd(1000, START_OF_A_100_MB_PRODUCE);
    broker.assert_healthy();
    let _stallers = broker.crowd(30, &[START_OF_A_100_MB_PRODUCE, &vec![0; 40 << 20]].concat());
    broker.assert_logged(SETTING);
    broker.assert_healthy();
}

#[test]
fn clients_that_stop_in_the_middle_of_a_frame_make_way_for_a_large_write() {
    let broker = &mut Broker::start(&[&format!("{SETTING}=1000000")]);
    let _stallers = broker.crowd(5, &[START_OF_A_100_MB_PRODUCE, &vec![0; 300_000]].concat());
    broker.assert_logged(SETTING);
    broker.assert_healthy();
    broker.connect().produce(zeros(1_000_000, Compression::None)).unwrap();
}

/// The bytes after a request's last field are ignored.
fn padded_fetch(size: usize) -> Vec<u8> {
    framed(&[&fetch_from(0)[4..], &vec![0; size]].concat())
}

#[test]
fn client_that_waits_for_the_broker_outlasts_those_that_stall() {
    let broker = &mut Broker::start(&[&format!("{SETTING}=1000000")]);
    let mut waiter = broker.crowd(1, &padded_fetch(100_000)).remove(0);
    broker.assert_healthy();
    let _stallers = broker.crowd(5, &[START_OF_A_100_MB_PRODUCE, &vec![0; 300_000]].concat());
    broker.assert_logged(SETTING);
    broker.connect().produce(zeros(1, Compression::None)).unwrap();
    assert!(waiter.receive().is_some());
}

#[test]
fn clients_that_wait_for_the_broker_make_way_once_they_hold_the_most() {
    let broker = &mut Broker::start(&[&format!("{SETTING}=1000000")]);
    let write = encode(11, &produce_request(zeros(100_000, Compression::None)));
    let mut writer = broker.crowd(1, &write[..90_000]).remove(0);
    let mut waiters = broker.crowd(5, &[]);
    for waiter in &mut waiters {
        broker.assert_healthy();
        waiter.send(&padded_fetch(300_000));
    }
    broker.assert_logged(SETTING);
    writer.send(&write[90_000..]);
    assert!(writer.receive().is_some());
}

#[test]
fn unread_replies_count_in_full_once_their_batches_are_deleted() {
    let broker = &mut Broker::start(&[&format!("{SETTING}=1000000")]);
    write_batches(broker, 20, 1_000_000);
    let _deaf = broker.crowd(3, &fetch_from(0));
    broker.assert_healthy();
    assert!(!broker.process.stderr().contains(SETTING));
    broker.connect().delete_topic("abused");
    broker.assert_logged(SETTING);
}

/// Together their requests are larger than the broker's address space.
#[test]
fn idle_and_polling_clients_give_up_the_room_for_their_requests_and_stay_connected() {
    let broker = &mut Broker::start(&[]);
    let too_large = encode(11, &produce_request(zeros(2_000_000, Compression::None)));
    for poll in [Vec::new(), fetch_from(0)] {
        let mut clients = broker.crowd(600, &[]);
        for client in &mut clients {
            client.send(&too_large);
            client.receive().unwrap();
            client.send(&poll);
        }
        broker.assert_healthy();
        if !poll.is_empty() {
            broker.connect().produce(zeros(1, Compression::None)).unwrap();
        }
        for client in &mut clients {
            client.send(&encode(0, &ApiVersionsRequest::default()));
            assert!(client.receive().is_some());
        }
    }
}
