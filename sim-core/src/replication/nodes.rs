//! Which nodes run, and where clients find them.

use std::collections::BTreeSet;

use crate::model::{Address, ListenerId, NodeId, NodeView};

#[derive(Debug)]
pub(crate) struct Nodes {
    count: i32,
    pub stopped: BTreeSet<NodeId>,
    pub stalled: BTreeSet<NodeId>,
    /// By listener, then by node.
    pub advertised: Vec<Vec<Address>>,
}

impl Nodes {
    pub fn new(count: u16) -> Self {
        let address = |index| Address { host: "127.0.0.1".into(), port: 9092 + index };
        Self {
            count: count.into(),
            stopped: BTreeSet::new(),
            stalled: BTreeSet::new(),
            advertised: vec![(0..count).map(address).collect()],
        }
    }

    pub fn count(&self) -> usize {
        self.count as usize
    }

    pub fn all(&self) -> impl Iterator<Item = NodeId> + use<> {
        (1..=self.count).map(NodeId)
    }

    pub fn exists(&self, node: NodeId) -> bool {
        (1..=self.count).contains(&node.0)
    }

    pub fn running(&self) -> impl Iterator<Item = NodeId> {
        self.all().filter(|&node| self.is_running(node))
    }

    pub fn is_running(&self, node: NodeId) -> bool {
        !self.stopped.contains(&node)
    }

    /// Whether its replicas keep up with their leaders.
    pub fn is_copying(&self, node: NodeId) -> bool {
        self.is_running(node) && !self.stalled.contains(&node)
    }

    /// Clients send admin requests only to a controller that Metadata lists as a broker.
    pub fn controller(&self) -> Option<NodeId> {
        self.running().next()
    }

    pub fn address(&self, node: NodeId, listener: ListenerId) -> &Address {
        &self.advertised[listener.0][node.0 as usize - 1]
    }

    pub fn view(&self, id: NodeId) -> NodeView {
        NodeView {
            id,
            address: self.address(id, ListenerId(0)).clone(),
            running: self.is_running(id),
            stalled: self.stalled.contains(&id),
        }
    }
}
