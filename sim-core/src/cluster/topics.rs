//! Topics coming, growing, shrinking and going.

use super::{Cluster, Notice, uphold};
use crate::model::settings::{Catalog, Settings, TOPIC, TopicConfig};
use crate::model::{
    CoordinatorKind, EventKind, NodeId, Offset, PartitionChange, PartitionView, ProducerId,
    TopicPartition, is_internal,
};
use crate::replication::{Partition, TopicError};

impl Cluster {
    /// For topics made by a flag or a command, where no client chose one.
    pub fn usual_replication_factor(&self) -> i16 {
        self.config.brokers.min(3) as i16
    }

    /// Each partition's replicas, for a new topic or new partitions. Changes nothing.
    pub fn place_replicas(
        &self,
        partitions: i32,
        replicas: i16,
    ) -> Result<Vec<Vec<NodeId>>, TopicError> {
        self.topics.place(partitions, replicas, &self.nodes, self.settings.max_partitions)
    }

    pub fn create_plain_topic(
        &mut self,
        name: &str,
        partitions: i32,
        replicas: i16,
    ) -> Result<(), TopicError> {
        self.topics.check_new_name(name)?;
        let assignment = self.place_replicas(partitions, replicas)?;
        self.create_topic(name, assignment, self.settings.topic_defaults.clone());
        Ok(())
    }

    /// The caller has checked the name and the assignment.
    pub fn create_topic(&mut self, name: &str, assignment: Vec<Vec<NodeId>>, config: TopicConfig) {
        self.warn_of_no_effect(&TOPIC, config.overrides.keys().map(String::as_str));
        self.topics.insert(name.into(), self.ids.uuid(), config);
        self.add_partitions(name, assignment);
    }

    pub fn add_partitions(&mut self, name: &str, assignment: Vec<Vec<NodeId>>) {
        let added = self.topics.grow(name, assignment, &self.nodes);
        if !is_internal(name) {
            let partitions = added.iter().map(Partition::view).collect();
            self.emit(EventKind::TopicCreated { topic: name.into(), partitions });
            self.groups.note_topic_change();
        }
    }

    pub fn delete_topic(&mut self, name: &str) {
        let Some(topic) = self.topics.remove(name) else {
            return;
        };
        if CoordinatorKind::of_topic(name) == Some(CoordinatorKind::Transaction) {
            // A new log starts from offset 0, so no id may wait for an offset of this one.
            for partition in &topic.partitions {
                self.transactions.reload(partition.id.partition);
            }
        }
        self.notices.extend(topic.partitions.into_iter().map(|it| Notice::Changed(it.id)));
        self.emit(EventKind::TopicDeleted { topic: topic.name.clone() });
        self.groups.note_topic_change();
        self.with_groups(|groups| groups.forget_topic(&topic.name));
        self.retry_blocked_transactions();
    }

    /// A new minimum ISR acts at once. An unclean election waits for the controller's next round.
    pub fn reconfigure_topic(&mut self, name: &str, config: TopicConfig) {
        if let Some(topic) = self.topics.get_mut(name) {
            topic.config = config;
            self.reconcile_topics(|topic| topic == name, self.is_immediate());
        }
    }

    /// Topics inherit from the broker settings, so each is worked out afresh.
    pub fn reconfigure_brokers(&mut self, settings: Settings) {
        for topic in self.topics.iter_mut() {
            topic.config = topic.config.under(&settings);
        }
        self.settings = settings;
        self.reconcile_topics(|_| true, self.is_immediate());
    }

    /// Success for a setting that does nothing here must not pass in silence.
    pub fn warn_of_no_effect<'a>(
        &mut self,
        catalog: &Catalog,
        names: impl Iterator<Item = &'a str>,
    ) {
        for warning in names.filter_map(|name| catalog.no_effect(name)) {
            self.warn(warning);
        }
    }

    /// Returns where the log starts afterwards.
    pub fn delete_records(&mut self, id: &TopicPartition, before: Offset) -> Option<Offset> {
        let log = &mut self.topics.partition_mut(id)?.0.log;
        let (moved, start) = (log.delete_records(before), log.start());
        if moved {
            self.partition_changed(id, PartitionChange::RecordsDeleted);
        }
        Some(start)
    }

    pub fn forget_producer(&mut self, id: &TopicPartition, producer: ProducerId) {
        if let Some((partition, _)) = self.topics.partition_mut(id) {
            partition.log.producers.forget(producer);
        }
    }

    pub(super) fn partition_changed(&mut self, id: &TopicPartition, change: PartitionChange) {
        self.report_partition(id, |state| EventKind::Partition { change, state });
    }

    /// Checks it, and tells waiting requests and observers.
    pub(super) fn report_partition(
        &mut self,
        id: &TopicPartition,
        event: impl FnOnce(PartitionView) -> EventKind,
    ) {
        let Some(partition) = self.topics.partition(id) else {
            return;
        };
        uphold(partition.check_invariants(&self.nodes).map_err(|broken| format!("{id}: {broken}")));
        self.notices.push_back(Notice::Changed(id.clone()));
        if !is_internal(&id.topic) {
            self.emit(event(partition.view()));
        }
    }

    /// Applies `change` to each partition of the chosen topics, and reports what it returns.
    pub(super) fn change_partitions<Changes: IntoIterator<Item = PartitionChange>>(
        &mut self,
        chosen: impl Fn(&str) -> bool,
        mut change: impl FnMut(&mut Partition, &TopicConfig) -> Changes,
    ) {
        let mut changes = Vec::new();
        for topic in self.topics.iter_mut().filter(|topic| chosen(&topic.name)) {
            for partition in &mut topic.partitions {
                let made = change(partition, &topic.config).into_iter();
                changes.extend(made.map(|change| (partition.id.clone(), change)));
            }
        }
        for (id, change) in changes {
            self.partition_changed(&id, change);
        }
    }

    pub(super) fn apply_retention(&mut self) {
        let now = self.clock.now();
        self.change_partitions(
            |_| true,
            |partition, config| {
                partition
                    .log
                    .apply_retention(config, now)
                    .then_some(PartitionChange::RecordsDeleted)
            },
        );
    }

    pub fn compact_topics(&mut self, chosen: impl Fn(&str) -> bool, forced: bool) {
        let now = self.clock.now();
        self.change_partitions(chosen, |partition, config| {
            partition.log.compact(config, now, forced)
        });
    }

    pub(super) fn expire_producers(&mut self) {
        let cutoff = self.clock.now() - self.settings.producer_id_expiration;
        for partition in self.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
            partition.log.producers.expire(cutoff);
        }
    }
}
