//! The group coordinator's APIs, and what the rest of the cluster tells it.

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
mod heartbeat;
mod join_group;
mod leave_group;
mod list_groups;
mod offset_commit;
mod offset_delete;
mod offset_fetch;
mod partitions;
mod rejection;
mod sync_group;
mod txn_offset_commit;
mod wire;

use kafka_protocol::messages::{JoinGroupRequest, SyncGroupRequest};
use rejection::Rejection;
use uuid::Uuid;

use crate::cluster::{Cluster, CoordinatorKind};
use crate::group::{Catalog, Coordinator, Effect, TopicInfo, World};
use crate::model::records::Marker;
use crate::model::{Call, GroupView, Name, OffsetView, SessionTime, TopicPartition};
use crate::replication::{Topic, Topics, partition_for};

impl Catalog for Topics {
    fn info(&self, topic: &str) -> Option<TopicInfo> {
        self.get(topic)
            .map(|topic| TopicInfo { id: topic.id, partitions: topic.partitions.len() as i32 })
    }

    fn name_of(&self, id: Uuid) -> Option<Name> {
        self.by_id(id).map(|topic| topic.name.clone())
    }

    fn names(&self) -> Vec<Name> {
        self.iter().map(|topic| topic.name.clone()).collect()
    }
}

impl Cluster {
    /// Changes the groups, then emits the events and sends the answers that came of it.
    fn with_groups<T>(&mut self, change: impl FnOnce(&mut Coordinator) -> T) -> T {
        let mut new_uuid = || self.ids.uuid();
        let mut coordinator = self.groups.open(World {
            settings: &self.settings,
            topics: &self.topics,
            clock: &self.clock,
            new_uuid: &mut new_uuid,
        });
        let result = change(&mut coordinator);
        for effect in coordinator.into_effects() {
            self.carry_out(effect);
        }
        result
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Emit(event) => self.emit(event),
            Effect::AnswerJoin { call, group, member_id, result } => {
                self.as_origin(&call, |this| {
                    let result = result.map_err(Rejection::from);
                    let response = join_group::response(this, &call, &group, &member_id, result);
                    this.reply::<JoinGroupRequest>(&call, response);
                })
            }
            Effect::AnswerSync { call, group, result } => self.as_origin(&call, |this| {
                let result = result.map_err(Rejection::from);
                let response = sync_group::response(this, &call, &group, result);
                this.reply::<SyncGroupRequest>(&call, response);
            }),
        }
    }

    /// The events of an answer name the request that waited, and not the one that set it free.
    fn as_origin(&mut self, call: &Call, answer: impl FnOnce(&mut Self)) {
        let current = self.origin.replace(call.origin.clone());
        answer(self);
        self.origin = current;
    }

    fn check_group_coordinator(&mut self, call: &Call, group: &str) -> Result<(), Rejection> {
        Ok(self.check_coordinator(call, CoordinatorKind::Group, group)?)
    }

    fn check_named_group(&mut self, call: &Call, group: &str) -> Result<(), Rejection> {
        wire::require_id(group)?;
        self.check_group_coordinator(call, group)
    }

    /// Whether the coordinator could write a change to the group or its offsets.
    fn check_group_log(&self, group: &str) -> Result<(), Rejection> {
        Ok(self.check_coordinator_log(CoordinatorKind::Group, group)?)
    }

    pub(crate) fn next_group_deadline(&self) -> Option<SessionTime> {
        self.groups.next_deadline()
    }

    pub(crate) fn fire_group_timers(&mut self) {
        self.with_groups(|groups| groups.fire_due_timers());
    }

    /// A marker reached this partition of the offsets topic.
    pub(crate) fn complete_staged_offsets(&mut self, log: i32, marker: &Marker) {
        self.with_groups(|groups| groups.end_transaction(log, marker.producer.id, marker.outcome));
    }

    /// This partition of the offsets topic has a new leader or none, or has finished loading.
    pub(crate) fn group_coordinator_moved(&mut self, log: i32) {
        let id = TopicPartition::new(CoordinatorKind::Group.topic().clone(), log);
        let has_leader = self.topics.partition(&id).is_some_and(|it| it.leader.is_some());
        let is_ready = has_leader && !self.loading.contains(&id);
        let logs = self.settings.offsets_topic_num_partitions;
        let lives_there = |group: &str| partition_for(group, logs) == log;
        self.with_groups(|groups| {
            groups.unload(lives_there);
            if is_ready {
                groups.load(lives_there);
            }
        });
    }

    /// A topic was created, or got more partitions.
    pub(crate) fn groups_saw_topic_grow(&mut self) {
        self.groups.note_topic_change();
    }

    pub(crate) fn groups_saw_topic_go(&mut self, topic: &Topic) {
        self.groups.note_topic_change();
        self.with_groups(|groups| groups.forget_topic(&topic.name));
    }

    pub(crate) fn expire_offsets(&mut self) {
        self.with_groups(|groups| groups.expire_offsets());
    }

    pub(crate) fn evict_members(&mut self, group: &Name, members: &[Name]) {
        self.with_groups(|groups| groups.evict(group, members));
    }

    pub(crate) fn force_rebalance(&mut self, group: &str) {
        self.with_groups(|groups| groups.rebalance(group, "a command asked for it"));
    }

    pub(crate) fn group_views(&self) -> Vec<GroupView> {
        self.groups.views(&self.topics)
    }

    pub(crate) fn offset_views(&self) -> Vec<OffsetView> {
        self.groups.offset_views()
    }

    pub(crate) fn check_group_invariants(&self) -> Result<(), String> {
        self.groups.check_invariants()
    }
}
