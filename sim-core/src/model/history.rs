//! A bounded ring of events. Those that fall out are folded into a base view, so that any moment
//! still in the ring can be rebuilt by keeping the last state of each thing.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::*;
use crate::model::{Answer, Name, NodeId, Timestamp};

const MAX_EVENTS: usize = 10_000;
/// Events keep their batches alive after the log has deleted them.
const MAX_BYTES: usize = 16 << 20;

#[derive(Clone, Debug)]
pub struct History {
    pub base: View,
    pub events: Vec<Arc<Event>>,
    /// How many events were folded into `base`.
    pub dropped: u64,
}

impl History {
    /// Folds all but the newest `count` events into the base.
    pub fn keep_last(&mut self, count: usize) {
        let mut fold = Fold::from(std::mem::take(&mut self.base));
        for event in self.events.drain(..self.events.len().saturating_sub(count)) {
            fold.apply(&event);
            self.dropped += 1;
        }
        self.base = fold.view();
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Journal {
    events: VecDeque<Arc<Event>>,
    bytes: usize,
    last_seq: u64,
    rewritten_at: u64,
    base: Fold,
    dropped: u64,
}

impl Journal {
    pub fn record(
        &mut self,
        time: Timestamp,
        origin: Option<Origin>,
        kind: EventKind,
    ) -> Arc<Event> {
        let kept = !matches!(kind, EventKind::Request { .. });
        self.last_seq += u64::from(kept);
        let event = Arc::new(Event { seq: self.last_seq, time, origin, kind });
        if event.reuses_offsets() {
            self.rewritten_at = event.seq;
        }
        if kept {
            self.bytes += weight(&event);
            self.events.push_back(event.clone());
            self.trim();
        }
        event
    }

    fn trim(&mut self) {
        while self.events.len() > MAX_EVENTS || self.bytes > MAX_BYTES {
            let Some(oldest) = self.events.pop_front() else {
                break;
            };
            self.bytes -= weight(&oldest);
            self.base.apply(&oldest);
            self.dropped += 1;
        }
    }

    pub fn clear(&mut self) {
        *self = Self { last_seq: self.last_seq, ..Self::default() };
    }

    pub fn rewritten_at(&self) -> u64 {
        self.rewritten_at
    }

    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.events.iter().map(Arc::as_ref)
    }

    pub fn lines_after(&self, seq: u64) -> Answer {
        let first = self.events.partition_point(|event| event.seq <= seq);
        let events: Vec<LogLine> = self.events.range(first..).map(|event| event.line()).collect();
        let dropped = (self.last_seq.saturating_sub(seq) - events.len() as u64).min(self.dropped);
        Answer::Events { events, dropped }
    }

    /// `nodes` is how they were at the start.
    pub fn history(&self, nodes: Vec<NodeView>) -> History {
        let mut base = self.base.view();
        base.nodes = nodes
            .into_iter()
            .map(|node| self.base.nodes.get(&node.id).cloned().unwrap_or(node))
            .collect();
        if self.dropped == 0 {
            base.time = self.events.front().map_or(base.time, |first| first.time);
        }
        History { base, events: self.events.iter().cloned().collect(), dropped: self.dropped }
    }
}

impl Event {
    fn reuses_offsets(&self) -> bool {
        matches!(
            self.kind,
            EventKind::Reset
                | EventKind::TopicDeleted { .. }
                | EventKind::Partition { change: PartitionChange::Truncated { .. }, .. }
        )
    }
}

/// Roughly the memory that an event keeps alive, beyond its own.
fn weight(event: &Event) -> usize {
    match &event.kind {
        EventKind::Appended { batch, .. } => batch.bytes().len(),
        EventKind::Transaction { state, .. } => size_of_val(&state.partitions[..]),
        EventKind::Offsets { state, .. } => size_of_val(&state[..]),
        EventKind::Group { state, .. } => {
            state.members.iter().map(|m| size_of_val(m) + size_of_val(&m.assignment[..])).sum()
        }
        EventKind::Refused(refusal) => refusal.reason.len(),
        EventKind::FaultFired { firing, .. } => {
            size_of_val(&firing.subject.partitions[..]) + size_of_val(&firing.subject.topics[..])
        }
        EventKind::Warning { message } => message.len(),
        _ => 0,
    }
}

#[derive(Clone, Debug, Default)]
struct Fold {
    time: Timestamp,
    nodes: BTreeMap<NodeId, NodeView>,
    partitions: BTreeMap<TopicPartition, PartitionView>,
    transactions: BTreeMap<Name, TransactionView>,
    groups: BTreeMap<Name, GroupView>,
    offsets: BTreeMap<(Name, TopicPartition), OffsetView>,
}

impl From<View> for Fold {
    fn from(view: View) -> Self {
        Self {
            time: view.time,
            nodes: view.nodes.into_iter().map(|node| (node.id, node)).collect(),
            partitions: view.partitions.into_iter().map(|p| (p.partition.clone(), p)).collect(),
            transactions: view
                .transactions
                .into_iter()
                .map(|t| (t.transactional_id.clone(), t))
                .collect(),
            groups: view.groups.into_iter().map(|group| (group.group.clone(), group)).collect(),
            offsets: view
                .offsets
                .into_iter()
                .map(|o| ((o.group.clone(), o.partition.clone()), o))
                .collect(),
        }
    }
}

impl Fold {
    fn apply(&mut self, event: &Event) {
        self.time = event.time;
        match &event.kind {
            EventKind::TopicCreated { partitions, .. } => {
                self.partitions.extend(
                    partitions.iter().map(|state| (state.partition.clone(), state.clone())),
                );
            }
            EventKind::TopicDeleted { topic } => {
                let whole = TopicPartition::new(topic.clone(), 0)
                    ..=TopicPartition::new(topic.clone(), i32::MAX);
                self.partitions.extract_if(whole, |_, _| true).for_each(drop);
                self.offsets.retain(|(_, id), _| id.topic != *topic);
            }
            EventKind::Appended { state, .. } | EventKind::Partition { state, .. } => {
                self.partitions.insert(state.partition.clone(), state.clone());
            }
            EventKind::Transaction { change: TransactionChange::Expired, state } => {
                self.transactions.remove(&state.transactional_id);
            }
            EventKind::Transaction { state, .. } => {
                self.transactions.insert(state.transactional_id.clone(), state.clone());
            }
            EventKind::Group { change: GroupChange::Deleted, state } => {
                self.groups.remove(&state.group);
                let of_group = |(group, _): &&(Name, _)| *group == state.group;
                let first = (state.group.clone(), TopicPartition::new("", i32::MIN));
                let later = self.offsets.range(first..).map(|(key, _)| key);
                for key in later.take_while(of_group).cloned().collect::<Vec<_>>() {
                    self.offsets.remove(&key);
                }
            }
            EventKind::Group { state, .. } => {
                drop(self.groups.insert(state.group.clone(), state.clone()))
            }
            EventKind::Offsets { state, .. } => {
                state.iter().for_each(|offset| self.apply_offset(offset))
            }
            EventKind::Node { state } => drop(self.nodes.insert(state.id, state.clone())),
            _ => {}
        }
    }

    fn apply_offset(&mut self, offset: &OffsetView) {
        let key = (offset.group.clone(), offset.partition.clone());
        if offset.committed.is_none() && offset.staged.is_empty() {
            self.offsets.remove(&key);
        } else {
            self.offsets.insert(key, offset.clone());
        }
    }

    fn view(&self) -> View {
        View {
            time: self.time,
            nodes: self.nodes.values().cloned().collect(),
            partitions: self.partitions.values().cloned().collect(),
            transactions: self.transactions.values().cloned().collect(),
            groups: self.groups.values().cloned().collect(),
            offsets: self.offsets.values().cloned().collect(),
            ..View::default()
        }
    }
}
