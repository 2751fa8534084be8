//! `fencepost verify`: is an application exactly-once?
//!
//! [`reference`] runs it with no fault. Then each of the [`cases`] is a [`trial`]: a [`run`] on a
//! fresh cluster, whose committed output the [`judge`] compares with the reference. Only a wrong
//! output is a violation; [`diagnose`] then names its likely [`cause`] from the wire.

mod cases;
mod cause;
mod diagnose;
mod habits;
mod judge;
mod reference;
mod report;
mod run;
mod trial;
mod workload;

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use sim_core::TopicPartition;

pub use self::cases::{CASES, Case};
pub use self::report::{Report, Verdict};
use self::trial::{Bench, Outcome, Tried};
pub use self::workload::Workload;

/// More cases than this mostly show the same mistake again, slowly.
const ENOUGH_FAILURES: usize = 3;

/// The app, its topics, and how to try it. Topics are names with partition counts.
pub struct Setup {
    pub command: Vec<String>,
    pub inputs: Vec<(String, i32)>,
    pub outputs: Vec<(String, i32)>,
    pub other_topics: Vec<(String, i32)>,
    pub workload: Workload,
    /// Output fields that are not compared.
    pub ignored: Vec<String>,
    pub settings: Vec<(String, String)>,
    /// The first broker's port, for an app with a fixed address.
    pub port: Option<u16>,
    pub open_control_port: harness::OpenControlPort,
    pub timeout: Option<Duration>,
    pub cases: Vec<&'static Case>,
    pub jobs: usize,
    pub keep_going: bool,
    /// Our own arguments up to the command, less those that choose cases and reports.
    pub invocation: Vec<String>,
}

impl Setup {
    /// Refuses settings that a cluster would, and gives a warning for each that has no effect.
    pub fn check_settings(&self) -> anyhow::Result<Vec<String>> {
        Ok(run::cluster(self).config()?.1)
    }

    fn is_input(&self, topic: &str) -> bool {
        self.inputs.iter().any(|(name, _)| name == topic)
    }

    fn is_output(&self, topic: &str) -> bool {
        self.outputs.iter().any(|(name, _)| name == topic)
    }

    fn topics(&self) -> impl Iterator<Item = &(String, i32)> {
        self.inputs.iter().chain(&self.outputs).chain(&self.other_topics)
    }

    fn input_partitions(&self) -> impl Iterator<Item = TopicPartition> {
        partitions(&self.inputs)
    }
}

fn partitions(topics: &[(String, i32)]) -> impl Iterator<Item = TopicPartition> {
    topics
        .iter()
        .flat_map(|(topic, count)| (0..*count).map(|n| TopicPartition::new(topic.as_str(), n)))
}

/// `progress` counts cases, and `on_case` is given a line for each as it ends.
pub fn verify(setup: &Setup, progress: &ProgressBar, on_case: impl Fn(String) + Sync) -> Report {
    let began = Instant::now();
    progress.set_message("learning what the app does with no fault");
    let (reference, baseline) = match reference::learn(setup) {
        Ok(learned) => learned,
        Err(unfit) => return Report::unfit(unfit, began.elapsed()),
    };
    let bench =
        Bench { setup, reference, baseline: RwLock::new(baseline), rechecking: Mutex::new(()) };
    let (next, violated, unjudged) = Default::default();
    let [next, violated, unjudged]: [&AtomicUsize; 3] = [&next, &violated, &unjudged];
    let take = || {
        let position = next.fetch_add(1, Ordering::Relaxed);
        let case = *setup.cases.get(position)?;
        let enough = |count: &AtomicUsize| count.load(Ordering::Relaxed) >= ENOUGH_FAILURES;
        if !setup.keep_going && (enough(violated) || enough(unjudged)) {
            let reason = format!("stopped after {ENOUGH_FAILURES} failures; see --keep-going");
            return Some((position, Tried::without_run(case, Outcome::NotRun(reason))));
        }
        progress.set_message(case.name);
        let tried = bench.try_case(case);
        violated
            .fetch_add(matches!(tried.outcome, Outcome::Violated { .. }).into(), Ordering::Relaxed);
        unjudged.fetch_add(matches!(tried.outcome, Outcome::Unjudged(_)).into(), Ordering::Relaxed);
        progress.inc(1);
        on_case(report::progress_line(&tried));
        Some((position, tried))
    };
    let mut tried: Vec<_> = thread::scope(|scope| {
        let work = || scope.spawn(|| std::iter::from_fn(take).collect::<Vec<_>>());
        let workers: Vec<_> = (0..setup.jobs.min(setup.cases.len())).map(|_| work()).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|bug| resume_unwind(bug)))
            .collect()
    });
    tried.sort_by_key(|(position, _)| *position);
    Report::new(bench, tried.into_iter().map(|(_, tried)| tried).collect(), began.elapsed())
}
