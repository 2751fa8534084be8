//! The interpreter. It is the same for every target.

mod consume;
mod expect;
mod observe;
mod picture;
mod produce;
mod stage;

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indexmap::IndexMap;
use sim_core::{ErrorName, ProducerEpoch, ProducerId, Span};

pub use self::expect::Facts;
use self::produce::Sent;
use super::Scenario;
use super::client::{Client, Consumer, Producer, Sender, Trouble};
use super::format::{Action, Expected, File, Protocol, Step};
use super::names::{Kind, Names, rewrite_names};
use super::report::{Line, LineKind, Report, Sight, StepReport, Verdict};
use super::target::Target;

/// Why a story ends early.
#[derive(Debug)]
pub enum Stop {
    Mismatch { what: String, expected: String, actual: String },
    Skip(String),
    Broken(String),
}

pub type Going<T = ()> = Result<T, Stop>;

/// Decides how each action comes about. By default all are scripted.
pub trait Director {
    fn set_up(&mut self, run: &mut Run) -> Going {
        run.file.topics.keys().try_for_each(|topic| run.create_topic(topic))?;
        run.await_leaders()
    }

    fn perform<'f>(&mut self, run: &mut Run<'f>, action: &'f Action) -> Going {
        run.perform(action)
    }

    /// Comes after the last action of the last step.
    fn conclude(&mut self, _: &mut Run) -> Going {
        Ok(())
    }
}

pub struct Scripted;

impl Director for Scripted {}

/// How a scenario is to be run.
#[derive(Default)]
pub struct Plan<'a> {
    pub names: Names,
    /// Stop after this many steps.
    pub until: Option<usize>,
    /// Once set, the story ends before its next action.
    pub interrupted: Option<&'a AtomicBool>,
    /// Called after each step, with the report so far.
    pub on_step: Option<&'a mut dyn FnMut(&Report)>,
}

/// A story in progress.
pub struct Run<'f> {
    pub file: &'f File,
    pub client: Client<'f>,
    pub names: Names,
    producers: HashMap<&'f str, Producer<'f>>,
    consumers: IndexMap<&'f str, Consumer<'f>>,
    /// Each producer's last request, and those that are held, by name.
    last_sent: HashMap<&'f str, Sent<'f>>,
    held: HashMap<&'f str, Sent<'f>>,
    /// Who has written as which producer, for the picture.
    pub authors: HashMap<(ProducerId, ProducerEpoch), String>,
    /// The file's names for the topics that exist.
    created: Vec<String>,
    lines: Vec<Line>,
    unchecked: Vec<String>,
}

impl Scenario {
    pub fn run_on(
        &self,
        target: &mut dyn Target,
        director: &mut dyn Director,
        mut plan: Plan,
    ) -> Report {
        let mut report = self.report(Verdict::Passed);
        let client = match Client::connect(target) {
            Ok(client) => client,
            Err(trouble) => {
                return self.report(Verdict::Error { reason: trouble.to_string() });
            }
        };
        report.transaction_version = Some(client.protocol.number());
        let mut run = Run::new(&self.file, client, std::mem::take(&mut plan.names));
        if let Err(verdict) = self.tell(&mut run, director, &mut plan, &mut report) {
            report.verdict = verdict;
        }
        report.history = run.client.target.snapshot().map(|snapshot| snapshot.history);
        if !run.client.target.is_ours() {
            run.clean_up();
        }
        report.unchecked = run.unchecked;
        report
    }

