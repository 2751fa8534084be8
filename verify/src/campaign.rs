//! Trying many cases. They share runs, since most of a run is starting and waiting, and only a run
//! that goes wrong is taken apart.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::cases::Case;
use crate::schedule::{Input, Schedule, When};
use crate::shrink::shrink;
use crate::trial::{Attempt, Bench, Doubt, Obstacle, Ruling, lock};

/// More cases than this mostly show the same mistake again, slowly.
const ENOUGH_FAILURES: usize = 3;
/// About as many as the long input has room for.
const CASES_IN_A_RUN: usize = 12;
/// How often a violation is run again, to tell how reliably it shows.
const REPEATS: usize = 2;

pub struct Tried {
    pub case: Case,
    pub attempt: Attempt,
    /// How many of its faults fired.
    pub fired: usize,
    /// Its share of its runs.
    pub duration: Duration,
    /// In how many of how many runs it was violated.
    pub reproduced: (usize, usize),
    /// Whether the user asked for it, by its name or by default. The rest is the search's.
    pub is_named: bool,
}

pub struct Campaign<'a> {
    pub bench: Bench<'a>,
    pub tried: Mutex<Vec<Tried>>,
    on_tried: &'a (dyn Fn(&Tried) + Sync),
}

/// Takes as many cases from the front as can share a run, and at most `most`.
pub fn take_batch(queue: &mut VecDeque<Case>, most: usize) -> Vec<Case> {
    let can_share =
        |it: &Schedule| it.episodes.len() == 1 && !it.aborted_input && it.input != Input::Backlog;
    if queue.front().is_some_and(|case| !can_share(&case.schedule)) {
        return queue.pop_front().into_iter().collect();
    }
    let (mut batch, mut ends) = (Vec::new(), BTreeSet::new());
    for case in std::mem::take(queue) {
        let mut has_room = || {
            let when = case.schedule.episodes[0].when;
            batch.len() < most.min(CASES_IN_A_RUN) && (when == When::Midway || ends.insert(when))
        };
        if can_share(&case.schedule) && has_room() {
            batch.push(case)
        } else {
            queue.push_back(case)
        }
    }
    batch.sort_by_key(|case| case.schedule.episodes[0].when);
    batch
}

impl<'a> Campaign<'a> {
    pub fn new(bench: Bench<'a>, on_tried: &'a (dyn Fn(&Tried) + Sync)) -> Self {
        Self { bench, tried: Mutex::default(), on_tried }
    }

    pub fn violations(&self) -> usize {
        lock(&self.tried).iter().filter(|it| it.attempt.ruling.is_violated()).count()
    }

    /// Tries tailored cases. Those of the search come with its `deadline`, and stop at one
    /// violation. Gives back the cases that there was no room or time for.
    pub fn try_together(&self, cases: Vec<Case>, deadline: Option<Instant>) -> Vec<Case> {
        let is_named = deadline.is_none();
        let mut cases = self.without_the_settled(cases, is_named);
        if cases.len() < 2 || self.bench.baseline(Input::Long).is_err() {
            let rest = cases.split_off(cases.len().min(1));
            cases.into_iter().for_each(|case| self.try_alone(case, is_named));
            return rest;
        }
        let episodes = cases.iter().flat_map(|case| case.schedule.episodes.clone()).collect();
        let mut schedule = Schedule { input: Input::Long, episodes, ..cases[0].schedule.clone() };
        let attempt = self.bench.attempt(&schedule, deadline, false);
        let fired = attempt.run.as_ref().map(|run| run.fired.clone()).unwrap_or_default();
        // Those that the run never got to are neither cleared nor suspected.
        let rest = cases.split_off(if fired.is_empty() { cases.len() } else { fired.len() });
        schedule.episodes.truncate(cases.len());
        if matches!(attempt.ruling, Ruling::Held) {
            let duration =
                attempt.run.as_ref().map_or(Duration::ZERO, |it| it.duration) / fired.len() as u32;
            for (case, fired) in cases.into_iter().zip(fired) {
                if fired < case.schedule.fault_count() && is_named {
                    // Its own run may have the input or the time that this one lacked.
                    self.try_alone(case, is_named);
                } else {
                    self.record(Tried {
                        fired,
                        duration,
                        ..untried(case, attempt.clone(), is_named)
                    });
                }
            }
            return rest;
        }

        let known = self.violations();
        let second_half = cases.split_off(cases.len() / 2);
        for mut half in [cases, second_half] {
            // Taking a run apart goes on past the deadline.
            let deadline = deadline.map(|it| it + Duration::from_secs(3600));
            while !half.is_empty() {
                half = self.try_together(half, deadline);
            }
        }
        let halves_held = self.violations() == known;
        let is_unjudged = matches!(attempt.ruling, Ruling::Unjudged(_));
        if attempt.ruling.is_violated() && halves_held && !self.has_enough(is_named) {
            self.record_found(schedule, attempt);
        } else if attempt.ruling.unexplained().is_some() || (is_unjudged && halves_held) {
            self.record(untried(Case::of("shared", schedule), attempt, false));
        }
        rest
    }

    pub fn has_enough(&self, is_named: bool) -> bool {
        let enough = if is_named { ENOUGH_FAILURES } else { 1 };
        (!self.bench.setup.keep_going && self.violations() >= enough)
            || self.bench.reference.crash.get().is_some()
    }

