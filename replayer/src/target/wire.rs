//! Any broker, over plain TCP and in real time.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use sim_core::{Answer, Command, Timestamp};

use super::{Link, Snapshot, Target};
use server::Handle;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// No request here asks for as much, and the first bytes of an HTTP or TLS answer read as more.
const MAX_REPLY_BYTES: u32 = 64 << 20;

pub struct Wire {
    bootstrap: Vec<String>,
    streams: BTreeMap<Link, TcpStream>,
    /// Present if the brokers are a [`server::Server`] in this process.
    handle: Option<Handle>,
}

impl Wire {
    pub fn new(bootstrap_servers: &str, handle: Option<Handle>) -> Self {
        let bootstrap = bootstrap_servers.split(',').map(|it| it.trim().to_owned()).collect();
        Self { bootstrap, streams: BTreeMap::new(), handle }
    }
}

impl Target for Wire {
    fn bootstrap(&self) -> Vec<String> {
        self.bootstrap.clone()
    }

    fn send(&mut self, link: &Link, request: Bytes) -> io::Result<()> {
        let mut stream = self.streams.remove(link).map_or_else(|| connect(&link.address), Ok)?;
        let size = u32::try_from(request.len()).map_err(io::Error::other)?;
        stream.write_all(&[&size.to_be_bytes(), &request[..]].concat())?;
        self.streams.insert(link.clone(), stream);
        Ok(())
    }

    fn receive(&mut self, link: &Link, timeout: Duration) -> io::Result<Bytes> {
        let mut stream = self.streams.remove(link).ok_or(io::ErrorKind::NotConnected)?;
        stream.set_read_timeout(Some(timeout))?;
        let reply = read_frame(&mut stream).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("it closed the connection"),
            io::ErrorKind::WouldBlock => io::Error::other(format!("no reply in {timeout:?}")),
            _ => error,
        })?;
        self.streams.insert(link.clone(), stream);
        Ok(reply)
    }

    fn hang_up(&mut self, client: &str) {
        self.streams.retain(|link, _| link.client != client);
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

    fn is_ours(&self) -> bool {
        self.handle.is_some()
    }

    fn control(&mut self, command: Command) -> Result<Answer, String> {
        let handle = self.handle.as_ref().ok_or("this broker takes no fencepost commands")?;
        handle.command(command).map_err(|error| error.to_string())
    }

    fn snapshot(&self) -> Option<Snapshot> {
        self.handle.as_ref()?.inspect(Snapshot::of).ok()
    }
}

fn connect(address: &str) -> io::Result<TcpStream> {
    let mut result = Err(io::ErrorKind::AddrNotAvailable.into());
    for candidate in address.to_socket_addrs()? {
        result = result.or_else(|_| TcpStream::connect_timeout(&candidate, CONNECT_TIMEOUT));
    }
    let stream = result?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

fn read_frame(stream: &mut TcpStream) -> io::Result<Bytes> {
    let mut size = [0; 4];
    stream.read_exact(&mut size)?;
    let size = u32::from_be_bytes(size);
    if size > MAX_REPLY_BYTES {
        return Err(io::Error::other("it does not speak plain-text Kafka"));
    }
    let mut frame = vec![0; size as usize];
    stream.read_exact(&mut frame)?;
    Ok(frame.into())
}
