//! The mistakes that types cannot catch, found before anything runs.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::time::Duration;

use sim_core::{Command, Config, Span, TopicPartition};

use crate::format::{
    Acks, Action, Actor, At, Deliver, Expect, File, Mistake, Poll, SendRecords, setting,
};
use crate::names::{Kind, rewrite_names};
use crate::target::{InProcess, Target};
use crate::words;

/// Every step draws every partition.
const MAX_PARTITIONS: i64 = 1000;

/// A wait visits every timer on its way, and some recur every few seconds.
const MAX_WAIT: Span = Span(Duration::from_secs(10 * 86_400));

type Checked<T = ()> = Result<T, Mistake>;

/// Gives the cluster that the file asks for.
pub fn check(file: &File) -> Checked<Config> {
    let config = config(file)?;
    let mut checker = Checker {
        file,
        scratch: scratch_cluster(file, config.clone())?,
        initialized: HashSet::new(),
        has_sent: HashSet::new(),
        positioned: HashSet::new(),
        held: BTreeSet::new(),
        waited: Duration::ZERO,
    };
    file.actors.iter().try_for_each(|(name, actor)| check_settings(name, actor))?;
    check_steps(file)?;
    file.actions().try_for_each(|action| checker.action(action))?;
    Ok(config)
}

fn config(file: &File) -> Checked<Config> {
    let brokers = file.brokers.as_ref();
    if let Some(brokers) = brokers.filter(|count| !(1..=Config::MAX_BROKERS).contains(count)) {
        let message = format!("a cluster has 1 to {} brokers", Config::MAX_BROKERS);
        return Err(Mistake::new(&brokers.span, message));
    }
    let mut config = Config::new(brokers.map_or(3, |count| count.value));
    for (name, value) in &file.settings {
        config
            .settings
            .set(name, &setting(name, &value.0))
            .map_err(|why| Mistake::new(&name.span, why))?;
    }
    Ok(config)
}

/// The cluster itself is the judge of topics and fault rules.
fn scratch_cluster(file: &File, config: Config) -> Checked<InProcess> {
    let brokers = config.brokers.into();
    let mut cluster = InProcess::new(config).map_err(|why| Mistake::new(&(0..0), why))?;
    let mut partitions = 0;
    for (name, topic) in &file.topics {
        partitions += i64::from(topic.partitions);
        if topic.partitions < 1 || partitions > MAX_PARTITIONS {
            let message = format!(
                "a topic has at least 1 partition, and a scenario at most {MAX_PARTITIONS}"
            );
            return Err(Mistake::new(&name.span, message));
        }
        let created = cluster.control(topic.command(name, brokers));
        created.map_err(|why| Mistake::new(&name.span, why))?;
    }
    Ok(cluster)
}

fn check_settings(name: &At<String>, actor: &Actor) -> Checked {
    let conflict = if actor.transactional_id.is_some() && !actor.is_idempotent() {
        "a transactional producer needs enable.idempotence and acks: all"
    } else if actor.is_idempotent() && actor.acks != Acks::ALL {
        "an idempotent producer needs acks: all"
    } else {
        return Ok(());
    };
    Err(Mistake::new(&name.span, conflict).help("leave out acks and enable.idempotence"))
}

fn check_steps(file: &File) -> Checked {
    if file.steps.is_empty() {
        return Err(Mistake::new(&file.steps.span, "a scenario needs at least one step"));
    }
    let mut previous = None;
    for (step, time) in file.steps.iter().zip(file.playback_times()) {
        if step.actions.is_empty() {
            return Err(Mistake::new(&step.actions.span, "this step does and expects nothing")
                .help("add an action, or an `expect`"));
        }
        if let Some(at) = step.at.as_ref().filter(|_| previous > Some(time)) {
            return Err(Mistake::new(&at.span, "this step would be shown before the one above")
                .help("`at` counts from the start of the story"));
        }
        previous = Some(time);
    }
    Ok(())
}

/// Follows the story, to know what each actor has done so far.
struct Checker<'f> {
    file: &'f File,
    scratch: InProcess,
    initialized: HashSet<&'f str>,
    has_sent: HashSet<&'f str>,
    positioned: HashSet<&'f str>,
    held: BTreeSet<&'f str>,
    waited: Duration,
}

