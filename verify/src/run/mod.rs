//! One run of the app: feed a wave, wait until the app is at rest, feed the next.

mod faults;
mod progress;
mod rest;
mod stage;

use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use sim_core::{Command, Outcome};

pub use self::rest::Pace;
use self::rest::Rest;
use self::stage::Stage;
use crate::cases::{Harm, Point};
use crate::setup::Setup;
use crate::trace::{Finished, Offsets};
use crate::workload::{Records, Wave};

/// How often in a row the app may be restarted without committing anything new.
const FRUITLESS_RESTARTS: usize = 5;
const STALLS: usize = 2;

/// What to do in a run.
pub struct Script<'a> {
    pub waves: Vec<Wave>,
    pub pace: Pace,
    /// What `{instance}` stands for at first.
    pub instance: usize,
    /// None for a fault-free run, in which the app may neither fail nor stall.
    pub trial: Option<Trial<'a>>,
}

pub struct Trial<'a> {
    pub fault: Option<Injection>,
    /// Whether an output lacks something, and so may not be finished.
    pub is_incomplete: &'a dyn Fn(&Records) -> bool,
}

#[derive(Clone)]
pub struct Injection {
    /// The name of its rule.
    pub name: &'static str,
    pub point: Point,
    pub harm: Harm,
    /// The rule is added just before this wave is fed.
    pub wave: usize,
    /// The output topic whose writes and commits count.
    pub topic: String,
    /// The version of TxnOffsetCommit that the app uses.
    pub offsets_version: i16,
}

struct Run<'a> {
    script: Script<'a>,
    stage: Stage<'a>,
    began: Instant,
    fed: usize,
    /// The fault whose rule is waiting for its request.
    armed: Option<Injection>,
    struck: Option<Offsets>,
    milestones: Vec<usize>,
    /// The committed offsets at the last restart, and how many restarts have found them so.
    restarts: (Offsets, usize),
    stalls: usize,
}

/// Runs the app once. An error means that the cluster could not be started or read.
pub fn run<'a>(setup: &'a Setup, script: Script<'a>) -> anyhow::Result<Finished> {
    let mut run = Run {
        script,
        stage: Stage::new(setup)?,
        began: Instant::now(),
        fed: 0,
        armed: None,
        struck: None,
        milestones: Vec::new(),
        restarts: Default::default(),
        stalls: 0,
    };
    let failure = run.play().err().map(|error| format!("{error:#}"));
    run.finish(failure)
}