    fn tell<'f>(
        &'f self,
        run: &mut Run<'f>,
        director: &mut dyn Director,
        plan: &mut Plan,
        report: &mut Report,
    ) -> Result<(), Verdict> {
        let steps = &self.file.steps;
        let first = &steps[0].actions[0].span;
        run.check_broker()
            .and_then(|()| director.set_up(run))
            .map_err(|it| self.verdict(it, 1, first))?;
        let timed = steps.iter().zip(self.file.playback_times());
        for (number, (step, at)) in (1..).zip(timed).take(plan.until.unwrap_or(usize::MAX)) {
            let result = step.actions.iter().enumerate().try_for_each(|(index, action)| {
                if plan.interrupted.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                    return Err(Verdict::Error { reason: "interrupted".to_owned() });
                }
                let is_last = number == steps.len() && index + 1 == step.actions.len();
                (director.perform(run, action))
                    .and_then(|()| if is_last { director.conclude(run) } else { Ok(()) })
                    .map_err(|stop| self.verdict(stop, number, &action.span))
            });
            let is_reachable = !matches!(result, Err(Verdict::Error { .. }));
            report.steps.push(run.finish_step(step, at, is_reachable));
            if let Err(verdict) = &result {
                report.verdict = verdict.clone();
            }
            if let Some(on_step) = &mut plan.on_step {
                on_step(report);
            }
            result?;
        }
        Ok(())
    }

    fn verdict(&self, stop: Stop, step: usize, span: &std::ops::Range<usize>) -> Verdict {
        match stop {
            Stop::Mismatch { what, expected, actual } => {
                Verdict::Failed { step, at: self.source.position(span), what, expected, actual }
            }
            Stop::Skip(reason) => Verdict::Skipped { reason },
            Stop::Broken(reason) => Verdict::Error { reason },
        }
    }
}

impl<'f> Run<'f> {
    fn new(file: &'f File, client: Client<'f>, names: Names) -> Self {
        Self {
            file,
            client,
            names,
            producers: HashMap::new(),
            consumers: IndexMap::new(),
            last_sent: HashMap::new(),
            held: HashMap::new(),
            authors: HashMap::new(),
            created: Vec::new(),
            lines: Vec::new(),
            unchecked: Vec::new(),
        }
    }

    pub fn perform(&mut self, action: &'f Action) -> Going {
        match action {
            Action::Init(init) => self.init(init),
            Action::Begin(it) => {
                self.did(format!("{} begins a transaction, and sends nothing", it.by))
            }
            Action::Send(send) => self.send(send, &self.records(send), &send.offset).map(drop),
            Action::SendOffsets(send) => self.send_offsets(send),
            Action::Commit(end) => self.end(end, sim_core::Outcome::Commit),
            Action::Abort(end) => self.end(end, sim_core::Outcome::Abort),
            Action::Retry(retry) => self.retry(retry),
            Action::Deliver(deliver) => self.deliver(deliver),
            Action::TimeOut(it) => self.time_out(&it.by),
            Action::Poll(poll) => self.poll(poll),
            Action::Rewind(it) => self.rewind(&it.by),
            Action::CommitOffsets(commit) => self.commit_offsets(commit),
            Action::Join(join) => self.join(join),
            Action::Leave(it) => self.leave(&it.by),
            Action::DeleteRecords(delete) => self.delete_records(delete),
            Action::Wait(span) => self.wait(*span),
            Action::Expect(expect) => self.expect(expect),
            Action::Control(command) => self.control(command),
        }
    }

    fn wait(&mut self, span: Span) -> Going {
        self.client.target.sleep(span.0);
        self.did(format!("time passes: {span}"))
    }

    pub fn control(&mut self, command: &sim_core::Command) -> Going {
        let command = rewrite_names(command, |kind, name| self.names.real(kind, name));
        match self.client.target.control(command) {
            Ok(sim_core::Answer::Done { message }) => self.did(format!("control: {message}")),
            Ok(sim_core::Answer::Explanations { explanations }) => explanations
                .into_iter()
                .try_for_each(|it| self.did(format!("explain: {}", it.text))),
            Ok(other) => self.did(format!("control: {}", serde_json::json!(other))),
            Err(why) => Err(Stop::mismatch("a control command", "that it takes effect", why)),
        }
    }

    pub fn did(&mut self, text: String) -> Going {
        self.lines.push(Line { kind: LineKind::Did, text });
        Ok(())
    }

