//! Commands that do to a transaction or a producer what a rival, a timeout or a week's silence would.

use super::choices::{list, none_like, select, select_partitions};
use crate::cluster::Cluster;
use crate::model::{
    CoordinatorKind, Name, PartitionPattern, ProducerEpoch, ProducerId, TransactionState,
};
use crate::txn::{Transaction, TxnError};

/// The ids that match and are in a fitting state, if their coordinators can act.
fn select_transactions(
    cluster: &Cluster,
    what: &str,
    id: &str,
    fits: impl Fn(&Transaction) -> bool,
) -> Result<Vec<Name>, String> {
    let ids =
        select(what, id, cluster.transactions().iter().filter(|txn| fits(txn)).map(|txn| &txn.id))?;
    for id in &ids {
        cluster
            .check_can_act(CoordinatorKind::Transaction, id)
            .map_err(|error| format!("the coordinator of {id} cannot act: {error}"))?;
    }
    Ok(ids)
}

pub(crate) fn fence(cluster: &mut Cluster, id: &str) -> Result<String, String> {
    let ids = select_transactions(cluster, "transactional id", id, |_| true)?;
    ids.iter().for_each(|id| cluster.send_rival(id));
    Ok(format!("fenced {}", list(&ids)))
}

pub(crate) fn expire_transaction(cluster: &mut Cluster, id: &str) -> Result<String, String> {
    let ids = select_transactions(cluster, "open transaction", id, |txn| {
        txn.state == TransactionState::Ongoing
    })?;
    ids.iter().for_each(|id| cluster.time_out_transaction(id));
    Ok(format!("timed out the transaction of {}", list(&ids)))
}

/// Kafka expires only idle ids. Forgetting an open transaction would leave it hanging.
pub(crate) fn expire_id(cluster: &mut Cluster, id: &str) -> Result<String, String> {
    let ids = select_transactions(
        cluster,
        "transactional id with no open transaction",
        id,
        Transaction::is_idle,
    )?;
    ids.iter().for_each(|id| cluster.with_transaction(id, |all, cx| all.forget(cx)));
    Ok(format!("forgot {}", list(&ids)))
}

pub(crate) fn set_epoch(cluster: &mut Cluster, id: &str, epoch: i16) -> Result<String, String> {
    let existing = cluster.transactions().get(id);
    let lowest = existing.map_or(0, |txn| txn.producer.epoch.0);
    if !(lowest..i16::MAX).contains(&epoch) {
        return Err(format!("the epoch must be from {lowest} to {}", i16::MAX - 1));
    }
    if existing.is_some_and(|txn| !txn.is_idle()) {
        return Err(format!("{id} has a transaction in progress"));
    }
    TxnError::check_id(id).map_err(|error| error.to_string())?;
    cluster
        .find_coordinator(CoordinatorKind::Transaction, id)
        .map_err(|error| error.to_string())?;
    cluster
        .with_transaction(id, |all, cx| all.set_epoch(cx, ProducerEpoch(epoch)))
        .map_err(|error| error.to_string())?;
    Ok(format!("{id} is at epoch {epoch}"))
}

pub(crate) fn expire_producer(
    cluster: &mut Cluster,
    topic: &str,
    only: Option<ProducerId>,
) -> Result<String, String> {
    let mut idle = Vec::new();
    for id in select_partitions(cluster, topic)? {
        let producers = cluster
            .topics()
            .partition(&id)
            .into_iter()
            .flat_map(|partition| partition.log.producers.iter());
        idle.extend(
            producers
                .filter(|(_, entry)| entry.transaction_start.is_none())
                .map(|(producer, _)| (id.clone(), producer)),
        );
    }
    let (chosen, others): (Vec<_>, Vec<_>) =
        idle.into_iter().partition(|(_, id)| only.is_none_or(|only| only == *id));
    if chosen.is_empty() {
        let asked = only.map_or("*".to_owned(), |id| id.to_string());
        let choices: Vec<_> = others.iter().map(|(_, producer)| producer).collect();
        return Err(none_like("producer with no open transaction", asked, &choices));
    }
    chosen.iter().for_each(|(id, producer)| cluster.forget_producer(id, *producer));
    let forgotten: Vec<_> =
        chosen.iter().map(|(id, producer)| format!("producer {producer} on {id}")).collect();
    Ok(format!("forgot {}", list(&forgotten)))
}

pub(crate) fn hold_markers(cluster: &mut Cluster, topic: Option<&str>) -> Result<String, String> {
    if let Some(topic) =
        topic.filter(|topic| !topic.contains('*') && CoordinatorKind::of_topic(topic).is_none())
    {
        select_partitions(cluster, topic)?;
    }
    cluster.hold_markers(PartitionPattern::parse(topic.unwrap_or("*"))?)?;
    Ok(format!("holding markers for {}", topic.unwrap_or("every partition")))
}
