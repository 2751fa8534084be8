//! Commands that write records, as a producer that no coordinator knows.

use std::collections::BTreeMap;
use std::time::Duration;

use super::choices::no_such_partition;
use crate::cluster::{Acks, Cluster};
use crate::model::records::{Batch, BatchBuilder, Marker, Record};
use crate::model::{Name, Outcome, Producer, TopicPartition, ensure, is_internal};

/// Older than any `transaction.max.timeout.ms` that `kafka-transactions find-hanging` assumes.
const HANGING_AGE: Duration = Duration::from_secs(3600);

const FEED_BATCH_BYTES: usize = 256 << 10;
/// More than a batch, a record or a header adds to its contents.
const FRAMING: usize = 64;

pub(crate) fn hang_transaction(
    cluster: &mut Cluster,
    id: &TopicPartition,
) -> Result<String, String> {
    let record = Record {
        timestamp: cluster.clock().wall() - HANGING_AGE,
        key: Some("hanging".into()),
        value: Some("a write that arrived after its transaction ended".into()),
        ..Record::default()
    };
    check_feedable(cluster, id)?;
    let producer = cluster.new_producer();
    write_records(cluster, id, &[record], Some(producer), None)?;
    Ok(format!("{producer} has a hanging transaction on {id}"))
}

pub(crate) fn feed(
    cluster: &mut Cluster,
    records: Vec<(TopicPartition, Record)>,
    outcome: Option<Outcome>,
) -> Result<String, String> {
    let count = records.len();
    let mut by_partition: BTreeMap<TopicPartition, Vec<Record>> = BTreeMap::new();
    for (id, record) in records {
        let timestamp =
            if record.timestamp.0 == 0 { cluster.clock().wall() } else { record.timestamp };
        by_partition.entry(id).or_default().push(Record { timestamp, ..record });
    }
    by_partition.keys().try_for_each(|id| check_feedable(cluster, id))?;
    write_partitions(cluster, &by_partition, outcome)?;
    let aborted = if outcome == Some(Outcome::Abort) { " in an aborted transaction" } else { "" };
    Ok(format!("fed {count} records{aborted}"))
}

pub(super) fn write_partitions(
    cluster: &mut Cluster,
    by_partition: &BTreeMap<TopicPartition, Vec<Record>>,
    outcome: Option<Outcome>,
) -> Result<(), String> {
    if outcome.is_some() {
        by_partition.keys().try_for_each(|id| check_takes_markers(cluster, id))?;
    }
    let marker = outcome.map(|outcome| {
        let producer = cluster.new_producer();
        Marker { producer, outcome, coordinator_epoch: 0, bumps_epoch: false }
    });
    for (id, records) in by_partition {
        let written =
            write_records(cluster, id, records, marker.map(|marker| marker.producer), None);
        // Even after a failure, or the transaction would hang.
        if let Some(marker) = &marker {
            cluster.write_marker(id, marker, None).map_err(|error| format!("{id}: {error}"))?;
        }
        written?;
    }
    Ok(())
}

/// No coordinator would send a refused marker again, so the transaction would hang.
fn check_takes_markers(cluster: &Cluster, id: &TopicPartition) -> Result<(), String> {
    let found = cluster.topics().get(&id.topic).zip(cluster.topics().partition(id));
    let is_short = found.is_some_and(|(topic, it)| it.is_under_min_isr(&topic.config));
    ensure!(!is_short, "{id} has too few replicas in sync to end a transaction");
    Ok(())
}

pub(super) fn check_feedable(cluster: &Cluster, id: &TopicPartition) -> Result<(), String> {
    let partition = cluster.topics().partition(id).filter(|_| !is_internal(&id.topic));
    let partition = partition.ok_or_else(|| no_such_partition(cluster, id))?;
    ensure!(partition.is_served(cluster.nodes()), "{id} has no leader");
    Ok(())
}

pub(super) fn write_records(
    cluster: &mut Cluster,
    id: &TopicPartition,
    records: &[Record],
    producer: Option<Producer>,
    transactional_id: Option<&Name>,
) -> Result<(), String> {
    let limit = cluster.topics().get(&id.topic).map_or(0, |topic| topic.config.max_message_bytes);
    for batch in batches_of(records, producer, limit) {
        cluster
            .append(id, &batch, Acks::Available, transactional_id)
            .map_err(|error| format!("{id}: {error}"))?;
    }
    Ok(())
}

/// Each is within `max_bytes`, unless one record is past that.
pub(super) fn batches_of(
    mut records: &[Record],
    producer: Option<Producer>,
    max_bytes: usize,
) -> impl Iterator<Item = Batch> {
    let mut builder =
        BatchBuilder { producer, transactional: producer.is_some(), ..BatchBuilder::default() };
    std::iter::from_fn(move || {
        let mut bytes = FRAMING;
        let fitting = records.iter().take_while(|record| {
            bytes += record.size() + FRAMING * (1 + record.headers.len());
            bytes <= max_bytes.min(FEED_BATCH_BYTES)
        });
        let chunk = records.split_off(..fitting.count().max(1))?;
        let batch = builder.build(chunk);
        builder.base_sequence += chunk.len() as i32;
        Some(batch)
    })
}
