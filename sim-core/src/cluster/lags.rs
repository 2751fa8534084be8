//! What Kafka finishes a little after its reply. A client that looks at once misses it, so an
//! application that counts on seeing it must fail here too.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Cluster, HostTimer};
use crate::group::Slot;
use crate::model::{
    Call, HostTime, Isolation, Name, NodeId, Offset, Outcome, PartitionChange, Producer, Timers,
    Timestamp, TopicPartition,
};
use crate::replication::Partition;
use crate::txn::Transaction;

// In milliseconds, around what three Kafka nodes on one busy machine take.
const MARKERS: RangeInclusive<u64> = 5..=40;
const REPLICATION: RangeInclusive<u64> = 3..=15;
const CREATION: RangeInclusive<u64> = 2..=15;
const AUTO_CREATION: RangeInclusive<u64> = 20..=60;

/// For one topic in this many, the other nodes hear of it only after CreateTopics has returned.
const CREATION_ODDS: u8 = 5;

const MAX_LOST_RACES: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lag {
    /// Of this transactional id.
    Markers(Name),
    /// Of a write that did not ask for it.
    Replication(TopicPartition),
    /// Nodes learning that it exists.
    Topic(Name),
}

/// A read that came before the end of a lag.
#[derive(Clone, Debug)]
pub(crate) struct LostRace {
    pub at: Timestamp,
    pub client: Name,
    pub lag: Lag,
    pub read: Read,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Read {
    Partition(TopicPartition, Isolation),
    /// This group's offset.
    Offset(Name, TopicPartition),
    Topic(Name),
}

#[derive(Clone, Debug)]
pub(super) struct Lags {
    /// On host time, so that a paused clock hides nothing for ever.
    pub timers: Timers<Lag, HostTime>,
    /// Its own stream, so that the seed's ids do not depend on timing.
    pub dice: fastrand::Rng,
    /// The newest for each thing that was read, newest first.
    lost: VecDeque<LostRace>,
}

impl Lags {
    pub fn new(seed: u64) -> Self {
        let dice = fastrand::Rng::with_seed(!seed);
        Self { timers: Timers::default(), dice, lost: VecDeque::new() }
    }
}

impl Cluster {
    pub fn is_immediate(&self) -> bool {
        self.config.marker_delay == Some(Duration::ZERO)
    }

    fn begin_lag(&mut self, lag: Lag, millis: RangeInclusive<u64>) {
        let span = Duration::from_millis(self.lags.dice.u64(millis));
        self.lags.timers.set(lag, self.clock.host() + span);
    }

    pub(super) fn delay_markers(&mut self, id: Name) {
        match self.config.marker_delay {
            Some(delay) => self.set_host_timer(HostTimer::Markers(id), delay),
            None => self.begin_lag(Lag::Markers(id), MARKERS),
        }
    }

    /// For a write that began at `from`, before the high watermark is brought up to date.
    pub(super) fn delay_replication(&mut self, id: &TopicPartition, from: Offset) {
        if !self.is_immediate()
            && let Some((partition, _)) = self.topics.partition_mut(id)
            && partition.hold_back_followers(from)
        {
            self.begin_lag(Lag::Replication(id.clone()), REPLICATION);
        }
    }

    /// For a topic that a client has just created through `node`, or else by asking for it.
    pub fn delay_topic(&mut self, name: &str, node: Option<NodeId>) {
        if self.is_immediate() || node.is_some() && self.lags.dice.u8(..CREATION_ODDS) > 0 {
            return;
        }
        if let Some(topic) = self.topics.get_mut(name) {
            topic.unknown_to = self.nodes.all().filter(|&other| Some(other) != node).collect();
            let lag = Lag::Topic(topic.name.clone());
            self.begin_lag(lag, if node.is_some() { CREATION } else { AUTO_CREATION });
        }
    }

    pub(super) fn end_lag(&mut self, lag: Lag) {
        self.lags.timers.cancel(&lag);
        match lag {
            Lag::Markers(id) => self.send_markers(&id),
            Lag::Replication(id) => {
                if let Some((partition, config)) = self.topics.partition_mut(&id) {
                    partition.release_followers();
                    if partition.update_high_watermark(config) {
                        self.partition_changed(&id, PartitionChange::Replicated);
                    }
                }
            }
            Lag::Topic(name) => {
                if let Some(topic) = self.topics.get_mut(&name) {
                    topic.unknown_to.clear();
                }
            }
        }
    }

    pub fn end_all_lags(&mut self) {
        while let Some(lag) = self.lags.timers.pop_due(HostTime::MAX) {
            self.end_lag(lag);
        }
    }

    /// The producer goes on to its next transaction, which need not wait for the last one's markers.
    pub(super) fn hurry_markers(&mut self, id: &str, producer: Producer) {
        let ended = self.transactions.get(id).filter(|txn| txn.decision().is_some());
        let lag = ended
            .filter(|txn| txn.next_producer() == producer)
            .map(|txn| Lag::Markers(txn.id.clone()));
        if let Some(lag) = lag.filter(|lag| self.lags.timers.is_set(lag)) {
            self.end_lag(lag);
        }
    }

    /// Remembers a read if a lag hides something from it, so that `explain` can say so.
    pub fn note_read(&mut self, call: &Call, read: Read) {
        let hides = |lag: &&Lag| match (lag, &read) {
            (Lag::Markers(id), Read::Partition(partition, Isolation::ReadCommitted)) => {
                self.transactions.get(id).is_some_and(|txn| txn.partitions.contains_key(partition))
            }
            (Lag::Markers(id), Read::Offset(group, partition)) => {
                let stager = self.groups.slot(group, partition).and_then(Slot::stager);
                let commits = |txn: &Transaction| txn.decision() == Some(Outcome::Commit);
                stager.is_some_and(|it| it.transactional_id == *id)
                    && self.transactions.get(id).is_some_and(commits)
            }
            (Lag::Replication(id), Read::Partition(partition, _)) => {
                let is_behind = |it: &Partition| it.log.high_watermark() < it.log.end();
                id == partition && self.topics.partition(id).is_some_and(is_behind)
            }
            (Lag::Topic(name), Read::Topic(topic)) => name == topic,
            _ => false,
        };
        let Some(lag) = self.lags.timers.keys().find(hides).cloned() else {
            return;
        };
        let (at, client, lost) =
            (self.clock.now(), call.origin.client_id.clone(), &mut self.lags.lost);
        lost.retain(|earlier| earlier.read != read);
        lost.push_front(LostRace { at, client, lag, read });
        lost.truncate(MAX_LOST_RACES);
    }

    pub fn lost_races(&self) -> impl Iterator<Item = &LostRace> {
        self.lags.lost.iter()
    }
}
