//! What consumers do.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use sim_core::TopicPartition;

use super::state::{Going, Run, Stop};
use crate::client::{Client, Consumer, STAGEHAND, Seen, Trouble, rebalance};
use crate::format::{At, CommitOffsets, Join, Poll, Text};
use crate::names::Kind;
use crate::words;

impl<'f> Run<'f> {
    pub fn consumer(&mut self, name: &'f str) -> (&mut Consumer<'f>, &mut Client<'f>) {
        let settings = &self.file.actors[name];
        let group = settings.group_id.as_ref().map(|it| self.names.real(Kind::Group, it));
        let fresh = Consumer::new(name, settings, group);
        (self.consumers.entry(name).or_insert(fresh), &mut self.client)
    }

    pub fn poll(&mut self, poll: &'f Poll) -> Going<Vec<Seen>> {
        let by = self.sender(&poll.by, &poll.error);
        let what = format!("{} polls", by.name);
        let expected = poll.sees.under(by.protocol).map(Text::unwrap_all);
        let mut polled = Vec::new();
        self.seek(poll);
        let result = self.eventually(self.client.target.grace(), |run| {
            let result = run.read(poll, &mut polled);
            let actual: Vec<_> = polled.iter().map(Seen::value).collect();
            // A record that is missing may be on its way, but one too many is final.
            let is_short =
                expected.as_ref().is_some_and(|it| *it != actual && it.starts_with(&actual));
            Ok((result.is_err() || !is_short, result.map(|()| actual)))
        })?;
        let Some(actual) = self.judge(&what, by, result)? else {
            return Ok(polled);
        };
        let saw = format!("{what}, and sees {}", self.news(&poll.by, &actual));
        match expected {
            None => self.did(saw),
            Some(expected) if expected == actual => self.confirm(saw),
            Some(expected) => Err(Stop::mismatch(
                format!("the records that {} sees", by.name),
                words::values(&expected),
                words::values(&actual),
            )),
        }?;
        poll.position.under(by.protocol).map_or(Ok(()), |&it| self.check_position(poll, it))?;
        Ok(polled)
    }

    pub fn seek(&mut self, poll: &'f Poll) {
        let partition = self.partitions_of(poll).pop();
        self.consumer(&poll.by).0.positions.extend(partition.zip(poll.from));
    }

    /// What a poll brought. One that brings nothing takes nothing away from what was seen before.
    pub fn news(&mut self, actor: &'f str, values: &[Option<String>]) -> String {
        let has_seen = !self.consumer(actor).0.seen.is_empty();
        if has_seen && values.is_empty() { "nothing new".to_owned() } else { words::values(values) }
    }

    fn check_position(&mut self, poll: &'f Poll, expected: i64) -> Going {
        let partition = self.partitions_of(poll).pop();
        let positions = &self.consumer(&poll.by).0.positions;
        let what = format!("{}'s position", poll.by);
        match partition.and_then(|it| positions.get(&it).copied()) {
            Some(actual) if actual == expected => self.confirm(format!("{what} is {actual}")),
            actual => Err(Stop::mismatch(what, expected, words::list(actual))),
        }
    }

    /// Adds to `polled` what the consumer can read now.
    pub fn read(&mut self, poll: &'f Poll, polled: &mut Vec<Seen>) -> Result<(), Trouble> {
        let by = self.sender(&poll.by, &poll.error);
        let partitions = self.partitions_of(poll);
        let (consumer, client) = self.consumer(by.name);
        partitions.iter().try_for_each(|partition| consumer.poll(client, by, partition, polled))
    }

    fn partitions_of(&mut self, poll: &'f Poll) -> Vec<TopicPartition> {
        let mut partitions = self.real_partitions(poll.topic(), poll.partition);
        if let Some(assignment) = &self.consumer(&poll.by).0.member.assignment {
            partitions.retain(|partition| assignment.contains(partition));
        }
        partitions
    }

    fn real_partitions(&self, topic: Option<&str>, number: Option<i32>) -> Vec<TopicPartition> {
        self.file.partitions(topic, number).iter().map(|it| self.names.real_partition(it)).collect()
    }

