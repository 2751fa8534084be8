//! What must hold after every step. Each part checks what it changes as it goes; this checks
//! everything, and reads the stored batches, not the log's bookkeeping.

use std::collections::BTreeMap;

use crate::cluster::Cluster;
use crate::model::{Offset, ProducerId, ensure};
use crate::replication::Partition;

pub(crate) fn check_invariants(cluster: &Cluster) -> Result<(), String> {
    for partition in cluster.topics().partitions() {
        partition
            .check_invariants(cluster.nodes())
            .and_then(|()| check_log(partition))
            .map_err(|broken| format!("{}: {broken}", partition.id))?;
    }
    let transactions = cluster.transactions();
    transactions.iter().try_for_each(|txn| transactions.check_invariants(&txn.id))?;
    cluster.groups().check_invariants()
}

fn check_log(partition: &Partition) -> Result<(), String> {
    let log = &partition.log;
    let mut next = Offset(0);
    let mut leader_epoch = 0;
    let mut undecided: BTreeMap<ProducerId, Offset> = BTreeMap::new();
    for batch in log.batches_from(Offset(0)) {
        ensure!(batch.base_offset() >= next, "{batch:?} overlaps the batch before it");
        ensure!(batch.leader_epoch() >= leader_epoch, "the leader epoch falls at {batch:?}");
        (next, leader_epoch) = (batch.last_offset() + 1, batch.leader_epoch());
        match batch.producer().filter(|_| batch.is_transactional()) {
            Some(producer) if !batch.is_control() => {
                undecided.entry(producer.id).or_insert(batch.base_offset());
            }
            Some(producer) if batch.base_offset() < log.high_watermark() => {
                undecided.remove(&producer.id);
            }
            _ => {}
        }
    }
    ensure!(next <= log.end(), "a batch lies past the log end");
    let stable = undecided
        .into_values()
        .map(|first| first.max(log.start()))
        .fold(log.high_watermark(), Offset::min);
    // A transaction whose records were deleted still holds the LSO, at the log start.
    let lso = log.last_stable_offset();
    ensure!(lso == stable || lso == log.start(), "the LSO is {lso}, and the batches say {stable}");
    Ok(())
}
