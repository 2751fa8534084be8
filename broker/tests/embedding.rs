//! `Server` inside a test process.

// What a process holds is read from /proc.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use fencepost::{Error, Fault, Server};

/// Few enough for the usual limit of 1,024 open files.
const AT_ONCE: usize = 100;
const WAVES: usize = 3;
const PATIENCE: Duration = Duration::from_secs(60);

/// Threads and files belong to the whole process, so these tests take turns.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::yield_now();
    }
}

fn server_threads() -> usize {
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let names = threads.flat_map(|thread| fs::read_to_string(thread.path().join("comm")));
    names.filter(|name| name.starts_with("fencepost")).count()
}

fn open_files() -> usize {
    fs::read_dir("/proc/self/fd").unwrap().count()
}

/// Connects to the first node and sends ApiVersions v0 with correlation id 7.
fn greet(server: &Server) -> TcpStream {
    let addresses = server.bootstrap_servers();
    let mut client = TcpStream::connect(addresses.split(',').next().unwrap()).unwrap();
    client.set_read_timeout(Some(PATIENCE)).unwrap();
    let request = [0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 7, 0, 0];
    client.write_all(&request).unwrap();
    client
}

fn expect_reply(client: &mut TcpStream) {
    let mut start = [0; 10];
    client.read_exact(&mut start).unwrap();
    assert_eq!(start[4..], [0, 0, 0, 7, 0, 0], "correlation id, no error");
}

fn run_a_wave() {
    let start = |_| Server::builder().brokers(1).topic("own", 1).start();
    let servers: Vec<Server> = (0..AT_ONCE).map(start).map(Result::unwrap).collect();
    let mut clients: Vec<TcpStream> = servers.iter().map(greet).collect();
    clients.iter_mut().for_each(expect_reply);
    assert_eq!(server_threads(), AT_ONCE);

    drop(servers);
    for mut client in clients {
        client.read_to_end(&mut Vec::new()).expect("a clean close");
    }
    // The kernel lists a thread for a moment after it has been joined.
    wait_until("the last thread to end", || server_threads() == 0);
}

fn hundreds_of_servers_leave_nothing_behind() {
    let before = open_files();
    for _ in 0..WAVES {
        run_a_wave();
        assert_eq!(open_files(), before);
    }
}

#[test]
fn hundreds_of_servers_leave_no_thread_or_port_behind() {
    let _turn = take_turn();
    hundreds_of_servers_leave_nothing_behind();
}

#[test]
fn hundreds_of_servers_leave_nothing_behind_inside_a_runtime() {
    // What `#[tokio::test]` builds, but opened only once it is this test's turn.
    let _turn = take_turn();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().unwrap();
    runtime.block_on(async {
        hundreds_of_servers_leave_nothing_behind();
        let server = Server::builder().start().unwrap();
        server.stop(2).unwrap();
        assert!(!server.state().unwrap().nodes[1].running);
    });
}

#[test]
fn a_fault_holds_a_request_until_it_is_released() -> Result<(), Error> {
    let _turn = take_turn();
    let server = Server::builder().start()?;
    server.add_fault(Fault::new("slow", "ApiVersions").hold())?;
    let early = server.wait_for_fault("slow", Duration::ZERO);
    assert!(matches!(early, Err(Error::NeverFired(_))), "{early:?}");

    let mut client = greet(&server);
    server.wait_for_fault("slow", PATIENCE)?;
    assert_eq!(server.faults()?[0].held, 1);
    server.release_fault("slow")?;
    expect_reply(&mut client);
    Ok(())
}

#[test]
fn a_closed_connection_leaves_room_for_the_next_at_once() {
    let _turn = take_turn();
    let server = Server::builder().set("max.connections", 1).start().unwrap();
    (0..300).for_each(|_| expect_reply(&mut greet(&server)));
}

#[test]
fn a_node_whose_port_was_taken_listens_once_it_is_free() -> Result<(), Error> {
    let _turn = take_turn();
    let server = Server::builder().brokers(1).start()?;
    server.stop(1)?;
    let squatter = TcpListener::bind(server.bootstrap_servers()).unwrap();
    server.start(1)?;
    wait_until("a warning", || {
        server.events().unwrap().iter().any(|event| event.message.contains("cannot accept"))
    });
    drop(squatter);
    wait_until("the port", || TcpStream::connect(server.bootstrap_servers()).is_ok());
    expect_reply(&mut greet(&server));
    Ok(())
}

#[test]
fn a_mistake_in_the_builder_is_named() {
    let _turn = take_turn();
    let error = Server::builder().set("num.partition", 2).start();
    assert!(error.unwrap_err().to_string().contains("num.partitions"));
}
