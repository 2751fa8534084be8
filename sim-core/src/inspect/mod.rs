//! Seeing the cluster: its state, its events, why it is stuck, and whether it is sound.

mod explain;
mod invariants;

use crate::cluster::Cluster;

use crate::model::*;
use crate::replication::Partition;
use crate::txn::Transaction;

impl Cluster {
    pub fn view(&self) -> View {
        View {
            time: self.clock.now(),
            clock_paused: self.clock.is_paused(),
            nodes: self.nodes.all().map(|node| self.nodes.view(node)).collect(),
            partitions: self.user_partitions().map(Partition::view).collect(),
            transactions: self.transactions.values().map(Transaction::view).collect(),
            groups: self.group_views(),
            offsets: self.offset_views(),
            faults: self.rules.views(),
        }
    }

    /// The recent events, and the state before the first of them.
    pub fn history(&self) -> History {
        let mut nodes: Vec<_> = self.nodes.all().map(|node| self.nodes.view(node)).collect();
        nodes.iter_mut().for_each(|node| (node.running, node.stalled) = (true, false));
        self.journal.history(nodes)
    }

    /// The stored batches, from the one that holds `from`.
    pub fn batches(
        &self,
        partition: &TopicPartition,
        from: Offset,
    ) -> impl Iterator<Item = &Batch> + use<'_> {
        self.topics
            .partition(partition)
            .into_iter()
            .flat_map(move |partition| partition.log.batches_from(from))
    }

    /// What a consumer that starts at the beginning would hand to its application.
    pub fn visible_records(&self, partition: &TopicPartition, isolation: Isolation) -> Vec<Record> {
        self.topics
            .partition(partition)
            .map(|partition| partition.log.visible_records(isolation))
            .unwrap_or_default()
    }

    fn user_partitions(&self) -> impl Iterator<Item = &Partition> {
        self.topics.user_topics().flat_map(|topic| &topic.partitions)
    }
}
