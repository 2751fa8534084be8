//! Plain answers to "why is this stuck?" and "why was I refused?".

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::time::Duration;

use kafka_protocol::ResponseError::{ConcurrentTransactions, UnstableOffsetCommit};

use super::ranking::{Finding, Pace, Rank, ranked};
use super::*;
use crate::group::Group;
use crate::log::{Fate, Log};
use crate::model::words::{count, some_of};
use crate::model::{CoordinatorKind, ProducerId, Span, Timestamp};

const MAX_REFUSALS: usize = 10;
const MAX_FENCINGS: usize = 10;

type Owners<'a> = BTreeMap<ProducerId, &'a Transaction>;

/// The oldest and most harmful comes first.
pub(crate) fn explain(
    cluster: &Cluster,
    faults: &[FaultView],
    about: Option<&str>,
) -> Vec<Explanation> {
    let owners = cluster.transactions().iter().map(|txn| (txn.producer.id, txn)).collect();
    let pace = Pace::of(cluster.journal().events().rev(), cluster.clock().now());
    let offsets = cluster.groups().offset_views();
    let mut found: Vec<_> = faults.iter().filter_map(what_fault_does).collect();
    let outages = nodes::unnoticed_crashes(cluster).chain(nodes::stalled_coordinators(cluster));
    found.extend(outages.map(|(about, text)| Finding::new(Rank::Outage, about, text)));
    for partition in cluster.topics().user_partitions() {
        let stuck = why_replication_is_stuck(cluster, partition);
        found.extend(stuck.map(|text| Finding::of_partition(Rank::Outage, &partition.id, text)));
        found.extend(why_lso_is_held(cluster, partition, &owners, &pace));
    }
    found.extend(
        cluster.transactions().iter().filter_map(|txn| why_markers_wait(cluster, txn, &pace)),
    );
    for offset in &offsets {
        found.extend(why_offset_fetch_blocks(cluster, offset, &owners, &pace));
    }
    found.extend(
        cluster.groups().iter().filter_map(|(_, it)| why_group_idles(cluster, it, &offsets)),
    );
    let lags = offsets.iter().filter_map(|offset| {
        Some(Finding::new(Rank::Note, &offset.group, why_lag_remains(cluster, offset)?))
    });
    found.extend(lags);
    if cluster.clock().is_paused() {
        let text = "The clock is paused, so nothing times out or expires.";
        found.push(Finding::new(Rank::Hint, "clock", text));
    }
    if cluster.holds_any_markers() {
        let text = "Markers are held, so a transaction cannot end there until release-markers.";
        found.push(Finding::new(Rank::Hint, "markers", text));
    }
    let races = races::lost_races(cluster);
    found.extend(races.map(|(about, text)| Finding::new(Rank::Hint, about, text)));
    found.extend(recent_fencings(cluster).chain(recent_refusals(cluster)));
    found.retain(|finding| about.is_none_or(|words| finding.mentions(words)));
    ranked(found)
}

/// How bad it is to wait for `txn`, with `waiting` records behind it.
fn rank_of(cluster: &Cluster, txn: &Transaction, waiting: i64, pace: &Pace) -> Rank {
    let started = txn.started_at.unwrap_or(txn.updated_at);
    if pace.is_usual(started) && obstacle_to_markers(cluster, txn).is_none() {
        return Rank::Ordinary;
    }
    Rank::Wait(started, Reverse(waiting))
}

fn why_lso_is_held(
    cluster: &Cluster,
    partition: &Partition,
    owners: &Owners,
    pace: &Pace,
) -> Option<Finding> {
    let (id, log) = (&partition.id, &partition.log);
    let (first, producer_id) = log.producers.oldest_open_transaction()?;
    let lso = log.last_stable_offset();
    if lso >= log.high_watermark() {
        return None;
    }
    let waiting = committed_records(log, lso, log.high_watermark());
    let owner = owners.get(&producer_id).filter(|txn| txn.partitions.contains_key(id));
    let rank = owner.map_or(Rank::Outage, |txn| rank_of(cluster, txn, waiting, pace));
    let holder = match owner {
        Some(txn) => describe_holder(cluster, txn, rank),
        None => format!(
            "a hanging transaction of producer {producer_id}. No coordinator knows of it, so it never times out: \
             clear it with `kafka-transactions abort --topic {} --partition {} --start-offset {first}`",
            id.topic, id.partition,
        ),
    };
    let text = format!(
        "read_committed consumers of {id} stop at offset {lso}, while the high watermark is {}, with {} \
         waiting. The last stable offset is held by {holder}.",
        log.high_watermark(),
        count(waiting, "committed record"),
    );
    Some(Finding::of_partition(rank, id, text).held_by(owner.copied().and_then(id_if_open)))
}

