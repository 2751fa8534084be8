//! Making a schedule that shows a violation as small as will still show it.

use crate::schedule::{Injection, Input, Schedule, When};
use crate::trial::{Attempt, Bench};

const MAX_RUNS: usize = 16;

pub fn shrink(bench: &Bench, mut schedule: Schedule, mut attempt: Attempt) -> (Schedule, Attempt) {
    let mut tried = Vec::new();
    while attempt.ruling.is_quick_to_repeat() && tried.len() < MAX_RUNS {
        let Some(smaller) = simpler(&schedule).into_iter().find(|it| !tried.contains(it)) else {
            break;
        };
        tried.push(smaller.clone());
        let again = bench.attempt(&smaller, None, false);
        if again.ruling.is_violated() {
            (schedule, attempt) = (smaller, again);
        }
    }
    (schedule, attempt)
}

/// Each schedule that is one step simpler, the biggest steps first.
fn simpler(schedule: &Schedule) -> Vec<Schedule> {
    let mut all = Vec::new();
    let mut edit = |change: &dyn Fn(&mut Schedule)| {
        let mut edited = schedule.clone();
        change(&mut edited);
        edited.episodes.retain(|episode| !episode.faults.is_empty());
        if edited != *schedule && edited.fault_count() > 0 && !all.contains(&edited) {
            all.push(edited);
        }
    };
    let episodes = || schedule.episodes.iter().enumerate();
    let faults = || episodes().flat_map(|(e, it)| (0..it.faults.len()).map(move |f| (e, f)));
    episodes().for_each(|(e, _)| edit(&|it| it.episodes[e].faults.clear()));
    if schedule.episodes.len() == 1 && schedule.input != Input::Short {
        edit(&|it| it.input = Input::Short);
        edit(&|it| it.input = Input::RepeatedKeys);
    }
    faults().for_each(|(e, f)| edit(&|it| drop(it.episodes[e].faults.remove(f))));
    episodes().for_each(|(e, _)| edit(&|it| it.episodes[e].when = When::Midway));
    let changes: [fn(&mut Injection); 3] =
        [|it| it.repeat /= 2, |it| it.skip = 0, |it| it.instance = 0];
    for change in changes {
        faults().for_each(|(e, f)| edit(&|it| change(&mut it.episodes[e].faults[f])));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cases::CASES;

    #[test]
    fn shrinking_ends_at_one_plain_fault() {
        let episodes = CASES.iter().rev().take(12).flat_map(|it| it.schedule.episodes.clone());
        let mut schedule =
            Schedule { input: Input::Long, episodes: episodes.collect(), ..Schedule::default() };
        while let Some(next) = simpler(&schedule).pop() {
            schedule = next;
        }
        assert_eq!((schedule.fault_count(), schedule.input), (1, Input::Short));
    }
}
