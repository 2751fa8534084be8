//! TxnOffsetCommit. v2: leader epochs, and COORDINATOR_LOAD_IN_PROGRESS. v3: the consumer names
//! itself (KIP-447). v4: TRANSACTION_ABORTABLE. v5: no AddOffsetsToTxn comes first (KIP-890).

use kafka_protocol::messages::txn_offset_commit_response::{
    TxnOffsetCommitResponsePartition, TxnOffsetCommitResponseTopic,
};
use kafka_protocol::messages::{TxnOffsetCommitRequest, TxnOffsetCommitResponse};

use super::check_named_group;
use super::fields::{group_subject, identity, name};
use super::partitions::{self, ByTopic, Commit, Results, Sorted, commits, response_topics};
use crate::api::errors::with_old_abortable;
use crate::api::failure::Failure;
use crate::api::prelude::*;
use crate::group::{Committer, Stager};
use crate::model::{CoordinatorKind, Name, Producer};
use crate::txn::TransactionVersion;

impl Api for TxnOffsetCommitRequest {
    const ERRORS: &[ResponseError] = errors![
        InvalidGroupId,
        UnknownTopicOrPartition,
        TopicAuthorizationFailed,
        TransactionalIdAuthorizationFailed,
        InvalidProducerIdMapping,
        InvalidProducerEpoch,
        InvalidTxnState,
        TransactionAbortable,
        ConcurrentTransactions,
        UnknownMemberId,
        FencedInstanceId,
        IllegalGeneration,
        OffsetMetadataTooLarge,
        InvalidCommitOffsetSize,
        RequestTimedOut,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<TxnOffsetCommitResponse> {
        let (group, id) = (name(&self.group_id), name(&self.transactional_id));
        let sorted = Sorted::new(cluster, commits!(self));
        let results = stage(&self, cluster, call, (&group, &id), &sorted);
        let about = About { transactional_id: Some(id), ..About::group(&group) };
        let results = results.map_err(|failure| {
            let error = for_version(failure.error, call.version);
            cluster.refuse(call, error, &failure.reason, about.clone())
        });
        Reply(response(sorted.answer(cluster, call, about, results)))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> TxnOffsetCommitResponse {
        response(partitions::map(commits!(self), |_| error.code()))
    }

    fn succeeded(response: &TxnOffsetCommitResponse) -> bool {
        response.topics.iter().flat_map(|topic| &topic.partitions).any(|it| it.error_code == 0)
    }

    fn subject(&self, _: &Cluster) -> Subject {
        Subject {
            transactional_id: Some(name(&self.transactional_id)),
            partitions: partitions::offsets(&commits!(self)),
            ..group_subject(Some(&self.group_id))
        }
    }
}

/// The transaction is checked before the member, and the producer's epoch at the log after both.
fn stage(
    request: &TxnOffsetCommitRequest,
    cluster: &mut Cluster,
    call: &Call,
    (group, transactional_id): (&Name, &Name),
    sorted: &Sorted<Commit>,
) -> Result<Results, Failure> {
    if !sorted.has_known() {
        return Ok(Vec::new());
    }
    check_named_group(cluster, call, group)?;
    let producer = Producer::new(*request.producer_id, request.producer_epoch);
    let version = TransactionVersion::of_request(call.version, 5);
    cluster
        .verify_offsets_transaction(transactional_id, producer, group, version)
        .map_err(|error| Failure::of_write(&error, cluster, Some(transactional_id)))?;
    let committer = Committer {
        who: identity(&request.member_id, request.group_instance_id.as_ref()),
        generation: request.generation_id,
        knows_member_epochs: true,
        transaction: Some(Stager {
            transactional_id: transactional_id.clone(),
            producer_id: producer.id,
            log: cluster.coordinator_partition(CoordinatorKind::Group, group).partition,
        }),
    };
    let (positions, results) = sorted.positions(cluster, None);
    cluster.with_groups(|groups| groups.admit_commit(group, &committer, &positions))?;
    if !positions.is_empty() {
        cluster
            .commit_offsets(group, &committer, Some(producer), positions)
            .map_err(|error| Failure::of_write(&error, cluster, Some(transactional_id)))?;
    }
    Ok(results)
}

fn for_version(error: ResponseError, version: i16) -> ResponseError {
    match error {
        ResponseError::StaleMemberEpoch => ResponseError::IllegalGeneration,
        ResponseError::CoordinatorLoadInProgress if version < 2 => {
            ResponseError::CoordinatorNotAvailable
        }
        error => with_old_abortable(error, version >= 4),
    }
}

fn response(codes: ByTopic<i16>) -> TxnOffsetCommitResponse {
    let topics =
        response_topics!(codes, TxnOffsetCommitResponseTopic, TxnOffsetCommitResponsePartition);
    TxnOffsetCommitResponse::default().with_topics(topics)
}
