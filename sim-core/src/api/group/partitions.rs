//! What the requests that write offsets share: they are answered partition by partition, and Kafka
//! sets aside the partitions that do not exist before it asks the coordinator.

use kafka_protocol::messages::TopicName;
use kafka_protocol::protocol::StrBytes;

use super::fields::name;
use crate::api::failure::Failure;
use crate::api::repeats::combine;
use crate::cluster::Cluster;
use crate::group::{GroupError, Position};
use crate::model::{About, Call, Offset, Timestamp, TopicPartition};

/// Something for each partition, in the shape and order of the wire.
pub(super) type ByTopic<T> = Vec<(TopicName, Vec<(i32, T)>)>;

/// One for each partition that exists, in order.
pub(super) type Results = Vec<Result<(), GroupError>>;

/// A request's partitions, split into those that exist and those that do not.
pub(super) struct Sorted<T> {
    known: ByTopic<T>,
    unknown: ByTopic<T>,
}

impl<T> Sorted<T> {
    pub fn new(cluster: &Cluster, topics: ByTopic<T>) -> Self {
        let mut sorted = Self { known: Vec::new(), unknown: Vec::new() };
        for (name, partitions) in topics {
            let topic = cluster.topics().get(&name);
            let exists =
                |(index, _): &(i32, T)| topic.and_then(|it| it.partition(*index)).is_some();
            let (known, unknown): (Vec<_>, Vec<_>) = partitions.into_iter().partition(exists);
            if topic.is_none() || !unknown.is_empty() {
                sorted.unknown.push((name.clone(), unknown));
            }
            if !known.is_empty() {
                sorted.known.push((name, known));
            }
        }
        sorted
    }

    pub fn has_known(&self) -> bool {
        !self.known.is_empty()
    }

    pub fn known(&self) -> impl Iterator<Item = (TopicPartition, &T)> {
        flatten(&self.known)
    }

    /// An `Err` is the code for all the partitions that exist.
    pub fn answer(
        self,
        cluster: &mut Cluster,
        call: &Call,
        about: About,
        results: Result<Results, i16>,
    ) -> ByTopic<i16> {
        let (shared_code, results) =
            results.map_or_else(|code| (code, Vec::new()), |each| (0, each));
        let mut code = |partition, error: Option<GroupError>| {
            let Some(error) = error else {
                return shared_code;
            };
            let about = About { partition: Some(partition), ..about.clone() };
            Failure::from(error).report(cluster, call, about)
        };
        let mut errors = results.into_iter().map(Result::err);
        let known = map(self.known, |partition| code(partition, errors.next().flatten()));
        if self.unknown.is_empty() {
            return known;
        }
        let missing = || Some(GroupError::UnknownPartition);
        let unknown = map(self.unknown, |partition| code(partition, missing()));
        let topics = unknown.into_iter().chain(known).collect();
        combine(topics, |(topic, _)| topic.clone(), |earlier, later| earlier.1.extend(later.1))
    }
}

pub(super) fn flatten<T>(topics: &ByTopic<T>) -> impl Iterator<Item = (TopicPartition, &T)> {
    topics.iter().flat_map(|(topic, partitions)| {
        let topic = name(topic);
        partitions.iter().map(move |(index, it)| (TopicPartition::new(topic.clone(), *index), it))
    })
}

pub(super) fn map<T>(
    topics: ByTopic<T>,
    mut code: impl FnMut(TopicPartition) -> i16,
) -> ByTopic<i16> {
    let answer = |(topic, partitions): (TopicName, Vec<(i32, T)>)| {
        let name = name(&topic);
        let codes = partitions
            .into_iter()
            .map(|(index, _)| (index, code(TopicPartition::new(name.clone(), index))));
        (topic, codes.collect())
    };
    topics.into_iter().map(answer).collect()
}

/// One partition's part of an OffsetCommit or a TxnOffsetCommit.
pub(super) struct Commit<'a> {
    pub offset: i64,
    pub leader_epoch: i32,
    pub metadata: Option<&'a StrBytes>,
}

pub(super) fn offsets(topics: &ByTopic<Commit>) -> Vec<(TopicPartition, Option<Offset>)> {
    flatten(topics).map(|(partition, commit)| (partition, Some(Offset(commit.offset)))).collect()
}

impl Sorted<Commit<'_>> {
    /// The positions to store, and for each known partition whether it is among them.
    pub fn positions(
        &self,
        cluster: &Cluster,
        expires_at: Option<Timestamp>,
    ) -> (Vec<(TopicPartition, Position)>, Results) {
        let limit = cluster.settings().offset_metadata_max_bytes;
        let mut positions = Vec::new();
        let results = self.known().map(|(partition, commit)| {
            let metadata = commit.metadata.map(name).unwrap_or_default();
            // The setting says bytes, but Kafka counts Java's characters.
            let length = metadata.encode_utf16().count();
            if length > limit {
                return Err(GroupError::MetadataTooLarge { length, limit });
            }
            let (offset, leader_epoch) = (Offset(commit.offset), commit.leader_epoch);
            let committed_at = cluster.clock().now();
            let position = Position { offset, leader_epoch, metadata, committed_at, expires_at };
            positions.push((partition, position));
            Ok(())
        });
        let results = results.collect();
        (positions, results)
    }
}

/// Reads the topics of either commit request, whose types differ in name only.
macro_rules! commits {
    ($request:expr) => {{
        let topics = $request.topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|each| {
                let commit = $crate::api::group::partitions::Commit {
                    offset: each.committed_offset,
                    leader_epoch: each.committed_leader_epoch,
                    metadata: each.committed_metadata.as_ref(),
                };
                (each.partition_index, commit)
            });
            (topic.name.clone(), partitions.collect())
        });
        topics.collect()
    }};
}
pub(super) use commits;

/// Builds the topics of a response from their codes, for the same reason.
macro_rules! response_topics {
    ($codes:expr, $topic:ty, $partition:ty) => {{
        let topics = $codes.into_iter().map(|(name, codes)| {
            let partitions = codes.into_iter().map(|(index, code)| {
                <$partition>::default().with_partition_index(index).with_error_code(code)
            });
            <$topic>::default().with_name(name).with_partitions(partitions.collect())
        });
        topics.collect()
    }};
}
pub(super) use response_topics;
