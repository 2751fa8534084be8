//! Clients that stall hold bounded memory, and only they pay for it.

use kafka_protocol::messages::ApiVersionsRequest;
use sim_core::Compression;

use crate::Broker;
use crate::wire::{encode, fetch_from, produce_request, zeros};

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
    assert_eq!(broker.connect().produce(zeros(1_000_000, Compression::None)), 0);
}

/// Together their requests are larger than the broker's address space.
#[test]
fn idle_clients_give_up_the_room_for_their_requests_and_stay_connected() {
    let broker = &mut Broker::start(&[]);
    let too_large = encode(11, &produce_request(zeros(2_000_000, Compression::None)));
    let mut idle = broker.crowd(600, &[]);
    for connection in &mut idle {
        connection.send(&too_large);
        connection.receive().unwrap();
    }
    broker.assert_healthy();
    assert!(idle.iter_mut().all(|idle| idle.call(0, &ApiVersionsRequest::default()).is_some()));
}
