//! The runs with no fault, which teach us the app's output and its pace. They have no aborted
//! input either, or the bug of an app that reads it would become the expected output.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::diagnosis::Habits;
use crate::judge::{Judge, Terms};
use crate::run::{self, Pace, SETTLE};
use crate::schedule::Input;
use crate::setup::{Guarantee, Setup};
use crate::trace::Finished;
use crate::workload::{Records, Wave};

/// Until we know the app, we are generous.
const FIRST_PACE: Pace = Pace {
    settle: Duration::from_secs(1),
    patience: Duration::from_secs(8),
    // Kafka Streams holds results back for 30 seconds unless it is exactly-once.
    stall: Duration::from_secs(35),
    connect: Duration::from_secs(60),
    limit: Duration::from_secs(120),
    starts_at_latest: false,
    uncommitted_topics: BTreeSet::new(),
};

/// How much longer than for the short input an app may take for another, or that is not used.
const EXTRA_TIME: Duration = Duration::from_secs(30);

pub struct Reference {
    pub pace: Pace,
    pub habits: Habits,
    /// That of the short input.
    pub baseline: Baseline,
    /// What the first cluster that stopped on a bug of ours said. Then nothing is judged.
    pub crash: OnceLock<String>,
}

/// The outputs of all fault-free runs with one input, and the comparison on which they agree.
#[derive(Clone)]
pub struct Baseline {
    input: Input,
    pub run: Arc<Finished>,
    pub judge: Judge,
    pub outputs: Vec<Records>,
    /// When the latest extra run began.
    pub rechecked: Option<Instant>,
    pub is_order_checked: bool,
}

/// Why the app cannot be judged.
pub struct Unfit {
    pub reason: String,
    /// The cluster stopped on a bug of ours.
    is_crash: bool,
    pub run: Option<Box<Finished>>,
}

impl From<anyhow::Error> for Unfit {
    fn from(error: anyhow::Error) -> Self {
        let is_crash = matches!(error.downcast_ref(), Some(server::Error::Crashed(_)));
        Self { reason: format!("{error:#}"), is_crash, run: None }
    }
}

/// Runs the app twice, fed at once and then in waves. Fed alike, an aggregate could give the same
/// records both times, and others later.
pub fn learn(setup: &Setup) -> Result<Reference, Unfit> {
    let (mut pace, workload) = (FIRST_PACE, setup.source.workload(Input::Short));
    pace.connect = setup.timeout.unwrap_or(pace.connect * crowding());
    pace.limit = setup.timeout.unwrap_or(pace.limit * crowding());
    let at_once = |pace: &Pace| fault_free(setup, workload.at_once(), pace, 1);
    let first = match at_once(&pace) {
        Err(Unfit { run: Some(run), .. }) if run.skipped_input => {
            pace.starts_at_latest = true;
            at_once(&pace)
        }
        other => other,
    }?;
    pace.uncommitted_topics = first.uncommitted_topics.clone();

    let in_waves = |pace: &Pace| {
        let second = fault_free(setup, workload.in_waves(), pace, 0)?;
        let outputs = vec![first.output.clone(), second.output.clone()];
        match Judge::learn(terms(setup, &Habits::of(&[&first])), &outputs) {
            Ok(judge) => Ok((second, judge, outputs)),
            Err(reason) => Err(Unfit { reason, is_crash: false, run: Some(Box::new(second)) }),
        }
    };
    let mut brisk = measured(setup, &pace, &first);
    // We may have been too hasty for a busy machine.
    let generous = Pace { limit: brisk.limit, ..pace };
    let (second, judge, outputs) = in_waves(&brisk)
        .or_else(|unfit| if unfit.is_crash { Err(unfit) } else { in_waves(&generous) })?;
    brisk.patience = brisk.patience.max(second.longest_silence * 2);
    brisk.settle = SETTLE;
    let habits = Habits::of(&[&first, &second]);
    Ok(Reference {
        pace: brisk,
        habits,
        crash: OnceLock::new(),
        baseline: Baseline::new(Input::Short, second, judge, outputs),
    })
}

impl Reference {
    /// Every failure of a run passes here, so that a crash is never retried or taken for less.
    pub fn reason(&self, unfit: Unfit) -> String {
        if unfit.is_crash {
            self.crash.get_or_init(|| unfit.reason.clone());
        }
        unfit.reason
    }

    /// One run is enough to pass an app. More follow only if there is a difference to check.
    /// The error says why this input cannot be used.
    pub fn baseline_of(&self, setup: &Setup, input: Input) -> Result<Baseline, String> {
        let short = &self.baseline;
        let limit = setup.timeout.unwrap_or(short.run.duration + EXTRA_TIME * crowding());
        let pace = Pace { settle: self.pace.patience, limit, ..self.pace.clone() };
        let run = fault_free(setup, setup.source.workload(input).at_once(), &pace, 1);
        let run = run.map_err(|unfit| self.reason(unfit))?;
        let is_copied = !setup.source.is_generated() && run.input.len() > short.run.input.len();
        if is_copied && short.judge.compare(&run.output).is_empty() {
            return Err("the app drops copies of the --records".to_owned());
        }
        let (judge, outputs) =
            (short.judge.expecting(run.output.clone()), vec![run.output.clone()]);
        Ok(Baseline::new(input, run, judge, outputs))
    }

