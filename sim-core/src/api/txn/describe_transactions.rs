//! DescribeTransactions: the coordinator's state for each transactional id.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::describe_transactions_response::{TopicData, TransactionState};
use kafka_protocol::messages::{DescribeTransactionsRequest, DescribeTransactionsResponse};

use super::check_coordinator;
use crate::api::prelude::*;
use crate::model::TransactionView;

impl Api for DescribeTransactionsRequest {
    const ERRORS: &[ResponseError] = &[
        UnknownServerError,
        CoordinatorLoadInProgress,
        CoordinatorNotAvailable,
        NotCoordinator,
        InvalidRequest,
        TransactionalIdAuthorizationFailed,
        TransactionalIdNotFound,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<DescribeTransactionsResponse> {
        Reply(respond(&self, |id| {
            check_coordinator(cluster, call, id).map_err(|error| error.code())?;
            Ok(describe(&cluster.transactions().get(id).ok_or(TransactionalIdNotFound)?.view()))
        }))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> DescribeTransactionsResponse {
        respond(self, |_| Err(error))
    }

    fn subject(&self, _: &Cluster) -> Subject {
        Subject {
            transactional_id: self.transactional_ids.first().map(|id| id.as_str().into()),
            ..Subject::default()
        }
    }
}

fn describe(transaction: &TransactionView) -> TransactionState {
    let topics = transaction.partitions.chunk_by(|a, b| a.topic == b.topic).map(|topic| {
        TopicData::default()
            .with_topic(text(&topic[0].topic))
            .with_partitions(topic.iter().map(|id| id.partition).collect())
    });
    TransactionState::default()
        .with_transaction_state(text(transaction.state))
        .with_transaction_timeout_ms(transaction.timeout_ms)
        .with_transaction_start_time_ms(transaction.started_at.map_or(-1, |at| at.0))
        .with_producer_id(transaction.producer.id.0.into())
        .with_producer_epoch(transaction.producer.epoch.0)
        .with_topics(topics.collect())
}

fn respond(
    request: &DescribeTransactionsRequest,
    mut describe: impl FnMut(&str) -> Result<TransactionState, ResponseError>,
) -> DescribeTransactionsResponse {
    let states = request.transactional_ids.iter().map(|id| {
        describe(id)
            .unwrap_or_else(|error| TransactionState::default().with_error_code(error.code()))
            .with_transactional_id(id.clone())
    });
    DescribeTransactionsResponse::default().with_transaction_states(states.collect())
}
