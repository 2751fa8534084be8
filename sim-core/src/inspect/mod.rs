//! Seeing the cluster: its state, why it is stuck, and whether it is sound.

mod consumer_lag;
mod explain;
mod invariants;
mod nodes;
mod races;
mod ranking;

use crate::cluster::Cluster;

use crate::model::*;
use crate::replication::Partition;
use crate::txn::Transaction;

impl Cluster {
    pub fn view(&self, faults: Vec<FaultView>) -> View {
        let (groups, offsets) = (self.group_views(), self.groups().offset_views());
        View {
            time: self.clock().now(),
            clock_paused: self.clock().is_paused(),
            markers_held: self.holds_any_markers(),
            nodes: self.nodes().all().map(|node| self.nodes().view(node)).collect(),
            partitions: self.topics().user_partitions().map(Partition::view).collect(),
            transactions: self.transactions().iter().map(Transaction::view).collect(),
            lags: consumer_lag::lags(self, &groups, &offsets),
            groups,
            offsets,
            faults,
        }
    }
}
