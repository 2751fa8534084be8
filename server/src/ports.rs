//! The listening sockets: one for each node on each listener.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use mio::net::{TcpListener, TcpStream};
use mio::{Interest, Registry, Token};
use sim_core::{Address, ListenerId, Name, NodeId};
use socket2::{Domain, Socket, Type};

use crate::Error;

/// Thousands of clients may connect at once.
const BACKLOG: i32 = 4096;

/// A run of ports with its own advertised address.
#[derive(Clone, Debug, Default)]
pub(crate) struct Listener {
    /// 0 picks a free port for each node.
    pub first_port: u16,
    pub advertised: Option<Advertised>,
}

#[derive(Clone, Debug)]
pub struct Advertised {
    pub host: Name,
    /// The first node's; the others follow it. By default, the ports that are listened on.
    pub first_port: Option<u16>,
}

/// Sockets that already accept, on their way to the cluster's thread.
pub(crate) struct Ports(Vec<(NodeId, ListenerId, SocketAddr, Socket)>);

pub(crate) struct Port {
    pub node: NodeId,
    pub listener: ListenerId,
    /// Whether its last attempt to accept failed.
    pub is_failing: bool,
    pub token: Token,
    address: SocketAddr,
    state: State,
}

enum State {
    Accepting(TcpListener),
    /// It should accept, but has no socket, as when another program has taken the port.
    Unbound,
    /// A bound socket refuses connections, and keeps the system from giving the port away.
    Closed {
        _reservation: Option<Socket>,
    },
}

fn reserve(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // On Windows this option would let two servers share the port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    Ok(socket)
}

/// A non-blocking socket that listens, and the address that it got.
pub fn bind(address: SocketAddr) -> Result<(Socket, SocketAddr), Error> {
    let listen = || {
        let socket = reserve(address)?;
        socket.listen(BACKLOG)?;
        let bound = socket.local_addr()?.as_socket().unwrap_or(address);
        Ok((socket, bound))
    };
    listen().map_err(|cause| Error::Listen { address, cause })
}

fn nth_port(first: u16, index: u16) -> Result<u16, Error> {
    let no_room =
        || Error::Invalid(format!("each node takes a port from {first} up, and 65535 is the last"));
    if first == 0 { Ok(0) } else { first.checked_add(index).ok_or_else(no_room) }
}

impl Ports {
    /// Also returns the addresses to advertise: by listener, then by node.
    pub fn open(
        host: IpAddr,
        listeners: &[Listener],
        brokers: u16,
    ) -> Result<(Self, Vec<Vec<Address>>), Error> {
        let reachable = if host.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { host };
        let by_default = Advertised { host: reachable.to_string().into(), first_port: None };
        let (mut sockets, mut addresses) = (Vec::new(), Vec::new());
        for (id, listener) in listeners.iter().enumerate() {
            let advertised = listener.advertised.as_ref().unwrap_or(&by_default);
            let mut open = |index| {
                let (socket, bound) =
                    bind(SocketAddr::new(host, nth_port(listener.first_port, index)?))?;
                sockets.push((NodeId(i32::from(index) + 1), ListenerId(id), bound, socket));
                let port = advertised
                    .first_port
                    .map_or(Ok(bound.port()), |first| nth_port(first, index))?;
                Ok(Address { host: advertised.host.clone(), port })
            };
            addresses.push((0..brokers).map(&mut open).collect::<Result<_, Error>>()?);
        }
        Ok((Self(sockets), addresses))
    }

    /// Each port's token is its index.
    pub fn register(self, registry: &Registry, stopped: &[NodeId]) -> io::Result<Vec<Port>> {
        let register = |(index, (node, listener, address, socket))| {
            let (token, state) = (Token(index), State::Unbound);
            let mut port = Port { node, listener, is_failing: false, address, token, state };
            match stopped.contains(&node) {
                true => {
                    drop(socket);
                    port.close();
                }
                false => port.accept_on(socket, registry)?,
            }
            Ok(port)
        };
        self.0.into_iter().enumerate().map(register).collect()
    }
}

impl Port {
    pub fn accept(&mut self, registry: &Registry) -> io::Result<TcpStream> {
        if let State::Unbound = self.state {
            self.open(registry)?;
        }
        match &self.state {
            State::Accepting(listener) => listener.accept().map(|(stream, _)| stream),
            State::Unbound | State::Closed { .. } => Err(io::ErrorKind::WouldBlock.into()),
        }
    }

    /// Like [`Self::close`], it takes effect before it returns, so a command's answer can be trusted.
    pub fn open(&mut self, registry: &Registry) -> io::Result<()> {
        self.state = State::Unbound;
        self.accept_on(bind(self.address).map_err(io::Error::other)?.0, registry)
    }

    fn accept_on(&mut self, socket: Socket, registry: &Registry) -> io::Result<()> {
        let mut listener = TcpListener::from_std(socket.into());
        registry.register(&mut listener, self.token, Interest::READABLE)?;
        self.state = State::Accepting(listener);
        Ok(())
    }

    pub fn close(&mut self) {
        self.is_failing = false;
        // The old socket must be gone before its port is bound again.
        self.state = State::Unbound;
        self.state = State::Closed { _reservation: reserve(self.address).ok() };
    }
}
