//! Connections opening and closing.

use std::fmt::Display;
use std::net::IpAddr;

use super::Machine;
use crate::model::{CallId, ConnectionId, Frame, ListenerId, Name, NodeId, Output};

#[derive(Clone, Debug)]
pub(super) struct Connection {
    pub node: NodeId,
    pub listener: ListenerId,
    pub host: IpAddr,
    /// From the last request, kept so that the next need not allocate it again.
    pub client_id: Name,
    /// The request that waits for its answer.
    pub call: Option<CallId>,
}

impl Machine {
    pub(super) fn accept(
        &mut self,
        connection: ConnectionId,
        node: NodeId,
        listener: ListenerId,
        host: IpAddr,
    ) {
        let limit = self.cluster.settings().max_connections;
        let full = self.connections.len() >= limit;
        if full {
            self.cluster.warn(format!(
                "refused a connection: {limit} are open; max.connections sets that limit"
            ));
        }
        let exists =
            self.cluster.nodes().exists(node) && listener.0 < self.cluster.nodes().listeners();
        if full || !exists || !self.cluster.nodes().is_running(node) {
            return self.cluster.output(Output::Close { connection });
        }
        let client_id = Name::default();
        self.connections
            .insert(connection, Connection { node, listener, host, client_id, call: None });
    }

    /// Returns whether it was open.
    pub(super) fn forget_connection(&mut self, connection: ConnectionId) -> bool {
        let Some(Connection { call, .. }) = self.connections.remove(&connection) else {
            return false;
        };
        if let Some(call) = call {
            self.abandon_parked(call);
        }
        true
    }

    /// Ends a connection's current request, with or without an answer.
    pub(super) fn send(&mut self, connection: ConnectionId, frame: Option<Frame>) {
        if let Some(open) = self.connections.get_mut(&connection) {
            open.call = None;
            self.cluster.output(match frame {
                Some(frame) => Output::Reply { connection, frame },
                None => Output::NoReply { connection },
            });
        }
    }

    /// What Kafka does with a request that it cannot answer.
    pub(super) fn hang_up(&mut self, connection: ConnectionId, cause: impl Display) {
        if let Some(open) = self.connections.get(&connection) {
            let client = match &*open.client_id {
                "" => String::new(),
                id => format!(" from client {id:?}"),
            };
            self.cluster
                .warn(format!("closed a connection{client} to node {}: {cause}", open.node));
            self.close(connection);
        }
    }

    pub(super) fn close(&mut self, connection: ConnectionId) {
        if self.forget_connection(connection) {
            self.cluster.output(Output::Close { connection });
        }
    }

    pub(super) fn close_connections(&mut self, to_node: impl Fn(NodeId) -> bool) {
        let doomed = self.connections.iter().filter(|(_, open)| to_node(open.node));
        for connection in doomed.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.close(connection);
        }
    }
}
