//! The group coordinator's place in the cluster: what it may read, and what comes of its changes.

use uuid::Uuid;

use super::{Cluster, Notice, uphold};
use crate::group::{Coordinator, Effect, TopicInfo, TopicLookup, World};
use crate::model::records::Draft;
use crate::model::settings::Overrides;
use crate::model::{CoordinatorKind, EventKind, GroupView, Name, TopicPartition, partition_for};
use crate::replication::Topics;

impl TopicLookup for Topics {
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
    /// Changes the groups, then emits the events and passes on the answers that came of it.
    pub fn with_groups<T>(&mut self, change: impl FnOnce(&mut Coordinator) -> T) -> T {
        let mut new_uuid = || self.ids.uuid();
        let mut coordinator = self.groups.open(World {
            settings: &self.settings,
            topics: &self.topics,
            clock: &self.clock,
            new_uuid: &mut new_uuid,
        });
        let result = change(&mut coordinator);
        for effect in coordinator.into_effects() {
            match effect {
                Effect::Answer(call, group, answer) => {
                    self.notices.push_back(Notice::Answer(call.into(), group, answer));
                }
                Effect::Write(_, records) if records.is_empty() => {}
                Effect::Write(group, records) => {
                    let home = self.coordinator_partition(CoordinatorKind::Group, &group);
                    let draft = Draft::of_state(records, None, self.clock.now());
                    self.write_state(&home, draft, self.settings.offsets_commit_timeout);
                }
                Effect::Emit(event) => {
                    if let EventKind::Group { state, .. } = &event {
                        uphold(self.groups.check_members(&state.group));
                    }
                    self.emit(event);
                }
            }
        }
        result
    }

    pub fn group_views(&self) -> Vec<GroupView> {
        self.groups.views(&self.topics)
    }

    pub fn reconfigure_group(&mut self, group: &str, overrides: Overrides) {
        self.settings.set_group(group.into(), overrides);
    }

    /// This partition of the offsets topic has a new leader or none, or has finished loading.
    pub(super) fn reload_groups(&mut self, id: &TopicPartition) {
        let has_leader = self.topics.partition(id).is_some_and(|it| it.is_served(&self.nodes));
        let is_ready = has_leader && !self.loading.contains(id);
        let logs = self.settings.offsets_topic_num_partitions;
        let lives_there = |group: &str| partition_for(group, logs) == id.partition;
        self.with_groups(|groups| {
            groups.unload(lives_there);
            if is_ready {
                groups.load(lives_there);
            }
        });
    }
}
