//! Plain answers to "why is this stuck?" and "why was I refused?".

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kafka_protocol::ResponseError::{ConcurrentTransactions, UnstableOffsetCommit};

use super::*;
use crate::log::{Fate, Log};
use crate::model::words::{count, some_of};
use crate::model::{CoordinatorKind, ProducerId, Span, Timestamp};

const MAX_REFUSALS: usize = 10;
const MAX_FENCINGS: usize = 10;

impl Cluster {
    /// What blocks readers comes first, and what was refused in the past comes last.
    pub fn explain(&self, faults: &[FaultView]) -> Vec<Explanation> {
        let owners = self.transactions().iter().map(|txn| (txn.producer.id, txn)).collect();
        let offsets = self.groups().offset_views();
        let mut found = Vec::new();
        let mut add = |about: &dyn std::fmt::Display, text: Option<String>| {
            found.extend(text.map(|text| Explanation {
                about: printable(&about.to_string()).into(),
                text: printable(&text).into(),
            }));
        };
        for partition in self.topics().user_partitions() {
            add(&partition.id, self.why_lso_is_held(partition, &owners));
            add(&partition.id, self.why_replication_is_stuck(partition));
        }
        self.transactions().iter().for_each(|txn| add(&txn.id, self.why_markers_wait(txn)));
        for offset in &offsets {
            add(&offset.group, why_offset_fetch_blocks(offset));
            add(&offset.group, self.why_lag_remains(offset));
        }
        faults.iter().for_each(|fault| add(&fault.name, what_fault_does(fault)));
        add(
            &"clock",
            self.clock()
                .is_paused()
                .then(|| "The clock is paused, so nothing times out or expires.".into()),
        );
        let mut fencings: Vec<_> = self
            .transactions()
            .iter()
            .filter_map(|txn| Some((txn, txn.last_fencing.as_ref()?)))
            .collect();
        fencings.sort_by_key(|(_, fencing)| std::cmp::Reverse(fencing.at));
        for (txn, fencing) in fencings.into_iter().take(MAX_FENCINGS) {
            add(
                &txn.id,
                Some(format!("{} now belongs to {}. Its {fencing}.", txn.id, txn.producer)),
            );
        }
        super::nodes::unnoticed_crashes(self)
            .chain(super::nodes::stalled_coordinators(self))
            .chain(super::races::lost_races(self))
            .for_each(|(about, text)| add(&about, Some(text)));
        self.recent_refusals().for_each(|(about, text)| add(&about, Some(text)));
        found
    }

    fn why_lso_is_held(
        &self,
        partition: &Partition,
        owners: &BTreeMap<ProducerId, &Transaction>,
    ) -> Option<String> {
        let (id, log) = (&partition.id, &partition.log);
        let (first, producer_id) = log.producers.oldest_open_transaction()?;
        let lso = log.last_stable_offset();
        if lso >= log.high_watermark() {
            return None;
        }
        let waiting = count(committed_records(log, lso, log.high_watermark()), "committed record");
        let holder = match owners.get(&producer_id).filter(|txn| txn.partitions.contains_key(id)) {
            Some(txn) => match (txn.decision(), txn.started_at, txn.deadline()) {
                (None, Some(started), Some(deadline)) => format!(
                    "the open transaction of {} ({}), which began at {started}, {} ago, and times out in {}",
                    txn.id,
                    txn.producer,
                    between(started, self.clock().now()),
                    between(self.clock().now(), deadline),
                ),
                _ => format!(
                    "the transaction of {}, which is decided and waits for its marker",
                    txn.id
                ),
            },
            None => format!(
                "a hanging transaction of producer {producer_id}. No coordinator knows of it, so it never times out: \
                 clear it with `kafka-transactions abort --topic {} --partition {} --start-offset {first}`",
                id.topic, id.partition,
            ),
        };
        Some(format!(
            "read_committed consumers of {id} stop at offset {lso}, while the high watermark is {}, with {waiting} \
             waiting. The last stable offset is held by {holder}.",
            log.high_watermark(),
        ))
    }

    fn why_replication_is_stuck(&self, partition: &Partition) -> Option<String> {
        let (id, log) = (&partition.id, &partition.log);
        let config = &self.topics().get(&id.topic)?.config;
        if partition.leader.is_none() {
            return Some(format!(
                "{id} has no leader: none of its running replicas is known to have every acknowledged record."
            ));
        }
        if partition.is_under_min_isr(config) {
            return Some(format!(
                "{id} has {} in sync and needs {}, so writes with acks=all are refused and the high watermark stays at {}.",
                count(partition.isr.len(), "replica"),
                partition.min_isr(config),
                log.high_watermark(),
            ));
        }
        let is_stuck =
            |&&node: &&NodeId| self.nodes().is_stalled(node) && partition.end_of(node) < log.end();
        let stuck: Vec<_> = partition.isr.iter().filter(is_stuck).collect();
        let behind = some_of(&stuck);
        (!stuck.is_empty()).then(|| {
            format!(
                "The high watermark of {id} stays at {}, behind the log end at {}, because node {behind} is stalled. \
                 Writes with acks=all wait until it resumes, or leaves the ISR after {}.",
                log.high_watermark(),
                log.end(),
                Span(self.settings().replica_lag_time_max),
            )
        })
    }

