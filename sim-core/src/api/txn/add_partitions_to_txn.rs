//! AddPartitionsToTxn. v2 knows PRODUCER_FENCED; v4, which is meant for brokers, takes many
//! transactions and can verify without adding.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTransaction;
use kafka_protocol::messages::add_partitions_to_txn_response::{
    AddPartitionsToTxnPartitionResult, AddPartitionsToTxnResult, AddPartitionsToTxnTopicResult,
};
use kafka_protocol::messages::{AddPartitionsToTxnRequest, AddPartitionsToTxnResponse};

use super::check_coordinator;
use super::report;
use super::subject_of;
use crate::api::errors::with_old_fencing;
use crate::api::prelude::*;
use crate::model::{Producer, TopicPartition, is_internal};
use crate::replication::LeaderError;

type Codes = BTreeMap<TopicPartition, i16>;
type Results = Vec<AddPartitionsToTxnTopicResult>;

impl Api for AddPartitionsToTxnRequest {
    const ERRORS: &[ResponseError] = &[
        UnknownServerError,
        UnknownTopicOrPartition,
        RequestTimedOut,
        CoordinatorLoadInProgress,
        CoordinatorNotAvailable,
        NotCoordinator,
        TopicAuthorizationFailed,
        InvalidRequest,
        InvalidProducerEpoch,
        InvalidTxnState,
        InvalidProducerIdMapping,
        ConcurrentTransactions,
        TransactionalIdAuthorizationFailed,
        OperationNotAttempted,
        UnknownProducerId,
        ProducerFenced,
        TransactionAbortable,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<AddPartitionsToTxnResponse> {
        Reply(respond(&self, call.version, |transaction| add(cluster, call, transaction)))
    }

    fn refuse(&self, error: ResponseError, version: i16) -> AddPartitionsToTxnResponse {
        let code = with_old_fencing(error, version >= 2).code();
        respond(self, version, |transaction| all_alike(transaction, code))
    }

    fn succeeded(response: &AddPartitionsToTxnResponse) -> bool {
        let batched =
            response.results_by_transaction.iter().flat_map(|result| &result.topic_results);
        let topics = response.results_by_topic_v3_and_below.iter().chain(batched);
        topics
            .flat_map(|topic| &topic.results_by_partition)
            .all(|result| result.partition_error_code == 0)
    }

    fn subject(&self, _: &Cluster) -> Subject {
        let transaction = self.transactions.first().cloned().unwrap_or_else(|| single(self));
        Subject {
            partitions: partitions(&transaction).map(|id| (id, None)).collect(),
            ..subject_of(&transaction.transactional_id)
        }
    }
}

fn single(request: &AddPartitionsToTxnRequest) -> AddPartitionsToTxnTransaction {
    AddPartitionsToTxnTransaction::default()
        .with_transactional_id(request.v3_and_below_transactional_id.clone())
        .with_producer_id(request.v3_and_below_producer_id)
        .with_producer_epoch(request.v3_and_below_producer_epoch)
        .with_topics(request.v3_and_below_topics.clone())
}

fn producer(transaction: &AddPartitionsToTxnTransaction) -> Producer {
    Producer::new(transaction.producer_id.0, transaction.producer_epoch)
}

fn partitions(transaction: &AddPartitionsToTxnTransaction) -> impl Iterator<Item = TopicPartition> {
    transaction.topics.iter().flat_map(|topic| TopicPartition::each(&topic.name, &topic.partitions))
}

fn add(cluster: &mut Cluster, call: &Call, transaction: &AddPartitionsToTxnTransaction) -> Results {
    let (id, producer) = (&transaction.transactional_id, producer(transaction));
    let partitions: Vec<_> = partitions(transaction).collect();
    let objection = |partition: &TopicPartition| match cluster.topics().partition(partition) {
        _ if call.version < 4 && is_internal(&partition.topic) => Some(TopicAuthorizationFailed),
        None => Some(UnknownTopicOrPartition),
        Some(_) => None,
    };
    // One bad partition keeps all of them out.
    if let Some((bad, error)) =
        partitions.iter().find_map(|partition| Some((partition.clone(), objection(partition)?)))
    {
        let code = |partition| objection(partition).unwrap_or(OperationNotAttempted).code();
        let codes =
            partitions.iter().map(|partition| (partition.clone(), code(partition))).collect();
        cluster.refuse(
            call,
            error,
            &LeaderError::UnknownPartition,
            About { partition: Some(bad), ..About::transaction(id) },
        );
        return by_topic(codes);
    }
    let mut result = check_coordinator(cluster, call, id);
    if result.is_ok() && transaction.verify_only {
        let verify = |partition: TopicPartition| {
            let verified = cluster.transactions().verify(id, producer, &partition);
            (
                partition,
                verified.map_or_else(|error| report(cluster, call, id, &error, 2).code(), |()| 0),
            )
        };
        return by_topic(partitions.into_iter().map(verify).collect());
    }
    result = result.and_then(|()| cluster.add_to_transaction(id, producer, &partitions));
    let code = result.map_or_else(|error| report(cluster, call, id, &error, 2).code(), |()| 0);
    all_alike(transaction, code)
}

fn respond(
    request: &AddPartitionsToTxnRequest,
    version: i16,
    mut answer: impl FnMut(&AddPartitionsToTxnTransaction) -> Results,
) -> AddPartitionsToTxnResponse {
    let response = AddPartitionsToTxnResponse::default();
    if version < 4 {
        return response.with_results_by_topic_v3_and_below(answer(&single(request)));
    }
    let results = request.transactions.iter().map(|transaction| {
        AddPartitionsToTxnResult::default()
            .with_transactional_id(transaction.transactional_id.clone())
            .with_topic_results(answer(transaction))
    });
    response.with_results_by_transaction(results.collect())
}

/// One code for all, in the shape of the request.
fn all_alike(transaction: &AddPartitionsToTxnTransaction, code: i16) -> Results {
    let topics = transaction.topics.iter();
    topics
        .map(|topic| topic_result(&topic.name, topic.partitions.iter().map(|&index| (index, code))))
        .collect()
}

fn by_topic(codes: Codes) -> Results {
    let codes: Vec<_> = codes.into_iter().collect();
    let topics = codes.chunk_by(|(a, _), (b, _)| a.topic == b.topic);
    topics
        .map(|topic| {
            topic_result(&topic[0].0.topic, topic.iter().map(|(id, code)| (id.partition, *code)))
        })
        .collect()
}

fn topic_result(
    name: &str,
    codes: impl Iterator<Item = (i32, i16)>,
) -> AddPartitionsToTxnTopicResult {
    let results = codes.map(|(index, code)| {
        AddPartitionsToTxnPartitionResult::default()
            .with_partition_index(index)
            .with_partition_error_code(code)
    });
    AddPartitionsToTxnTopicResult::default()
        .with_name(text(name))
        .with_results_by_partition(results.collect())
}
