//! Commands that write records, as a producer that no coordinator knows.

use std::collections::BTreeMap;
use std::time::Duration;

use super::choices::no_such_partition;
use crate::cluster::{Acks, Cluster};
use crate::model::records::{BatchBuilder, Marker, Record};
use crate::model::{Outcome, Producer, TopicPartition, ensure, is_internal};

/// Older than any `transaction.max.timeout.ms` that `kafka-transactions find-hanging` assumes.
const HANGING_AGE: Duration = Duration::from_secs(3600);

/// Keeps fed batches under the default `max.message.bytes`, unless one record is past it.
const FEED_BATCH_BYTES: usize = 256 << 10;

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
    write_records(cluster, id, &[record], Some(producer))?;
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
    let marker = outcome.map(|outcome| {
        let producer = cluster.new_producer();
        Marker { producer, outcome, coordinator_epoch: 0, bumps_epoch: false }
    });
    for (id, records) in &by_partition {
        let written = write_records(cluster, id, records, marker.map(|marker| marker.producer));
        // Even after a failure, or the transaction would hang.
        if let Some(marker) = &marker {
            cluster.write_marker(id, marker, None).map_err(|error| format!("{id}: {error}"))?;
        }
        written?;
    }
    let aborted = if outcome == Some(Outcome::Abort) { " in an aborted transaction" } else { "" };
    Ok(format!("fed {count} records{aborted}"))
}

fn check_feedable(cluster: &Cluster, id: &TopicPartition) -> Result<(), String> {
    let partition = cluster.topics().partition(id).filter(|_| !is_internal(&id.topic));
    let partition = partition.ok_or_else(|| no_such_partition(cluster, id))?;
    ensure!(partition.is_served(cluster.nodes()), "{id} has no leader");
    Ok(())
}

fn write_records(
    cluster: &mut Cluster,
    id: &TopicPartition,
    records: &[Record],
    producer: Option<Producer>,
) -> Result<(), String> {
    let mut builder =
        BatchBuilder { producer, transactional: producer.is_some(), ..BatchBuilder::default() };
    let mut rest = records;
    while !rest.is_empty() {
        let mut count = rest.len();
        let mut batch = builder.build(rest);
        while count > 1 && batch.bytes().len() > FEED_BATCH_BYTES {
            count /= 2;
            batch = builder.build(&rest[..count]);
        }
        cluster
            .append(id, &batch, Acks::Available, None)
            .map_err(|error| format!("{id}: {error}"))?;
        builder.base_sequence += count as i32;
        rest = &rest[count..];
    }
    Ok(())
}