impl<'f> Checker<'f> {
    fn action(&mut self, action: &'f At<Action>) -> Checked {
        if let Some(by) = action.by() {
            self.actor(by)?;
        }
        let span = &action.span;
        match &action.value {
            Action::Init(init) if init.recover => self.in_session(&init.by)?,
            Action::Init(init) => {
                self.transactional(&init.by)?;
                self.initialized.insert(&init.by);
            }
            Action::Begin(it) | Action::TimeOut(it) => self.in_session(&it.by)?,
            Action::Commit(end) | Action::Abort(end) => self.in_session(&end.by)?,
            Action::Send(send) => self.send(send, span)?,
            Action::SendOffsets(send) => {
                self.in_session(&send.by)?;
                self.offsets(send.consumer(), send.offsets.keys())?;
            }
            Action::Retry(retry) if !self.has_sent.contains(retry.by.as_str()) => {
                return Err(Mistake::new(span, format!("`{}` has no request to retry", retry.by))
                    .help("`retry` repeats a send, send-offsets, commit or abort"));
            }
            Action::Deliver(Deliver { request, .. }) if !self.held.contains(request.as_str()) => {
                let held = Vec::from_iter(self.held.iter().copied());
                return Err(Mistake::unknown(&request.span, "held request", request, &held));
            }
            Action::Poll(poll) => self.poll(poll, span)?,
            Action::CommitOffsets(commit) => self.offsets(&commit.by, commit.offsets.keys())?,
            Action::Join(join) => {
                self.topic(&join.topic, &join.topic.span)?;
                let members = join.without.iter().chain(join.owners.keys()).chain([&join.by]);
                members.into_iter().try_for_each(|it| self.in_group(it))?;
                join.owners.values().flatten().try_for_each(|it| self.partition(it, &it.span))?;
            }
            Action::Crash(crash) => {
                let Some(by) = crash.by.as_ref().filter(|_| crash.node.is_none()) else {
                    return Err(Mistake::new(span, "a crash needs either `by` or `node`"));
                };
                for memory in [&mut self.initialized, &mut self.has_sent, &mut self.positioned] {
                    memory.remove(by.as_str());
                }
            }
            Action::Leave(it) => self.in_group(&it.by)?,
            Action::DeleteRecords(it) => self.partition(&it.partition, &it.partition.span)?,
            Action::Expect(expect) => self.expect(expect, span)?,
            Action::Control(command) => self.control(command, span)?,
            Action::Wait(wait) => self.wait(*wait, span)?,
            Action::Retry(_) | Action::Deliver(_) | Action::Rewind(_) => {}
        }
        self.fate(action)
    }

    fn fate(&mut self, action: &'f At<Action>) -> Checked {
        let (Some(fate), Some(by)) = (action.fate(), action.by()) else {
            return Ok(());
        };
        self.has_sent.insert(by);
        self.held.extend(fate.hold.map(|name| name.as_str()));
        let expects_answer = action.error().is_some_and(|error| error.is_given())
            || matches!(&action.value, Action::Send(send) if send.offset.is_given());
        if fate.hold.is_some() && fate.lose.is_some() {
            Err(Mistake::new(&action.span, "a request is either held or lost").help("remove one"))
        } else if expects_answer && !fate.arrives() {
            Err(Mistake::new(&action.span, "this request does not arrive, so it has no answer")
                .help("move `error` or `offset` to the `deliver` or `retry`"))
        } else {
            Ok(())
        }
    }

    fn wait(&mut self, wait: Span, span: &Range<usize>) -> Checked {
        self.waited += wait.0;
        if self.waited <= MAX_WAIT.0 {
            return Ok(());
        }
        Err(Mistake::new(span, format!("the waits add up to more than the limit of {MAX_WAIT}"))
            .help("jump further with `control: { clock-advance: { duration: ... } }`"))
    }

    fn send(&self, send: &SendRecords, span: &Range<usize>) -> Checked {
        self.partition(&send.target(), &send.topic.span)?;
        if self.actor(&send.by)?.transactional_id.is_some() {
            self.in_session(&send.by)?;
        }
        if let Some(text) = send.texts().find(|text| send.decode(text).is_none()) {
            return Err(Mistake::new(span, format!("{} is not base64", words::value(Some(text)))));
        }
        if send.value.is_some() == send.values.is_empty() {
            return Ok(());
        }
        Err(Mistake::new(span, "a send needs either `value` or `values`")
            .help("write `value: a`, or `values: [a, b]` for one batch of several"))
    }

    fn poll(&mut self, poll: &'f Poll, span: &Range<usize>) -> Checked {
        self.positioned.insert(&poll.by);
        if let Some(topic) = &poll.topic {
            let first = TopicPartition::new(topic.as_str(), poll.partition.unwrap_or(0));
            self.partition(&first, &topic.span)?;
        }
        match self.file.partitions(poll.topic(), poll.partition).len() {
            0 => Err(Mistake::new(span, "no partition fits this poll").help("see `topics`")),
            2.. if poll.position.is_given() || poll.from.is_some() => {
                Err(Mistake::new(span, "`from` and `position` need a poll of one partition")
                    .help("add `topic` and `partition`"))
            }
            _ => Ok(()),
        }
    }