    fn unprefixed(&self, partition: &TopicPartition) -> String {
        partition.to_string().split_off(self.names.prefix.len())
    }

    pub(super) fn rewind(&mut self, actor: &'f str) -> Going {
        self.consumer(actor).0.positions.clear();
        self.did(format!("{actor} goes back to its committed offsets"))
    }

    /// The `given` offsets or else the consumer's positions, and the same in words.
    pub(super) fn offsets_to_commit(
        &mut self,
        consumer: &'f str,
        given: &IndexMap<At<TopicPartition>, i64>,
    ) -> (BTreeMap<TopicPartition, i64>, String) {
        let mut offsets: BTreeMap<_, _> =
            given.iter().map(|(of, &offset)| (self.names.real_partition(of), offset)).collect();
        if offsets.is_empty() {
            offsets.clone_from(&self.consumer(consumer).0.positions);
        }
        let phrases = offsets
            .iter()
            .map(|(of, offset)| format!("offset {offset} of {}", self.unprefixed(of)));
        let in_words = words::list(phrases);
        (offsets, in_words)
    }

    pub(super) fn commit_offsets(&mut self, commit: &'f CommitOffsets) -> Going {
        let by = self.sender(&commit.by, &commit.error);
        let (offsets, in_words) = self.offsets_to_commit(by.name, &commit.offsets);
        let what = format!("{} commits {in_words}", by.name);
        let (consumer, client) = self.consumer(by.name);
        let result = consumer.commit(client, by, &offsets);
        self.judge(&what, by, result)?.map_or(Ok(()), |()| self.did(what))
    }

    pub(super) fn join(&mut self, join: &'f Join) -> Going {
        let result = self.rejoin_with(join, true);
        let what = format!("{} joins its group", join.by);
        let names = self.judge(&what, STAGEHAND, result)?.unwrap_or_default();
        let shares = names.iter().map(|&name| {
            let assignment = self.consumers[name].member.assignment.iter().flatten();
            format!("{name} owns {}", words::list(assignment.map(|it| self.unprefixed(it))))
        });
        self.did(format!("{what}: {}", shares.collect::<Vec<_>>().join("; ")))
    }

    /// The scripted members' part in a rebalance that a program has started.
    pub fn rejoin_around(&mut self, join: &'f Join) -> Going {
        Ok(self.rejoin_with(join, false).map(drop)?)
    }

    pub fn has_joined(&self, actor: &str) -> bool {
        self.consumers.get(actor).is_some_and(Consumer::has_joined)
    }

    /// Gives the names of the members that took part.
    fn rejoin_with(&mut self, join: &'f Join, is_scripted: bool) -> Result<Vec<&'f str>, Trouble> {
        let partitions = self.real_partitions(Some(&join.topic), None);
        let real = |own: &Vec<At<_>>| own.iter().map(|it| self.names.real_partition(it)).collect();
        let owners = join.owners.iter().map(|(name, own)| (name.as_str(), real(own))).collect();
        let joiner = &self.file.actors[&join.by];
        if is_scripted {
            self.consumer(&join.by);
        }
        let mut members = Vec::new();
        for consumer in self.consumers.values_mut() {
            let instance = &consumer.settings.group_instance_id;
            let is_replaced = instance.is_some() && *instance == joiner.group_instance_id;
            let is_stalled = join.without.iter().any(|it| it.as_str() == consumer.name);
            let is_peer = consumer.settings.group_id == joiner.group_id && consumer.has_joined();
            if consumer.name == join.by.as_str() {
                members.insert(0, consumer);
            } else if is_peer
                && !is_replaced
                && !is_stalled
                && consumer.is_member(&mut self.client)?
            {
                members.push(consumer);
            }
        }
        if !members.is_empty() {
            rebalance(&mut self.client, &mut members, &partitions, &owners)?;
        }
        Ok(members.iter().map(|member| member.name).collect())
    }

    pub(super) fn leave(&mut self, actor: &'f str) -> Going {
        let what = format!("{actor} leaves its group");
        let (consumer, client) = self.consumer(actor);
        let result = consumer.leave(client);
        self.judge(&what, STAGEHAND, result)?;
        self.did(what)
    }
}
