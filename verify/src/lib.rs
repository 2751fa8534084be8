//! `fencepost verify`: is an application exactly-once?
//!
//! [`reference`] runs it with no fault. A [`schedule`] says what is done to it in a [`run`] on a
//! fresh cluster, and a [`trial`] has the [`judge`] compare that run's committed output with the
//! reference. Only a wrong output is a violation; the [`diagnosis`] then names its likely cause from
//! the [`trace`]. The [`campaign`] tries the named [`cases`], and then what the [`search`] finds.

mod campaign;
mod cases;
mod diagnosis;
mod evidence;
mod judge;
mod reference;
mod report;
mod run;
mod schedule;
mod search;
mod setup;
mod shrink;
mod trace;
mod trial;
mod workload;

use std::collections::VecDeque;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use self::campaign::{Campaign, Tried, take_batch};
pub use self::cases::{CASES, Case};
pub use self::report::{Report, Verdict};
pub use self::schedule::Schedule;
use self::search::{Coverage, Search};
pub use self::setup::{Guarantee, Setup};
use self::trial::{Bench, Ruling, lock};
pub use self::workload::Source;

/// `progress` counts cases and then the search's seconds. `on_case` is given a line for each case.
pub fn verify(setup: &Setup, progress: &ProgressBar, on_case: impl Fn(String) + Sync) -> Report {
    let began = Instant::now();
    progress.set_length(setup.cases.len() as u64);
    progress.set_prefix("cases");
    progress.set_message("learning what the app does with no fault");
    let reference = match reference::learn(setup) {
        Ok(reference) => reference,
        Err(unfit) => return Report::unfit(setup, unfit, began.elapsed()),
    };
    let on_tried = |tried: &Tried| {
        progress.inc(tried.is_named.into());
        if tried.is_named || tried.attempt.ruling.is_violated() {
            on_case(report::progress_line(tried));
        }
    };
    let campaign = Campaign::new(Bench::new(setup, reference), &on_tried);
    try_cases(&campaign, progress);
    let budget = setup.budget.filter(|budget| !budget.is_zero());
    let coverage = budget.and_then(|budget| search(&campaign, budget, progress));
    Report::new(campaign, coverage, began.elapsed())
}

fn try_cases(campaign: &Campaign, progress: &ProgressBar) {
    let (bench, setup) = (&campaign.bench, campaign.bench.setup);
    let mut cases = VecDeque::from(setup.cases.clone());
    if setup.replay.is_none() {
        cases.iter_mut().for_each(|case| bench.tailor(&mut case.schedule));
    }
    // A few chosen cases are quicker alone, and each then has the input that it is described with.
    let share = if cases.len() < 6 { 1 } else { cases.len().div_ceil(setup.jobs) };
    let queue = Mutex::new(cases);
    let work = || {
        loop {
            let batch = take_batch(&mut lock(&queue), share);
            let Some(first) = batch.first() else { break };
            progress.set_message(first.name.clone());
            let rest = campaign.try_together(batch, None);
            rest.into_iter().rev().for_each(|case| lock(&queue).push_front(case));
        }
    };
    thread::scope(|scope| {
        (0..setup.jobs.min(setup.cases.len())).for_each(|_| _ = scope.spawn(work))
    });
}

/// None if the named cases have settled the verdict.
fn search(campaign: &Campaign, budget: Duration, progress: &ProgressBar) -> Option<Coverage> {
    let bench = &campaign.bench;
    if campaign.has_enough(false)
        || campaign.has_given_up()
        || !lock(&campaign.tried).iter().any(|it| matches!(it.attempt.ruling, Ruling::Held))
    {
        return None;
    }
    let began = Instant::now();
    let search = Mutex::new(Search::new(bench, &lock(&campaign.tried)));
    let work = || {
        while began.elapsed() < budget && !campaign.has_enough(false) {
            let batch = lock(&search).next_batch(bench);
            let rest = campaign.try_together(batch, Some(began + budget));
            lock(&search).put_back(rest);
        }
    };
    progress.set_length(budget.as_secs());
    progress.set_prefix("s of the budget");
    progress.set_message("searching");
    thread::scope(|scope| {
        let workers: Vec<_> = (0..bench.setup.jobs).map(|_| scope.spawn(work)).collect();
        while !workers.iter().all(|worker| worker.is_finished()) {
            progress.set_position(began.elapsed().min(budget).as_secs());
            thread::sleep(Duration::from_millis(100));
        }
    });
    Some(lock(&search).coverage(&lock(&campaign.tried)))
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

    fn crashing_setup() -> Setup {
        let inputs = vec![("in".to_owned(), 1)];
        Setup {
            command: ["sleep", "600"].map(String::from).into(),
            source: Source::generated(&inputs).unwrap(),
            guarantee: Guarantee::ExactlyOnce,
            unordered: false,
            instances: 1,
            replay: None,
            budget: None,
            seed: 0,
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
            cases: CASES.clone(),
            jobs: 1,
            keep_going: false,
            evidence: None,
            invocation: Vec::new(),
        }
    }

    #[track_caller]
    fn assert_names_the_crash(report: &Report) {
        assert_eq!(report.verdict, Verdict::CouldNotJudge);
        assert!(report.to_string().contains("a broken invariant"), "{report}");
    }

    #[test]
    fn a_cluster_that_has_panicked_judges_nothing_and_says_why() {
        assert_names_the_crash(&verify(&crashing_setup(), &ProgressBar::hidden(), drop));
    }

    #[test]
    fn a_panic_in_a_later_run_is_not_retried_or_taken_for_an_unusable_input() {
        for name in ["crash-after-write", "repeated-keys"] {
            let cases = CASES.iter().filter(|case| case.name == name).cloned().collect();
            let setup = Setup { cases, ..crashing_setup() };
            let campaign =
                Campaign::new(Bench::new(&setup, reference::Reference::blank()), &|_| {});
            try_cases(&campaign, &ProgressBar::hidden());
            assert!(campaign.bench.reference.crash.get().is_some());
            assert_names_the_crash(&Report::new(campaign, None, Duration::ZERO));
        }
    }
}
