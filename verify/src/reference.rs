//! The runs with no fault, which teach us the app's output and its pace. They have no aborted
//! input either, or the bug of an app that reads it would become the expected output.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::diagnosis::Habits;
use crate::judge::Judge;
use crate::run::{Pace, Script, run};
use crate::setup::Setup;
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
    milestones: Vec::new(),
    starts_at_latest: false,
};

pub struct Reference {
    /// The run that was fed in waves, as the cases are.
    pub run: Finished,
    pub pace: Pace,
    pub habits: Habits,
}

/// The outputs of all fault-free runs so far, and the comparison on which they agree.
pub struct Baseline {
    pub judge: Judge,
    pub outputs: Vec<Records>,
    /// When the latest extra run began.
    pub rechecked: Option<Instant>,
}

/// Why the app cannot be judged.
pub struct Unfit {
    pub reason: String,
    pub run: Option<Box<Finished>>,
}

impl From<anyhow::Error> for Unfit {
    fn from(error: anyhow::Error) -> Self {
        Self { reason: format!("{error:#}"), run: None }
    }
}

/// Runs the app twice, fed at once and then in waves. Fed alike, an aggregate could give the same
/// records both times, and others later.
pub fn learn(setup: &Setup) -> Result<(Reference, Baseline), Unfit> {
    let mut pace = FIRST_PACE;
    let crowding = crowding().unwrap_or(1);
    pace.connect = setup.timeout.unwrap_or(pace.connect * crowding);
    pace.limit = setup.timeout.unwrap_or(pace.limit * crowding);
    let at_once = |pace: &Pace| fault_free(setup, setup.workload.at_once(), pace, 1);
    let first = match at_once(&pace) {
        Err(Unfit { run: Some(run), .. }) if run.skipped_input => {
            pace.starts_at_latest = true;
            at_once(&pace)
        }
        other => other,
    }?;

    let in_waves = |pace: &Pace| {
        let second = fault_free(setup, setup.workload.in_waves(), pace, 0)?;
        let outputs = vec![first.output.clone(), second.output.clone()];
        match judge(setup, &Habits::of(&[&first]), &outputs) {
            Ok(judge) => Ok((second, Baseline { judge, outputs, rechecked: None })),
            Err(reason) => Err(Unfit { reason, run: Some(Box::new(second)) }),
        }
    };
    let mut brisk = measured(setup, &pace, &first);
    // We may have been too hasty for a busy machine.
    let generous = Pace { limit: brisk.limit, ..pace };
    let (second, baseline) = in_waves(&brisk).or_else(|_| in_waves(&generous))?;
    brisk.patience = brisk.patience.max(second.longest_silence * 2);
    brisk.settle = Duration::from_millis(400);
    let habits = Habits::of(&[&first, &second]);
    brisk.milestones = second.milestones.clone();
    Ok((Reference { run: second, pace: brisk, habits }, baseline))
}

impl Baseline {
    /// Runs the app with no fault once more, before a difference is held against it. Two runs can
    /// agree on what later changes: the minute, an input offset, the order of partitions.
    pub fn recheck(&self, setup: &Setup, reference: &Reference) -> Result<Self, String> {
        let began = Instant::now();
        let limit = setup.timeout.unwrap_or(reference.pace.limit * 3);
        // Without milestones, an app whose offsets lag is waited for in every step, so keep those
        // short, and leave the patience to the end.
        let pace = Pace {
            settle: reference.pace.patience,
            milestones: vec![0; setup.workload.rearranged().len() - 1],
            limit,
            ..reference.pace.clone()
        };
        let third = fault_free(setup, setup.workload.rearranged(), &pace, 1);
        let outputs = [&self.outputs[..], &[third.map_err(|unfit| unfit.reason)?.output]].concat();
        let judge = judge(setup, &reference.habits, &outputs)?;
        Ok(Self { judge, outputs, rechecked: Some(began) })
    }
}

/// How many times longer than usual to wait, on a system that tells its load.
fn crowding() -> Option<u32> {
    /// The usual limits are enough with this many tasks waiting for each core.
    const TASKS_PER_CORE: usize = 4;
    let load: usize = fs::read_to_string("/proc/loadavg").ok()?.split('.').next()?.parse().ok()?;
    let cores = thread::available_parallelism().ok()?.get();
    Some(1 + (load / cores / TASKS_PER_CORE).min(9) as u32)
}

fn judge(setup: &Setup, habits: &Habits, outputs: &[Records]) -> Result<Judge, String> {
    Judge::learn(&setup.outputs, outputs, &setup.ignored, habits.has_state_stores())
}

/// `instance` differs between runs, so that an output that names it is seen to vary.
fn fault_free(
    setup: &Setup,
    waves: Vec<Wave>,
    pace: &Pace,
    instance: usize,
) -> Result<Finished, Unfit> {
    let mut finished = run(setup, Script { waves, pace: pace.clone(), instance, trial: None })?;
    let silent = finished.output.is_empty().then(|| "the app committed no output".to_owned());
    let Some(failure) = finished.failure.take().or(silent) else {
        return Ok(finished);
    };
    let reason =
        [failure].into_iter().chain(hints(setup, &finished)).collect::<Vec<_>>().join(". ");
    Err(Unfit { reason, run: Some(Box::new(finished)) })
}

/// The usual reasons for an app that connects and writes nothing.
fn hints(setup: &Setup, finished: &Finished) -> Option<String> {
    if !finished.connected || !finished.output.is_empty() {
        return None;
    }
    let habits = Habits::of(&[finished]);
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
        (finished.fetched && setup.workload.is_generated).then(|| hint.to_owned())
    }
}

fn measured(setup: &Setup, pace: &Pace, first: &Finished) -> Pace {
    let silence = first.longest_silence * 2;
    let whole_seconds = Duration::from_secs(first.duration.as_secs());
    Pace {
        settle: silence.max(Duration::from_millis(400)),
        patience: silence.max(Duration::from_millis(1500)),
        stall: silence.max(Duration::from_secs(15)),
        // Cases that run side by side slow each other down.
        connect: pace.connect.max(whole_seconds * 5),
        limit: setup.timeout.unwrap_or(pace.limit.max(whole_seconds * 15)),
        ..pace.clone()
    }
}
