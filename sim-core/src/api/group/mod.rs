//! The group coordinator's APIs, and what the rest of the cluster tells it.
//!
//! Provided for these handlers (cluster/coordinators.rs, cluster/writes.rs, api/errors.rs):
//! `check_coordinator(call, CoordinatorKind::Group, id)`, `check_coordinator_log` (before a write),
//! `coordinates`, `is_loading_any`, `coordinator_partition`, and for TxnOffsetCommit
//! `verify_offsets_transaction` (first), `write_staged_offsets` (last) and `refuse_write`.

use crate::cluster::Cluster;
use crate::control::Pattern;
use crate::log::Marker;
use crate::observe::{GroupView, OffsetView};
use crate::replication::Topic;
use crate::time::SessionTime;

impl Cluster {
    pub(crate) fn next_group_deadline(&self) -> Option<SessionTime> {
        None
    }

    /// Must consume every timer that is due at `clock.session()`.
    pub(crate) fn fire_group_timers(&mut self) {}

    /// A marker reached this partition of the offsets topic.
    pub(crate) fn complete_staged_offsets(&mut self, _offsets_partition: i32, _marker: &Marker) {}

    /// This partition of the offsets topic has a new leader, or none.
    pub(crate) fn group_coordinator_moved(&mut self, _offsets_partition: i32) {}

    /// The topic was created, or got more partitions.
    pub(crate) fn groups_saw_topic_grow(&mut self, _topic: &str) {}

    pub(crate) fn groups_saw_topic_go(&mut self, _topic: &Topic) {}

    pub(crate) fn expire_offsets(&mut self) {}

    /// Expires the sessions of the members whose member, instance or client id matches. The caller
    /// has checked, in `group_views`, that there is one.
    pub(crate) fn evict_members(&mut self, _group: &str, _member: &Pattern) {}

    /// The caller has checked that the group has members.
    pub(crate) fn force_rebalance(&mut self, _group: &str) {}

    pub(crate) fn group_views(&self) -> Vec<GroupView> {
        Vec::new()
    }

    pub(crate) fn offset_views(&self) -> Vec<OffsetView> {
        Vec::new()
    }

    pub(crate) fn check_group_invariants(&self) -> Result<(), String> {
        Ok(())
    }
}