    fn why_markers_wait(&self, txn: &Transaction) -> Option<String> {
        let outcome = txn.decision()?;
        let coordinator = self.check_can_act(CoordinatorKind::Transaction, &txn.id);
        let partitions = some_of(txn.partitions.keys());
        let cause = match coordinator {
            Err(error) => error.to_string(),
            Ok(()) if txn.partitions.keys().any(|id| self.holds_markers(id)) => {
                format!("hold-markers keeps its markers from {partitions}")
            }
            Ok(()) if self.transactions().is_blocked(&txn.id) => {
                format!("its markers wait for the replicas of {partitions}")
            }
            Ok(()) => format!("its markers for {partitions} are delayed"),
        };
        Some(format!(
            "{} has decided to {outcome}, but {cause}. Until then it answers CONCURRENT_TRANSACTIONS.",
            txn.id
        ))
    }

    fn why_lag_remains(&self, offset: &OffsetView) -> Option<String> {
        let log = &self.topics().partition(&offset.partition)?.log;
        let committed =
            offset.committed.filter(|&at| log.start() <= at && at < log.high_watermark())?;
        let unread = || {
            log.fates_from(committed)
                .take_while(|(batch, _)| batch.base_offset() < log.high_watermark())
        };
        if !unread().all(|(_, fate)| matches!(fate, Fate::Marker | Fate::Aborted)) {
            return None;
        }
        let rest = match (
            log.high_watermark() - committed,
            unread().all(|(_, fate)| fate == Fate::Marker),
        ) {
            (1, _) => "is a transaction marker, which takes an offset",
            (_, true) => "is transaction markers, which take offsets",
            (_, false) => "is aborted records and markers, which take offsets",
        };
        Some(format!(
            "Group {} shows a lag of {} on {}, but has nothing left to read. All that follows its offset {committed} {rest} \
             and is never handed to the application.",
            offset.group,
            log.high_watermark() - committed,
            offset.partition,
        ))
    }

    /// The newest of each kind. Those that only mean "wait" are explained while their cause lasts.
    fn recent_refusals(&self) -> impl Iterator<Item = (String, String)> {
        let mut seen = BTreeSet::new();
        let refusals = self.journal().events().rev().filter_map(move |event| {
            let EventKind::Refused(Refusal { api, error, about, .. }) = &event.kind else {
                return None;
            };
            let name =
                about.transactional_id.as_ref().or(about.group.as_ref()).map(ToString::to_string);
            let name = name
                .or(about.partition.as_ref().map(ToString::to_string))
                .unwrap_or(api.to_string());
            let passing = *error == ConcurrentTransactions || *error == UnstableOffsetCommit;
            (!passing && seen.insert((*api, *error, name.clone())))
                .then(|| (name, format!("At {}, {event}.", event.time)))
        });
        refusals.take(MAX_REFUSALS)
    }
}

fn committed_records(log: &Log, from: Offset, to: Offset) -> i64 {
    let batches = log.fates_from(from).take_while(|(batch, _)| batch.base_offset() < to);
    batches
        .filter(|(_, fate)| *fate == Fate::Committed)
        .map(|(batch, _)| i64::from(batch.record_count()))
        .sum()
}

fn why_offset_fetch_blocks(offset: &OffsetView) -> Option<String> {
    let stagers = offset
        .staged
        .iter()
        .map(|staged| format!("{} has staged offset {}", staged.transactional_id, staged.offset));
    (!offset.staged.is_empty()).then(|| {
        format!(
            "A consumer of group {} that asks where to start on {} is blocked with UNSTABLE_OFFSET_COMMIT: {} in a \
             transaction that has not ended.",
            offset.group,
            offset.partition,
            some_of(stagers),
        )
    })
}

fn what_fault_does(fault: &FaultView) -> Option<String> {
    match (fault.fired, fault.held) {
        (0, _) => {
            Some(format!("Fault {} has never fired. Its rule is: {}.", fault.name, fault.rule))
        }
        (_, 0) => None,
        (_, held) => Some(format!(
            "Fault {} holds {}. Its rule is: {}.",
            fault.name,
            count(held, "request"),
            fault.rule
        )),
    }
}

/// In whole seconds, once it is that long.
fn between(earlier: Timestamp, later: Timestamp) -> Span {
    let span = later.since(earlier);
    Span(if span.as_secs() > 0 { Duration::from_secs(span.as_secs()) } else { span })
}
