//! Holding the cluster's state against an `expect`.

use std::fmt::Display;

use sim_core::TopicPartition;

use super::observe::{Log, Staged};
use super::state::{Going, Run, Stop};
use crate::client::Trouble;
use crate::format::{Expect, OrNone, Protocol};
use crate::words;

/// The things expected of one subject, each beside what was found.
pub struct Facts {
    subject: String,
    facts: Vec<Fact>,
}

struct Fact {
    name: &'static str,
    expected: String,
    /// Or why it cannot be known.
    actual: Result<String, String>,
}

impl Facts {
    pub fn about(subject: impl Display) -> Self {
        Self { subject: subject.to_string(), facts: Vec::new() }
    }

    /// Adds nothing unless something is expected.
    pub fn add(
        &mut self,
        name: &'static str,
        expected: Option<impl Display>,
        actual: impl Display,
    ) {
        self.push(name, expected, Ok(actual.to_string()));
    }

    pub fn cannot_check(
        &mut self,
        name: &'static str,
        expected: Option<impl Display>,
        why: impl Display,
    ) {
        self.push(name, expected, Err(why.to_string()));
    }

    pub fn add_placement(&mut self, log: &Log, expect: &Expect, protocol: Protocol) {
        let leader = expect.leader.under(protocol);
        let isr = expect.isr.under(protocol).map(|nodes| sorted(nodes.iter().copied()));
        if let Some((actual_leader, actual_isr)) = &log.placement {
            self.add("leader", leader, OrNone(actual_leader.map(|node| node.0.into())));
            self.add("ISR", isr, sorted(actual_isr.iter().map(|node| node.0)));
        } else {
            let why = "this cluster has its own nodes";
            self.cannot_check("leader", leader, why);
            self.cannot_check("ISR", isr, why);
        }
    }

    fn push(
        &mut self,
        name: &'static str,
        expected: Option<impl Display>,
        actual: Result<String, String>,
    ) {
        self.facts.extend(expected.map(|it| Fact { name, expected: it.to_string(), actual }));
    }

    fn mismatch(&self) -> Option<Stop> {
        self.facts.iter().find_map(|fact| {
            let actual = fact.actual.as_ref().ok().filter(|&actual| *actual != fact.expected)?;
            Some(Stop::mismatch(format!("{}: {}", self.subject, fact.name), &fact.expected, actual))
        })
    }
}

impl Run<'_> {
    pub(super) fn expect(&mut self, expect: &Expect) -> Going {
        if let Some(partition) = expect.partition.as_ref().filter(|_| expect.is_about_log()) {
            self.check(|run| run.log_facts(partition, expect))?;
        }
        if let Some(actor) = &expect.producer {
            self.check(|run| run.transaction_facts(actor, expect))?;
        }
        if let (Some(actor), Some(partition)) = (&expect.consumer, &expect.partition) {
            self.check(|run| run.offset_facts(actor, partition, expect))?;
        }
        Ok(())
    }

    /// Gathers facts until they hold or the target's grace is over, and reports them.
    pub fn check(&mut self, mut gather: impl FnMut(&mut Self) -> Going<Facts>) -> Going {
        let found = self.eventually(self.client.target.grace(), |run| {
            gather(run).map(|found| (found.mismatch().is_none(), found))
        })?;
        self.report(found)
    }

    pub fn report(&mut self, found: Facts) -> Going {
        found.mismatch().map_or(Ok(()), Err)?;
        let Facts { subject, facts } = found;
        let (held, unknown): (Vec<_>, Vec<_>) = facts.iter().partition(|it| it.actual.is_ok());
        if !held.is_empty() {
            let held = words::list(held.iter().map(|it| format!("{} {}", it.name, it.expected)));
            self.confirm(format!("{subject}: {held}"))?;
        }
        for Fact { name, expected, actual } in unknown {
            let why = actual.clone().unwrap_or_else(|why| why);
            self.leave_unchecked(format!("{subject}: {name} {expected} ({why})"));
        }
        Ok(())
    }

    pub fn log_facts(&mut self, partition: &TopicPartition, expect: &Expect) -> Going<Facts> {
        let protocol = self.client.protocol;
        let log = self.log(partition)?;
        let mut facts = Facts::about(self.names.shown_partition(partition));
        facts.add("high watermark", expect.high_watermark.under(protocol), log.high_watermark);
        let stable = expect.last_stable_offset.under(protocol);
        facts.add("last stable offset", stable, log.last_stable_offset);
        facts.add("log start offset", expect.log_start_offset.under(protocol), log.start);
        facts.add_placement(&log, expect, protocol);
        Ok(facts)
    }

    pub fn transaction_facts(&mut self, actor: &str, expect: &Expect) -> Going<Facts> {
        let protocol = self.protocol(actor);
        let (state, epoch) = (expect.state.under(protocol), expect.epoch.under(protocol));
        let fenced = expect.fenced.under(protocol);
        let mut facts = Facts::about(actor);
        match self.transaction(actor) {
            Ok(found) => {
                let (actual_state, holder) = found.unzip();
                facts.add("state", state, actual_state.as_deref().unwrap_or("none"));
                facts.add("epoch", epoch, OrNone(holder.map(|it| it.epoch.0.into())));
                facts.add("fenced", fenced, holder != self.identity(actor));
            }
            Err(why @ Trouble::Unsupported(_)) => {
                facts.cannot_check("state", state, &why);
                facts.cannot_check("epoch", epoch, &why);
                facts.cannot_check("fenced", fenced, &why);
            }
            Err(trouble) => return Err(trouble.into()),
        }
        Ok(facts)
    }

    pub fn offset_facts(
        &mut self,
        actor: &str,
        of: &TopicPartition,
        expect: &Expect,
    ) -> Going<Facts> {
        let protocol = self.client.protocol;
        let (committed, staged) = self.offsets(actor, of)?;
        let mut facts = Facts::about(format!("{actor} in {}", self.names.shown_partition(of)));
        facts.add("committed offset", expect.committed.under(protocol), OrNone(committed));
        if let Some(lag) = expect.lag.under(protocol) {
            let end = self.log(of)?.high_watermark.0;
            facts.add("lag", Some(lag), OrNone(committed.map(|offset| end - offset)));
        }
        let (name, expected) = ("staged offset", expect.staged.under(protocol));
        match staged {
            Staged::Exactly(actual) => facts.add(name, expected, OrNone(actual)),
            Staged::Some => {
                facts.add(name, expected.map(|it| it.0.map_or("none", |_| "present")), "present");
                facts.cannot_check(name, expected, "no request shows its value");
            }
            Staged::Unknown => {
                facts.cannot_check(name, expected, "the broker's OffsetFetch is too old")
            }
        }
        Ok(facts)
    }
}

fn sorted(nodes: impl Iterator<Item = i32>) -> String {
    format!("{:?}", Vec::from_iter(std::collections::BTreeSet::from_iter(nodes)))
}