fn describe_holder(cluster: &Cluster, txn: &Transaction, rank: Rank) -> String {
    let (None, Some(started), Some(deadline)) = (txn.decision(), txn.started_at, txn.deadline())
    else {
        return format!("the transaction of {}, which is decided and waits for its marker", txn.id);
    };
    let began = when(cluster, started).map(|when| format!("began {when}, and "));
    let advice = match rank {
        Rank::Ordinary => "It is no older than is usual here",
        _ => "Its producer must commit or abort, or `expire-transaction` aborts it now",
    };
    format!(
        "the open transaction of {} ({}), which {}times out in {}. {advice}",
        txn.id,
        txn.producer,
        began.unwrap_or_default(),
        between(cluster.clock().now(), deadline),
    )
}

/// Nothing if no time has passed since, as in a scenario that does not wait.
fn when(cluster: &Cluster, then: Timestamp) -> Option<String> {
    let now = cluster.clock().now();
    (then < now).then(|| format!("at {then}, {} ago", between(then, now)))
}

fn why_replication_is_stuck(cluster: &Cluster, partition: &Partition) -> Option<String> {
    let (id, log) = (&partition.id, &partition.log);
    let config = &cluster.topics().get(&id.topic)?.config;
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
        |&&node: &&NodeId| cluster.nodes().is_stalled(node) && partition.end_of(node) < log.end();
    let stuck: Vec<_> = partition.isr.iter().filter(is_stuck).collect();
    let behind = some_of(&stuck);
    (!stuck.is_empty()).then(|| {
        format!(
            "The high watermark of {id} stays at {}, behind the log end at {}, because node {behind} is stalled. \
             Writes with acks=all wait until it resumes, or leaves the ISR after {}.",
            log.high_watermark(),
            log.end(),
            Span(cluster.settings().replica_lag_time_max),
        )
    })
}

fn why_markers_wait(cluster: &Cluster, txn: &Transaction, pace: &Pace) -> Option<Finding> {
    let outcome = txn.decision()?;
    let cause = obstacle_to_markers(cluster, txn).unwrap_or_else(|| {
        format!("its markers for {} are delayed", some_of(txn.partitions.keys()))
    });
    let text = format!(
        "{} has decided to {outcome}, but {cause}. Until then it answers CONCURRENT_TRANSACTIONS.",
        txn.id
    );
    Some(Finding::new(rank_of(cluster, txn, 0, pace), &txn.id, text))
}

/// What keeps a decided transaction from ending, other than the time that markers take.
fn obstacle_to_markers(cluster: &Cluster, txn: &Transaction) -> Option<String> {
    txn.decision()?;
    let partitions = || some_of(txn.partitions.keys());
    match cluster.check_can_act(CoordinatorKind::Transaction, &txn.id) {
        Err(error) => Some(error.to_string()),
        Ok(()) if txn.partitions.keys().any(|id| cluster.holds_markers(id)) => {
            Some(format!("hold-markers keeps its markers from {}", partitions()))
        }
        Ok(()) if cluster.transactions().is_blocked(&txn.id) => {
            Some(format!("its markers wait for the replicas of {}", partitions()))
        }
        Ok(()) => None,
    }
}

fn why_offset_fetch_blocks(
    cluster: &Cluster,
    offset: &OffsetView,
    owners: &Owners,
    pace: &Pace,
) -> Option<Finding> {
    let ranks = offset.staged.iter().map(|staged| match owners.get(&staged.producer_id) {
        Some(txn) => (rank_of(cluster, txn, 0, pace), id_if_open(txn)),
        None => (Rank::Outage, None),
    });
    let (rank, holder) = ranks.min()?;
    let stagers = offset
        .staged
        .iter()
        .map(|staged| format!("{} has staged offset {}", staged.transactional_id, staged.offset));
    let text = format!(
        "A consumer of group {} that asks where to start on {} is blocked with UNSTABLE_OFFSET_COMMIT: {} in a \
         transaction that has not ended.",
        offset.group,
        offset.partition,
        some_of(stagers),
    );
    Some(Finding::new(rank, &offset.group, text).held_by(holder))
}

