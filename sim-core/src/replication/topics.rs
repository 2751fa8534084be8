//! Topics by name and by id, and where their replicas go.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::{LeaderError, Nodes, Partition};
use crate::model::settings::TopicConfig;
use crate::model::{Name, NodeId, TopicPartition, is_internal};

const MAX_NAME_LENGTH: usize = 249;

#[derive(Clone, Debug)]
pub(crate) struct Topic {
    pub name: Name,
    pub id: Uuid,
    pub config: TopicConfig,
    pub partitions: Vec<Partition>,
    /// The nodes that have not heard of it yet.
    pub unknown_to: Vec<NodeId>,
}

impl Topic {
    pub fn is_known_to(&self, node: NodeId) -> bool {
        !self.unknown_to.contains(&node)
    }

    pub fn partition(&self, index: i32) -> Option<&Partition> {
        self.partitions.get(usize::try_from(index).ok()?)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum TopicError {
    #[error("a topic name has 1 to 249 letters, digits, '.', '_' or '-', and is not '.' or '..'")]
    InvalidName,
    #[error("the name collides with topic {0}, as '.' and '_' count the same")]
    Collision(Name),
    #[error("topic {0} already exists")]
    AlreadyExists(Name),
    #[error("a topic needs at least one partition")]
    InvalidPartitions,
    #[error("the replication factor is {asked}, and must be from 1 to the {brokers} brokers")]
    InvalidReplicationFactor { asked: i16, brokers: usize },
    #[error("no broker is running")]
    NoBrokers,
    #[error("the cluster would have over {0} partitions; fencepost.max.partitions sets that limit")]
    TooManyPartitions(usize),
}

pub(crate) fn check_topic_name(name: &str) -> Result<(), TopicError> {
    let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    let valid = (1..=MAX_NAME_LENGTH).contains(&name.len()) && name.bytes().all(legal);
    if valid && name != "." && name != ".." { Ok(()) } else { Err(TopicError::InvalidName) }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Topics {
    by_name: BTreeMap<Name, Topic>,
    by_id: BTreeMap<Uuid, Name>,
    /// Names that collide can both exist, if one request created them.
    by_collision_key: BTreeSet<(String, Name)>,
    partition_count: usize,
}

fn collision_key(name: &str) -> String {
    name.replace('.', "_")
}

impl Topics {
    pub fn get(&self, name: &str) -> Option<&Topic> {
        self.by_name.get(name)
    }

    pub fn known_to(&self, node: NodeId, name: &str) -> Option<&Topic> {
        self.get(name).filter(|topic| topic.is_known_to(node))
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Topic> {
        self.by_name.get_mut(name)
    }

    pub fn by_id(&self, id: Uuid) -> Option<&Topic> {
        self.get(self.by_id.get(&id)?)
    }

    /// Newer request versions give an id, and older ones a name.
    pub fn resolve(&self, name: &str, id: Option<Uuid>) -> Result<&Topic, LeaderError> {
        match id {
            Some(id) => self.by_id(id).ok_or(LeaderError::UnknownTopicId),
            None => self.get(name).ok_or(LeaderError::UnknownPartition),
        }
    }

    /// For a request that gives one of the two. An unknown id leaves the name empty.
    pub fn name_of(&self, name: &str, id: Uuid) -> Name {
        self.by_id.get(&id).cloned().unwrap_or_else(|| name.into())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Topic> {
        self.by_name.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Topic> {
        self.by_name.values_mut()
    }

    pub fn user_topics(&self) -> impl Iterator<Item = &Topic> {
        self.iter().filter(|topic| !is_internal(&topic.name))
    }

    pub fn partitions(&self) -> impl Iterator<Item = &Partition> {
        self.iter().flat_map(|topic| &topic.partitions)
    }

    pub fn user_partitions(&self) -> impl Iterator<Item = &Partition> {
        self.user_topics().flat_map(|topic| &topic.partitions)
    }

    pub fn stored_bytes(&self) -> usize {
        self.user_partitions().map(|partition| partition.log.size_in_bytes()).sum()
    }

    pub fn partition(&self, id: &TopicPartition) -> Option<&Partition> {
        self.get(&id.topic)?.partition(id.partition)
    }

    pub fn partition_mut(&mut self, id: &TopicPartition) -> Option<(&mut Partition, &TopicConfig)> {
        let topic = self.get_mut(&id.topic)?;
        Some((topic.partitions.get_mut(usize::try_from(id.partition).ok()?)?, &topic.config))
    }

    /// The partition, if `node` leads it.
    pub fn led_by(
        &self,
        node: NodeId,
        topic: &str,
        index: i32,
        epoch: Option<i32>,
    ) -> Result<&Partition, LeaderError> {
        let partition = self.known_to(node, topic).and_then(|topic| topic.partition(index));
        let partition = partition.ok_or(LeaderError::UnknownPartition)?;
        partition.check_leader(node, epoch).map(|()| partition)
    }

    pub fn check_new_name(&self, name: &str) -> Result<(), TopicError> {
        check_topic_name(name)?;
        if self.by_name.contains_key(name) {
            return Err(TopicError::AlreadyExists(name.into()));
        }
        let key = collision_key(name);
        match self.by_collision_key.range((key.clone(), Name::default())..).next() {
            Some((found, existing)) if *found == key => {
                Err(TopicError::Collision(existing.clone()))
            }
            _ => Ok(()),
        }
    }

    pub fn check_room(&self, new_partitions: usize, limit: usize) -> Result<(), TopicError> {
        let fits = self.partition_count + new_partitions <= limit;
        if fits { Ok(()) } else { Err(TopicError::TooManyPartitions(limit)) }
    }

    /// Replicas for new partitions. Leaders take turns, and stopped nodes are the last resort.
    pub fn place(
        &self,
        partitions: i32,
        replication_factor: i16,
        nodes: &Nodes,
        limit: usize,
    ) -> Result<Vec<Vec<NodeId>>, TopicError> {
        if partitions < 1 {
            return Err(TopicError::InvalidPartitions);
        }
        let brokers = nodes.count();
        if !(1..=brokers as i16).contains(&replication_factor) {
            return Err(TopicError::InvalidReplicationFactor {
                asked: replication_factor,
                brokers,
            });
        }
        self.check_room(partitions as usize, limit)?;
        let running: Vec<NodeId> = nodes.active().collect();
        if running.is_empty() {
            return Err(TopicError::NoBrokers);
        }
        let replicas = |turn: usize| {
            let (before, after) = running.split_at((self.partition_count + turn) % running.len());
            let stopped = nodes.all().filter(|&node| !nodes.is_active(node));
            let order = after.iter().chain(before).copied().chain(stopped);
            order.take(replication_factor as usize).collect()
        };
        Ok((0..partitions as usize).map(replicas).collect())
    }

    /// The topic starts with no partitions.
    pub fn insert(&mut self, name: Name, id: Uuid, config: TopicConfig) {
        self.by_id.insert(id, name.clone());
        self.by_collision_key.insert((collision_key(&name), name.clone()));
        let (partitions, unknown_to) = Default::default();
        self.by_name.insert(name.clone(), Topic { name, id, config, partitions, unknown_to });
    }

    /// Returns the new partitions.
    pub fn grow(
        &mut self,
        name: &str,
        assignment: Vec<Vec<NodeId>>,
        nodes: &Nodes,
    ) -> &[Partition] {
        let Some(topic) = self.by_name.get_mut(name) else {
            return &[];
        };
        let first = topic.partitions.len();
        self.partition_count += assignment.len();
        topic.partitions.extend((first as i32..).zip(assignment).map(|(index, replicas)| {
            Partition::new(TopicPartition::new(topic.name.clone(), index), replicas, nodes)
        }));
        &topic.partitions[first..]
    }

    pub fn remove(&mut self, name: &str) -> Option<Topic> {
        let topic = self.by_name.remove(name)?;
        self.by_id.remove(&topic.id);
        self.by_collision_key.remove(&(collision_key(name), topic.name.clone()));
        self.partition_count -= topic.partitions.len();
        Some(topic)
    }
}
