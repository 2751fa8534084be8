//! `connections.max.idle.ms`, which counts from a connection's last byte in either direction.

use std::time::{Duration, Instant};

use kafka_protocol::messages::ApiVersionsRequest;

use crate::Broker;
use crate::raw::{encode, fetch_from};

const LIMIT: Duration = Duration::from_secs(2);

#[test]
fn idle_connection_is_closed_even_in_mid_frame_or_while_its_request_waits() {
    let broker = &mut Broker::start(&["connections.max.idle.ms=2000"]);
    let mut crowd = [&[][..], &[0, 0, 0, 32, 0], &fetch_from(0)].map(|bytes| {
        let (since, mut connection) = (Instant::now(), broker.connect());
        connection.send(bytes);
        (connection, since)
    });
    for (connection, since) in &mut crowd {
        assert_eq!(connection.receive(), None);
        assert!(since.elapsed() >= LIMIT);
    }
    broker.assert_logged("connections.max.idle.ms");
    broker.assert_healthy();
}

#[test]
fn request_that_trickles_in_keeps_its_connection() {
    let broker = Broker::start(&["connections.max.idle.ms=2000"]);
    let mut connection = broker.connect();
    let request = encode(0, &ApiVersionsRequest::default());
    let mut longest_pause = Duration::ZERO;
    for byte in &request {
        let since = Instant::now();
        std::thread::sleep(LIMIT * 3 / 2 / request.len() as u32);
        connection.send(&[*byte]);
        longest_pause = longest_pause.max(since.elapsed());
    }
    // Only a machine that starved this thread may have made the connection idle.
    assert!(connection.receive().is_some() || longest_pause > LIMIT / 2);
}
