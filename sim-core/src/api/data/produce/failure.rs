//! Why one partition's write failed, and what its entry in the reply says.

use kafka_protocol::ResponseError::{self, *};
use kafka_protocol::messages::produce_response::{
    BatchIndexAndErrorMessage, PartitionProduceResponse,
};

use crate::api::errors::{Code, with_old_abortable};
use crate::api::failure::Failure;
use crate::api::text;
use crate::cluster::{Cluster, WriteError};
use crate::log::AppendError;
use crate::model::records::FramingError;
use crate::model::{About, Call, Name, TopicPartition};

pub(super) enum Unwritten {
    /// Kafka trips over an unknown codec where it checks for zstd, and fails the whole request.
    UnknownCodec(FramingError),
    /// The request never reached the log.
    Early(Failure),
    Verification(WriteError),
    Append(WriteError),
}

impl<E: Code> From<E> for Unwritten {
    fn from(error: E) -> Self {
        Self::Early(error.into())
    }
}

impl Unwritten {
    pub fn early(error: ResponseError, reason: impl std::fmt::Display) -> Self {
        Self::Early(Failure::new(error, reason))
    }
}

pub(super) fn error_response(error_code: i16) -> PartitionProduceResponse {
    PartitionProduceResponse::default().with_error_code(error_code).with_base_offset(-1)
}

pub(super) fn failed(
    cluster: &mut Cluster,
    call: &Call,
    target: TopicPartition,
    id: Option<Name>,
    failure: Unwritten,
) -> PartitionProduceResponse {
    let log_start =
        cluster.topics().partition(&target).map_or(-1, |partition| partition.log.start().0);
    let about = About { transactional_id: id.clone(), group: None, partition: Some(target) };
    match failure {
        Unwritten::UnknownCodec(error) => {
            error_response(cluster.refuse(call, error.code(), &error, about))
        }
        Unwritten::Early(failure) => error_response(failure.report(cluster, call, about)),
        Unwritten::Verification(error) => {
            let code = match error.code() {
                ConcurrentTransactions if call.version < 12 => NotEnoughReplicas,
                code => for_producer(code, call.version),
            };
            let failure =
                Failure { error: code, ..Failure::of_write(&error, cluster, id.as_deref()) };
            error_response(failure.report(cluster, call, about))
                .with_error_message(Some(text(&error)))
        }
        Unwritten::Append(error) => {
            let failure = Failure::of_write(&error, cluster, id.as_deref());
            let mut response = error_response(failure.report(cluster, call, about));
            response.error_message = Some(text(&error));
            if !matches!(error.code(), MessageTooLarge | RecordListTooLarge | CorruptMessage) {
                response.log_start_offset = log_start;
            }
            if let WriteError::Append(AppendError::Rejected(records)) = error {
                let entry = |(index, why)| {
                    BatchIndexAndErrorMessage::default()
                        .with_batch_index(index)
                        .with_batch_index_error_message(Some(text(why)))
                };
                response.record_errors = records.into_iter().map(entry).collect();
            }
            response
        }
    }
}

/// Producers retry NOT_ENOUGH_REPLICAS, and would not know what to do with a coordinator's errors.
pub(super) fn for_producer(error: ResponseError, version: i16) -> ResponseError {
    match error {
        CoordinatorLoadInProgress | CoordinatorNotAvailable | NotCoordinator => NotEnoughReplicas,
        error => with_old_abortable(error, version >= 11),
    }
}
