//! What must hold after every step. The checks read the stored batches, not the log's bookkeeping.

use std::collections::BTreeMap;

use super::*;
use crate::cluster::ClusterTimer;
use crate::model::ProducerId;

macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(format!($($message)*));
        }
    };
}

impl Cluster {
    /// For tests: it reads every stored batch.
    pub fn check_invariants(&self) -> Result<(), String> {
        for partition in self.topics.iter().flat_map(|topic| &topic.partitions) {
            self.check_replicas(partition)
                .and_then(|()| check_log(partition))
                .map_err(|broken| format!("{}: {broken}", partition.id))?;
        }
        for txn in self.transactions.values() {
            self.check_transaction(txn).map_err(|broken| format!("{}: {broken}", txn.id))?;
        }
        self.check_group_invariants()
    }

    fn check_replicas(&self, partition: &Partition) -> Result<(), String> {
        let high_watermark = partition.log.high_watermark();
        ensure!(
            partition.leader.is_none_or(|leader| partition.isr.contains(&leader)),
            "the leader is not in sync"
        );
        for &replica in partition.isr.iter() {
            ensure!(self.nodes.is_running(replica), "stopped node {replica} is in the ISR");
            ensure!(
                partition.replicas.contains(&replica),
                "node {replica} is in the ISR without a replica"
            );
        }
        for &replica in partition.isr.iter().chain(&partition.eligible_leaders) {
            ensure!(
                partition.end_of(replica) >= high_watermark,
                "node {replica} may lead, but is behind {high_watermark}"
            );
        }
        Ok(())
    }

    fn check_transaction(&self, txn: &Transaction) -> Result<(), String> {
        ensure!(txn.producer.epoch.0 >= 0, "it has no epoch");
        ensure!(!txn.is_idle() || txn.partitions.is_empty(), "it is {} with partitions", txn.state);
        let timed = self.timers.is_set(&ClusterTimer::TransactionTimeout(txn.id.clone()));
        let ongoing = txn.state == TransactionState::Ongoing;
        ensure!(!timed || ongoing, "it is {} and can still time out", txn.state);
        ensure!(
            !ongoing || timed || self.blocked_transactions.contains(&txn.id),
            "it will never time out"
        );
        Ok(())
    }
}

fn check_log(partition: &Partition) -> Result<(), String> {
    let log = &partition.log;
    let marks = [log.start(), log.last_stable_offset(), log.high_watermark(), log.end()];
    ensure!(marks.is_sorted(), "log start, LSO, high watermark and log end are {marks:?}");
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
