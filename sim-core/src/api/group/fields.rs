//! Fields that the group APIs have in common.

use std::collections::BTreeMap;

use kafka_protocol::protocol::StrBytes;
use uuid::Uuid;

use crate::group::{GroupError, Identity, PartitionId};
use crate::model::{Name, Subject};

/// With no ACLs, everything that can be done to a group: read, delete, describe, and describe and
/// alter its settings.
pub(super) const GROUP_OPERATIONS: i32 = 1 << 3 | 1 << 6 | 1 << 8 | 1 << 10 | 1 << 11;

pub(super) fn name(text: &StrBytes) -> Name {
    text.as_str().into()
}

pub(super) fn identity(member_id: &StrBytes, instance_id: Option<&StrBytes>) -> Identity {
    Identity { member_id: name(member_id), instance_id: instance_id.map(name) }
}

/// Membership and transactions need a group id. Plain offsets may be kept under the empty one.
pub(super) fn require_id(group: &str) -> Result<(), GroupError> {
    if group.is_empty() { Err(GroupError::EmptyGroupId) } else { Ok(()) }
}

pub(super) fn group_subject(group: Option<&StrBytes>) -> Subject {
    Subject { group: group.map(name), ..Subject::default() }
}

pub(super) fn by_topic_id(
    partitions: impl IntoIterator<Item = PartitionId>,
) -> impl Iterator<Item = (Uuid, Vec<i32>)> {
    let mut topics = BTreeMap::<_, Vec<_>>::new();
    partitions.into_iter().for_each(|each| topics.entry(each.topic).or_default().push(each.index));
    topics.into_iter()
}
