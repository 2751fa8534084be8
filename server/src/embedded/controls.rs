//! Every `ctl` verb as a method. Ids, groups and topics may contain `*`.

use std::time::Duration;

use serde::de::DeserializeOwned;
use sim_core::{
    Command, Consume, Isolation, NodeId, Outcome, Records, Span, TopicPartition, TransactionEnd,
};

use super::Server;
use super::view::{Event, Explanation, Record, Rule, State};
use crate::{Error, Fault};

/// Each entry is a method's signature and the command that it sends.
macro_rules! controls {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) => $command:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, $($argument: $type),*) -> Result<(), Error> {
            self.0.handle().command($command).map(drop)
        }
    )*};
}

impl Server {
    /// What the cluster holds.
    pub fn state(&self) -> Result<State, Error> {
        self.look(Command::State { topic: None, group: None, transactional_id: None }, "")
    }

    /// Why anything is blocked or was refused.
    pub fn explain(&self) -> Result<Vec<Explanation>, Error> {
        self.look(Command::Explain { about: None }, "/explanations")
    }

    /// What happened, oldest first. The last 10,000 events are kept.
    pub fn events(&self) -> Result<Vec<Event>, Error> {
        self.look(Command::Events { after: 0 }, "/events")
    }

    /// The request rules, with how often each has fired.
    pub fn faults(&self) -> Result<Vec<Rule>, Error> {
        self.look(Command::FaultList {}, "/faults")
    }

    /// What a `read_committed` consumer would get from each partition of a topic in turn.
    pub fn consume(&self, topic: &str) -> Result<Vec<Record>, Error> {
        self.look(consume(topic, Isolation::ReadCommitted), "/records")
    }

    /// As [`Self::consume`], with aborted and undecided records too.
    pub fn consume_uncommitted(&self, topic: &str) -> Result<Vec<Record>, Error> {
        self.look(consume(topic, Isolation::ReadUncommitted), "/records")
    }

    /// The part of an answer that a JSON pointer names.
    fn look<T: DeserializeOwned>(&self, command: Command, pointer: &str) -> Result<T, Error> {
        let answer = serde_json::json!(self.0.handle().command(command)?);
        let part = answer.pointer(pointer).and_then(|part| T::deserialize(part).ok());
        Ok(part.expect("the views are generated from the answers' schema"))
    }

