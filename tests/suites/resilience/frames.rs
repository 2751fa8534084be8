use fencepost_tests::full;
use kafka_protocol::messages::FindCoordinatorRequest;
use sim_core::api_table;

use crate::Broker;
use crate::invent::invent;
use crate::raw::{framed, text};

#[test]
fn impossible_frame_closes_its_connection_and_is_named_in_the_log() {
    let broker = &mut Broker::start(&[]);
    let frames: [(&[u8], &str); 8] = [
        (b"\0\0\0\0", "a frame of 0 bytes"),
        (b"\0\0\0\x03abc", "a frame of 3 bytes"),
        (b"\x80\0\0\0", "size is negative"),
        (b"\x7f\xff\xff\xff", "socket.request.max.bytes"),
        (b"\x01\0\0\0\0\x03", "fencepost.max.request.bytes"),
        (b"\0\0\0\x0a\x7f\0\0\0\0\0\0\0\xff\xff", "API key 32512 is not supported"),
        (b"\0\0\0\x0a\0\x1d\0\x01\0\0\0\0\xff\xff", "DescribeAcls is not supported"),
        (b"\0\0\0\x0a\0\0\0\x02\0\0\0\0\xff\xff", "Produce v2 is not supported"),
    ];
    for (frame, words) in frames {
        let mut connection = broker.connect();
        connection.send(frame);
        assert_eq!(connection.receive(), None, "{words}");
        broker.assert_logged(words);
        broker.assert_healthy();
    }
}

/// Overwriting every position reaches every length, whichever way it is encoded.
#[test]
fn every_length_in_every_request_may_be_inflated() {
    let broker = &mut Broker::start(&[]);
    let mut random = fastrand::Rng::with_seed(9);
    let mut refused = 0;
    for row in api_table() {
        for version in
            (row.min..=row.max).filter(|version| full() || [row.min, row.max].contains(version))
        {
            let mut requests: Vec<_> =
                (0..9).map(|_| invent(&mut random, row.api, version)).collect();
            requests.sort_by_key(|request| request.frame.len());
            let request = &requests[6];
            if let Some(reply) = broker.connect().send_last(&framed(&request.frame)) {
                (request.check_reply)(reply, version);
            }
            for position in 8..request.frame.len() {
                let (head, tail) = request.frame.split_at(position);
                let fixed = [head, b"\x7f\xff\xff\xff", tail.get(4..).unwrap_or_default()].concat();
                let varint = [head, b"\xff\xff\xff\xff\x07", &tail[1..]].concat();
                refused += [fixed, varint]
                    .iter()
                    .filter(|frame| broker.connect().send_last(&framed(frame)).is_none())
                    .count();
            }
        }
        broker.assert_healthy();
    }
    assert!(refused > 1000, "only {refused} frames were malformed");
}

#[test]
fn millions_of_tiny_entries_are_refused() {
    let broker = &mut Broker::start(&[]);
    let request =
        FindCoordinatorRequest::default().with_coordinator_keys(vec![text(""); 2_000_000]);
    assert!(broker.connect().call(4, &request).is_none());
    broker.assert_logged("limit of 1000000 fields");
    broker.assert_healthy();
}
