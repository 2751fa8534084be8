//! The actions of a played producer: each lets the program go just that far.

use std::time::Duration;

use server::Fault;
use sim_core::{EndCause, ErrorName, Name, Outcome, Subject, TopicPartition};

use super::gate::{Gate, PROGRAM};
use super::program::Program;
use super::role::{Kinship, Role, kinship};
use super::state::Play;
use super::watch::{Watch, Write};
use crate::format::{Action, SendRecords};
use crate::names::{Kind, Names};
use crate::run::{Going, Run, Stop};
use crate::words;

/// How long a program that has written to one partition is given to write to the story's.
const STRAGGLING: Duration = Duration::from_millis(500);

impl Play<'_> {
    /// Learns the id from an init that is not let through yet.
    pub(super) fn learn_id(&mut self, run: &mut Run, role: &Role) -> Going {
        let ids = self.ids(&run.names, role);
        let id = self.program.wait(
            &ids.cue(role, "initTransactions()"),
            |_, _, _| false,
            |it| it.watch.held_at(Gate::Init).find(|it| ids.sent(it))?.transactional_id.clone(),
        )?;
        adopt_id(&mut run.names, role, &id);
        Ok(())
    }

    pub(super) fn await_init(&mut self, run: &mut Run, role: &Role) -> Going {
        let is_first = self.memory.initialized.insert(role.actor.to_owned());
        let ids = self.ids(&run.names, role);
        if !is_first {
            let own = self.program.watch.initialized.iter_mut().filter(|(id, _)| ids.owns(id));
            own.for_each(|(_, counts)| *counts = false);
        }
        let id =
            self.program.wait(&ids.cue(role, "initTransactions()"), ids.passing(&[]), |it| {
                let mut all = it.watch.initialized.iter();
                all.find(|(id, counts)| **counts && ids.owns(id)).map(|(id, _)| id.clone())
            })?;
        // Of several ids, the first write shows which is this actor's.
        if is_first && role.reads.is_empty() {
            self.introduce_producer(run, role)?;
        }
        let id = self.ids(&run.names, role).own.unwrap_or(id);
        adopt_id(&mut run.names, role, &id);
        run.did(format!("{} (your program) initializes as {id}", role.actor))
    }

    /// Lets the program go as far as its first write, which shows its topic.
    pub(super) fn introduce_producer(&mut self, run: &mut Run, role: &Role) -> Going {
        let (Some(&topic), false) = (role.writes.first(), self.is_fed_by_story()) else {
            return Ok(());
        };
        let ids = self.ids(&run.names, role);
        let first_write = |watch: &Watch| {
            held_writes(watch)
                .filter(|(id, _)| ids.owns(id))
                .find(|(_, it)| Self::may_stand_for(&run.names, watch, topic, &it.topic))
        };
        // The program's other role may have to act before this one can, and a wrong topic is
        // reported when the story needs the right one.
        let is_blocked = |watch: &Watch| {
            held_writes(watch)
                .any(|(id, _)| ids.of_others.contains(&id) || self.ledger.has_scripted(topic))
        };
        let what = if role.id.is_some() {
            "initTransactions() and a first write"
        } else {
            "a first write"
        };
        let first =
            self.program.wait(&ids.cue(role, what), ids.passing(&Gate::PRODUCING), |it| {
                first_write(&it.watch).map(Some).or(is_blocked(&it.watch).then_some(None))
            })?;
        if let Some((id, partition)) = first {
            adopt_id(&mut run.names, role, &id);
            self.adopt_partition(run, topic, &partition)?;
        }
        Ok(())
    }

    /// The story follows the program to its topic, and a story of one partition to its partition
    /// too, until it writes there itself.
    pub(super) fn adopt_partition(
        &mut self,
        run: &mut Run,
        topic: &str,
        own: &TopicPartition,
    ) -> Going {
        if !self.ledger.has_scripted(&run.names.real(Kind::Topic, topic)) {
            run.names.choose(Kind::Topic, topic, &own.topic);
            if run.file.topics[topic].partitions == 1 {
                run.names.choose_partition(&TopicPartition::new(topic, 0), own);
            }
        }
        run.create_topic(topic)
    }

    pub(super) fn await_write(&mut self, run: &mut Run, role: &Role, send: &SendRecords) -> Going {
        let ids = self.ids(&run.names, role);
        let last = ids.own.as_ref().and_then(|id| Some((self.ledger.last_played(id)?, id)));
        let is_under_way = last.is_some_and(|(it, id)| it == self.program.watch.of(id).ended);
        let is_next = if role.id.is_some() {
            !is_under_way
        } else {
            self.memory.writes == self.program.watch.writes.len()
        };
        if last.is_some() && is_next {
            self.feed(run, role)?;
        }
        let target = run.names.real_partition(&send.target());
        let is_pinned = self.ledger.has_scripted(&target.topic)
            || ids.of_others.iter().any(|id| self.ledger.last_played(id).is_some());
        let is_whole_topic = run.file.topics[send.topic.as_str()].partitions > 1;
        let names = &run.names;
        let fits = |watch: &Watch, it: &TopicPartition| match is_pinned {
            true => it.topic == target.topic && (is_whole_topic || *it == target),
            false => Self::may_stand_for(names, watch, &send.topic, &it.topic),
        };
        let place = match names.chosen(Kind::Topic, &send.topic) {
            _ if is_pinned && !is_whole_topic => format!(" to {target}"),
            None if !is_pinned => String::new(),
            _ => format!(" to {}", target.topic),
        };
        let manner = if role.id.is_some() { "in a transaction" } else { "outside any transaction" };
        let awaited = ids.cue(role, &format!("a write{place} {manner}"));

        // Without transactions, a send stands for a new write, unless the program is ahead.
        let told = self.memory.plain_records.entry(send.topic.to_string()).or_default();
        *told += send.all_values().len() as i64;
        let (told, earlier) = (*told, self.memory.writes);
        let has_scripted = self.ledger.has_scripted(&target.topic);
        let may_be_it = |watch: &Watch, it: &Write| {
            it.id.as_ref().is_some_and(|id| ids.owns(id))
                && watch.is_open(it)
                && fits(watch, &it.partition)
        };
        let found = |Program { watch, .. }: &Program| {
            let is_own = |it: &&Write| may_be_it(watch, it);
            let sizes = watch
                .writes
                .iter()
                .filter(is_own)
                .map(|it| it.offsets.end().0 - it.offsets.start().0 + 1);
            let from = if role.id.is_some() || sizes.sum::<i64>() >= told { 0 } else { earlier };
            let mut own = watch.writes[from..].iter().rev().filter(is_own);
            let is_ending = watch.held_at(Gate::End).any(|it| ids.sent(it));
            let will_do = !is_whole_topic || is_ending || watch.is_quiet_for(STRAGGLING);
            let exact = own.clone().find(|it| it.partition.partition == target.partition);
            if let Some(it) = exact.or(own.next().filter(|_| will_do)) {
                let transaction = (it.id.clone()?, it.transaction);
                return Some(Ok((
                    transaction,
                    it.producer,
                    it.partition.clone(),
                    *it.offsets.start(),
                )));
            }
            let elsewhere = held_writes(watch).find(|(id, _)| ids.owns(id));
            match elsewhere.filter(|_| has_scripted && !watch.named.contains(&target.topic)) {
                Some((_, it)) => Some(Err(format!(
                    "it writes to {0}, and the story has already written to {1}. Add --var {2}={0}",
                    it.topic, target.topic, send.topic
                ))),
                None if is_ending && is_under_way => {
                    Some(Err("it ends its transaction without one".to_owned()))
                }
                None => None,
            }
        };
        // A transaction that ends with no such write is none of the story's, and is let through.
        let passing = ids.passing(&Gate::PRODUCING);
        // Once it has written, its offsets wait, or they could outrun a fault that the story adds next.
        let passing = |watch: &Watch, gate, subject: &Subject| {
            let has_written = watch.writes.iter().any(|it| may_be_it(watch, it));
            passing(watch, gate, subject) && !(gate == Gate::Offsets && has_written)
        };
        let found = self.program.wait(&awaited, passing, found)?;
        let (transaction, producer, partition, offset) =
            found.map_err(|it| instead(awaited, it))?;
        adopt_id(&mut run.names, role, &transaction.0);
        self.adopt_partition(run, &send.topic, &partition)?;
        self.ledger.played(self.now, transaction, run.names.real_partition(&send.target()));
        run.authors.extend(producer.map(|it| ((it.id, it.epoch), role.actor.to_owned())));
        run.confirm(format!(
            "{} (your program) writes to {partition}, from offset {offset}",
            role.actor
        ))
    }

    pub(super) fn await_offsets(&mut self, run: &mut Run, role: &Role) -> Going {
        let ids = self.ids(&run.names, role);
        let id = ids.own.clone().unwrap_or_default();
        let awaited = ids.cue(role, "sendOffsetsToTransaction()");
        let passing = ids.passing(&[Gate::Write, Gate::Offsets]);
        let staged = self.program.wait(&awaited, passing, |it| match it.watch.of(&id).offsets {
            Some((offsets, None)) => Some(Some(offsets)),
            _ => it.watch.held_at(Gate::End).find(|it| ids.sent(it)).map(|_| None),
        })?;
        let staged =
            staged.ok_or(instead(awaited, "it ends its transaction without any offsets in it"))?;
        run.confirm(format!("{} (your program) stages {staged}", role.actor))
    }

    pub(super) fn await_end(&mut self, run: &mut Run, role: &Role, wanted: Outcome) -> Going {
        let ids = self.ids(&run.names, role);
        let id = ids.own.clone().unwrap_or_default();
        let awaited = ids.cue(role, &format!("{wanted}Transaction()"));
        let before = self.program.watch.of(&id).ended;
        let end = self.program.wait(&awaited, ids.passing(&Gate::PRODUCING), |it| {
            it.watch.of(&id).last_end.filter(|_| it.watch.of(&id).ended > before)
        })?;
        match end {
            (outcome, EndCause::EndTxn) if outcome == wanted => {
                if outcome == Outcome::Commit {
                    self.settle_offsets();
                }
                run.confirm(format!("{} (your program) {outcome}s", role.actor))
            }
            (outcome, EndCause::EndTxn) => Err(instead(awaited, format!("it {outcome}s instead"))),
            (_, EndCause::Timeout) => Err(instead(awaited, "its transaction timed out")),
            (_, EndCause::Takeover) => Err(instead(awaited, "it initialized again, which aborts")),
        }
    }

    /// One refusal answers for all in a row, since a client that has had one sends no more.
    pub(super) fn await_refusal(
        &mut self,
        run: &mut Run,
        role: &Role,
        errors: &[ErrorName],
    ) -> Going {
        if !self.memory.refused.insert(role.actor.to_owned()) {
            return Ok(());
        }
        self.feed(run, role)?;
        let ids = self.ids(&run.names, role);
        let id = ids.own.clone().unwrap_or_default();
        let is_fence = errors.iter().any(|&it| kinship(it) == Some(Kinship::Fence));
        let how = if is_fence {
            "as fenced".to_owned()
        } else {
            format!("with {}", words::list(&errors[..1]))
        };
        let awaited = ids.cue(role, &format!("a request that is refused {how}"));
        let is_meant = |got: ErrorName| {
            errors
                .iter()
                .any(|&it| it == got || kinship(it).is_some_and(|kin| kinship(got) == Some(kin)))
        };
        let (known, ended) = (self.memory.refusals, self.program.watch.of(&id).ended);
        let passing = ids.passing(&Gate::PRODUCING[1..]);
        let refusal = self.program.wait(&awaited, passing, |Program { watch, .. }| {
            let has_committed = watch.of(&id).ended > ended
                && watch.of(&id).last_end == Some((Outcome::Commit, EndCause::EndTxn));
            let refusal = watch.refusals[known..].iter().find(|(_, error)| is_meant(*error));
            refusal.copied().map(Some).or(has_committed.then_some(None))
        })?;
        let (api, error) = refusal.ok_or(instead(awaited, "it commits its transaction instead"))?;
        self.memory.refusals = self.program.watch.refusals.len();
        self.program.open(&[Gate::Member])?;
        let fate = if is_fence { "fenced" } else { "refused" };
        run.confirm(format!("{} (your program) is {fate}: {api} got {error}", role.actor))
    }

    /// Its client library sends the request again by itself.
    pub(super) fn lose_next_reply(&mut self, action: &Action) -> Going {
        let api = match action {
            Action::Send(_) => "Produce",
            Action::SendOffsets(_) => "TxnOffsetCommit",
            _ => "EndTxn",
        };
        let rule = Fault::new(format!("story-lost-reply-{}", self.now), api).listener(PROGRAM.0);
        self.program.command(rule.after().disconnect().into())
    }
}

/// The ids and partitions of the writes that wait at a gate.
fn held_writes(watch: &Watch) -> impl Iterator<Item = (Name, TopicPartition)> {
    watch.held_at(Gate::Write).chain(watch.held_at(Gate::PlainWrite)).flat_map(|it| {
        let id = it.transactional_id.clone().unwrap_or_default();
        it.partitions.iter().map(move |(partition, _)| (id.clone(), partition.clone()))
    })
}

pub fn instead(awaited: String, seen: impl std::fmt::Display) -> Stop {
    Stop::mismatch("waiting for the program", awaited, seen)
}

fn adopt_id(names: &mut Names, role: &Role, id: &str) {
    role.id.iter().for_each(|own| names.choose(Kind::TransactionalId, own, id));
}