impl Run<'_> {
    fn play(&mut self) -> anyhow::Result<()> {
        if self.script.pace.starts_at_latest {
            self.stage.add_instance(self.script.instance)?;
            self.await_rest(Rest::Listening)?;
            self.feed()?;
        } else {
            self.feed()?;
            self.stage.add_instance(self.script.instance)?;
        }
        loop {
            self.await_rest(Rest::Wave)?;
            self.milestones.push(self.stage.progress.outputs);
            if self.fed == self.script.waves.len() {
                break;
            }
            self.feed()?;
        }
        self.await_rest(Rest::End)?;
        self.await_missing_output()
    }

    fn feed(&mut self) -> anyhow::Result<()> {
        let fault = self.script.trial.as_ref().and_then(|trial| trial.fault.clone());
        if let Some(fault) = fault.filter(|fault| fault.wave == self.fed) {
            self.stage.command(faults::rule(&fault))?;
            self.armed = Some(fault);
        }
        let wave = self.script.waves[self.fed].clone();
        for (records, outcome) in wave.into_iter().filter(|(records, _)| !records.is_empty()) {
            let kind = if outcome == Some(Outcome::Abort) { "aborted" } else { "input" };
            self.stage.trace.note(format!("{} {kind} records arrive", records.len()));
            self.stage.command(Command::Feed { records, outcome })?;
        }
        self.fed += 1;
        Ok(())
    }

    /// Extra output is final, but missing output may only be late, or wait for a restart.
    fn await_missing_output(&mut self) -> anyhow::Result<()> {
        let Some(is_incomplete) = self.script.trial.as_ref().map(|trial| trial.is_incomplete)
        else {
            return Ok(());
        };
        if is_incomplete(&self.stage.output()?) {
            self.await_rest(Rest::Beyond)?;
        }
        if is_incomplete(&self.stage.output()?) && !self.stage.progress.is_covered() {
            self.restart("output is missing, so the app is restarted")?;
            self.await_rest(Rest::Beyond)?;
        }
        Ok(())
    }

    fn await_rest(&mut self, rest: Rest) -> anyhow::Result<()> {
        loop {
            self.tick()?;
            if let Some(fault) = self.armed.take_if(|_| self.stage.trace.fault().is_some()) {
                self.struck = Some(self.stage.progress.committed.clone());
                self.strike(&fault)?;
                self.stage.progress.stir();
            } else if self.is_at(rest) {
                return Ok(());
            } else if !self.stage.worker().is_running() {
                if self.has_work_left(rest) {
                    self.restart("the app is started again")?;
                }
            } else if self.is_stalled() {
                self.stalls += 1;
                ensure!(self.script.trial.is_some() && self.stalls <= STALLS, self.stall());
                self.restart("the app is stuck, so it is restarted")?;
            }
        }
    }

    /// Waits for `done`, but no longer than `limit`.
    fn wait(&mut self, limit: Duration, done: impl Fn(&Stage) -> bool) -> anyhow::Result<()> {
        let began = Instant::now();
        while began.elapsed() < limit && !done(&self.stage) {
            self.tick()?;
        }
        Ok(())
    }

    fn tick(&mut self) -> anyhow::Result<()> {
        self.stage.tick()?;
        let fault_free = self.script.trial.is_none();
        for instance in &mut self.stage.supervisor.instances {
            let Some(status) = instance.reap() else {
                continue;
            };
            self.stage.trace.note(format!("the app ends by itself ({status})"));
            if fault_free && self.stage.progress.client(instance.process).is_none() {
                bail!("the app ended before it connected ({status})");
            }
            if fault_free && !status.success() {
                bail!("the app failed with no fault injected ({status})");
            }
        }
        if fault_free && self.stage.progress.skipped_input && !self.script.pace.starts_at_latest {
            bail!("the app skipped the input that was there when it started");
        }
        let limit = self.script.pace.limit;
        let spelled = humantime::format_duration(Duration::from_millis(limit.as_millis() as u64));
        ensure!(self.began.elapsed() < limit, "after {spelled}, {}", self.stall());
        Ok(())
    }

    /// Exiting on an error is a correct strategy, so we do what a supervisor would.
    fn restart(&mut self, note: &str) -> anyhow::Result<()> {
        if self.restarts.0 != self.stage.progress.committed {
            self.restarts = (self.stage.progress.committed.clone(), 0);
        }
        self.restarts.1 += 1;
        if self.restarts.1 > FRUITLESS_RESTARTS {
            bail!("the app was restarted {FRUITLESS_RESTARTS} times and got no further");
        }
        self.stage.trace.note(note);
        self.stage.restart()
    }

    fn finish(mut self, failure: Option<String>) -> anyhow::Result<Finished> {
        let (covered, one_short) =
            (self.stage.progress.is_covered(), self.stage.progress.is_one_short());
        // This aborts what is still open, which would hide the committed output behind it.
        (0..self.stage.supervisor.instances.len()).for_each(|instance| self.stage.kill(instance));
        let log = self
            .stage
            .supervisor
            .instances
            .last()
            .map(|instance| instance.log_tail())
            .transpose()?;
        Ok(Finished {
            failure,
            output: self.stage.output()?,
            history: Some(self.stage.inspect(|cluster| cluster.history())?),
            milestones: self.milestones,
            covered,
            one_short,
            struck: self.struck,
            skipped_input: self.stage.progress.skipped_input,
            connected: self.stage.progress.client(0).is_some(),
            fetched: self.stage.progress.client(0).is_some_and(|it| it.first_fetch.is_some()),
            longest_silence: self.stage.progress.longest_silence,
            committed: self.stage.progress.committed,
            duration: self.began.elapsed(),
            trace: self.stage.trace,
            log: log.unwrap_or_default(),
        })
    }
}
