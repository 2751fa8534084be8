//! A scripted consumer, which filters and keeps its position as real ones do.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;
use kafka_protocol::messages::{
    FetchRequest, ListOffsetsRequest, OffsetCommitRequest, OffsetFetchRequest,
};
use sim_core::{Batch, Isolation, Record, TopicPartition};

use super::group::Membership;
use super::{Client, Route, STAGEHAND, Sender, Trouble, only, string};
use crate::format::{Actor, OffsetReset};
use crate::words;

/// Small, or each of many short polls would fetch the whole rest of the log. A first batch that is
/// larger comes whole.
const FETCH_BYTES: i32 = 32 << 10;

pub struct Consumer<'f> {
    pub name: &'f str,
    pub settings: &'f Actor,
    pub group: Option<String>,
    pub isolation: Isolation,
    pub member: Membership,
    /// The places in its group that it left behind when it crashed.
    pub abandoned: Vec<Membership>,
    pub positions: BTreeMap<TopicPartition, i64>,
    /// Every value that it was handed.
    pub seen: Vec<Option<String>>,
}

/// A record that a consumer was handed.
pub struct Seen {
    pub partition: TopicPartition,
    pub record: Record,
}

impl Seen {
    pub fn value(&self) -> Option<String> {
        words::text(self.record.value.as_ref())
    }
}

impl<'f> Consumer<'f> {
    pub fn new(name: &'f str, settings: &'f Actor, group: Option<String>) -> Self {
        Self {
            name,
            settings,
            group,
            isolation: settings.isolation_level,
            member: Membership::default(),
            abandoned: Vec::new(),
            positions: BTreeMap::new(),
            seen: Vec::new(),
        }
    }

    /// Adds what there is to read in `partition` to `polled`, up to `max.poll.records`.
    pub fn poll(
        &mut self,
        client: &mut Client,
        by: Sender,
        partition: &TopicPartition,
        polled: &mut Vec<Seen>,
    ) -> Result<(), Trouble> {
        let mut position = match self.positions.get(partition) {
            Some(&position) => position,
            None => self.starting_offset(client, by, partition)?,
        };
        loop {
            self.positions.insert(partition.clone(), position);
            let next = match client.fetch(by, partition, position, self.isolation) {
                Ok(data) => self.hand_over(partition, position, data, polled)?,
                Err(it) if it.is(ResponseError::OffsetOutOfRange) && it.error() != by.expects => {
                    self.reset_offset(client, by, partition)?
                }
                Err(trouble) => return Err(trouble),
            };
            if next == position {
                return Ok(());
            }
            position = next;
        }
    }

    /// Gives the next position. Dropping markers and aborted records is the client's job.
    fn hand_over(
        &mut self,
        partition: &TopicPartition,
        mut position: i64,
        data: PartitionData,
        polled: &mut Vec<Seen>,
    ) -> Result<i64, Trouble> {
        let most = self.settings.max_poll_records.map_or(500, usize::from);
        let mut aborted = data.aborted_transactions.unwrap_or_default();
        for batch in Batch::split(data.records.unwrap_or_default()) {
            let is_aborted = aborted.iter().position(|it| {
                batch.is_transactional()
                    && batch.producer().is_some_and(|producer| producer.id.0 == *it.producer_id)
                    && it.first_offset <= batch.last_offset().0
            });
            match (batch.is_control(), is_aborted) {
                (true, Some(ended)) => _ = aborted.remove(ended),
                (false, None) => {
                    let records = batch.records().map_err(Trouble::garbled)?;
                    for record in records.into_iter().filter(|record| record.offset.0 >= position) {
                        if polled.len() == most {
                            return Ok(record.offset.0);
                        }
                        let seen = Seen { partition: partition.clone(), record };
                        self.seen.push(seen.value());
                        polled.push(seen);
                    }
                }
                _ => {}
            }
            position = position.max(batch.last_offset().0 + 1);
        }
        Ok(position)
    }

    fn starting_offset(
        &self,
        client: &mut Client,
        by: Sender,
        partition: &TopicPartition,
    ) -> Result<i64, Trouble> {
        let committed = match &self.group {
            Some(group) => client.committed(by, group, partition, client.sees_staged_offsets())?,
            None => None,
        };
        committed.map_or_else(|| self.reset_offset(client, by, partition), Ok)
    }

    fn reset_offset(
        &self,
        client: &mut Client,
        by: Sender,
        partition: &TopicPartition,
    ) -> Result<i64, Trouble> {
        client.list_offset(by, partition, self.settings.auto_offset_reset, self.isolation)
    }

