//! One run of the app: feed a wave, wait until the app is at rest, feed the next.

mod chain;
mod driver;
mod harms;
mod progress;
mod rest;
mod stage;

use std::time::{Duration, Instant};

use self::chain::Chain;
use self::driver::Driver;
use self::progress::Progress;
use self::rest::Rest;
pub use self::rest::{Pace, SETTLE};
use self::stage::Stage;
use crate::schedule::{Episode, Schedule, When};
use crate::setup::Setup;
use crate::trace::Finished;
use crate::workload::{Records, Wave};

/// The most waves that a fault's damage needs to become final.
const FOLLOW_UPS: usize = 2;

/// What a run with faults needs beside its input.
pub struct Trial<'a> {
    pub schedule: &'a Schedule,
    /// The version of TxnOffsetCommit that the app uses.
    pub offsets_version: i16,
    /// Whether an output lacks something, and so may not be finished.
    pub is_incomplete: &'a dyn Fn(&Records) -> bool,
    /// How much longer than usual an idle app is waited for.
    pub idle_wait: Duration,
    /// No episode but the first begins after this.
    pub deadline: Option<Instant>,
}

/// `instance` is what `{instance}` stands for. An error means that the cluster failed.
pub fn fault_free(
    setup: &Setup,
    waves: Vec<Wave>,
    pace: &Pace,
    instance: usize,
) -> anyhow::Result<Finished> {
    let stage = Stage::new(
        setup,
        setup.seed,
        Progress::new(setup, pace.uncommitted_topics.clone()),
        instance,
    )?;
    let (mut driver, mut first_outputs) = (Driver::new(stage, pace.clone(), waves, true), 0);
    let mut play = || {
        driver.open()?;
        driver.await_rest(Rest::Wave)?;
        first_outputs = driver.stage.progress.outputs;
        while !driver.waves.is_empty() {
            driver.feed(1)?;
            driver.await_rest(Rest::Wave)?;
        }
        driver.await_rest(Rest::End)
    };
    let played = play();
    Ok(Finished { first_outputs, ..driver.finish(played)? })
}

pub fn with_faults(
    setup: &Setup,
    waves: Vec<Wave>,
    pace: &Pace,
    trial: &Trial,
) -> anyhow::Result<Finished> {
    let stage = Stage::new(
        setup,
        trial.schedule.seed,
        Progress::new(setup, pace.uncommitted_topics.clone()),
        0,
    )?;
    let (mut driver, mut fired) = (Driver::new(stage, pace.clone(), waves, false), Vec::new());
    driver.idle_wait = trial.idle_wait;
    let played = play(&mut driver, trial, &mut fired);
    Ok(Finished { fired, ..driver.finish(played)? })
}

/// `fired` gets an entry for each episode that begins.
fn play(driver: &mut Driver, trial: &Trial, fired: &mut Vec<usize>) -> anyhow::Result<()> {
    let episodes = &trial.schedule.episodes;
    if episodes.first().is_none_or(|episode| episode.when != When::Start) {
        driver.open()?;
        driver.await_rest(Rest::Wave)?;
    }
    let mut rules = 1;
    for (position, episode) in episodes.iter().enumerate() {
        let room = if episode.when == When::End { 1 } else { 1 + FOLLOW_UPS };
        let is_late = trial.deadline.is_some_and(|deadline| Instant::now() > deadline);
        if position > 0 && (driver.waves.len() < room || is_late || driver.has_been_revived()) {
            break;
        }
        driver.forgive();
        let mut chain = Chain::new(episode, rules, trial.offsets_version);
        rules += episode.faults.len();
        let played = play_episode(driver, episode, &mut chain, position + 1 == episodes.len());
        fired.push(chain.fired());
        played?;
    }
    driver.forgive();
    if episodes.is_empty() {
        driver.feed(1)?;
        driver.await_rest(Rest::Wave)?;
    }
    driver.feed(usize::MAX)?;
    driver.await_rest(Rest::End)?;
    await_missing_output(driver, trial)
}

fn play_episode(
    driver: &mut Driver,
    episode: &Episode,
    chain: &mut Chain,
    is_last: bool,
) -> anyhow::Result<()> {
    if episode.when == When::End {
        feed_all_but_one_record(driver)?;
    }
    chain.arm(&mut driver.stage)?;
    if episode.when == When::Start {
        driver.open()?
    } else {
        driver.feed(1)?
    }
    chain.await_rest(driver)?;
    // A filter may write nothing for a while, and a later fault may need more input.
    let most = if is_last { usize::MAX } else { episode.faults.len() + 1 };
    for _ in 0..most {
        if chain.is_complete() || driver.waves.is_empty() {
            break;
        }
        driver.feed(1 + driver.waves.len() / 8 * usize::from(is_last))?;
        chain.await_rest(driver)?;
    }
    chain.disarm(&mut driver.stage);

    // Skipped input is lost only once a commit passes it, and what a process has got wrong may
    // show only in its next batch. Until then, a restart would heal both.
    let lives_on = episode.faults.last().is_some_and(|fault| !fault.harm.ends_process());
    for follow_up in 0..FOLLOW_UPS {
        let is_final = driver.stage.progress.is_covered() && !(lives_on && follow_up == 0);
        if is_final || driver.waves.len() <= 1 {
            break;
        }
        driver.feed(1)?;
        driver.await_rest(Rest::Wave)?;
    }
    Ok(())
}

fn feed_all_but_one_record(driver: &mut Driver) -> anyhow::Result<()> {
    let parts = driver.waves.iter_mut().flatten().filter(|(_, outcome)| outcome.is_none());
    let last = parts.rev().find_map(|(records, _)| records.pop());
    driver.feed(usize::MAX)?;
    driver.waves.push_back(vec![(last.into_iter().collect(), None)]);
    driver.await_rest(Rest::End)
}

/// Extra output is final, but missing output may only be late, or wait for a restart.
fn await_missing_output(driver: &mut Driver, trial: &Trial) -> anyhow::Result<()> {
    let is_incomplete =
        |driver: &Driver| driver.stage.output().map(|it| (trial.is_incomplete)(&it));
    if is_incomplete(driver)? {
        driver.await_rest(Rest::Beyond)?;
    }
    while !driver.stage.progress.is_covered() && is_incomplete(driver)? {
        let starts = driver.stage.supervisor.starts;
        driver.revive("output is missing, so the app is restarted")?;
        driver.await_rest(Rest::Beyond)?;
        if driver.stage.supervisor.starts > starts {
            break;
        }
    }
    Ok(())
}
