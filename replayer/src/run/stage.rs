//! Setting a story up, and leaving somebody else's cluster as it was.

use kafka_protocol::ResponseError;
use sim_core::{Machine, TopicPartition};

use super::state::{Going, Run, Stop};
use crate::client::{Producer, STAGEHAND, Trouble};
use crate::format::{DeleteRecords, TRANSACTION_VERSION};
use crate::names::Kind;

impl Run<'_> {
    /// Another broker's settings cannot be changed, but it may have the right ones.
    pub(super) fn check_broker(&mut self) -> Going {
        let actual = self.client.protocol.number().to_string();
        match self.file.settings.get(TRANSACTION_VERSION) {
            Some(wanted) if wanted.0 != actual && !self.client.target.is_ours() => Err(Stop::Skip(
                format!("it needs {TRANSACTION_VERSION} {}, not {actual}", wanted.0),
            )),
            _ => Ok(()),
        }
    }

    /// Creates one of the file's topics, unless that has been done.
    pub fn create_topic(&mut self, name: &str) -> Going {
        if self.created.contains(name) {
            return Ok(());
        }
        let (topic, real) = (&self.file.topics[name], self.names.real(Kind::Topic, name));
        let failed = |why: String| Stop::Broken(format!("cannot create topic {real}: {why}"));
        let first = TopicPartition::new(real.as_str(), 0);
        let look = move |it: &Machine| (it.partition(&first).is_some(), it.brokers());
        match self
            .client
            .target
            .inside()
            .map(|it| it.look(look))
            .transpose()
            .map_err(Trouble::from)?
        {
            Some((true, _)) => {}
            Some((false, brokers)) => {
                self.client
                    .target
                    .control(topic.command(&real, brokers.into()))
                    .map_err(|why| failed(why.to_string()))?;
            }
            None => match self.client.create_topic(&real, topic) {
                Err(Trouble::Unsupported(_)) => self.rely_on_auto_creation(name, &real)?,
                result => result.map_err(|trouble| failed(trouble.to_string()))?,
            },
        }
        self.created.insert(name.to_owned());
        Ok(())
    }

    /// A new topic's leaders take a moment, which must not count against a transaction's timeout.
    pub(super) fn await_leaders(&mut self) -> Going {
        if !self.client.target.is_ours() {
            for partition in self.file.partitions(None, None) {
                self.client.log_start(&self.names.real_partition(&partition))?;
            }
        }
        Ok(())
    }

    fn rely_on_auto_creation(&mut self, name: &str, real: &str) -> Going {
        let partitions = self.client.partition_count(real)?;
        if partitions < self.file.topics[name].partitions as usize {
            return Err(Stop::Skip(format!(
                "the broker has no CreateTopics, and gave {name} only {partitions} partitions"
            )));
        }
        self.unchecked
            .push(format!("{name}: replicas and settings (the broker has no CreateTopics)"));
        Ok(())
    }

    pub(super) fn delete_records(&mut self, delete: &DeleteRecords) -> Going {
        let shown = self.names.shown_partition(&delete.partition);
        let what = format!("the records of {shown} before offset {} are deleted", delete.before);
        let real = self.names.real_partition(&delete.partition);
        let result = self.client.delete_records(&real, delete.before);
        self.judge(&what, STAGEHAND, result)?;
        self.did(what)
    }

    /// Transactional ids cannot be deleted; they expire.
    pub(super) fn clean_up(&mut self) {
        let mut result = self.end_sessions();
        for topic in &self.created {
            let real = self.names.real(Kind::Topic, topic);
            result = result.and_then(|()| self.client.delete_topic(&real));
        }
        for group in self.consumers.values().filter_map(|consumer| consumer.group.as_ref()) {
            result = result.and_then(|()| match self.client.delete_group(group) {
                Err(trouble) if trouble.is(ResponseError::GroupIdNotFound) => Ok(()),
                other => other,
            });
        }
        if let Err(trouble) = result {
            let prefix = &self.names.prefix;
            self.unchecked
                .push(format!("topics and groups named {prefix}* may be left ({trouble})"));
        }
    }

    /// Open transactions and members would keep a group from being deleted.
    fn end_sessions(&mut self) -> Result<(), Trouble> {
        for (&name, _) in self.producers.iter().filter(|(_, it)| it.identity.is_some()) {
            let Some(id) = self.transactional_id(name) else {
                continue;
            };
            let mut successor = Producer::new(&self.file.actors[name], Some(id));
            if let Err(gone @ Trouble::Network { .. }) =
                successor.init(&mut self.client, STAGEHAND, false)
            {
                return Err(gone);
            }
        }
        for consumer in self.consumers.values_mut() {
            consumer.restart();
            while let Some(member) = consumer.abandoned.pop() {
                consumer.member = member;
                // It may have been evicted already.
                let _ = consumer.leave(&mut self.client);
            }
        }
        Ok(())
    }
}
