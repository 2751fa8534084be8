//! The interpreter. It is the same for every target.

mod consume;
mod expect;
mod observe;
mod picture;
mod produce;
mod stage;
mod state;

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use sim_core::Span;

pub(crate) use self::expect::Facts;
pub(crate) use self::observe::Staged;
pub(crate) use self::state::{Going, Run, Stop};
use crate::client::Client;
use crate::format::Action;
use crate::names::{Names, rewrite_names};
use crate::report::{Conclusion, Report};
use crate::script::Script;
use crate::target::{InProcess, Remote, Target};

/// What the names that a run makes on another broker begin with.
pub const DEFAULT_PREFIX: &str = "fencepost-";

/// Decides how each action comes about. By default all are scripted.
pub(crate) trait Director {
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

struct Scripted;

impl Director for Scripted {}

/// How a scenario is to be run.
#[derive(Default)]
pub struct Options<'a> {
    pub names: Names,
    /// Stop after this many steps.
    pub until: Option<usize>,
    /// Also keep the events and explanations that the page's player needs.
    pub is_for_page: bool,
    /// Once set, the story ends before its next action.
    pub interrupted: Option<&'a AtomicBool>,
    /// Called after each step, with the report so far.
    pub on_step: Option<&'a mut dyn FnMut(&Report)>,
}

pub fn rehearse(script: &Script) -> Report {
    in_process(script, Options { is_for_page: true, ..Options::default() }).0
}

/// Also gives the cluster as the story left it, unless it broke down.
pub fn in_process(script: &Script, options: Options) -> (Report, Option<InProcess>) {
    match InProcess::new(script.config.clone()) {
        Ok(mut cluster) => {
            let report = on(script, &mut cluster, &mut Scripted, options);
            (report, cluster.breakdown().is_none().then_some(cluster))
        }
        Err(error) => (Report::new(script, broken(error)), None),
    }
}

pub fn on_brokers(script: &Script, bootstrap: &str, prefix: &str, mut options: Options) -> Report {
    if script.file.needs_control() {
        let reason = "it needs control of the cluster, so it runs only in process".to_owned();
        return Report::new(script, Conclusion::Skipped { reason });
    }
    options.names.prefix = format!("{prefix}{:012x}-", RandomState::new().hash_one(()) >> 16);
    on(script, &mut Remote::new(bootstrap, None), &mut Scripted, options)
}

pub(crate) fn on(
    script: &Script,
    target: &mut dyn Target,
    director: &mut dyn Director,
    mut options: Options,
) -> Report {
    let client = match Client::connect(target) {
        Ok(client) => client,
        Err(trouble) => return Report::new(script, broken(trouble)),
    };
    let mut report = Report::new(script, Conclusion::Passed);
    report.transaction_version = Some(client.protocol.number());
    let mut run = Run::new(&script.file, client, std::mem::take(&mut options.names));
    tell(script, &mut run, director, &mut options, &mut report);
    let inside = run.client.target.inside().filter(|_| options.is_for_page);
    report.history = inside.and_then(|it| it.look(|cluster| cluster.history()).ok());
    if !run.client.target.is_ours() {
        run.clean_up();
    }
    report.cast = run.cast();
    report.unchecked = run.unchecked;
    report
}

fn tell<'f>(
    script: &'f Script,
    run: &mut Run<'f>,
    director: &mut dyn Director,
    options: &mut Options,
    report: &mut Report,
) {
    let steps = &script.file.steps;
    let conclude = |run: &Run, result: Going, step: usize, span: &Range<usize>| match (
        run.client.target.breakdown(),
        result,
    ) {
        (Some(cause), _) => Err(broken(cause)),
        (_, Ok(())) => Ok(()),
        (_, Err(Stop::Mismatch { what, expected, actual })) => {
            let at = script.source.position(span);
            Err(Conclusion::Failed { step, at, what, expected, actual })
        }
        (_, Err(Stop::Skip(reason))) => Err(Conclusion::Skipped { reason }),
        (_, Err(Stop::Broken(reason))) => Err(broken(reason)),
    };
    let ready = run.check_broker().and_then(|()| director.set_up(run));
    if let Err(verdict) = conclude(run, ready, 1, &steps[0].actions[0].span) {
        return report.verdict = verdict;
    }
    let timed = steps.iter().zip(script.file.playback_times());
    for (number, (step, at)) in (1..).zip(timed).take(options.until.unwrap_or(usize::MAX)) {
        let result = step.actions.iter().enumerate().try_for_each(|(index, action)| {
            if options.interrupted.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                return Err(broken("interrupted"));
            }
            let is_last = number == steps.len() && index + 1 == step.actions.len();
            let result = (director.perform(run, action))
                .and_then(|()| if is_last { director.conclude(run) } else { Ok(()) });
            conclude(run, result, number, &action.span)
        });
        report.verdict = result.err().unwrap_or(Conclusion::Passed);
        let is_reachable = !matches!(report.verdict, Conclusion::Error { .. });
        report.steps.push(run.finish_step(step, at, is_reachable, options.is_for_page));
        options.on_step.iter_mut().for_each(|on_step| on_step(report));
        if report.verdict != Conclusion::Passed {
            break;
        }
    }
}

fn broken(reason: impl ToString) -> Conclusion {
    Conclusion::Error { reason: reason.to_string() }
}

impl<'f> Run<'f> {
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
            Action::Poll(poll) => self.poll(poll).map(drop),
            Action::Rewind(it) => self.rewind(&it.by),
            Action::CommitOffsets(commit) => self.commit_offsets(commit),
            Action::Join(join) => self.join(join),
            Action::Crash(it) => it.by.iter().try_for_each(|by| self.crash(by)),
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
}
