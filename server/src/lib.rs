//! The shell around the state machine: sockets, one thread and the real clock.

mod affinity;
mod budget;
mod builder;
pub mod clock;
mod connection;
mod controls;
mod engine;
mod error;
mod event_loop;
mod fault;
mod frames;
mod handle;
mod memory;
mod ports;
pub mod view;

use std::thread::JoinHandle;

pub use builder::Builder;
pub use error::Error;
pub use fault::Fault;
pub use handle::Handle;
pub use memory::share_one_heap;
pub use ports::{Advertised, bind};
use sim_core::{Address, ListenerId};

/// A running cluster. Dropping it closes every port and ends its thread.
///
/// It has a thread of its own, so it works in `#[test]` and `#[tokio::test]` alike.
#[derive(Debug)]
#[must_use = "the cluster stops when this is dropped"]
pub struct Server {
    handle: Handle,
    thread: Option<JoinHandle<()>>,
    /// By listener, then by node.
    advertised: Vec<Vec<Address>>,
}

impl Server {
    /// Three brokers on free loopback ports, until told otherwise.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The value for a client's `bootstrap.servers`.
    pub fn bootstrap_servers(&self) -> String {
        self.bootstrap_of(ListenerId(0))
    }

    pub fn bootstrap_of(&self, listener: ListenerId) -> String {
        self.advertised[listener.0].iter().map(Address::to_string).collect::<Vec<_>>().join(",")
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.handle.shut_down();
        if let Some(thread) = self.thread.take() {
            // A panic on that thread has already been printed.
            thread.join().ok();
        }
    }
}
