//! ListTransactions: the ids that this node coordinates. v1 filters by age, v2 by a pattern.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::list_transactions_response::TransactionState;
use kafka_protocol::messages::{ListTransactionsRequest, ListTransactionsResponse};

use crate::api::prelude::*;
use crate::model::{CoordinatorKind, Regex};
use crate::txn::Transaction;

/// The last two are states that Kafka passes through without a client ever seeing them.
const STATES: [&str; 8] = [
    "Empty",
    "Ongoing",
    "PrepareCommit",
    "PrepareAbort",
    "CompleteCommit",
    "CompleteAbort",
    "Dead",
    "PrepareEpochFence",
];

impl Api for ListTransactionsRequest {
    const ERRORS: &[ResponseError] = &[
        UnknownServerError,
        CoordinatorLoadInProgress,
        CoordinatorNotAvailable,
        InvalidRegularExpression,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<ListTransactionsResponse> {
        if cluster.is_loading_any(call.node, CoordinatorKind::Transaction) {
            return Reply(self.refuse(CoordinatorLoadInProgress, call.version));
        }
        let pattern =
            self.transactional_id_pattern.as_deref().filter(|pattern| !pattern.is_empty());
        let pattern = match pattern.map(Regex::new).transpose() {
            Ok(pattern) => pattern,
            Err(error) => {
                cluster.refuse(call, InvalidRegularExpression, &error, About::default());
                return Reply(self.refuse(InvalidRegularExpression, call.version));
            }
        };
        let states: BTreeSet<&str> =
            self.state_filters.iter().map(|state| state.as_str()).collect();
        let producer_ids: BTreeSet<i64> = self.producer_id_filters.iter().map(|id| id.0).collect();
        let now = cluster.clock().now();
        let listed = |txn: &&Transaction| {
            cluster.coordinates(call.node, CoordinatorKind::Transaction, &txn.id)
                && (states.is_empty() || states.contains(txn.state.to_string().as_str()))
                && (producer_ids.is_empty() || producer_ids.contains(&txn.producer.id.0))
                && (self.duration_filter < 0
                    || now.0 - txn.started_at.map_or(-1, |at| at.0) > self.duration_filter)
                && pattern.as_ref().is_none_or(|pattern| pattern.is_match(&txn.id))
        };
        let transactions = cluster.transactions().iter().filter(listed).map(|txn| {
            TransactionState::default()
                .with_transactional_id(text(&txn.id))
                .with_producer_id(txn.producer.id.0.into())
                .with_transaction_state(text(txn.state))
        });
        let unknown = states.iter().filter(|state| !STATES.contains(state)).map(text);
        Reply(
            ListTransactionsResponse::default()
                .with_unknown_state_filters(unknown.collect())
                .with_transaction_states(transactions.collect()),
        )
    }

    fn refuse(&self, error: ResponseError, _: i16) -> ListTransactionsResponse {
        ListTransactionsResponse::default().with_error_code(error.code())
    }
}