    fn offsets<'a>(
        &self,
        consumer: &At<String>,
        mut given: impl ExactSizeIterator<Item = &'a At<TopicPartition>>,
    ) -> Checked {
        self.in_group(consumer)?;
        if given.len() == 0 && !self.positioned.contains(consumer.as_str()) {
            return Err(Mistake::new(&consumer.span, format!("`{consumer}` has no position yet"))
                .help("let it `poll` first, or give `offsets: { TOPIC:PARTITION: OFFSET }`"));
        }
        given.try_for_each(|partition| self.partition(partition, &partition.span))
    }

    fn expect(&self, expect: &Expect, span: &Range<usize>) -> Checked {
        expect.partition.iter().try_for_each(|it| self.partition(it, &it.span))?;
        expect.producer.iter().try_for_each(|it| self.transactional(it))?;
        expect.consumer.iter().try_for_each(|it| self.in_group(it))?;
        let of_partition = expect.is_about_log() || expect.is_about_offsets();
        let of_producer = expect.is_about_transaction();
        let subjects = [
            (
                "consumer",
                expect.consumer.is_some(),
                expect.is_about_offsets(),
                "committed, staged or lag",
            ),
            ("producer", expect.producer.is_some(), of_producer, "state, epoch or fenced"),
            (
                "partition",
                expect.partition.is_some(),
                of_partition,
                "high-watermark or last-stable-offset",
            ),
        ];
        for (subject, named, has_facts, facts) in subjects {
            if named && !has_facts {
                return Err(Mistake::new(span, format!("this expects nothing of the {subject}"))
                    .help(format!("add {facts}")));
            } else if has_facts && !named {
                return Err(Mistake::new(
                    span,
                    format!("this does not say which {subject} it is about"),
                )
                .help(format!("add `{subject}:`")));
            }
        }
        if of_partition || of_producer {
            return Ok(());
        }
        Err(Mistake::new(span, "this expects nothing")
            .help("write, for example, `{ partition: orders:0, high-watermark: 1 }`"))
    }

    fn control(&mut self, command: &Command, span: &Range<usize>) -> Checked {
        if let Command::FaultAdd(_)
        | Command::FaultRelease { .. }
        | Command::FaultRemove { .. }
        | Command::CreateTopic { .. }
        | Command::DeleteTopic { .. }
        | Command::Stop { .. }
        | Command::Crash { .. }
        | Command::Start { .. }
        | Command::Stall { .. }
        | Command::Resume { .. } = command
        {
            self.scratch.control(command.clone()).map_err(|why| Mistake::new(span, why))?;
        }
        match command {
            Command::CreateTopic { .. } => return Ok(()),
            Command::FaultWait { timeout, .. } => self.wait(*timeout, span)?,
            _ => {}
        }
        let mut checked = Ok(());
        rewrite_names(command, |kind, name| {
            if checked.is_ok() && !name.contains('*') {
                checked = known(kind.noun(), name, span, &kind.declared_in(self.file));
            }
            name.to_owned()
        });
        checked
    }

    fn actor(&self, name: &At<String>) -> Checked<&'f Actor> {
        self.file.actors.get(name).ok_or_else(|| {
            let actors: Vec<_> = self.file.actors.keys().map(|it| it.as_str()).collect();
            Mistake::unknown(&name.span, "actor", name, &actors)
        })
    }

    fn transactional(&self, name: &At<String>) -> Checked {
        has_setting(name, "transactional.id", self.actor(name)?.transactional_id.is_some())
    }

    fn in_group(&self, name: &At<String>) -> Checked {
        has_setting(name, "group.id", self.actor(name)?.group_id.is_some())
    }

    fn in_session(&self, name: &At<String>) -> Checked {
        self.transactional(name)?;
        if self.initialized.contains(name.as_str()) {
            return Ok(());
        }
        Err(Mistake::new(&name.span, format!("`{name}` has no producer id yet"))
            .help(format!("put `- init: {{ by: {name} }}` before this")))
    }

    fn topic(&self, name: &str, span: &Range<usize>) -> Checked {
        known("topic", name, span, &Kind::Topic.declared_in(self.file))
    }

    fn partition(&self, partition: &TopicPartition, span: &Range<usize>) -> Checked {
        self.topic(&partition.topic, span)?;
        let count = self.file.topics[&*partition.topic].partitions;
        if (0..count).contains(&partition.partition) {
            return Ok(());
        }
        Err(Mistake::new(span, format!("there is no partition {partition}"))
            .help(format!("they count from 0, and the topic has `partitions: {count}`")))
    }
}

fn known(what: &str, name: &str, span: &Range<usize>, choices: &[&str]) -> Checked {
    if choices.contains(&name) { Ok(()) } else { Err(Mistake::unknown(span, what, name, choices)) }
}

fn has_setting(actor: &At<String>, setting: &str, has: bool) -> Checked {
    if has {
        return Ok(());
    }
    Err(Mistake::new(&actor.span, format!("`{actor}` has no {setting}"))
        .help(format!("give it one under `actors`, as `{actor}: {{ {setting}: ... }}`")))
}
