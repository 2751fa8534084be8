//! Any broker, over plain TCP and in real time.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use harness::wire::{Connection, Error, Frame};
use server::Handle;
use sim_core::{Answer, Command, Timestamp};

use super::{Channel, Inside, Target};

const WRITE_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Remote {
    bootstrap: Vec<String>,
    connections: BTreeMap<Channel, Connection>,
    /// Present if the brokers are a [`server::Host`] in this process.
    handle: Option<Handle>,
}

impl Remote {
    pub fn new(bootstrap_servers: &str, handle: Option<Handle>) -> Self {
        let bootstrap = bootstrap_servers.split(',').map(|it| it.trim().to_owned()).collect();
        Self { bootstrap, connections: BTreeMap::new(), handle }
    }
}

impl Target for Remote {
    fn bootstrap(&self) -> Vec<String> {
        self.bootstrap.clone()
    }

    fn send(&mut self, channel: &Channel, mut request: Frame) -> Result<(), Error> {
        let open = || Connection::open(&channel.address, WRITE_TIMEOUT).map_err(Error::Io);
        let mut connection = self.connections.remove(channel).map_or_else(open, Ok)?;
        connection.send(&mut request)?;
        self.connections.insert(channel.clone(), connection);
        Ok(())
    }

    fn receive(&mut self, channel: &Channel, timeout: Duration) -> Result<Bytes, Error> {
        let mut connection = self.connections.remove(channel).ok_or(Error::HungUp)?;
        connection.socket.set_read_timeout(Some(timeout))?;
        let reply = connection.receive(0)?;
        self.connections.insert(channel.clone(), connection);
        Ok(reply)
    }

    fn hang_up(&mut self, client: &str) {
        self.connections.retain(|channel, _| channel.client != client);
    }

    fn now(&self) -> Timestamp {
        server::clock::now()
    }

    fn sleep(&mut self, span: Duration) {
        thread::sleep(span);
    }

    fn grace(&self) -> Duration {
        Duration::from_secs(5)
    }

    fn inside(&self) -> Option<Inside<'_>> {
        self.handle.as_ref().map(Inside::Hosted)
    }

    fn control(&mut self, command: Command) -> Result<Answer, server::Error> {
        self.handle.as_ref().expect("a story with controls is skipped elsewhere").command(command)
    }

    fn breakdown(&self) -> Option<server::Error> {
        self.handle.as_ref()?.check().err()
    }
}
