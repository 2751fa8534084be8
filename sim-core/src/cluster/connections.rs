//! Connections opening and closing.

use super::Cluster;
use crate::model::{CallId, ConnectionId, ListenerId, Name, NodeId, Output};

#[derive(Debug)]
pub(crate) struct Connection {
    pub node: NodeId,
    pub listener: ListenerId,
    /// From the last request, kept so that the next need not allocate it again.
    pub client_id: Name,
    /// The request that waits for its answer.
    pub call: Option<CallId>,
}

impl Cluster {
    pub(super) fn accept(&mut self, connection: ConnectionId, node: NodeId, listener: ListenerId) {
        let limit = self.settings.max_connections;
        let full = self.connections.len() >= limit;
        if full {
            self.warn(format!(
                "refused a connection: {limit} are open; max.connections sets that limit"
            ));
        }
        let exists = self.nodes.exists(node) && listener.0 < self.nodes.advertised.len();
        if full || !exists || !self.nodes.is_running(node) {
            return self.outputs.push(Output::Close { connection });
        }
        let client_id = Name::default();
        self.connections.insert(connection, Connection { node, listener, client_id, call: None });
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

    pub(crate) fn close(&mut self, connection: ConnectionId) {
        if self.forget_connection(connection) {
            self.outputs.push(Output::Close { connection });
        }
    }

    pub(super) fn close_connections(&mut self, to_node: impl Fn(NodeId) -> bool) {
        let doomed = self.connections.iter().filter(|(_, open)| to_node(open.node));
        for connection in doomed.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.close(connection);
        }
    }
}
