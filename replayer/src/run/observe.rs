//! Reading the cluster's state: from inside if it is ours, and with ordinary requests if not.

use kafka_protocol::ResponseError;
use sim_core::{Isolation, Machine, NodeId, Offset, Producer, TopicPartition};

use super::state::Run;
use crate::client::{STAGEHAND, Sender, Trouble};
use crate::names::Kind;

pub struct Log {
    pub start: Offset,
    pub last_stable_offset: Offset,
    pub high_watermark: Offset,
    /// Past the last record that can be looked at.
    pub end: Offset,
    /// The leader and the ISR. Another cluster numbers its nodes in its own way.
    pub placement: Option<(Option<NodeId>, Vec<NodeId>)>,
}

impl Log {
    pub fn is_held_back(&self) -> bool {
        self.last_stable_offset < self.high_watermark
    }
}

/// What can be told about a group's staged offset.
pub enum Staged {
    Exactly(Option<i64>),
    /// Kafka says that there is one, but not what it is.
    Some,
    Unknown,
}

impl Run<'_> {
    /// For directors that run only on fencepost's own cluster.
    pub fn look<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Machine) -> T + Send + 'static,
    ) -> Result<T, Trouble> {
        Ok(self.client.target.inside().expect("the cluster is ours").look(look)?)
    }

    pub fn log(&mut self, partition: &TopicPartition) -> Result<Log, Trouble> {
        let partition = self.names.real_partition(partition);
        let Some(inside) = self.client.target.inside() else {
            let start = Offset(self.client.log_start(&partition)?);
            let end = self.client.high_watermark(&partition)?;
            let data = self.client.fetch(STAGEHAND, &partition, end, Isolation::ReadUncommitted)?;
            return Ok(Log {
                start,
                last_stable_offset: Offset(data.last_stable_offset),
                high_watermark: Offset(data.high_watermark),
                end: Offset(data.high_watermark),
                placement: None,
            });
        };
        let gone = Trouble::Garbled(format!("{partition} no longer exists"));
        let view = inside.look(move |cluster| cluster.partition(&partition))?.ok_or(gone)?;
        Ok(Log {
            start: view.log_start,
            last_stable_offset: view.last_stable_offset,
            high_watermark: view.high_watermark,
            end: view.log_end,
            placement: Some((view.leader, view.isr.to_vec())),
        })
    }

    /// The state and holder of an actor's transactional id, if the coordinator knows it.
    pub fn transaction(&mut self, actor: &str) -> Result<Option<(String, Producer)>, Trouble> {
        let id = self.transactional_id(actor).expect("the file was checked for a transactional.id");
        if let Some(inside) = self.client.target.inside() {
            let found = inside.look(move |cluster| cluster.transaction(&id))?;
            return Ok(found.map(|it| (it.state.to_string(), it.producer)));
        }
        match self.client.describe_transaction(&id) {
            Err(trouble) if trouble.is(ResponseError::TransactionalIdNotFound) => Ok(None),
            other => other.map(Some),
        }
    }

    /// The committed and the staged offset of an actor's group.
    pub fn offsets(
        &mut self,
        actor: &str,
        partition: &TopicPartition,
    ) -> Result<(Option<i64>, Staged), Trouble> {
        let group =
            self.file.actors[actor].group_id.as_ref().expect("the file was checked for one");
        let group = self.names.real(Kind::Group, group);
        let partition = self.names.real_partition(partition);
        if let Some(inside) = self.client.target.inside() {
            let view = inside.look(|cluster| cluster.view())?;
            let mut offsets = view.offsets.iter();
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