    pub fn confirm(&mut self, text: String) -> Going {
        self.lines.push(Line { kind: LineKind::Held, text });
        Ok(())
    }

    pub fn leave_unchecked(&mut self, text: String) {
        self.unchecked.push(text.clone());
        self.lines.push(Line { kind: LineKind::Unchecked, text });
    }

    /// Repeats `attempt` until it is satisfied or `limit` has passed, and gives its last value.
    pub fn eventually<T>(
        &mut self,
        limit: Duration,
        mut attempt: impl FnMut(&mut Self) -> Going<(bool, T)>,
    ) -> Going<T> {
        let started = self.client.target.now();
        loop {
            let (is_satisfied, value) = attempt(self)?;
            let waited = self.client.target.now().since(started);
            if is_satisfied || waited >= limit {
                return Ok(value);
            }
            self.client.target.sleep((waited / 8).max(Duration::from_millis(2)));
        }
    }

    pub fn protocol(&self, actor: &str) -> Protocol {
        self.file.actors[actor].protocol.unwrap_or(self.client.protocol)
    }

    fn sender(&self, name: &'f str, error: &Expected<ErrorName>) -> Sender<'f> {
        let protocol = self.protocol(name);
        Sender { name, protocol, expects: error.under(protocol).copied() }
    }

    /// The broker's name for an actor's transactional id.
    pub fn transactional_id(&self, actor: &str) -> Option<String> {
        let id = self.file.actors[actor].transactional_id.as_ref()?;
        Some(self.names.real(Kind::TransactionalId, id))
    }

    /// Holds a request's result against the error that was expected. `None` means that it came.
    fn judge<T>(&mut self, what: &str, by: Sender, result: Result<T, Trouble>) -> Going<Option<T>> {
        match (result, by.expects) {
            (Ok(value), None) => Ok(Some(value)),
            (Ok(_), Some(error)) => Err(Stop::mismatch(what, error, "success")),
            (Err(trouble), Some(error)) if trouble.error() == Some(error) => {
                self.confirm(format!("{what}: {trouble}")).map(|()| None)
            }
            (Err(trouble @ Trouble::Refused { .. }), expected) => {
                let expected = expected.map_or("success".to_owned(), |error| error.to_string());
                Err(Stop::mismatch(what, expected, trouble))
            }
            (Err(trouble), _) => Err(trouble.into()),
        }
    }

    fn finish_step(&mut self, step: &Step, at: Duration, is_reachable: bool) -> StepReport {
        let snapshot = self.client.target.snapshot();
        let sights =
            self.consumers.values().filter(|it| self.file.polls(it.name)).map(|it| Sight {
                actor: it.name.to_owned(),
                isolation: it.isolation,
                earlier: it.seen.len().saturating_sub(Sight::MAX_VALUES),
                sees: it.seen[it.seen.len().saturating_sub(Sight::MAX_VALUES)..].to_vec(),
            });
        StepReport {
            title: step.title.clone(),
            say: step.say.clone(),
            at_ms: at.as_millis() as u64,
            consumers: sights.collect(),
            lines: std::mem::take(&mut self.lines),
            partitions: if is_reachable { self.pictures(snapshot.as_ref()) } else { Vec::new() },
            last_event: snapshot
                .as_ref()
                .and_then(|it| it.history.events.last())
                .map_or(0, |it| it.seq),
            explanations: snapshot.map(|it| it.explanations).unwrap_or_default(),
        }
    }
}

impl Stop {
    pub fn mismatch(what: impl Display, expected: impl Display, actual: impl Display) -> Self {
        Self::Mismatch {
            what: what.to_string(),
            expected: expected.to_string(),
            actual: actual.to_string(),
        }
    }
}

impl From<Trouble> for Stop {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Unsupported(_) => Self::Skip(trouble.to_string()),
            _ => Self::Broken(trouble.to_string()),
        }
    }
}
