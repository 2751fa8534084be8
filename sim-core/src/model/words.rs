//! Events as sentences. Nothing is formatted until somebody reads it.

use std::borrow::Cow;
use std::fmt;

use kafka_protocol::ResponseError::{
    ConcurrentTransactions, CorruptMessage, InvalidRecord, MessageTooLarge, PolicyViolation,
    UnknownServerError,
};

use super::*;
use crate::model::{Name, Outcome};

/// Escapes control characters, so that a name cannot forge a line or drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

pub(crate) fn count(number: impl TryInto<i64>, noun: &str) -> String {
    match number.try_into().unwrap_or(i64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// The first few, so that a transaction over a thousand partitions still makes one line.
pub(crate) fn some_of(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    first_of(items, 6)
}

pub(crate) fn first_of(items: impl IntoIterator<Item = impl fmt::Display>, limit: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(limit).map(|item| item.to_string()).collect();
    match items.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

impl Event {
    /// Worth a line to someone who watches the cluster: an ending, a fence, a rebalance, a refusal.
    pub fn is_notable(&self) -> bool {
        match &self.kind {
            EventKind::Transaction { change, .. } => matches!(
                change,
                TransactionChange::Decided { .. }
                    | TransactionChange::Initialized { fenced: Some(_) }
                    | TransactionChange::Expired
            ),
            EventKind::Group { change, .. } => !matches!(change, GroupChange::Joined { .. }),
            EventKind::Partition { change, .. } => {
                matches!(change, PartitionChange::Truncated { .. })
            }
            // Clients retry this one as a matter of course.
            EventKind::Refused(refusal) => refusal.error != ConcurrentTransactions,
            EventKind::TopicCreated { .. }
            | EventKind::TopicDeleted { .. }
            | EventKind::FaultFired { .. }
            | EventKind::Controlled { .. }
            | EventKind::Warning { .. } => true,
            _ => false,
        }
    }

    /// Input that was malformed or past a limit, which is logged even when nothing else is.
    pub fn is_warning(&self) -> bool {
        let bad_input =
            [PolicyViolation, MessageTooLarge, CorruptMessage, InvalidRecord, UnknownServerError];
        match &self.kind {
            EventKind::Refused(refusal) => bad_input.iter().any(|error| refusal.error == *error),
            kind => matches!(kind, EventKind::Warning { .. }),
        }
    }

    pub fn line(&self) -> LogLine {
        let kind = match self.kind {
            EventKind::TopicCreated { .. } => "topic_created",
            EventKind::TopicDeleted { .. } => "topic_deleted",
            EventKind::Appended { .. } => "appended",
            EventKind::Duplicate { .. } => "duplicate",
            EventKind::Partition { .. } => "partition",
            EventKind::Fetched { .. } => "fetched",
            EventKind::Transaction { .. } => "transaction",
            EventKind::Group { .. } => "group",
            EventKind::Offsets { .. } => "offsets",
            EventKind::Refused(_) => "refused",
            EventKind::Node { .. } => "node",
            EventKind::FaultFired { .. } => "fault_fired",
            EventKind::Controlled { .. } => "controlled",
            EventKind::Reset => "reset",
            EventKind::Warning { .. } => "warning",
            EventKind::Request { .. } => "request",
        };
        LogLine { seq: self.seq, time: self.time, kind, message: self.to_string() }
    }

    fn client(&self) -> String {
        match self.origin.as_ref().map(|origin| &*origin.client_id) {
            None | Some("") => "a client".into(),
            Some(id) => format!("client {id}"),
        }
    }

    fn sentence(&self) -> String {
        match &self.kind {
            EventKind::TopicCreated { topic, partitions } => match partitions.first() {
                Some(first) if first.partition.partition > 0 => {
                    format!("topic {topic} got {}", count(partitions.len(), "more partition"))
                }
                _ => format!(
                    "topic {topic} was created with {}",
                    count(partitions.len(), "partition")
                ),
            },
            EventKind::TopicDeleted { topic } => format!("topic {topic} was deleted"),
            EventKind::Appended { batch, transactional_id, state } => {
                self.appended(batch, transactional_id.as_ref(), state)
            }
            EventKind::Duplicate { partition, producer, offset } => {
                format!(
                    "{producer} sent its batch at offset {offset} of {partition} again; it was not stored twice"
                )
            }
            EventKind::Partition { change, state } => partition_changed(change, state),
            EventKind::Fetched { partition, isolation, from, to } => {
                format!(
                    "{} fetched {} of {partition} as {isolation}",
                    self.client(),
                    offsets(*from, *to + -1)
                )
            }
            EventKind::Transaction { change, state } => self.transaction_changed(change, state),
            EventKind::Group { change, state } => group_changed(change, state),
            EventKind::Offsets { change, state } => offsets_changed(change, state),
            EventKind::Refused(Refusal { api, error, reason, about }) => {
                format!("{api} from {}{about} was refused with {error}: {reason}", self.client())
            }
            EventKind::Node { state } => match (state.running, state.stalled) {
                _ if state.crashed => format!("node {} has crashed", state.id),
                (false, _) => format!("node {} is stopped", state.id),
                (true, true) => format!("node {} is stalled", state.id),
                (true, false) => format!("node {} is running at {}", state.id, state.address),
            },
            EventKind::FaultFired { fault, api, action, .. } => {
                format!("fault {fault} fired on {api} from {}: {action}", self.client())
            }
            EventKind::Controlled { message, .. } | EventKind::Warning { message } => {
                message.clone()
            }
            EventKind::Reset => "the cluster is back in its starting state".into(),
            EventKind::Request { api, version, node, .. } => {
                format!("{} sent {api} v{version} to node {node}", self.client())
            }
        }
    }

    fn appended(
        &self,
        batch: &Batch,
        transactional_id: Option<&Name>,
        state: &PartitionView,
    ) -> String {
        let writer = match (transactional_id, batch.producer()) {
            (Some(id), _) => id.to_string(),
            (None, Some(producer)) => format!("producer {}", producer.id),
            (None, None) => self.client(),
        };
        let place =
            format!("{} of {}", offsets(batch.base_offset(), batch.last_offset()), state.partition);
        let marks =
            format!("LSO {}, high watermark {}", state.last_stable_offset, state.high_watermark);
        match batch.marker() {
            Some(outcome) => format!("the {outcome} marker of {writer} took {place} ({marks})"),
            None => format!(
                "{writer} wrote {} at {place} ({marks})",
                count(batch.record_count(), "record")
            ),
        }
    }

    fn transaction_changed(&self, change: &TransactionChange, state: &TransactionView) -> String {
        let (id, producer) = (&state.transactional_id, state.producer);
        let partitions = some_of(&state.partitions);
        let taker = if self.origin.is_some() { self.client() } else { "a rival".into() };
        match change {
            TransactionChange::Initialized { fenced: None } => {
                format!("{taker} holds {id} as {producer}")
            }
            TransactionChange::Initialized { fenced: Some(old) } => {
                format!("{taker} took {id} as {producer}, which fenced epoch {}", old.epoch)
            }
            TransactionChange::Began => format!("{id} began a transaction on {partitions}"),
            TransactionChange::PartitionsAdded => {
                format!("the transaction of {id} now spans {partitions}")
            }
            TransactionChange::Decided { outcome: Outcome::Commit, .. } => {
                format!("{id} committed its transaction on {partitions}")
            }
            TransactionChange::Decided { cause: EndCause::EndTxn, .. }
                if state.partitions.is_empty() =>
            {
                format!("{id} aborted an empty transaction")
            }
            TransactionChange::Decided { cause: EndCause::EndTxn, .. } => {
                format!("{id} aborted its transaction on {partitions}")
            }
            TransactionChange::Decided { cause: EndCause::Timeout, .. } => {
                format!(
                    "{id} timed out: its transaction on {partitions} is aborted, and its producer fenced"
                )
            }
            TransactionChange::Decided { cause: EndCause::Takeover, .. } => {
                format!(
                    "{taker} is taking {id}: its transaction on {partitions} is aborted, and its producer fenced"
                )
            }
            TransactionChange::Completed { outcome } => {
                format!("the {outcome} of {id} is complete in every partition")
            }
            TransactionChange::Expired => format!("transactional id {id} expired"),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.sentence()))
    }
}

/// Empty, or in brackets after a space.
impl fmt::Display for About {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let group = self.group.as_ref().map(|group| format!("group {group}"));
        let names = [
            self.transactional_id.as_ref().map(Name::to_string),
            group,
            self.partition.as_ref().map(ToString::to_string),
        ];
        let names: Vec<String> =
            names.into_iter().flatten().filter(|name| !name.is_empty()).collect();
        if names.is_empty() { Ok(()) } else { write!(f, " ({})", names.join(", ")) }
    }
}

fn offsets(first: Offset, last: Offset) -> String {
    if first >= last { format!("offset {first}") } else { format!("offsets {first} to {last}") }
}

fn partition_changed(change: &PartitionChange, state: &PartitionView) -> String {
    let partition = &state.partition;
    match change {
        PartitionChange::Replicated => {
            format!("the high watermark of {partition} rose to {}", state.high_watermark)
        }
        PartitionChange::LeaderElected => match state.leader {
            Some(leader) => {
                format!("node {leader} leads {partition} at leader epoch {}", state.leader_epoch)
            }
            None => format!("{partition} has no leader"),
        },
        PartitionChange::IsrChanged => {
            format!("the in-sync replicas of {partition} are now {}", some_of(state.isr.iter()))
        }
        PartitionChange::Truncated { old_end } => {
            format!(
                "{partition} lost {}, which its new leader had not copied",
                offsets(state.log_end, *old_end + -1)
            )
        }
        PartitionChange::RecordsDeleted => {
            format!("{partition} now starts at offset {}", state.log_start)
        }
        PartitionChange::Compacted { records_removed, .. } => {
            format!("compaction removed {} from {partition}", count(*records_removed, "record"))
        }
    }
}

fn group_changed(change: &GroupChange, state: &GroupView) -> String {
    let group = &state.group;
    match change {
        GroupChange::Joined { member } => format!("{member} joined group {group}"),
        GroupChange::Left { member } => format!("{member} left group {group}"),
        GroupChange::Evicted { member } => format!("{member} was evicted from group {group}"),
        GroupChange::Rebalancing { reason } => format!("group {group} began a rebalance: {reason}"),
        GroupChange::Assigned => {
            format!(
                "group {group} is {} at generation {} with {}",
                state.state,
                state.generation,
                count(state.members.len(), "member")
            )
        }
        GroupChange::Deleted => format!("group {group} was deleted"),
    }
}

fn offsets_changed(change: &OffsetsChange, state: &[OffsetView]) -> String {
    let groups: std::collections::BTreeSet<_> = state.iter().map(|offset| &offset.group).collect();
    let group = some_of(groups);
    let at = |offset: &OffsetView, value: Option<Offset>| match value {
        Some(value) => format!("{} at {value}", offset.partition),
        None => offset.partition.to_string(),
    };
    let committed = some_of(state.iter().map(|offset| at(offset, offset.committed)));
    match change {
        OffsetsChange::Committed => {
            format!("group {group} committed {committed}, outside any transaction")
        }
        OffsetsChange::Staged { transactional_id: id, .. } => {
            let own = |offset: &OffsetView| {
                offset
                    .staged
                    .iter()
                    .rfind(|staged| staged.transactional_id == *id)
                    .map(|s| s.offset)
            };
            format!(
                "{id} staged {} for group {group}",
                some_of(state.iter().map(|offset| at(offset, own(offset))))
            )
        }
        OffsetsChange::Completed { transactional_id: id, outcome: Outcome::Commit } => {
            format!("the commit of {id} put group {group} on {committed}")
        }
        OffsetsChange::Completed { transactional_id: id, .. } => {
            format!("the abort of {id} dropped the offsets it staged for group {group}")
        }
        OffsetsChange::Deleted => {
            format!("the offsets of group {group} on {committed} were deleted")
        }
    }
}
