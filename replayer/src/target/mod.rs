//! Where a story runs: a cluster stepped in this thread, or brokers at the end of sockets.

mod in_process;
mod remote;

use std::time::Duration;

use bytes::Bytes;
use harness::wire::{self, Frame};
pub use in_process::InProcess;
pub use remote::Remote;
use server::Handle;
use sim_core::{Answer, Command, Machine, Timestamp};

/// One client's connection to one node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Channel {
    pub client: String,
    pub address: String,
}

pub trait Target {
    fn bootstrap(&self) -> Vec<String>;

    /// Sends one request. Connects if need be.
    fn send(&mut self, channel: &Channel, request: Frame) -> Result<(), wire::Error>;

    /// The next reply, without its size prefix. After an error the channel starts afresh.
    fn receive(&mut self, channel: &Channel, timeout: Duration) -> Result<Bytes, wire::Error>;

    /// Closes all of a client's connections.
    fn hang_up(&mut self, client: &str);

    /// The clients' wall clock.
    fn now(&self) -> Timestamp;

    fn sleep(&mut self, span: Duration);

    /// How long an expectation may take to come true, since real brokers work in the background.
    fn grace(&self) -> Duration;

    /// Present if it is fencepost's own cluster, which takes commands and can be looked into.
    fn inside(&self) -> Option<Inside<'_>>;

    fn is_ours(&self) -> bool {
        self.inside().is_some()
    }

    fn control(&mut self, command: Command) -> Result<Answer, server::Error>;

    /// Why our own cluster has stopped, if it has. Whatever else went wrong then means nothing.
    fn breakdown(&self) -> Option<server::Error>;
}

pub enum Inside<'t> {
    Here(&'t Machine),
    Hosted(&'t Handle),
}

impl Inside<'_> {
    pub fn look<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Machine) -> T + Send + 'static,
    ) -> Result<T, server::Error> {
        match self {
            Self::Here(cluster) => Ok(look(cluster)),
            Self::Hosted(handle) => handle.inspect(look),
        }
    }
}
