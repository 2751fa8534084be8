//! The listening sockets: one for each node on each listener.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::task::{Context, Poll};

use sim_core::{Address, ListenerId, Name, NodeId};
use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

use crate::Error;

/// Thousands of clients may connect at once.
const BACKLOG: i32 = 4096;

/// A run of ports with its own advertised address.
#[derive(Clone, Debug)]
pub struct Listener {
    /// 0 picks a free port for each node.
    pub first_port: u16,
    pub advertised: Option<Advertised>,
}

impl Listener {
    pub fn on(first_port: u16) -> Self {
        Self { first_port, advertised: None }
    }
}

#[derive(Clone, Debug)]
pub struct Advertised {
    pub host: Name,
    /// The first node's; the others follow it. By default, the ports that are listened on.
    pub first_port: Option<u16>,
}

/// A socket that already accepts, on its way to the cluster's thread.
pub(crate) struct Bound(NodeId, ListenerId, SocketAddr, Socket);

pub(crate) struct Port {
    pub node: NodeId,
    pub listener: ListenerId,
    address: SocketAddr,
    state: RefCell<State>,
    changed: Notify,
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

/// Also returns the addresses to advertise: by listener, then by node.
pub(crate) fn bind_all(
    host: IpAddr,
    listeners: &[Listener],
    brokers: u16,
) -> Result<(Vec<Bound>, Vec<Vec<Address>>), Error> {
    let reachable = if host.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { host };
    let by_default = Advertised { host: reachable.to_string().into(), first_port: None };
    let (mut sockets, mut addresses) = (Vec::new(), Vec::new());
    for (id, listener) in listeners.iter().enumerate() {
        let advertised = listener.advertised.as_ref().unwrap_or(&by_default);
        let mut open = |index| {
            let (socket, bound) =
                bind(SocketAddr::new(host, nth_port(listener.first_port, index)?))?;
            sockets.push(Bound(NodeId(i32::from(index) + 1), ListenerId(id), bound, socket));
            let port =
                advertised.first_port.map_or(Ok(bound.port()), |first| nth_port(first, index))?;
            Ok(Address { host: advertised.host.clone(), port })
        };
        addresses.push((0..brokers).map(&mut open).collect::<Result<_, Error>>()?);
    }
    Ok((sockets, addresses))
}

impl Port {
    pub fn new(Bound(node, listener, address, socket): Bound) -> io::Result<Self> {
        let state = RefCell::new(State::Accepting(TcpListener::from_std(socket.into())?));
        Ok(Self { node, listener, address, state, changed: Notify::new() })
    }

    /// Takes effect before it returns, so that a command's answer can be trusted.
    pub fn listen(&self, accepting: bool) {
        // The old socket must be gone before its port is bound again.
        self.state.replace(State::Unbound);
        self.state.replace(match accepting {
            true => self.reopen().map_or(State::Unbound, State::Accepting),
            false => State::Closed { _reservation: reserve(self.address).ok() },
        });
        self.changed.notify_one();
    }

    fn reopen(&self) -> io::Result<TcpListener> {
        TcpListener::from_std(bind(self.address).map_err(io::Error::other)?.0.into())
    }

    /// `None` if the port has opened or closed meanwhile.
    pub async fn accept(&self) -> Option<io::Result<(TcpStream, SocketAddr)>> {
        tokio::select! {
            accepted = poll_fn(|context| self.poll_accept(context)) => Some(accepted),
            () = self.changed.notified() => None,
        }
    }

    fn poll_accept(&self, context: &mut Context) -> Poll<io::Result<(TcpStream, SocketAddr)>> {
        let mut state = self.state.borrow_mut();
        if let State::Unbound = *state {
            *state = State::Accepting(self.reopen()?);
        }
        match &*state {
            State::Accepting(listener) => listener.poll_accept(context),
            State::Unbound | State::Closed { .. } => Poll::Pending,
        }
    }
}
