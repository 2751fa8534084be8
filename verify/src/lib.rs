//! `fencepost verify`: is an application exactly-once?
//!
//! [`reference`] runs it with no fault. Then each of the [`cases`] is a [`trial`]: a [`run`] on a
//! fresh cluster, whose committed output the [`judge`] compares with the reference. Only a wrong
//! output is a violation; the [`diagnosis`] then names its likely cause from the [`trace`].

mod cases;
mod diagnosis;
mod evidence;
mod judge;
mod reference;
mod report;
mod run;
mod setup;
mod trace;
mod trial;
mod workload;

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, RwLock};
use std::thread;
use std::time::Instant;

use indicatif::ProgressBar;

pub use self::cases::{CASES, Case};
pub use self::report::{Report, Verdict};
pub use self::setup::Setup;
use self::trial::{Bench, Ruling, Tried};
pub use self::workload::Workload;

/// More cases than this mostly show the same mistake again, slowly.
const ENOUGH_FAILURES: usize = 3;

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
            return Some((position, Tried::without_run(case, Ruling::NotRun(reason))));
        }
        progress.set_message(case.name);
        let tried = bench.try_case(case);
        violated
            .fetch_add(matches!(tried.ruling, Ruling::Violated { .. }).into(), Ordering::Relaxed);
        unjudged.fetch_add(matches!(tried.ruling, Ruling::Unjudged(_)).into(), Ordering::Relaxed);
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

#[cfg(test)]
mod tests {
    use super::*;

    struct NoPort;

    impl harness::ControlPort for NoPort {
        fn url(&self) -> String {
            String::new()
        }
    }

    #[test]
    fn a_cluster_that_has_panicked_judges_nothing_and_says_why() {
        let inputs = vec![("in".to_owned(), 1)];
        let setup = Setup {
            command: ["sleep", "600"].map(String::from).into(),
            workload: Workload::generated(&inputs).unwrap(),
            inputs,
            open_control_port: |host| {
                host.handle().inspect::<()>(|_| panic!("a broken invariant")).unwrap_err();
                Ok(Box::new(NoPort))
            },
            outputs: Vec::new(),
            other_topics: Vec::new(),
            ignored: Vec::new(),
            settings: Vec::new(),
            port: None,
            timeout: None,
            cases: CASES.iter().collect(),
            jobs: 1,
            keep_going: false,
            evidence: None,
            invocation: Vec::new(),
        };
        let report = verify(&setup, &ProgressBar::hidden(), drop);
        assert_eq!(report.verdict, Verdict::CouldNotJudge);
        assert!(report.to_string().contains("a broken invariant"), "{report}");
    }
}
