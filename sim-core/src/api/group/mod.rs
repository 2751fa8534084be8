//! The group coordinator's APIs.

/// An API's own errors, after those that any request to a group coordinator can get.
macro_rules! errors {
    ($($error:ident),* $(,)?) => {
        &[
            ResponseError::NotCoordinator,
            ResponseError::CoordinatorNotAvailable,
            ResponseError::CoordinatorLoadInProgress,
            ResponseError::GroupAuthorizationFailed,
            ResponseError::UnknownServerError,
            $(ResponseError::$error),*
        ]
    };
}

mod consumer_group_describe;
mod consumer_group_heartbeat;
mod delete_groups;
mod describe_groups;
mod fields;
mod heartbeat;
mod join_group;
mod leave_group;
mod list_groups;
mod offset_commit;
mod offset_delete;
mod offset_fetch;
mod partitions;
mod sync_group;
mod txn_offset_commit;

use kafka_protocol::messages::{JoinGroupRequest, SyncGroupRequest};

use super::failure::Failure;
use super::progress::{Progress, reply};
use crate::cluster::Cluster;
use crate::group::GroupAnswer;
use crate::group::GroupError;
use crate::model::{Call, CoordinatorKind, Name};

/// The reply to a request that its group has held until now.
pub(crate) fn answer_held(
    cluster: &mut Cluster,
    call: &Call,
    group: &Name,
    answer: GroupAnswer,
) -> Progress {
    match answer {
        GroupAnswer::Join { member_id, result } => {
            let result = result.map_err(Failure::from);
            reply::<JoinGroupRequest>(
                call,
                &join_group::response(cluster, call, group, &member_id, result),
            )
        }
        GroupAnswer::Sync(result) => {
            let pending =
                Vec::from_iter(cluster.pending_state_of_group(group).filter(|_| result.is_ok()));
            let result = result.map_err(Failure::from);
            reply::<SyncGroupRequest>(call, &sync_group::response(cluster, call, group, result))
                .after(pending)
        }
    }
}

fn check_group_coordinator(cluster: &mut Cluster, call: &Call, group: &str) -> Result<(), Failure> {
    Ok(cluster.check_coordinator(call, CoordinatorKind::Group, group)?)
}

fn check_named_group(cluster: &mut Cluster, call: &Call, group: &str) -> Result<(), Failure> {
    fields::require_id(group)?;
    check_group_coordinator(cluster, call, group)
}

/// Whether the coordinator could write a change to the group or its offsets.
fn check_group_log(cluster: &Cluster, group: &str) -> Result<(), Failure> {
    Ok(cluster.check_coordinator_log(CoordinatorKind::Group, group)?)
}

fn check_consumer_protocol(cluster: &Cluster) -> Result<(), Failure> {
    let is_enabled = cluster.settings().consumer_protocol.is_enabled;
    if is_enabled { Ok(()) } else { Err(GroupError::ProtocolDisabled.into()) }
}
