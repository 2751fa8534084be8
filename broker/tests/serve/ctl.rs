use std::io::Read;
use std::net::TcpStream;

use serde_json::Value;

use crate::{Cluster, Running, fencepost, finish};

#[test]
fn stopped_node_drops_its_clients_and_returns_on_the_same_port() {
    let cluster = Cluster::start(&["--topic", "orders"]);
    let mut client = TcpStream::connect(&cluster.nodes[0]).unwrap();
    assert_eq!(cluster.ctl("stop 1").0, 0);
    assert_eq!(client.read(&mut [0]).unwrap_or(0), 0);
    assert!(TcpStream::connect(&cluster.nodes[0]).is_err());
    let state: Value = serde_json::from_str(&cluster.ctl("--json state").1).unwrap();
    assert_eq!(state["partitions"][0]["leader"], 2);

    assert_eq!(cluster.ctl("start 1").0, 0);
    TcpStream::connect(&cluster.nodes[0]).unwrap();
}

#[test]
fn every_verb_that_needs_no_client_is_accepted() {
    let cluster = Cluster::start(&["--topic", "orders:2"]);
    let verbs = "state; explain; events; set-epoch tx-app 7; fence tx-*; expire-id tx-app; stall 2; resume 2; crash 2; start 2; \
        move-leader orders:0 3; move-coordinator --group g 2; move-coordinator --transactional-id t 1 --loading 1s; \
        hold-markers; hold-markers orders:1; release-markers; hang-transaction orders:1; create-topic more --partitions 2 --config cleanup.policy=compact; compact more; \
        fault add lost --api endtxn --transactional-id tx-* --skip 1 --times 2 --after --disconnect; \
        fault add late --api Produce --topic orders --client-id c --hold --disconnect; fault list; fault release late; \
        fault remove late; clock pause; clock advance 8d; clock resume; advertise 1 example:1234; reset";
    for verb in verbs.split("; ") {
        let (status, output, log) = cluster.ctl(verb);
        assert!(status == 0 && !output.is_empty(), "{verb}: {log}");
    }
}

#[test]
fn backslash_makes_a_star_name_only_itself() {
    let cluster = Cluster::start(&[]);
    cluster.ctl("set-epoch tx-* 1");
    cluster.ctl("set-epoch tx-1 1");
    assert_eq!(cluster.ctl(r"fence tx-\*").1, "fenced tx-*\n");
    assert_eq!(cluster.ctl("fence tx-*").1, "fenced tx-*, tx-1\n");
}

#[test]
fn wait_exits_1_and_a_mistake_exits_2() {
    let cluster = Cluster::start(&[]);
    cluster.ctl("fault add quiet --api EndTxn --silence");
    let (status, _, log) = cluster.ctl("fault wait quiet --timeout 10ms");
    assert_eq!((status, log.as_str()), (1, "fault \"quiet\" did not fire within 10ms\n"));
    let (status, _, log) = cluster.ctl("fault wait loud");
    assert!(status == 2 && log.contains("Valid choices: quiet"), "{log}");

    let (status, _, log) =
        finish(fencepost().args(["ctl", "--control", &cluster.nodes[0], "state"]));
    assert!(status == 2 && log.contains("--control"), "{log}");
}

#[test]
fn follow_prints_events_as_they_happen() {
    let cluster = Cluster::start(&["--topic", "orders"]);
    let mut follower = Running::spawn(fencepost().args([
        "ctl",
        "--control",
        &cluster.control,
        "events",
        "--follow",
    ]));
    follower.line_with("topic orders was created");
    cluster.ctl("stop 1");
    follower.line_with("node 2 leads orders:0");
}
