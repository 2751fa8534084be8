//! The story as it goes with no program. That tells what its literal values and offsets stand for.

use std::collections::BTreeMap;

use sim_core::{EventKind, Isolation, Machine, Offset, OffsetsChange, Outcome, TopicPartition};

use super::role::Role;
use crate::client::{Seen, Trouble};
use crate::format::{Action, Expect};
use crate::run::{Director, Going, Run};

/// The header with which a played actor's record names the `send` that wrote it.
const ORIGIN: &str = "fencepost-send";

pub struct Rehearsal<'r> {
    pub roles: &'r [Role<'r>],
    /// One for each action, in order.
    pub notes: Vec<Notes>,
}

/// How things stood at one action. Partitions have the file's names.
#[derive(Default)]
pub struct Notes {
    pub polled: Vec<Seen>,
    /// Those of the consumer whose offsets are sent or committed.
    pub positions: BTreeMap<TopicPartition, i64>,
    /// Whether a partition that is polled or expected has its last stable offset behind its high watermark.
    pub is_held_back: bool,
    /// What became of the last offsets that a transaction sent for the expectation's group.
    pub offsets_outcome: Option<Outcome>,
    /// In each partition of the expectation's topic, the first record that its group still has
    /// to commit, if there is one.
    pub backlog: BTreeMap<TopicPartition, Offset>,
}

/// The number of the action that wrote a record, if it is a played actor's.
pub fn origin(seen: &Seen) -> Option<usize> {
    let (_, number) = seen.record.headers.iter().find(|(name, _)| name == ORIGIN)?;
    str::from_utf8(number.as_ref()?).ok()?.parse().ok()
}

impl Director for Rehearsal<'_> {
    fn perform<'f>(&mut self, run: &mut Run<'f>, action: &'f Action) -> Going {
        let mut notes = Notes::default();
        match action {
            Action::Send(send) if self.roles.iter().any(|it| it.actor == send.by.as_str()) => {
                let mut records = run.records(send);
                let origin = (ORIGIN.into(), Some(self.notes.len().to_string().into()));
                records.iter_mut().for_each(|record| record.headers.push(origin.clone()));
                run.send(send, &records, &send.offset)?;
            }
            Action::Poll(poll) => {
                notes.polled = run.poll(poll)?;
                for partition in run.file.partitions(poll.topic(), poll.partition) {
                    notes.is_held_back |= run.log(&partition)?.is_held_back();
                }
            }
            _ => run.perform(action)?,
        }
        if let Some(consumer) = action.offsets_owner() {
            notes.positions.clone_from(&run.consumer(consumer).0.positions);
        }
        if let Action::Expect(expect) = action {
            take_stock(run, expect, &mut notes)?;
        }
        self.notes.push(notes);
        Ok(())
    }
}

fn take_stock(run: &mut Run, expect: &Expect, notes: &mut Notes) -> Result<(), Trouble> {
    let Some(partition) = &expect.partition else {
        return Ok(());
    };
    notes.is_held_back = run.log(partition)?.is_held_back();
    let Some(consumer) = &expect.consumer else {
        return Ok(());
    };
    for partition in run.file.partitions(Some(&partition.topic), None) {
        let committed = run.offsets(consumer, &partition)?.0.map(Offset);
        let of = partition.clone();
        let first = run.look(move |cluster| {
            let records = cluster.visible_records(&of, Isolation::ReadCommitted);
            records.iter().map(|it| it.offset).find(|&offset| Some(offset) >= committed)
        })?;
        notes.backlog.extend(first.map(|offset| (partition, offset)));
    }
    let group = run.file.actors[consumer].group_id.clone().unwrap_or_default();
    notes.offsets_outcome = run.look(move |cluster| last_outcome(cluster, &group))?;
    Ok(())
}

fn last_outcome(cluster: &Machine, group: &str) -> Option<Outcome> {
    cluster.history().events.iter().rev().find_map(|event| match &event.kind {
        EventKind::Offsets { change, state } if state.iter().any(|it| *it.group == *group) => {
            match change {
                OffsetsChange::Staged { .. } => Some(None),
                OffsetsChange::Completed { outcome, .. } => Some(Some(*outcome)),
                _ => None,
            }
        }
        _ => None,
    })?
}
