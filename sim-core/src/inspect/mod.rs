//! Seeing the cluster: its state, why it is stuck, and whether it is sound.

mod consumer_lag;
mod explain;
mod invariants;
mod nodes;
mod races;
mod ranking;

pub(crate) use explain::explain;
pub(crate) use invariants::check_invariants;

use crate::cluster::Cluster;
use crate::model::*;
use crate::replication::Partition;
use crate::txn::Transaction;

pub(crate) fn view(cluster: &Cluster, faults: Vec<FaultView>) -> View {
    let (groups, offsets) = (cluster.group_views(), cluster.groups().offset_views());
    View {
        time: cluster.clock().now(),
        clock_paused: cluster.clock().is_paused(),
        markers_held: cluster.holds_any_markers(),
        nodes: cluster.nodes().all().map(|node| cluster.nodes().view(node)).collect(),
        partitions: cluster.topics().user_partitions().map(Partition::view).collect(),
        transactions: cluster.transactions().iter().map(Transaction::view).collect(),
        lags: consumer_lag::lags(cluster, &groups, &offsets),
        groups,
        offsets,
        faults,
    }
}
