//! A program writes as many records as it likes, so expectations are checked as relations.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use sim_core::{Name, Offset, Outcome, TopicPartition, TransactionState};

use super::Play;
use super::watch::Watch;
use crate::client::Seen;
use crate::format::Expect;
use crate::run::{Facts, Going, Run};
use crate::words;

/// What the records in the log stand for in the story.
#[derive(Default)]
pub struct Ledger {
    /// The story's value for each record that a scripted actor wrote.
    scripted: BTreeMap<TopicPartition, BTreeMap<i64, Option<String>>>,
    /// The story's values for which one of the program's transactions stands, in order.
    played: Vec<(Option<String>, Name, usize)>,
    /// The program's transactions that each consumer should have met, and those that it has.
    met: HashMap<String, [HashSet<Label>; 2]>,
    /// The actor that last sent each consumer's offsets.
    pub offsets_sender: HashMap<String, String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Label {
    Value(Option<String>),
    /// Any number of records from this transaction of this id.
    Played(Name, usize),
}

impl Ledger {
    pub fn scripted(
        &mut self,
        partition: TopicPartition,
        first: Option<i64>,
        values: Vec<Option<String>>,
    ) {
        if let Some(first) = first {
            self.scripted.entry(partition).or_default().extend((first..).zip(values));
        }
    }

    pub fn has_scripted(&self, partition: &TopicPartition) -> bool {
        self.scripted.contains_key(partition)
    }

    pub fn played(&mut self, id: Name, transaction: usize, values: Vec<Option<String>>) {
        self.played.extend(values.into_iter().map(|value| (value, id.clone(), transaction)));
    }

    /// The number of the last transaction of `id` that had a part in the story.
    pub fn last_played(&self, id: &Name) -> Option<usize> {
        self.played.iter().rfind(|it| it.1 == *id).map(|it| it.2)
    }

    /// If a poll did not return what it should, gives that in words.
    pub fn compare(
        &mut self,
        consumer: &str,
        expected: &[Option<String>],
        polled: &[Seen],
        watch: &Watch,
    ) -> Result<(), String> {
        let expected: Vec<_> = expected.iter().map(|value| self.label_of_value(value)).collect();
        let actual: Vec<_> =
            polled.iter().filter_map(|it| self.label_of_record(it, watch)).collect();
        let [should_have_met, has_met] = self.met.entry(consumer.to_owned()).or_default();
        let expected = first_meetings(expected, should_have_met);
        if expected == first_meetings(actual, has_met) {
            Ok(())
        } else {
            Err(words::list(expected))
        }
    }

    fn label_of_value(&self, value: &Option<String>) -> Label {
        match self.played.iter().rfind(|it| it.0 == *value) {
            Some((_, id, transaction)) => Label::Played(id.clone(), *transaction),
            None => Label::Value(value.clone()),
        }
    }

    /// `None` for a record that is no part of the story.
    fn label_of_record(&self, record: &Seen, watch: &Watch) -> Option<Label> {
        if let Some(value) =
            self.scripted.get(&record.partition).and_then(|it| it.get(&record.offset))
        {
            return Some(Label::Value(value.clone()));
        }
        let mut writes = watch.writes.iter().filter(|it| it.partition == record.partition);
        let write = writes.find(|it| it.offsets.contains(&Offset(record.offset)))?;
        Some(Label::Played(write.id.clone(), write.transaction))
    }
}

fn first_meetings(mut labels: Vec<Label>, met: &mut HashSet<Label>) -> Vec<Label> {
    labels.retain(|label| matches!(label, Label::Value(_)) || met.insert(label.clone()));
    labels
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => f.write_str(&words::value(value.as_deref())),
            Self::Played(id, number) => {
                write!(f, "the records of transaction {} of {id}", number + 1)
            }
        }
    }
}

impl Play<'_> {
    pub(super) fn expect(&mut self, run: &mut Run, expect: &Expect) -> Going {
        if let Some(partition) = expect.partition.as_ref().filter(|_| expect.is_about_log()) {
            run.check(|run| match self.plays_a_producer() {
                true => log_relations(run, partition, expect),
                false => run.log_facts(partition, expect),
            })?;
        }
        if let Some(actor) = &expect.producer {
            let id = run.file.actors[actor].transactional_id.as_deref();
            run.check(|run| match self.roles.iter().any(|role| role.id == id) {
                true => self.transaction_relations(run, actor, expect),
                false => run.transaction_facts(actor, expect),
            })?;
        }
        match &expect.consumer {
            Some(actor) => run.check(|run| Ok(self.offset_relations(run, actor, expect))),
            None => Ok(()),
        }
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

    /// The program commits offsets of its own choosing, so only their fate can be expected.
    fn offset_relations(&mut self, run: &mut Run, actor: &str, expect: &Expect) -> Facts {
        self.program.catch_up();
        let protocol = run.client.protocol;
        let (committed, staged) = (expect.committed.under(protocol), expect.staged.under(protocol));
        let mut facts = Facts::about(actor);
        let Some(id) =
            self.ledger.offsets_sender.get(actor).and_then(|it| run.transactional_id(it))
        else {
            facts.cannot_check("committed offset", committed, "no transaction has sent any");
            facts.cannot_check("staged offset", staged, "no transaction has sent any");
            return facts;
        };
        let expected = match (committed.and_then(|it| it.0), staged.and_then(|it| it.0)) {
            (_, Some(_)) => "staged",
            (Some(_), None) => "committed",
            (None, None) => "not committed",
        };
        let actual = match self.program.watch.of(&id).offsets {
            Some((_, Some(Outcome::Commit))) => "committed",
            Some((_, None)) if staged.is_some() => "staged",
            _ => "not committed",
        };
        facts.add("the transaction's offsets are", Some(expected), actual);
        facts
    }
}

fn log_relations(run: &mut Run, partition: &TopicPartition, expect: &Expect) -> Going<Facts> {
    let protocol = run.client.protocol;
    let log = run.log(partition)?;
    let mut facts = Facts::about(run.names.shown_partition(partition));
    let relation = |is_behind| {
        if is_behind { "behind the high watermark" } else { "at the high watermark" }
    };
    let (stable, high) =
        (expect.last_stable_offset.under(protocol), expect.high_watermark.under(protocol));
    match stable.zip(high) {
        Some((stable, high)) => {
            let actual = relation(log.last_stable_offset < log.high_watermark);
            facts.add("last stable offset is", Some(relation(stable < high)), actual);
        }
        None => {
            facts.cannot_check("offset", stable.or(high), "the program decides how much is written")
        }
    }
    Ok(facts)
}
