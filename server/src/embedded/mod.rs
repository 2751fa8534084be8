//! The public library: a cluster inside a test process. What is here may only grow.

#![warn(missing_docs)]

mod builder;
mod controls;
mod fault;
pub mod view;

pub use builder::Builder;
pub use fault::Fault;

use crate::Host;

/// A running cluster. Dropping it closes every port and ends its thread.
///
/// It has a thread of its own, so it works in `#[test]` and `#[tokio::test]` alike.
#[derive(Debug)]
#[must_use = "the cluster stops when this is dropped"]
pub struct Server(Host);

impl Server {
    /// Three brokers on free loopback ports, until told otherwise.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The value for a client's `bootstrap.servers`.
    pub fn bootstrap_servers(&self) -> String {
        self.0.bootstrap_servers()
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpStream;
    use std::time::Duration;

    use super::*;
    use crate::{Error, Options};

    const API_VERSIONS: [u8; 14] = [0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 7, 0, 0];

    fn start() -> Server {
        Server(Options { brokers: 1, trace_requests: true, ..Options::default() }.start().unwrap())
    }

    #[track_caller]
    fn assert_crashed<T: std::fmt::Debug>(result: Result<T, Error>) {
        assert!(matches!(&result, Err(Error::Crashed(cause)) if cause == "bug 7"), "{result:?}");
    }

    #[test]
    fn panic_while_serving_a_request_closes_every_connection_and_fails_every_call() {
        let server = start();
        let connect = || TcpStream::connect(server.bootstrap_servers());
        let (mut bystander, mut client) = (connect().unwrap(), connect().unwrap());
        server.add_fault(Fault::new("never", "EndTxn").hold()).unwrap();
        let number = 7;
        server.0.handle().subscribe(move |_| panic!("bug {number}"));
        server.state().unwrap();
        std::thread::scope(|scope| {
            let waiting = scope.spawn(|| server.wait_for_fault("never", Duration::from_secs(600)));
            client.write_all(&API_VERSIONS).unwrap();
            assert_crashed(waiting.join().unwrap());
        });
        for socket in [&mut client, &mut bystander] {
            assert_eq!(socket.read(&mut [0]).unwrap_or(0), 0);
        }
        assert_crashed(server.state());
        assert_crashed(server.reset());
        assert_crashed(server.0.handle().check());
    }

    #[test]
    fn call_that_panics_is_told_the_cause() {
        let server = start();
        assert_crashed(server.0.handle().inspect::<()>(|_| panic!("bug 7")));
        assert_crashed(server.events());
    }
}