    pub fn commit(
        &self,
        client: &mut Client,
        by: Sender,
        offsets: &BTreeMap<TopicPartition, i64>,
    ) -> Result<(), Trouble> {
        let topics = offsets.iter().map(|(of, &offset)| {
            let partition = OffsetCommitRequestPartition::default()
                .with_partition_index(of.partition)
                .with_committed_offset(offset);
            OffsetCommitRequestTopic::default()
                .with_name(string(&of.topic).into())
                .with_partitions(vec![partition])
        });
        let request = OffsetCommitRequest::default()
            .with_group_id(string(self.group()).into())
            .with_generation_id_or_member_epoch(self.member.generation)
            .with_member_id(self.member.id.clone())
            .with_group_instance_id(self.member.instance_id.clone())
            .with_topics(topics.collect());
        client.call(by, &self.coordinator(), &request).map(drop)
    }

    pub fn restart(&mut self) {
        let lost = std::mem::take(&mut self.member);
        self.abandoned.extend(lost.assignment.is_some().then_some(lost));
        self.positions.clear();
    }

    pub fn group(&self) -> &str {
        self.group.as_deref().expect("the file was checked for a group.id")
    }

    pub(super) fn coordinator(&self) -> Route {
        Route::Group(self.group().to_owned())
    }
}

impl Client<'_> {
    pub fn fetch(
        &mut self,
        by: Sender,
        from: &TopicPartition,
        offset: i64,
        isolation: Isolation,
    ) -> Result<PartitionData, Trouble> {
        let partition = FetchPartition::default()
            .with_partition(from.partition)
            .with_fetch_offset(offset)
            .with_partition_max_bytes(FETCH_BYTES);
        let topic = FetchTopic::default()
            .with_topic(string(&from.topic).into())
            .with_partitions(vec![partition]);
        let request = FetchRequest::default()
            .with_isolation_level((isolation == Isolation::ReadCommitted).into())
            .with_max_bytes(FETCH_BYTES)
            .with_topics(vec![topic]);
        only(only(self.call(by, &Route::Leader(from.clone()), &request)?.responses)?.partitions)
    }

    pub fn log_start(&mut self, of: &TopicPartition) -> Result<i64, Trouble> {
        self.list_offset(STAGEHAND, of, OffsetReset::Earliest, Isolation::ReadUncommitted)
    }

    pub fn high_watermark(&mut self, of: &TopicPartition) -> Result<i64, Trouble> {
        self.list_offset(STAGEHAND, of, OffsetReset::Latest, Isolation::ReadUncommitted)
    }

    fn list_offset(
        &mut self,
        by: Sender,
        of: &TopicPartition,
        end: OffsetReset,
        isolation: Isolation,
    ) -> Result<i64, Trouble> {
        let timestamp = match end {
            OffsetReset::Earliest => -2,
            OffsetReset::Latest => -1,
        };
        let partition = ListOffsetsPartition::default()
            .with_partition_index(of.partition)
            .with_timestamp(timestamp);
        let topic = ListOffsetsTopic::default()
            .with_name(string(&of.topic).into())
            .with_partitions(vec![partition]);
        let request = ListOffsetsRequest::default()
            .with_replica_id((-1).into())
            .with_isolation_level((isolation == Isolation::ReadCommitted).into())
            .with_topics(vec![topic]);
        let reply = self.call(by, &Route::Leader(of.clone()), &request)?;
        Ok(only(only(reply.topics)?.partitions)?.offset)
    }

    /// Whether OffsetFetch has the flag with which a staged offset makes it fail.
    pub fn sees_staged_offsets(&self) -> bool {
        self.version::<OffsetFetchRequest>(self.protocol).is_ok_and(|version| version >= 7)
    }

    pub fn committed(
        &mut self,
        by: Sender,
        group: &str,
        of: &TopicPartition,
        require_stable: bool,
    ) -> Result<Option<i64>, Trouble> {
        let topic = OffsetFetchRequestTopic::default()
            .with_name(string(&of.topic).into())
            .with_partition_indexes(vec![of.partition]);
        let request = OffsetFetchRequest::default()
            .with_group_id(string(group).into())
            .with_topics(Some(vec![topic]))
            .with_require_stable(require_stable);
        let reply = self.call(by, &Route::Group(group.to_owned()), &request)?;
        Ok(Some(only(only(reply.topics)?.partitions)?.committed_offset).filter(|&it| it >= 0))
    }
}
