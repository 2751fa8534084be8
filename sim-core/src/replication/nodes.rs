//! Which nodes run, and where clients find them.

use std::collections::BTreeSet;

use crate::model::{Address, ListenerId, NodeId, NodeView};

#[derive(Clone, Debug)]
pub(crate) struct Nodes {
    count: i32,
    stopped: BTreeSet<NodeId>,
    /// Dead, but the controller does not know yet.
    crashed: BTreeSet<NodeId>,
    stalled: BTreeSet<NodeId>,
    /// By listener, then by node.
    advertised: Vec<Vec<Address>>,
}

impl Nodes {
    pub fn new(count: u16) -> Self {
        let address = |index| Address { host: "127.0.0.1".into(), port: 9092 + index };
        Self {
            count: count.into(),
            stopped: BTreeSet::new(),
            crashed: BTreeSet::new(),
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
        self.is_active(node) && !self.has_crashed(node)
    }

    pub fn active(&self) -> impl Iterator<Item = NodeId> {
        self.all().filter(|&node| self.is_active(node))
    }

    /// Whether the controller takes it to be running, and so lists it and lets it lead.
    pub fn is_active(&self, node: NodeId) -> bool {
        !self.stopped.contains(&node)
    }

    pub fn has_crashed(&self, node: NodeId) -> bool {
        self.crashed.contains(&node)
    }

    pub fn crash(&mut self, node: NodeId) {
        self.crashed.insert(node);
    }

    pub fn stopped(&self) -> impl Iterator<Item = NodeId> {
        self.stopped.union(&self.crashed).copied()
    }

    pub fn is_stalled(&self, node: NodeId) -> bool {
        self.stalled.contains(&node)
    }

    pub fn set_running(&mut self, node: NodeId, running: bool) {
        self.crashed.remove(&node);
        _ = if running { self.stopped.remove(&node) } else { self.stopped.insert(node) };
    }

    pub fn set_stalled(&mut self, node: NodeId, stalled: bool) {
        _ = if stalled { self.stalled.insert(node) } else { self.stalled.remove(&node) };
    }

    /// Every node runs and copies again, at the address that it has now.
    pub fn recovered(&self) -> Self {
        Self { advertised: self.advertised.clone(), ..Self::new(self.count as u16) }
    }

    /// Whether its replicas keep up with their leaders.
    pub fn is_copying(&self, node: NodeId) -> bool {
        self.is_running(node) && !self.is_stalled(node)
    }

    /// Clients send admin requests only to a controller that Metadata lists as a broker.
    pub fn controller(&self) -> Option<NodeId> {
        self.running().chain(self.active()).next()
    }

    pub fn address(&self, node: NodeId, listener: ListenerId) -> &Address {
        &self.advertised[listener.0][node.0 as usize - 1]
    }

    pub fn listeners(&self) -> usize {
        self.advertised.len()
    }

    pub fn set_listeners(&mut self, advertised: Vec<Vec<Address>>) {
        assert!(!advertised.is_empty() && advertised.iter().all(|l| l.len() == self.count()));
        self.advertised = advertised;
    }

    pub fn advertise(&mut self, node: NodeId, listener: ListenerId, address: Address) {
        self.advertised[listener.0][node.0 as usize - 1] = address;
    }

    pub fn view(&self, id: NodeId) -> NodeView {
        NodeView {
            id,
            address: self.address(id, ListenerId(0)).clone(),
            running: self.is_running(id),
            crashed: self.has_crashed(id),
            stalled: self.is_stalled(id),
        }
    }
}
