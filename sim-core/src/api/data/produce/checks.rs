//! What a Produce must pass before it reaches the log, in Kafka's order.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{ProduceRequest, TopicName};
use uuid::Uuid;

use super::failure::Unwritten;
use super::{entries, resolve};
use crate::api::errors::Code;
use crate::api::failure::Failure;
use crate::api::repeats::merge_topics;
use crate::cluster::{Cluster, WriteError};
use crate::model::records::{Batch, Compression, FramingError};
use crate::model::{Call, Producer, TopicPartition};
use crate::replication::LeaderError;
use crate::txn::{TransactionVersion, TxnError};

/// One partition's batch, until something refuses it.
pub(super) type Write = Result<(TopicPartition, Batch), Unwritten>;

fn parse(
    cluster: &Cluster,
    topic: &TopicProduceData,
    data: &PartitionProduceData,
    version: i16,
) -> Write {
    let partition = resolve(cluster, topic, version)?
        .partition(data.index)
        .ok_or(LeaderError::UnknownPartition)?;
    let mut records = data.records.clone().unwrap_or_default();
    let batch = Batch::take_with_any_codec(&mut records)?;
    if version < 7 && batch.try_compression().map_err(Unwritten::UnknownCodec)? == Compression::Zstd
    {
        return Err(Unwritten::early(UnsupportedCompressionType, "zstd needs Produce v7 or later"));
    }
    match Batch::take_with_any_codec(&mut records) {
        Err(FramingError::Incomplete) => Ok((partition.id.clone(), batch)),
        Err(error) => Err(error.into()),
        Ok(_) => {
            Err(Unwritten::early(InvalidRecord, "a partition may get only one batch in a request"))
        }
    }
}

/// A partition as the request named it.
pub(super) type Mention = (TopicName, Uuid, i32);

pub(super) fn mention(topic: &TopicProduceData, data: &PartitionProduceData) -> Mention {
    (topic.name.clone(), topic.topic_id, data.index)
}

/// Leaves each partition in the request once, and gives a write for each. Of one that is named
/// twice, Kafka writes the last valid batch, and yet answers for an invalid one: those answers
/// come second, and overrule.
pub(super) fn parse_all(
    request: &mut ProduceRequest,
    cluster: &Cluster,
    version: i16,
) -> (Vec<Write>, BTreeMap<Mention, Failure>) {
    let writes = entries(request).map(|(topic, data)| parse(cluster, topic, data, version));
    let (mut valid, mut overruling) = (BTreeMap::new(), BTreeMap::new());
    if !has_repeats(request) {
        return (writes.collect(), overruling);
    }
    for ((topic, data), write) in entries(request).zip(writes) {
        match write {
            Err(Unwritten::Early(failure)) => _ = overruling.insert(mention(topic, data), failure),
            write => _ = valid.insert(mention(topic, data), write),
        }
    }
    merge_topics(
        &mut request.topic_data,
        |topic| (topic.name.clone(), topic.topic_id),
        |topic| &mut topic.partition_data,
        |data| data.index,
    );
    let writes = entries(request).map(|(topic, data)| {
        let mention = mention(topic, data);
        valid
            .remove(&mention)
            .unwrap_or_else(|| Err(Unwritten::Early(overruling[&mention].clone())))
    });
    (writes.collect(), overruling)
}

/// Whether a topic or a partition is named twice.
fn has_repeats(request: &ProduceRequest) -> bool {
    fn repeats<T: Ord>(mut items: impl ExactSizeIterator<Item = T>) -> bool {
        let mut seen = BTreeSet::new();
        items.len() > 1 && !items.all(|item| seen.insert(item))
    }
    let mut topics = request.topic_data.iter();
    repeats(topics.clone().map(|topic| (topic.topic_id, &topic.name)))
        || topics.any(|topic| repeats(topic.partition_data.iter().map(|data| data.index)))
}

/// Before anything else, Kafka reads first batches until it finds a transactional one.
pub(super) fn screen(request: &ProduceRequest) -> Result<(), Failure> {
    for (_, data) in entries(request) {
        match Batch::take_with_any_codec(&mut data.records.clone().unwrap_or_default()) {
            Ok(batch) if batch.is_transactional() && request.transactional_id.is_some() => break,
            Ok(batch) if batch.is_transactional() => {
                let reason = "transactional records need a transactional id";
                return Err(Failure::new(TransactionalIdAuthorizationFailed, reason));
            }
            Err(error) if error.code() == CorruptMessage => return Err(error.into()),
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn transactional_producer(writes: &[Write]) -> Result<Option<Producer>, Failure> {
    for write in writes {
        if let Err(Unwritten::UnknownCodec(error)) = write {
            return Err((*error).into());
        }
    }
    let batches = writes.iter().flatten().map(|(_, batch)| batch);
    let mut producers =
        batches.filter(|batch| batch.is_transactional()).filter_map(Batch::producer);
    let first = producers.next();
    if producers.any(|other| Some(other) != first) {
        let reason = "the transactional records come from several producers";
        return Err(Failure::new(InvalidProducerIdMapping, reason));
    }
    Ok(first)
}

/// A write that opens a transaction in its partition must be known to the coordinator.
pub(super) fn verify(
    cluster: &mut Cluster,
    call: &Call,
    id: &str,
    producer: Producer,
    writes: &mut [Write],
) {
    let version = TransactionVersion::of_request(call.version, 12);
    let (mut partitions, mut unverified) = (Vec::new(), Vec::new());
    for write in writes {
        let Ok((target, batch)) = &*write else {
            continue;
        };
        if !batch.is_transactional() || batch.producer().is_none() {
            continue;
        }
        let leader = cluster.topics().led_by(call.node, &target.topic, target.partition, None);
        let started = leader.map(drop).map_err(WriteError::from).and_then(|()| {
            cluster.start_verification(target, producer, batch.base_sequence(), version)
        });
        match started {
            Ok(false) => {}
            Ok(true) => {
                partitions.push(target.clone());
                unverified.push(write);
            }
            Err(error) => *write = Err(Unwritten::Verification(error)),
        }
    }
    if !partitions.is_empty() {
        for (write, answer) in
            unverified.into_iter().zip(cluster.ask_coordinator(id, producer, &partitions, version))
        {
            if let Err(error) = answer {
                *write = Err(Unwritten::Verification(error.into()));
            }
        }
    }
}

/// Under version 2 the leader itself waits a little for the last transaction's markers.
pub(super) fn should_retry(cluster: &Cluster, call: &Call, writes: &[Write]) -> bool {
    let busy = |write: &Write| {
        matches!(
            write,
            Err(Unwritten::Verification(WriteError::Transaction(TxnError::MarkersPending(_))))
        )
    };
    call.version >= 12
        && writes.iter().any(busy)
        && cluster.clock().host()
            < call.received_at + cluster.settings().add_partitions_to_txn_retry_backoff_max
}
