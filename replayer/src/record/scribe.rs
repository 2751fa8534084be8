//! Follows the events, and writes a line for each thing that a client or an operator did.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde_json::{Value, json};
use sim_core::{
    Command, ConnectionId, Event, EventKind, GroupView, History, Name, Offset, PartitionView,
    Producer, ProducerId, TopicPartition,
};

use super::draft::{Client, ClientId, Draft, Line};
use super::logs::Logs;

#[derive(Default)]
pub struct Scribe {
    pub draft: Draft,
    pub logs: Logs,
    /// The present event, and the first of the range. Those before it only tell who is who.
    pub seq: u64,
    pub first: u64,
    pub connections: HashMap<ConnectionId, ClientId>,
    /// The latest state of each partition.
    pub partitions: BTreeMap<TopicPartition, PartitionView>,

    /// The instances of each transactional id, the latest last.
    pub instances: HashMap<Name, Vec<ClientId>>,
    pub identities: HashMap<ClientId, Producer>,
    /// Other producers, by client id, and by producer id or else by topic.
    pub plain: HashMap<(Name, Result<ProducerId, Name>), ClientId>,
    /// The ids whose next initialization has been told already.
    pub taken_over: HashSet<Name>,
    /// What the scenario, and not the recorded cluster, has done so far.
    pub initialized: HashSet<ClientId>,
    pub open: HashMap<ClientId, BTreeSet<TopicPartition>>,
    pub has_staged: HashSet<Name>,
    pub awaiting_marker: HashSet<(ClientId, TopicPartition)>,
    pub joined: BTreeMap<ClientId, Vec<TopicPartition>>,
    pub committed: BTreeMap<(Name, TopicPartition), Option<Offset>>,
    pub positions: HashMap<ClientId, BTreeMap<TopicPartition, Offset>>,

    pub groups: BTreeMap<Name, GroupView>,
    pub members: HashMap<Name, ClientId>,
    /// How far each consumer has fetched.
    pub reached: BTreeMap<ClientId, BTreeMap<TopicPartition, Offset>>,
}

pub fn transcribe(history: &History, range: RangeInclusive<u64>) -> Draft {
    let events = &history.events[..history.events.partition_point(|it| it.seq <= *range.end())];
    let first = *range.start();
    let mut scribe =
        Scribe { logs: Logs::new(&history.base, events, first), first, ..Scribe::default() };
    scribe.draft.lacks_start =
        history.dropped > 0 && events.first().is_some_and(|it| it.seq > first);
    history.base.partitions.iter().for_each(|it| scribe.note_partition(it));
    history.base.groups.iter().for_each(|it| scribe.note_group(it, None));
    let start = events.partition_point(|it| it.seq < first);
    for (index, event) in events.iter().enumerate() {
        scribe.seq = event.seq;
        if index == start {
            scribe.groups.clone().values().for_each(|group| scribe.tell_members(group));
        }
        scribe.follow(event, command_behind(&events[index..]));
    }
    scribe.expect_logs();
    scribe.expect_offsets(None);
    scribe.draft
}

/// A command's own event follows those that it caused.
fn command_behind(events: &[Arc<Event>]) -> impl Fn() -> Option<Command> {
    || {
        let mut at_once =
            events.iter().take_while(|it| it.origin.is_none() && it.time == events[0].time);
        at_once.find_map(|event| match &event.kind {
            EventKind::Controlled { command, .. } => command.as_deref().cloned(),
            _ => None,
        })
    }
}

impl Scribe {
    fn follow(&mut self, event: &Event, cause: impl Fn() -> Option<Command>) {
        let origin = event.origin.as_ref();
        match &event.kind {
            EventKind::TopicCreated { partitions, .. } => {
                partitions.iter().for_each(|it| self.note_partition(it))
            }
            EventKind::Partition { state, .. } => self.note_partition(state),
            EventKind::TopicDeleted { topic } => self.comment(format!("topic {topic} was deleted")),
            EventKind::Appended { batch, transactional_id, state }
                if !state.partition.topic.starts_with("__") =>
            {
                self.note_partition(state);
                self.appended(origin, batch, transactional_id.as_ref(), &state.partition);
            }
            EventKind::Transaction { change, state } => self.transaction(event, change, state),
            EventKind::Group { change, state } => {
                let is_ordered = || matches!(cause(), Some(Command::Evict { .. }));
                self.group(origin, change, state, is_ordered);
            }
            EventKind::Controlled { command: Some(command), .. } => self.control(command),
            EventKind::Offsets { change, state } => self.offsets(origin, change, state),
            EventKind::Fetched { partition, isolation, from, to, .. }
                if !partition.topic.starts_with("__") =>
            {
                origin
                    .into_iter()
                    .for_each(|it| self.fetched(it, partition, *isolation, *from..*to));
            }
            EventKind::Refused(refusal) if self.is_in_range() => {
                origin.into_iter().for_each(|it| self.refused(it, refusal))
            }
            EventKind::FaultFired { api, action, firing, .. } if self.is_in_range() => {
                origin.into_iter().for_each(|it| self.fault(it, *api, action, firing));
            }
            _ => {}
        }
    }

    pub fn is_in_range(&self) -> bool {
        self.seq >= self.first
    }

    pub fn add_client(&mut self, client: Client) -> ClientId {
        self.draft.clients.push(client);
        self.draft.clients.len() - 1
    }

    pub fn write(&mut self, verb: &'static str, by: impl Into<Option<ClientId>>, body: Value) {
        self.draft.lines.push(Line::new(self.seq, verb, by.into(), body));
    }

    pub fn comment(&mut self, text: String) {
        if self.is_in_range() {
            self.write("#", None, text.into());
        }
    }

    fn note_partition(&mut self, view: &PartitionView) {
        let (partitions, replicas) =
            self.draft.topics.entry(view.partition.topic.clone()).or_default();
        *partitions = (view.partition.partition as usize + 1).max(*partitions);
        *replicas = view.replicas.len();
        self.partitions.insert(view.partition.clone(), view.clone());
    }

    fn control(&mut self, command: &Command) {
        use Command::*;
        match command {
            // These are told by their effects, or have none that a scenario knows.
            FaultAdd(_)
            | FaultRelease { .. }
            | FaultRemove { .. }
            | Evict { .. }
            | Rebalance { .. }
            | ExpireTransaction { .. }
            | HangTransaction { .. }
            | CreateTopic { .. }
            | DeleteTopic { .. }
            | EndTransaction { .. }
            | Advertise { .. }
            | ClockPause {}
            | ClockResume {}
            | Reset {} => {}
            _ if self.is_in_range() => self.write("control", None, json!(command)),
            _ => {}
        }
    }

    fn expect_logs(&mut self) {
        for partition in Vec::from_iter(self.logs.kept.keys().cloned()) {
            let view = &self.partitions[&partition];
            let [high, stable] = [view.high_watermark, view.last_stable_offset]
                .map(|it| self.logs.translate(&partition, it));
            // Markers that came after the range are in the scenario already.
            if !self.awaiting_marker.iter().any(|(_, it)| *it == partition) {
                let facts = json!({ "partition": partition, "high-watermark": high, "last-stable-offset": stable });
                self.write("expect", None, facts);
            }
        }
    }
}
