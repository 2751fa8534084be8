//! All that enters and leaves the state machine.

use std::net::IpAddr;
use std::sync::Arc;

use bytes::Bytes;

use crate::model::{Answer, Command, CommandError, ConnectionId, Event, ListenerId, NodeId};

#[derive(Debug)]
pub enum Input {
    Connected {
        connection: ConnectionId,
        node: NodeId,
        listener: ListenerId,
        /// The client's.
        host: IpAddr,
    },
    /// One request, without its size prefix. Send a connection's next request only after
    /// [`Output::Reply`] or [`Output::NoReply`]: that is how Kafka keeps them in order.
    Request { connection: ConnectionId, frame: Bytes },
    /// The connection must close, as when it sent something that is no frame at all.
    Malformed { connection: ConnectionId, cause: String },
    /// Trouble outside the cluster, for its event log.
    Warning(String),
    /// The peer went away. This neither evicts a member nor aborts a transaction.
    Disconnected { connection: ConnectionId },
    /// `id` is the caller's own, and comes back in [`Output::CommandResult`].
    Command { id: u64, command: Box<Command> },
    /// Only lets time pass.
    Tick,
}

#[derive(Clone, Debug)]
pub enum Output {
    Reply {
        connection: ConnectionId,
        frame: Frame,
    },
    /// The request is done and has no answer, as with `acks=0`.
    NoReply {
        connection: ConnectionId,
    },
    /// The request will never be done, so the connection's later ones are never wanted.
    Silence {
        connection: ConnectionId,
    },
    /// The cluster has already forgotten the connection.
    Close {
        connection: ConnectionId,
    },
    /// A node starts or stops accepting connections, on every listener.
    Listen {
        node: NodeId,
        accepting: bool,
    },
    /// Comes in the step that took the command, except for a `fault wait`.
    CommandResult {
        id: u64,
        result: Result<Answer, CommandError>,
    },
    Event(Arc<Event>),
}

/// A reply with its size prefix, in pieces so that stored batches go out without being copied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub(crate) first: Bytes,
    pub(crate) rest: Vec<Bytes>,
    /// Of the pieces that are stored batches.
    pub(crate) shared_size: usize,
}

impl Frame {
    pub fn size(&self) -> usize {
        self.first.len() + self.rest.iter().map(Bytes::len).sum::<usize>()
    }

    /// The memory that it takes beside the log's.
    pub fn own_size(&self) -> usize {
        self.size() - self.shared_size + size_of_val(&self.rest[..])
    }

    /// None is empty.
    pub fn into_pieces(self) -> impl Iterator<Item = Bytes> {
        std::iter::once(self.first).chain(self.rest)
    }

    /// The whole frame, size prefix included.
    pub fn into_bytes(self) -> Bytes {
        if self.rest.is_empty() {
            return self.first;
        }
        self.into_pieces().collect::<Vec<_>>().concat().into()
    }
}