    /// Runs the app with no fault again, before a difference is held against it. Two runs can
    /// agree on what later changes: the minute, an input offset, the order of partitions.
    ///
    /// With `order`, the partitions are also fed one by one, in both directions. That reorders
    /// every key whose input comes from several of them.
    pub fn recheck(
        &self,
        setup: &Setup,
        known: &Baseline,
        order: bool,
    ) -> Result<Baseline, String> {
        let (mut baseline, workload) = (known.clone(), setup.source.workload(known.input));
        baseline.rechecked = Some(Instant::now());
        let limit = setup.timeout.unwrap_or(self.pace.limit * 3);
        let pace = Pace { settle: self.pace.patience, limit, ..self.pace.clone() };
        let output = |waves| {
            fault_free(setup, waves, &pace, 1)
                .map(|run| run.output)
                .map_err(|unfit| self.reason(unfit))
        };
        if order {
            let backwards = workload.by_partition().into_iter().rev().collect();
            for waves in [workload.by_partition(), backwards] {
                baseline.judge.doubt_order(&output(waves)?);
            }
            baseline.is_order_checked = true;
            return Ok(baseline);
        }
        if baseline.outputs.len() == 1 {
            baseline.outputs.push(output(workload.in_few_waves())?);
        }
        baseline.outputs.push(output(workload.rearranged())?);
        baseline.judge = Judge::learn(terms(setup, &self.habits), &baseline.outputs)?;
        baseline.is_order_checked = false;
        Ok(baseline)
    }
}

impl Baseline {
    fn new(input: Input, run: Finished, judge: Judge, outputs: Vec<Records>) -> Self {
        Self { input, run: Arc::new(run), judge, outputs, rechecked: None, is_order_checked: false }
    }
}

/// How many times longer than usual to wait, on a system that tells its load.
fn crowding() -> u32 {
    /// The usual limits are enough with this many tasks waiting for each core.
    const TASKS_PER_CORE: usize = 4;
    let load = fs::read_to_string("/proc/loadavg").ok();
    let load: usize = load.and_then(|text| text.split('.').next()?.parse().ok()).unwrap_or(0);
    let cores = thread::available_parallelism().map_or(1, usize::from);
    1 + (load / cores / TASKS_PER_CORE).min(9) as u32
}

fn terms(setup: &Setup, habits: &Habits) -> Terms {
    Terms {
        topics: setup.outputs.iter().map(|(topic, _)| topic.clone()).collect(),
        ignored: setup.ignored.clone(),
        ordered: !setup.unordered && setup.guarantee == Guarantee::ExactlyOnce,
        merges_updates: habits.has_state_stores(),
    }
}

/// `instance` differs between runs, so that an output that names it is seen to vary.
fn fault_free(
    setup: &Setup,
    waves: Vec<Wave>,
    pace: &Pace,
    instance: usize,
) -> Result<Finished, Unfit> {
    let instance = if setup.instances == 1 { instance } else { 0 };
    let mut finished = run::fault_free(setup, waves, pace, instance)?;
    let silent = finished.output.is_empty().then(|| "the app committed no output".to_owned());
    let Some(failure) = finished.failure.take().or(silent) else {
        return Ok(finished);
    };
    let warned = finished.trace.warnings().next().map(|it| format!("The cluster warned: {it}"));
    let reasons = [failure].into_iter().chain(warned.or_else(|| hint(setup, &finished)));
    Err(Unfit {
        reason: Vec::from_iter(reasons).join(". "),
        is_crash: false,
        run: Some(Box::new(finished)),
    })
}

/// The usual reasons for an app that connects and does not work.
fn hint(setup: &Setup, finished: &Finished) -> Option<String> {
    let habits = Habits::of(&[finished]);
    if setup.instances > 1 && habits.shares_transactional_id {
        return Some(
            "Its instances fence each other: put {instance} into the transactional.id".to_owned(),
        );
    }
    if !finished.connected || !finished.output.is_empty() {
        return None;
    }
    let list = |topics: BTreeSet<_>| Vec::from_iter(topics).join(", ");
    let reads_input = habits.topics_read.iter().any(|topic| setup.is_input(topic));
    if !reads_input && !habits.topics_read.is_empty() {
        Some(format!("It reads {}, which is not an --input", list(habits.topics_read)))
    } else if habits.transactional_output {
        Some("It wrote output in a transaction that it did not commit".to_owned())
    } else if !habits.topics_written.is_empty() {
        Some(format!("It writes to {}, which is not an --output", list(habits.topics_written)))
    } else {
        let hint = r#"If it needs other input than {"id":N}, pass --records"#;
        (finished.fetched && setup.source.is_generated()).then(|| hint.to_owned())
    }
}

fn measured(setup: &Setup, pace: &Pace, first: &Finished) -> Pace {
    let silence = first.longest_silence * 2;
    let whole_seconds = Duration::from_secs(first.duration.as_secs());
    Pace {
        settle: silence.max(SETTLE),
        patience: silence.max(Duration::from_millis(1500)),
        stall: silence.max(Duration::from_secs(15)),
        // Cases that run side by side slow each other down.
        connect: pace.connect.max(whole_seconds * 5),
        limit: setup.timeout.unwrap_or(pace.limit.max(whole_seconds * 15)),
        ..pace.clone()
    }
}

#[cfg(test)]
impl Reference {
    /// Of a transactional app that nobody has run.
    pub fn blank() -> Self {
        let outputs = vec![Records::new()];
        let judge = Judge::learn(Terms::of("out"), &outputs).unwrap();
        let mut habits = Habits::default();
        (habits.transactional_output, habits.transactional_offsets) = (true, true);
        let baseline = Baseline::new(Input::Short, Finished::default(), judge, outputs);
        Self { pace: FIRST_PACE, habits, baseline, crash: OnceLock::new() }
    }
}