    /// Whether so many named cases have not finished that no more are run.
    pub fn has_given_up(&self) -> bool {
        let is_stuck = |it: &&Tried| {
            it.is_named
                && matches!(
                    it.attempt.ruling,
                    Ruling::Unjudged(Doubt::Failed(_) | Doubt::Unfinished)
                )
        };
        let stuck = lock(&self.tried).iter().filter(is_stuck).count();
        stuck >= ENOUGH_FAILURES && !self.bench.setup.keep_going
    }

    /// Records the cases that need no run.
    fn without_the_settled(&self, cases: Vec<Case>, is_named: bool) -> Vec<Case> {
        let stops = self.has_enough(is_named) || self.has_given_up();
        let settle = |case: Case| {
            let ruling = match self.bench.obstacle(&case.schedule) {
                Some(obstacle) => Ruling::NotApplicable(obstacle),
                None if stops => Ruling::NotRun("stopped after earlier failures; see --keep-going"),
                None => return Some(case),
            };
            self.record(untried(case, ruling.into(), is_named));
            None
        };
        cases.into_iter().filter_map(settle).collect()
    }

    /// A named case that proves nothing is tried twice, as a busy machine may be to blame.
    fn try_alone(&self, mut case: Case, is_named: bool) {
        let began = Instant::now();
        let mut attempt = self.bench.attempt(&case.schedule, None, false);
        if !is_named && matches!(attempt.ruling, Ruling::NotApplicable(Obstacle::Input(_))) {
            case.schedule.input = Input::Short;
            attempt = self.bench.attempt(&case.schedule, None, false);
        }
        match attempt.ruling {
            Ruling::Unjudged(Doubt::Idle)
                if self.violations() > 0 && !self.bench.setup.keep_going => {}
            Ruling::Unjudged(Doubt::Idle) => {
                attempt = self.bench.attempt(&case.schedule, None, true)
            }
            Ruling::Unjudged(Doubt::Failed(_) | Doubt::Unfinished) if is_named => {
                attempt = self.bench.attempt(&case.schedule, None, false);
            }
            _ => {}
        }
        if attempt.ruling.is_violated() && !is_named {
            return self.record_found(case.schedule, attempt);
        }
        let reproduced = self.reproduce(&case.schedule, &attempt);
        let (fired, duration) = (fired(&case.schedule, &attempt), began.elapsed());
        self.record(Tried { fired, duration, reproduced, ..untried(case, attempt, is_named) });
    }

    fn record_found(&self, schedule: Schedule, attempt: Attempt) {
        let began = Instant::now();
        let (schedule, attempt) = shrink(&self.bench, schedule, attempt);
        let reproduced = self.reproduce(&schedule, &attempt);
        let (fired, duration) = (fired(&schedule, &attempt), began.elapsed());
        self.record(Tried {
            fired,
            duration,
            reproduced,
            ..untried(Case::of("found", schedule), attempt, false)
        });
    }

    /// Only the first violation of a search is worth the time.
    fn reproduce(&self, schedule: &Schedule, attempt: &Attempt) -> (usize, usize) {
        let is_first =
            self.violations() == 0 && self.bench.setup.budget.is_some_and(|it| !it.is_zero());
        let repeats = if is_first && attempt.ruling.is_quick_to_repeat() { REPEATS } else { 0 };
        let again =
            (0..repeats).filter(|_| self.bench.attempt(schedule, None, false).ruling.is_violated());
        (1 + again.count(), 1 + repeats)
    }

    fn record(&self, mut tried: Tried) {
        if matches!(tried.attempt.ruling, Ruling::Held)
            && tried.fired < tried.case.schedule.fault_count()
        {
            tried.attempt.ruling = Ruling::NotApplicable(Obstacle::MomentNeverCame);
        }
        let mut all = lock(&self.tried);
        if !tried.is_named && tried.attempt.ruling.is_violated() {
            let found = all.iter().filter(|it| !it.is_named && it.attempt.ruling.is_violated());
            tried.case.name = format!("found-{}", found.count() + 1);
        }
        (self.on_tried)(&tried);
        all.push(tried);
    }
}

fn untried(case: Case, attempt: Attempt, is_named: bool) -> Tried {
    Tried { case, attempt, fired: 0, duration: Duration::ZERO, reproduced: (0, 0), is_named }
}

fn fired(schedule: &Schedule, attempt: &Attempt) -> usize {
    let by_input = usize::from(schedule.episodes.is_empty());
    attempt.run.as_ref().map_or(0, |run| run.fired.iter().sum::<usize>() + by_input)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cases::CASES;

    #[test]
    fn every_case_gets_into_one_batch_whose_start_and_end_are_its_own() {
        let (mut queue, mut taken) = (VecDeque::from(CASES.clone()), 0);
        while !queue.is_empty() {
            let batch = take_batch(&mut queue, usize::MAX);
            let whens: Vec<_> =
                batch.iter().flat_map(|it| &it.schedule.episodes).map(|it| it.when).collect();
            assert!(whens.iter().skip(1).all(|when| *when != When::Start));
            assert!(whens.iter().rev().skip(1).all(|when| *when != When::End));
            assert!(batch.len() == 1 || batch.iter().all(|it| !it.schedule.aborted_input));
            taken += batch.len();
        }
        assert_eq!(taken, CASES.len());
    }
}
