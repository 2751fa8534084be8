//! A program writes as many records as it likes, so expectations that depend on it are checked as
//! relations. The others are checked as they stand.

use sim_core::{Outcome, TopicPartition, TransactionState};

use super::consumer::covers;
use super::gate::Gate;
use super::role::Role;
use super::state::Play;
use crate::format::{Expect, OrNone};
use crate::names::Kind;
use crate::run::{Facts, Going, Run, Staged};

impl Play<'_> {
    pub(super) fn expect(&mut self, run: &mut Run, expect: &Expect) -> Going {
        self.program.catch_up();
        if let Some(partition) = expect.partition.as_ref().filter(|_| expect.is_about_log()) {
            run.check(|run| match self.is_literal(&partition.topic) {
                true => run.log_facts(partition, expect),
                false => self.log_relations(run, partition, expect),
            })?;
        }
        if let Some(actor) = &expect.producer {
            let id = run.file.actors[actor].transactional_id.as_deref();
            run.check(|run| match self.roles.iter().any(|role| role.id == id) {
                true => self.transaction_relations(run, actor, expect),
                false => run.transaction_facts(actor, expect),
            })?;
        }
        let (Some(actor), Some(partition)) = (&expect.consumer, &expect.partition) else {
            return Ok(());
        };
        let group = run.file.actors[actor].group_id.as_deref();
        let sender = self.memory.offsets_sender.get(group.unwrap_or_default()).cloned();
        let member = self.roles.iter().find(|role| role.group == group);
        match member {
            Some(role)
                if !role.is_onlooker()
                    && self.is_fed_by_story()
                    && !self.has_scripted_peers(run, role) =>
            {
                let facts = self.progress(run, role, partition, expect)?;
                run.report(facts)
            }
            None if sender.as_ref().is_none_or(|it| self.role(it).is_none()) => {
                run.check(|run| match self.is_literal(&partition.topic) {
                    true => run.offset_facts(actor, partition, expect),
                    false => self.translated_offsets(run, actor, partition, expect),
                })
            }
            _ => run.check(|run| Ok(self.fate_of_offsets(run, actor, sender.as_deref(), expect))),
        }
    }

    fn log_relations(
        &self,
        run: &mut Run,
        partition: &TopicPartition,
        expect: &Expect,
    ) -> Going<Facts> {
        let protocol = run.client.protocol;
        let log = run.log(partition)?;
        let mut facts = Facts::about(run.names.shown_partition(partition));
        let relation = |is_behind| {
            if is_behind { "behind the high watermark" } else { "at the high watermark" }
        };
        let topic = run.names.real(Kind::Topic, &partition.topic);
        let has_strayed = run.file.topics[&*partition.topic].partitions > 1
            && self.ledger.has_strayed(&topic, &self.program.watch);
        let stable = expect.last_stable_offset.under(protocol);
        if has_strayed {
            facts.cannot_check(
                "last stable offset",
                stable,
                "your program wrote to other partitions",
            );
        } else if stable.is_some() {
            let (expected, actual) = (self.notes[self.now].is_held_back, log.is_held_back());
            facts.add("last stable offset is", Some(relation(expected)), relation(actual));
        }
        let alone = expect.high_watermark.under(protocol).filter(|_| stable.is_none());
        facts.cannot_check("high watermark", alone, "the program decides how much is written");
        facts.add("log start offset", expect.log_start_offset.under(protocol), log.start);
        facts.add_placement(&log, expect, protocol);
        Ok(facts)
    }

    fn transaction_relations(
        &mut self,
        run: &mut Run,
        actor: &str,
        expect: &Expect,
    ) -> Going<Facts> {
        let protocol = run.client.protocol;
        let (state, holder) = run.transaction(actor)?.unzip();
        let mut facts = Facts::about(actor);
        // A program may already have sent offsets, or written to topics of its own.
        let expected = expect.state.under(protocol).filter(|&&it| it != TransactionState::Empty);
        facts.add("state", expected, state.as_deref().unwrap_or("none"));
        self.program.catch_up();
        let own = match self.role(actor) {
            Some(_) => {
                run.transactional_id(actor).and_then(|id| self.program.watch.of(&id).own_identity)
            }
            None => run.identity(actor),
        };
        let id = run.file.actors[actor].transactional_id.as_deref();
        let fenced = expect.fenced.under(protocol);
        if self.roles.iter().filter(|role| role.id == id).count() > 1 {
            facts.cannot_check("fenced", fenced, "the program plays both holders of the id");
        } else {
            facts.add("fenced", fenced, own != holder);
        }
        Ok(facts)
    }

    /// A scripted consumer's offset in a topic that the program writes is wherever it had got to.
    fn translated_offsets(
        &self,
        run: &mut Run,
        actor: &str,
        of: &TopicPartition,
        expect: &Expect,
    ) -> Going<Facts> {
        let protocol = run.client.protocol;
        let group = run.file.actors[actor].group_id.clone().unwrap_or_default();
        let translated = |told: &OrNone| {
            let now = |told| self.memory.offsets.get(&(group.clone(), of.clone(), told)).copied();
            OrNone(told.0.map(|told| now(told).unwrap_or(told)))
        };
        let (committed, staged) = run.offsets(actor, of)?;
        let mut facts = Facts::about(format!("{actor} in {}", run.names.shown_partition(of)));
        facts.add(
            "committed offset",
            expect.committed.under(protocol).map(translated),
            OrNone(committed),
        );
        if let Staged::Exactly(staged) = staged {
            facts.add(
                "staged offset",
                expect.staged.under(protocol).map(translated),
                OrNone(staged),
            );
        }
        facts.cannot_check(
            "lag",
            expect.lag.under(protocol),
            "the program decides how much is written",
        );
        Ok(facts)
    }

    /// A program that reads the story's input must commit it all if the story's actor has, and
    /// must not have committed what the actor has not.
    fn progress(
        &mut self,
        run: &mut Run,
        role: &Role,
        of: &TopicPartition,
        expect: &Expect,
    ) -> Going<Facts> {
        let real = run.names.real_partition(of);
        let subject = format!("{} (your program) in {real}", role.actor);
        let mut facts = Facts::about(subject);
        if let Some(staged) = expect.staged.under(run.client.protocol) {
            let id = self.ids(&run.names, role).own.unwrap_or_default();
            let is_staged = matches!(self.program.watch.of(&id).offsets, Some((_, None)));
            facts.add("has staged offsets:", staged.0.map(|_| true), is_staged);
        }
        let backlog = &self.notes[self.now].backlog;
        if !expect.committed.is_given() && !expect.lag.is_given() {
            return Ok(facts);
        } else if let Some(first) = backlog.get(of) {
            self.program.settle()?;
            let committed = self.program.watch.committed.get(&real);
            let allowed = self.memory.settled.get(&real).max(Some(first));
            let expected = format!("uncommitted from offset {first}");
            let actual = committed.filter(|_| committed > allowed);
            let actual =
                actual.map_or(expected.clone(), |it| format!("committed, up to offset {it}"));
            facts.add("input", Some(expected), actual);
        } else {
            let mut ends = self.ends(run, role)?;
            ends.retain(|partition, _| *partition == real);
            let ids = self.ids(&run.names, role);
            let awaited = format!("that {} commits all of {real}", role.actor);
            // It may need more transactions than the story's actor, unless that would put it ahead.
            let gates: &[_] = if backlog.is_empty() { &Gate::PRODUCING } else { &[] };
            if backlog.is_empty() || covers(&self.program.watch.committed, &ends) {
                self.program.wait(&awaited, ids.passing(gates), |it| {
                    covers(&it.watch.committed, &ends).then_some(())
                })?;
                self.memory.settled.extend(ends);
                facts.add("has committed", Some("all its input"), "all its input");
            } else {
                facts.cannot_check(
                    "has committed",
                    Some("all its input"),
                    "it takes partitions in another order",
                );
            }
        }
        Ok(facts)
    }

    /// The program commits offsets of its own choosing, so only their fate can be expected.
    fn fate_of_offsets(
        &mut self,
        run: &Run,
        actor: &str,
        sender: Option<&str>,
        expect: &Expect,
    ) -> Facts {
        self.program.catch_up();
        let protocol = run.client.protocol;
        let (committed, staged) = (expect.committed.under(protocol), expect.staged.under(protocol));
        let mut facts = Facts::about(actor);
        facts.cannot_check("lag", expect.lag.under(protocol), "the program chooses its offsets");
        let Some(id) = sender.and_then(|it| run.transactional_id(it)) else {
            facts.cannot_check("committed offset", committed, "the program commits when it likes");
            facts.cannot_check("staged offset", staged, "no transaction has sent any");
            return facts;
        };
        let expected = match self.notes[self.now].offsets_outcome {
            _ if staged.is_some_and(|it| it.0.is_some()) => "staged",
            Some(Outcome::Commit) => "committed",
            _ => "not committed",
        };
        let actual = match self.program.watch.of(&id).offsets {
            Some((_, Some(Outcome::Commit))) => "committed",
            Some((_, None)) if expected == "staged" => "staged",
            _ => "not committed",
        };
        facts.add("the transaction's offsets are", committed.or(staged).map(|_| expected), actual);
        facts
    }
}