    controls! {
        /// Lets a rival take a transactional id, aborting its open transaction.
        fn fence(transactional_id: &str) => Command::Fence { transactional_id: transactional_id.into() };
        /// Times out an open transaction now.
        fn expire_transaction(transactional_id: &str) => Command::ExpireTransaction { transactional_id: transactional_id.into() };
        /// Forgets a transactional id that has no open transaction.
        fn expire_id(transactional_id: &str) => Command::ExpireId { transactional_id: transactional_id.into() };
        /// Makes `TOPIC` or `TOPIC:PARTITION` forget one idle producer, or all of them.
        fn expire_producer(topic: &str, producer_id: Option<i64>) => Command::ExpireProducer { topic: topic.into(), producer_id };
        /// Raises a transactional id's epoch. The next InitProducerId gets the one after it.
        fn set_epoch(transactional_id: &str, epoch: i16) => Command::SetEpoch { transactional_id: transactional_id.into(), epoch };
        /// Plants an open transaction that no coordinator knows of.
        fn hang_transaction(topic: &str, partition: i32) => Command::HangTransaction { partition: TopicPartition::new(topic, partition) };
        /// Expires the session of one member, by member, instance or client id, or of all.
        fn evict(group: &str, member: Option<&str>) => Command::Evict { group: group.into(), member: member.map(Into::into) };
        /// Begins a new generation of a group.
        fn rebalance(group: &str) => Command::Rebalance { group: group.into() };
        /// Kills a node, which stays leader until its session ends.
        fn crash(node: i32) => Command::Crash { node: NodeId(node) };
        /// Shuts a node down.
        fn stop(node: i32) => Command::Stop { node: NodeId(node) };
        /// Brings a node back, on the same port.
        fn start(node: i32) => Command::Start { node: NodeId(node) };
        /// Stops a node from copying from leaders.
        fn stall(node: i32) => Command::Stall { node: NodeId(node) };
        /// Lets a stalled node copy again.
        fn resume(node: i32) => Command::Resume { node: NodeId(node) };
        /// Elects an in-sync node as a partition's leader.
        fn move_leader(topic: &str, partition: i32, node: i32) => move_leader(topic, partition, node, false);
        /// Elects a node even if it is out of sync, losing what it lacks.
        fn move_leader_uncleanly(topic: &str, partition: i32, node: i32) => move_leader(topic, partition, node, true);
        /// Moves a group's coordinator, which answers COORDINATOR_LOAD_IN_PROGRESS for `loading`.
        fn move_group_coordinator(group: &str, node: i32, loading: Duration) => move_coordinator(Some(group), None, node, loading);
        /// Moves a transactional id's coordinator, which answers COORDINATOR_LOAD_IN_PROGRESS for `loading`.
        fn move_transaction_coordinator(transactional_id: &str, node: i32, loading: Duration)
            => move_coordinator(None, Some(transactional_id), node, loading);
        /// Keeps markers from `TOPIC` or `TOPIC:PARTITION`, or from every partition.
        fn hold_markers(topic: Option<&str>) => Command::HoldMarkers { topic: topic.map(Into::into) };
        /// Writes the markers that were held.
        fn release_markers() => Command::ReleaseMarkers {};
        /// Adds a request rule.
        fn add_fault(fault: Fault) => Command::FaultAdd(fault.0);
        /// Blocks until a rule has fired, or fails with [`Error::NeverFired`].
        fn wait_for_fault(name: &str, timeout: Duration) => Command::FaultWait { name: name.into(), timeout: Span(timeout) };
        /// Lets go of the requests or replies that a rule holds.
        fn release_fault(name: &str) => Command::FaultRelease { name: name.into(), discard: false };
        /// Drops the requests or replies that a rule holds, and closes their connections.
        fn discard_held(name: &str) => Command::FaultRelease { name: name.into(), discard: true };
        /// Removes a rule, releasing what it holds.
        fn remove_fault(name: &str) => Command::FaultRemove { name: name.into() };
        /// Jumps cluster time forward. Group members keep their sessions.
        fn advance_clock(duration: Duration) => Command::ClockAdvance { duration: Span(duration) };
        /// Stops cluster time: nothing times out or expires.
        fn pause_clock() => Command::ClockPause {};
        /// Lets cluster time run again.
        fn resume_clock() => Command::ClockResume {};
        /// Creates a topic with up to three replicas and these of Kafka's topic settings.
        fn create_topic(topic: &str, partitions: i32, config: &[(&str, &str)]) => create_topic(topic, partitions, None, config);
        /// Creates a topic with this number of replicas.
        fn create_topic_with_replicas(topic: &str, partitions: i32, replicas: i16, config: &[(&str, &str)])
            => create_topic(topic, partitions, Some(replicas), config);
        /// Deletes a topic, with its records and its committed offsets.
        fn delete_topic(topic: &str) => Command::DeleteTopic { topic: topic.into() };
        /// Writes records, each on a line such as `{"key": "a", "value": {"id": 1}}`.
        fn produce(topic: &str, records: &str) => produce(topic, records, None);
        /// Writes records in a transaction, which stays open.
        fn produce_in_transaction(topic: &str, records: &str, transactional_id: &str) => produce(topic, records, Some(transactional_id));
        /// Commits an open transaction, as its producer would.
        fn commit_transaction(transactional_id: &str) => Command::EndTransaction { transactional_id: transactional_id.into(), outcome: Outcome::Commit };
        /// Aborts an open transaction, as its producer would.
        fn abort_transaction(transactional_id: &str) => Command::EndTransaction { transactional_id: transactional_id.into(), outcome: Outcome::Abort };
        /// Rolls a compacted topic's logs and cleans them now.
        fn compact(topic: &str) => Command::Compact { topic: topic.into() };
        /// Goes back to the starting state, with the same ports and cluster id.
        fn reset() => Command::Reset {};
        /// Changes the `HOST:PORT` that clients are given for a node.
        fn advertise(node: i32, address: &str) => Command::Advertise {
            node: NodeId(node),
            address: address.parse().map_err(Error::Invalid)?,
            listener: 0,
        };
    }
}

fn create_topic(
    topic: &str,
    partitions: i32,
    replicas: Option<i16>,
    config: &[(&str, &str)],
) -> Command {
    let config = config.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Command::CreateTopic { topic: topic.into(), partitions: Some(partitions), replicas, config }
}

fn produce(topic: &str, records: &str, transactional_id: Option<&str>) -> Command {
    Command::Produce {
        topic: topic.into(),
        records: Records(records.into()),
        transaction: transactional_id.map(|_| TransactionEnd::Open),
        transactional_id: transactional_id.map(Into::into),
    }
}

fn consume(topic: &str, isolation: Isolation) -> Command {
    Command::Consume(Consume {
        topic: topic.into(),
        isolation,
        partition: None,
        offset: None,
        limit: None,
    })
}

fn move_leader(topic: &str, partition: i32, node: i32, unclean: bool) -> Command {
    Command::MoveLeader {
        partition: TopicPartition::new(topic, partition),
        node: NodeId(node),
        unclean,
    }
}

fn move_coordinator(
    group: Option<&str>,
    transactional_id: Option<&str>,
    node: i32,
    loading: Duration,
) -> Command {
    Command::MoveCoordinator {
        group: group.map(Into::into),
        transactional_id: transactional_id.map(Into::into),
        node: NodeId(node),
        loading: Some(Span(loading)),
    }
}
