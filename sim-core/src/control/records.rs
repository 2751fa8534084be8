//! `produce` and `consume`: records in and out, with no client.

use std::collections::BTreeMap;

use super::choices::{no_such_partition, none_like};
use super::feed::{batches_of, check_feedable, write_partitions, write_records};
use crate::cluster::Cluster;
use crate::log::Validator;
use crate::model::records::partitions_named;
use crate::model::*;
use crate::txn::{FencedBy, Transaction, TransactionVersion, TxnError};

type ByPartition = BTreeMap<TopicPartition, Vec<Record>>;

/// Of a transaction that is left open, unless another is given.
const DEFAULT_ID: &str = "fencepost-ctl";
/// An answer is built whole, and compressed batches can expand a thousandfold.
const MAX_CONSUMED_BYTES: usize = 256 << 20;
/// Roughly what a record or a header takes in an answer, besides its bytes.
const OVERHEAD: usize = 128;

pub(crate) fn produce(
    cluster: &mut Cluster,
    topic: &str,
    text: &str,
    ending: Option<TransactionEnd>,
    id: Option<&str>,
) -> Result<String, String> {
    let id = id.or((ending == Some(TransactionEnd::Open)).then_some(DEFAULT_ID));
    let outcome = match ending {
        None => id.map(|_| Outcome::Commit),
        Some(TransactionEnd::Commit) => Some(Outcome::Commit),
        Some(TransactionEnd::Abort) => Some(Outcome::Abort),
        Some(TransactionEnd::Open) => None,
    };
    let (partitions, records) =
        check(cluster, topic, text).map_err(|why| format!("cannot produce to {topic}: {why}"))?;
    let writer = id.map(|id| begin(cluster, id, &records)).transpose()?;

    let count: usize = records.values().map(Vec::len).sum();
    let mut said =
        format!("produced {count} record{} to {topic}", if count == 1 { "" } else { "s" });
    if cluster.topics().get(topic).is_none() {
        let replicas = cluster.usual_replication_factor();
        cluster.create_plain_topic(topic, partitions, replicas).map_err(|why| why.to_string())?;
        // Until its session ends, a crashed node is given partitions to lead.
        records.keys().try_for_each(|id| check_feedable(cluster, id))?;
        said += ", which is new";
    }
    if let Some((id, producer)) = &writer {
        let partitions = Vec::from_iter(records.keys().cloned());
        let added = cluster
            .with_transaction(id, |all, cx| all.add(cx.for_command(), *producer, &partitions));
        added.map_err(|error| error.to_string())?;
        for (partition, records) in &records {
            write_records(cluster, partition, records, Some(*producer), Some(id))?;
        }
        outcome.map(|outcome| end_transaction(cluster, id, outcome)).transpose()?;
    } else {
        write_partitions(cluster, &records, outcome)?;
    }
    Ok(match (outcome, id) {
        (Some(Outcome::Commit), _) => format!("{said}, in a committed transaction"),
        (Some(Outcome::Abort), _) => format!("{said}, in an aborted transaction"),
        (None, Some(id)) => format!("{said}, in an open transaction of {id}"),
        (None, None) => said,
    })
}

/// Finds out that every record can be written. Also returns the topic's number of partitions.
fn check(cluster: &mut Cluster, name: &str, text: &str) -> Result<(i32, ByPartition), String> {
    ensure!(!is_internal(name), "it is one of Kafka's own");
    let (settings, topic) = (cluster.settings(), cluster.topics().get(name));
    let partitions = match topic {
        Some(topic) => topic.partitions.len() as i32,
        None if settings.auto_create_topics_enable => {
            let partitions = settings.num_partitions.max(partitions_named(text));
            let placed = cluster.place_replicas(partitions, cluster.usual_replication_factor());
            cluster.topics().check_new_name(name).and(placed).map_err(|why| why.to_string())?;
            partitions
        }
        None => return Err("there is no such topic, and auto.create.topics.enable is false".into()),
    };
    let mut records = ByPartition::new();
    let parsed = parse_records(text, &[(name.into(), partitions)], cluster.clock().wall());
    for (id, record) in parsed.map_err(|error| format!("{error:#}"))? {
        records.entry(id).or_default().push(record);
    }
    let config = topic.map_or(&settings.topic_defaults, |topic| &topic.config);
    let max_expanded_bytes = settings.max_expanded_batch_bytes;
    let validator = Validator { config, clock: cluster.clock(), max_expanded_bytes };
    let mut bytes = 0;
    for (id, records) in &records {
        topic.map_or(Ok(()), |_| check_feedable(cluster, id))?;
        for batch in batches_of(records, None, config.max_message_bytes) {
            bytes += validator.validate(&batch).map_err(|why| why.to_string())?.len();
        }
    }
    cluster.check_room_for(bytes).map_err(|why| why.to_string())?;
    Ok((partitions, records))
}

