//! The records of the cluster that are in the scenario, and the offsets that they have there.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bytes::Bytes;
use sim_core::{
    Event, EventKind, Isolation, Offset, OffsetsChange, Outcome, TopicPartition, TransactionChange,
    View,
};

#[derive(Default)]
pub struct Logs {
    /// For each transactional batch, by its event: how its transaction ended, and which event
    /// decided that.
    pub ends: HashMap<u64, (Outcome, u64)>,
    /// From where records that were written before the range are read within it.
    pub needed_from: HashMap<TopicPartition, Offset>,
    pub kept: BTreeMap<TopicPartition, Vec<Entry>>,
}

pub struct Entry {
    /// On the recorded cluster.
    pub offset: Offset,
    /// `None` for a marker.
    pub value: Option<Option<Bytes>>,
    pub is_aborted: bool,
}

impl Logs {
    /// Looks ahead in `events`, whose range begins at `first`.
    pub fn new(base: &View, events: &[Arc<Event>], first: u64) -> Self {
        let mut logs = Self::default();
        let mut open: HashMap<_, Vec<u64>> = HashMap::new();
        let mut decided = HashMap::new();
        let offsets = base.offsets.iter();
        let mut committed: HashMap<_, _> =
            offsets.map(|it| ((&it.group, &it.partition), it.committed)).collect();
        let mut need = |partition: &TopicPartition, from: Offset| {
            let known = logs.needed_from.entry(partition.clone()).or_insert(from);
            *known = from.min(*known);
        };
        for event in events {
            match &event.kind {
                EventKind::Appended { batch, state, .. } if batch.is_transactional() => {
                    let producer = batch.producer().map(|it| it.id);
                    let batches = open.entry((&state.partition, producer)).or_default();
                    match batch.marker() {
                        Some(outcome) => logs.ends.extend(batches.drain(..).map(|it| {
                            (it, (outcome, decided.get(&producer).copied().unwrap_or(event.seq)))
                        })),
                        None => batches.push(event.seq),
                    }
                }
                EventKind::Transaction { change: TransactionChange::Decided { .. }, state } => {
                    decided.insert(Some(state.producer.id), event.seq);
                }
                EventKind::Fetched { partition, from, .. } if event.seq >= first => {
                    need(partition, *from)
                }
                EventKind::Offsets { state, change }
                    if event.seq < first || matches!(change, OffsetsChange::Completed { .. }) =>
                {
                    committed
                        .extend(state.iter().map(|it| ((&it.group, &it.partition), it.committed)));
                }
                EventKind::Offsets { state, change } if *change != OffsetsChange::Deleted => {
                    for it in state {
                        let before = committed.get(&(&it.group, &it.partition)).copied().flatten();
                        need(&it.partition, before.unwrap_or_default());
                    }
                }
                _ => {}
            }
        }
        logs
    }

    pub fn keep(&mut self, partition: &TopicPartition, entry: Entry) {
        let log = self.kept.entry(partition.clone()).or_default();
        // An unclean election gives offsets out again.
        log.truncate(log.partition_point(|it| it.offset < entry.offset));
        log.push(entry);
    }

    /// What an offset of the recorded cluster is in the scenario.
    pub fn translate(&self, partition: &TopicPartition, offset: Offset) -> usize {
        self.kept.get(partition).map_or(0, |log| log.partition_point(|it| it.offset < offset))
    }

    /// The values that a consumer is handed between two offsets, in either order.
    pub fn between(
        &self,
        partition: &TopicPartition,
        ends: [Offset; 2],
        isolation: Isolation,
    ) -> impl Iterator<Item = &Option<Bytes>> {
        let [a, b] = ends.map(|offset| self.translate(partition, offset));
        let entries = self.kept.get(partition).map_or(&[][..], |log| &log[a.min(b)..a.max(b)]);
        let is_shown = move |it: &&Entry| !it.is_aborted || isolation == Isolation::ReadUncommitted;
        entries.iter().filter(is_shown).filter_map(|it| it.value.as_ref())
    }
}

/// Bytes that can be written in a file as they are.
pub fn as_text(bytes: &Bytes) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}
