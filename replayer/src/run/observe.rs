//! Reading the cluster's state: from inside if it is ours, and with ordinary requests if not.

use kafka_protocol::ResponseError;
use sim_core::{Batch, Isolation, NodeId, Offset, Producer, TopicPartition};

use super::state::Run;
use crate::client::{STAGEHAND, Sender, Trouble};
use crate::names::Kind;
use crate::target::Snapshot;

pub struct Log {
    pub start: Offset,
    pub last_stable_offset: Offset,
    pub high_watermark: Offset,
    pub batches: Vec<Batch>,
    /// The leader and the ISR. Another cluster numbers its nodes in its own way.
    pub placement: Option<(Option<NodeId>, Vec<NodeId>)>,
}

/// What can be told about a group's staged offset.
pub enum Staged {
    Exactly(Option<i64>),
    /// Kafka says that there is one, but not what it is.
    Some,
    Unknown,
}

impl Run<'_> {
    pub fn log(
        &mut self,
        partition: &TopicPartition,
        inside: Option<&Snapshot>,
    ) -> Result<Log, Trouble> {
        let partition = self.names.real_partition(partition);
        let Some(snapshot) = inside else {
            return self.fetch_log(&partition);
        };
        let view = snapshot.view.partitions.iter().find(|it| it.partition == partition);
        let view = view.ok_or_else(|| Trouble::Garbled(format!("{partition} no longer exists")))?;
        Ok(Log {
            start: view.log_start,
            last_stable_offset: view.last_stable_offset,
            high_watermark: view.high_watermark,
            batches: snapshot.logs[&partition].clone(),
            placement: Some((view.leader, view.isr.to_vec())),
        })
    }

    fn fetch_log(&mut self, partition: &TopicPartition) -> Result<Log, Trouble> {
        let start = Offset(self.client.log_start(partition)?);
        let mut batches: Vec<Batch> = Vec::new();
        loop {
            let next = batches.last().map_or(start, |batch| batch.last_offset() + 1);
            let data =
                self.client.fetch(STAGEHAND, partition, next.0, Isolation::ReadUncommitted)?;
            let known = batches.len();
            let fetched = Batch::split(data.records.unwrap_or_default());
            batches.extend(fetched.filter(|batch| batch.last_offset() >= next));
            if batches.len() == known {
                return Ok(Log {
                    start,
                    last_stable_offset: Offset(data.last_stable_offset),
                    high_watermark: Offset(data.high_watermark),
                    batches,
                    placement: None,
                });
            }
        }
    }

    /// The state and holder of an actor's transactional id, if the coordinator knows it.
    pub fn transaction(&mut self, actor: &str) -> Result<Option<(String, Producer)>, Trouble> {
        let id = self.transactional_id(actor).expect("the file was checked for a transactional.id");
        if let Some(snapshot) = self.client.target.snapshot() {
            let found = snapshot.view.transactions.iter().find(|it| *it.transactional_id == id);
            return Ok(found.map(|it| (it.state.to_string(), it.producer)));
        }
        match self.client.describe_transaction(&id) {
            Err(trouble) if trouble.is(ResponseError::TransactionalIdNotFound) => Ok(None),
            other => other.map(Some),
        }
    }

    /// The committed and the staged offset of an actor's group.
    pub(super) fn offsets(
        &mut self,
        actor: &str,
        partition: &TopicPartition,
    ) -> Result<(Option<i64>, Staged), Trouble> {
        let group =
            self.file.actors[actor].group_id.as_ref().expect("the file was checked for one");
        let group = self.names.real(Kind::Group, group);
        let partition = self.names.real_partition(partition);
        if let Some(snapshot) = self.client.target.snapshot() {
            let mut offsets = snapshot.view.offsets.iter();
            let found = offsets.find(|it| *it.group == group && it.partition == partition);
            let staged = found.and_then(|it| it.staged.last()).map(|it| it.offset.0);
            return Ok((found.and_then(|it| it.committed).map(|it| it.0), Staged::Exactly(staged)));
        }
        let committed = self.client.committed(STAGEHAND, &group, &partition, false)?;
        if !self.client.sees_staged_offsets() {
            return Ok((committed, Staged::Unknown));
        }
        let unstable = ResponseError::UnstableOffsetCommit;
        let by = Sender { expects: Some(unstable.into()), ..STAGEHAND };
        match self.client.committed(by, &group, &partition, true) {
            Err(trouble) if trouble.is(unstable) => Ok((committed, Staged::Some)),
            other => other.map(|stable| (stable, Staged::Exactly(None))),
        }
    }
}