/// Takes the id, as a new producer would.
fn begin(
    cluster: &mut Cluster,
    id: &str,
    records: &ByPartition,
) -> Result<(Name, Producer), String> {
    ensure!(!records.is_empty(), "a transaction needs a record");
    let is_idle = cluster.transactions().get(id).is_none_or(Transaction::is_idle);
    ensure!(
        is_idle,
        "{id} has a transaction in progress. End it, or give another transactional id"
    );
    TxnError::check_id(id).map_err(|error| error.to_string())?;
    cluster
        .find_coordinator(CoordinatorKind::Transaction, id)
        .map_err(|error| error.to_string())?;
    cluster
        .check_can_act(CoordinatorKind::Transaction, id)
        .map_err(|why| format!("the coordinator of {id} cannot act: {why}"))?;
    let timeout = cluster.settings().transaction_max_timeout.as_millis().try_into();
    let timeout_ms = timeout.unwrap_or(i32::MAX);
    cluster
        .with_transaction(id, |all, cx| all.init(cx, timeout_ms, None, FencedBy::Command))
        .map(|producer| (id.into(), producer))
        .map_err(|error| error.to_string())
}

pub(crate) fn end_transaction(
    cluster: &mut Cluster,
    id: &str,
    outcome: Outcome,
) -> Result<String, String> {
    let open =
        || cluster.transactions().iter().filter(|txn| txn.state == TransactionState::Ongoing);
    let Some(producer) = open().find(|txn| *txn.id == *id).map(|txn| txn.producer) else {
        return Err(none_like("open transaction", id, &Vec::from_iter(open().map(|txn| &txn.id))));
    };
    let cannot = |why: String| format!("the coordinator of {id} cannot act: {why}");
    cluster
        .check_can_act(CoordinatorKind::Transaction, id)
        .map_err(|why| cannot(why.to_string()))?;
    cluster
        .with_transaction(id, |all, cx| {
            all.end(cx.for_command(), producer, outcome, TransactionVersion::V1)
        })
        .map_err(|why| cannot(why.to_string()))?;
    let ended = if outcome == Outcome::Commit { "committed" } else { "aborted" };
    Ok(format!("{ended} the transaction of {id}"))
}

pub(crate) fn consume(cluster: &Cluster, read: &Consume) -> Result<Vec<RecordView>, String> {
    let Some(topic) = cluster.topics().get(&read.topic) else {
        let topics = cluster.topics().user_topics().map(|topic| &topic.name);
        return Err(none_like("topic", &read.topic, &Vec::from_iter(topics)));
    };
    let only = read.partition.map(|number| TopicPartition::new(topic.name.clone(), number));
    if let Some(id) = only.as_ref().filter(|id| cluster.topics().partition(id).is_none()) {
        return Err(no_such_partition(cluster, id));
    }
    let chosen = topic.partitions.iter().filter(|it| only.as_ref().is_none_or(|id| *id == it.id));
    let records = chosen.flat_map(|partition| {
        let visible =
            partition.log.visible_records(read.isolation, read.offset.unwrap_or_default());
        visible.map(|record| (partition.id.partition, record))
    });
    let mut bytes = 0;
    let view = |(partition, record): (i32, Record)| {
        bytes += record.size() + OVERHEAD * (1 + record.headers.len());
        ensure!(
            bytes <= MAX_CONSUMED_BYTES,
            "that is more than the {} MiB of one answer. Read it in parts: give a partition, \
             an offset to read from, and a limit",
            MAX_CONSUMED_BYTES >> 20
        );
        Ok(RecordView::new(partition, &record))
    };
    records.take(read.limit.unwrap_or(usize::MAX)).map(view).collect()
}
