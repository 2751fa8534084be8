use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use crate::{Cluster, Running, fencepost, finish};

#[test]
fn every_port_accepts_once_the_json_line_is_out() {
    let cluster = Cluster::start(&["--brokers", "5"]);
    assert_eq!(cluster.nodes.len(), 5);
    cluster.nodes.iter().for_each(|node| drop(TcpStream::connect(node).unwrap()));
    assert_eq!(ureq::get(format!("{}/health", cluster.control)).call().unwrap().status(), 200);
}

#[test]
fn interrupt_and_terminate_end_it_with_status_0() {
    for signal in ["-INT", "-TERM"] {
        let mut cluster = Cluster::start(&[]);
        let process = &mut cluster.process.0;
        assert!(
            Command::new("kill")
                .args([signal, &process.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(process.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn person_sees_the_addresses_and_then_notable_events() {
    let mut process = Running::spawn(fencepost().args(["serve", "--port", "0"]));
    assert!(process.line_with("bootstrap.servers").contains("127.0.0.1:"));
    let control = process.line_with("http://").split(' ').next_back().unwrap().to_owned();
    finish(fencepost().args(["ctl", "--control", &control, "stop", "2"]));
    process.line_with("stopped node 2");
}

#[test]
fn advertised_ports_count_up_from_the_one_given() {
    let cluster = Cluster::start(&["--advertise", "kafka:29092"]);
    assert_eq!(cluster.nodes, ["kafka:29092", "kafka:29093", "kafka:29094"]);
}

#[test]
fn wrong_call_exits_2_and_says_what_to_change() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let mistakes = [
        (format!("--brokers 1 --port {port}"), "Choose another with --port"),
        (format!("--port 0 --control-port {port}"), "Choose another with --control-port"),
        ("--port 0 --set transaction.max.timeout=1".into(), "transaction.max.timeout.ms"),
        ("--port 0 --set transaction.version=3".into(), "transaction.version"),
        ("--port 0 --set num.partitions".into(), "KEY=VALUE"),
        ("--port 0 --topic a/b".into(), "letters, digits"),
        ("--port 0 --topic orders:0".into(), "number of partitions"),
        ("--port 0 --brokers 0".into(), "1..=100"),
        ("--port 0 --marker-delay 5".into(), "such as 250ms"),
        ("--port 0 --advertise PLAINTEXT://kafka:9092".into(), "no scheme"),
        ("--port 0 --listener kafka".into(), "PORT=HOST"),
    ];
    for (flags, words) in mistakes {
        let (status, output, log) = finish(fencepost().arg("serve").args(flags.split(' ')));
        assert_eq!((status, output.as_str()), (2, ""), "{flags}");
        assert!(log.contains(words), "{flags}: {log}");
    }
}

#[test]
fn setting_without_effect_gets_a_warning() {
    Cluster::start(&["--set", "num.io.threads=2"]).process.log_line_with("num.io.threads");
}

#[test]
fn other_protocols_are_named_in_the_log_and_cost_only_their_connection() {
    let mut cluster = Cluster::start(&[]);
    let attempts: [(&[u8], &str); 5] = [
        (b"\x16\x03\x01\x02\x00\x01", "TLS"),
        (b"GET / HTTP/1.1\r\n\r\n", "HTTP"),
        (b"\0\0\0\x0a\0\x11\0\x01\0\0\0\x07\xff\xff", "security.protocol=PLAINTEXT"),
        (b"\xff\xff\xff\xff", "negative"),
        // Metadata v1 that claims two billion topics.
        (b"\0\0\0\x0e\0\x03\0\x01\0\0\0\x07\xff\xff\x7f\xff\xff\xff", "Metadata v1 is malformed"),
    ];
    for (bytes, words) in attempts {
        let mut socket = TcpStream::connect(&cluster.nodes[0]).unwrap();
        socket.write_all(bytes).unwrap();
        assert_eq!(socket.read(&mut [0]).unwrap_or(0), 0);
        cluster.process.log_line_with(words);
    }
    assert_eq!(cluster.ctl("state").0, 0);
}