/// A group that has settled with no partition at all looks healthy to its members.
fn why_group_idles(cluster: &Cluster, group: &Group, offsets: &[OffsetView]) -> Option<Finding> {
    if group.state() != "Stable" || group.protocol_type() != Some("consumer") {
        return None;
    }
    let GroupView { group: id, members, .. } = group.view(cluster.topics());
    if members.iter().any(|member| !member.assignment.is_empty()) {
        return None;
    }
    let own = offsets.iter().filter(|offset| offset.group == id);
    let committed: BTreeMap<_, _> =
        own.filter_map(|offset| Some((&offset.partition, offset.committed?))).collect();
    let is_subscribed = |partition: &Partition| group.is_subscribed_to(&partition.id.topic);
    let has_unread = |Partition { id, log, .. }: &Partition| {
        let from = committed.get(id).copied().unwrap_or(log.start()).max(log.start());
        let mut batches = log.fates_from(from);
        batches.any(|(_, fate)| !matches!(fate, Fate::Marker | Fate::Aborted))
    };
    let partitions = || cluster.topics().user_partitions();
    let its_own = partitions().filter(|it| is_subscribed(it) || committed.contains_key(&it.id));
    let unread: Vec<_> = its_own.filter(|it| has_unread(it)).map(|it| &it.id).collect();
    let cause = if partitions().any(is_subscribed) {
        "It may have settled before its topics existed: `rebalance` assigns them again"
    } else {
        "No topic that it subscribes to exists"
    };
    let (rank, waiting) = match &unread[..] {
        [] => (Rank::Note, String::new()),
        _ => (Rank::Outage, format!(", while records wait in {}", some_of(unread.iter()))),
    };
    let members = count(members.len(), "member");
    let text =
        format!("Group {id} is stable with {members}, but nothing is assigned{waiting}. {cause}.");
    Some(Finding::new(rank, id, text))
}

fn why_lag_remains(cluster: &Cluster, offset: &OffsetView) -> Option<String> {
    let log = &cluster.topics().partition(&offset.partition)?.log;
    let committed =
        offset.committed.filter(|&at| log.start() <= at && at < log.high_watermark())?;
    let unread = || {
        log.fates_from(committed)
            .take_while(|(batch, _)| batch.base_offset() < log.high_watermark())
    };
    if !unread().all(|(_, fate)| matches!(fate, Fate::Marker | Fate::Aborted)) {
        return None;
    }
    let rest =
        match (log.high_watermark() - committed, unread().all(|(_, fate)| fate == Fate::Marker)) {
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

fn recent_fencings(cluster: &Cluster) -> impl Iterator<Item = Finding> {
    let all = cluster.transactions().iter();
    let mut fencings: Vec<_> =
        all.filter_map(|txn| Some((txn, txn.last_fencing.as_ref()?))).collect();
    fencings.sort_by_key(|(_, fencing)| Reverse(fencing.at));
    fencings.into_iter().take(MAX_FENCINGS).map(|(txn, fencing)| {
        let text = format!("{} now belongs to {}. Its {fencing}", txn.id, txn.producer);
        Finding::new(Rank::Refusal, &txn.id, dated(cluster, text, fencing.at))
    })
}

fn dated(cluster: &Cluster, sentence: impl Display, then: Timestamp) -> String {
    let when = when(cluster, then).map(|when| format!(" That was {when}."));
    format!("{sentence}.{}", when.unwrap_or_default())
}

/// The newest of each kind. Those that only mean "wait" are explained while their cause lasts.
fn recent_refusals(cluster: &Cluster) -> impl Iterator<Item = Finding> {
    let mut seen = BTreeSet::new();
    let refusals = cluster.journal().events().rev().filter_map(move |event| {
        let EventKind::Refused(Refusal { api, error, about, .. }) = &event.kind else {
            return None;
        };
        let name =
            about.transactional_id.as_ref().or(about.group.as_ref()).map(ToString::to_string);
        let name =
            name.or(about.partition.as_ref().map(ToString::to_string)).unwrap_or(api.to_string());
        let passing = *error == ConcurrentTransactions || *error == UnstableOffsetCommit;
        (!passing && seen.insert((*api, *error, name.clone())))
            .then(|| Finding::new(Rank::Refusal, name, dated(cluster, event, event.time)))
    });
    refusals.take(MAX_REFUSALS)
}

fn committed_records(log: &Log, from: Offset, to: Offset) -> i64 {
    let batches = log.fates_from(from).take_while(|(batch, _)| batch.base_offset() < to);
    batches
        .filter(|(_, fate)| *fate == Fate::Committed)
        .map(|(batch, _)| i64::from(batch.record_count()))
        .sum()
}

fn id_if_open(txn: &Transaction) -> Option<&Name> {
    (txn.state == TransactionState::Ongoing).then_some(&txn.id)
}

fn what_fault_does(FaultView { name, rule, fired, held }: &FaultView) -> Option<Finding> {
    let (rank, does) = match (fired, held) {
        (0, _) => (Rank::Hint, "has never fired".to_owned()),
        (_, 0) => return None,
        (_, &held) => (Rank::Outage, format!("holds {}", count(held, "request"))),
    };
    Some(Finding::new(rank, name, format!("Fault {name} {does}. Its rule is: {rule}.")))
}

/// In whole seconds, once it is that long.
fn between(earlier: Timestamp, later: Timestamp) -> Span {
    let span = later.since(earlier);
    Span(if span.as_secs() > 0 { Duration::from_secs(span.as_secs()) } else { span })
}
