//! The names and values that were given, from which every typed setting is derived.

use std::collections::BTreeMap;

use super::catalog::{BROKER, Catalog, GROUP, TOPIC};
use super::{Overrides, Scope, Source};
use crate::model::{Name, NodeId};

/// Kafka copies this one to the cluster level as it starts, where it can then never be removed.
pub(crate) const MIN_INSYNC_REPLICAS: &str = "min.insync.replicas";

static NOTHING: Overrides = Overrides::new();

#[derive(Clone, Debug)]
pub(crate) struct Given {
    brokers: u16,
    at_start: Overrides,
    cluster: Overrides,
    nodes: BTreeMap<NodeId, Overrides>,
    /// What was altered alike on every node. Only that acts, because the nodes share one state.
    unanimous: Overrides,
    pub(super) groups: BTreeMap<Name, Overrides>,
}

impl Given {
    /// Holds only the places where fencepost's defaults are not Kafka's.
    pub(super) fn new(brokers: u16) -> Self {
        let replicas = brokers.clamp(1, 3);
        let at_start = [
            ("group.initial.rebalance.delay.ms", 0),
            ("max.connections", 10_000),
            ("offsets.topic.replication.factor", replicas),
            ("transaction.state.log.min.isr", if replicas > 2 { 2 } else { 1 }),
            ("transaction.state.log.replication.factor", replicas),
        ];
        Self {
            brokers,
            at_start: at_start.map(|(name, value)| (name.to_owned(), value.to_string())).into(),
            cluster: [(MIN_INSYNC_REPLICAS.to_owned(), "1".to_owned())].into(),
            nodes: BTreeMap::new(),
            unanimous: Overrides::new(),
            groups: BTreeMap::new(),
        }
    }

    pub(super) fn chosen(&self) -> Overrides {
        let defaults = Self::new(self.brokers).at_start;
        let mut chosen = self.at_start.clone();
        chosen.retain(|name, value| defaults.get(name) != Some(value));
        chosen
    }

    pub(super) fn start_with(&mut self, name: &str, value: String) {
        if name == MIN_INSYNC_REPLICAS {
            self.cluster.insert(name.to_owned(), value.clone());
        }
        self.at_start.insert(name.to_owned(), value);
    }

    /// What clients have altered on one node, or else on the whole cluster.
    pub fn altered(&self, node: Option<NodeId>) -> &Overrides {
        node.map_or(&self.cluster, |node| self.nodes.get(&node).unwrap_or(&NOTHING))
    }

    pub(super) fn alter(&mut self, node: Option<NodeId>, values: Overrides) {
        let Some(node) = node else {
            self.cluster = values;
            return;
        };
        self.nodes.insert(node, values.clone());
        self.unanimous = values;
        self.unanimous.retain(|name, value| {
            let agree = self.nodes.values().filter(|values| values.get(name) == Some(value));
            agree.count() == usize::from(self.brokers)
        });
    }

    pub fn is_unanimous(&self, name: &str) -> bool {
        self.unanimous.contains_key(name)
    }

    pub fn of_group(&self, group: &str) -> &Overrides {
        self.groups.get(group).unwrap_or(&NOTHING)
    }

    pub fn configured_groups(&self) -> impl Iterator<Item = &Name> {
        self.groups.keys()
    }

    /// As `node` describes itself, or with `None`, as the cluster acts.
    pub fn broker(&self, node: Option<NodeId>) -> Scope<'_> {
        self.scope(&BROKER, node, None)
    }

    pub fn topic<'a>(&'a self, node: Option<NodeId>, own: &'a Overrides) -> Scope<'a> {
        self.scope(&TOPIC, node, Some((Source::Topic, own)))
    }

    pub fn group<'a>(&'a self, node: Option<NodeId>, own: &'a Overrides) -> Scope<'a> {
        self.scope(&GROUP, node, Some((Source::Group, own)))
    }

    /// A copy in which `facts`, such as a node's id, stand as if given at the start.
    pub fn with_facts(&self, facts: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        let mut copy = self.clone();
        copy.at_start.extend(facts.into_iter().map(|(name, value)| (name.to_owned(), value)));
        copy
    }

    fn scope<'a>(
        &'a self,
        catalog: &'static Catalog,
        node: Option<NodeId>,
        own: Option<(Source, &'a Overrides)>,
    ) -> Scope<'a> {
        let on_node = if node.is_some() { self.altered(node) } else { &self.unanimous };
        let layers = [
            (Source::Node, on_node),
            (Source::Cluster, &self.cluster),
            (Source::Static, &self.at_start),
        ];
        Scope { catalog, own, layers }
    }
}
