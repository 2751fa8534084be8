//! Feeding the app, waiting for it, and restarting it as a supervisor would.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use sim_core::{Command, Outcome};

use super::rest::{Pace, Rest};
use super::stage::Stage;
use crate::trace::{Finished, Offsets};
use crate::workload::{Records, Wave};

/// How often in a row the app may be restarted with no fault and no new commit in between.
const FRUITLESS_RESTARTS: usize = 5;
const STALLS: usize = 2;

pub struct Driver<'a> {
    pub stage: Stage<'a>,
    pub pace: Pace,
    /// What has yet to be fed.
    pub waves: VecDeque<Wave>,
    /// Then the app may neither fail nor stall.
    is_fault_free: bool,
    /// How much longer an idle app is waited for before it is restarted.
    pub idle_wait: Duration,
    /// A fault has closed connections. After that librdkafka may never send its offsets, on Kafka
    /// too, and no app can help it.
    pub is_cut_off: bool,
    client_hung: bool,
    began: Instant,
    deadline: Instant,
    /// The committed offsets at the last restart, and how many restarts have found them so.
    restarts: (Offsets, usize),
    stalls: usize,
    output_while_idle: Option<Records>,
}

impl<'a> Driver<'a> {
    pub fn new(stage: Stage<'a>, pace: Pace, waves: Vec<Wave>, is_fault_free: bool) -> Self {
        Self {
            stage,
            waves: waves.into(),
            is_fault_free,
            idle_wait: Duration::ZERO,
            is_cut_off: false,
            client_hung: false,
            began: Instant::now(),
            deadline: Instant::now() + pace.limit,
            pace,
            restarts: Default::default(),
            stalls: 0,
            output_while_idle: None,
        }
    }

    /// Starts the instances, and feeds the first wave.
    pub fn open(&mut self) -> anyhow::Result<()> {
        if !self.pace.starts_at_latest {
            self.feed(1)?;
        }
        self.stage.serving.clone().into_iter().try_for_each(|it| self.stage.start(it))?;
        if self.pace.starts_at_latest {
            self.await_rest(Rest::Listening)?;
            self.feed(1)?;
        }
        Ok(())
    }

    /// Feeds up to `count` waves as one.
    pub fn feed(&mut self, count: usize) -> anyhow::Result<()> {
        let mut parts: Wave = self.waves.drain(..count.min(self.waves.len())).flatten().collect();
        parts.dedup_by(|later, earlier| {
            let both_plain = later.1.is_none() && earlier.1.is_none();
            both_plain.then(|| earlier.0.append(&mut later.0)).is_some()
        });
        for (records, outcome) in parts.into_iter().filter(|(records, _)| !records.is_empty()) {
            let kind = if outcome == Some(Outcome::Abort) { "aborted" } else { "input" };
            let plural = if records.len() == 1 { " arrives" } else { "s arrive" };
            self.stage.trace.note(format!("{} {kind} record{plural}", records.len()));
            self.stage.command(Command::Feed { records, outcome })?;
            self.stage.progress.stir();
        }
        Ok(())
    }

    /// Gives the app its full time and all its restarts again.
    pub fn forgive(&mut self) {
        (self.deadline, self.restarts.1, self.stalls) = (Instant::now() + self.pace.limit, 0, 0);
    }

    pub fn await_rest(&mut self, rest: Rest) -> anyhow::Result<()> {
        self.await_rest_or(rest, |_| false)
    }

    pub fn await_rest_or(&mut self, rest: Rest, stop: fn(&Stage) -> bool) -> anyhow::Result<()> {
        loop {
            self.tick()?;
            let stage = &self.stage;
            let is_missed =
                |&&it: &&usize| stage.is_missed(&stage.supervisor.instances[it], rest, &self.pace);
            if stop(stage) {
                return Ok(());
            } else if let Some(&instance) = stage.serving.iter().find(is_missed) {
                self.restart(&[instance], "the app is started again")?;
            } else if stage.is_at(rest, &self.pace) && !self.may_hang() {
                return Ok(());
            } else if stage.is_stalled(&self.pace) {
                self.stalls += 1;
                ensure!(!self.is_fault_free && self.stalls <= STALLS, stage.stall(&self.pace));
                self.revive("the app is stuck, so it is restarted")?;
            }
        }
    }

    /// Restarts an app that does no more by itself, and keeps what it had delivered until then.
    pub fn revive(&mut self, note: &str) -> anyhow::Result<()> {
        if self.may_hang() {
            self.client_hung = true;
        } else if self.stage.has_started() {
            if !self.idle_wait.is_zero() {
                self.feed(usize::MAX)?;
                let outputs = self.stage.progress.outputs;
                let stirs =
                    |stage: &Stage| stage.progress.outputs > outputs || !stage.has_started();
                self.deadline += self.idle_wait;
                if self.wait(self.idle_wait, stirs)? {
                    self.stalls = 0;
                    return Ok(());
                }
            }
            let output = self.stage.output()?;
            self.output_while_idle.get_or_insert(output);
        }
        self.restart(&self.stage.serving.clone(), note)
    }

    fn may_hang(&self) -> bool {
        let holdings = &self.stage.supervisor.holdings;
        self.is_cut_off
            && self.stage.running().iter().any(|&it| !holdings.transactions_of(it).is_empty())
    }

    pub fn has_been_revived(&self) -> bool {
        self.output_while_idle.is_some()
    }

    /// Waits for `done`, but no longer than `limit`. Says whether it came.
    pub fn wait(&mut self, limit: Duration, done: impl Fn(&Stage) -> bool) -> anyhow::Result<bool> {
        let began = Instant::now();
        while began.elapsed() < limit && !done(&self.stage) {
            self.tick()?;
        }
        Ok(done(&self.stage))
    }

    fn tick(&mut self) -> anyhow::Result<()> {
        let stage = &mut self.stage;
        stage.tick()?;
        for instance in &mut stage.supervisor.instances {
            let Some(status) = instance.reap() else {
                continue;
            };
            stage.trace.note(format!("the app ends ({status})"));
            if self.is_fault_free && stage.progress.client(instance.process).is_none() {
                bail!("the app ended before it connected ({status})");
            }
            if self.is_fault_free && !status.success() {
                bail!("the app failed with no fault injected ({status})");
            }
        }
        if self.is_fault_free && stage.progress.skipped_input && !self.pace.starts_at_latest {
            bail!("the app skipped the input that was there when it started");
        }
        let limit = Duration::from_millis(self.pace.limit.as_millis() as u64);
        let spelled = humantime::format_duration(limit);
        ensure!(Instant::now() < self.deadline, "after {spelled}, {}", stage.stall(&self.pace));
        Ok(())
    }

    /// Exiting on an error is a correct strategy.
    fn restart(&mut self, instances: &[usize], note: &str) -> anyhow::Result<()> {
        if self.restarts.0 != self.stage.progress.committed {
            self.restarts = (self.stage.progress.committed.clone(), 0);
        }
        self.restarts.1 += 1;
        if self.restarts.1 > FRUITLESS_RESTARTS * self.stage.serving.len() {
            bail!("the app was restarted {FRUITLESS_RESTARTS} times and got no further");
        }
        self.stage.trace.note(note);
        instances.iter().try_for_each(|&instance| self.stage.start(instance))
    }

    /// An error means that the cluster could not be read.
    pub fn finish(self, played: anyhow::Result<()>) -> anyhow::Result<Finished> {
        let mut stage = self.stage;
        let (covered, one_short) = (stage.progress.is_covered(), stage.progress.is_one_short());
        let uncommitted_topics = stage.progress.uncommitted_topics();
        // This aborts what is still open, which would hide the committed output behind it.
        (0..stage.supervisor.instances.len()).for_each(|instance| stage.kill(instance));
        stage.await_markers()?;
        let instances = stage.supervisor.instances.iter();
        let latest = instances.max_by_key(|it| (it.ended.is_some(), it.started));
        Ok(Finished {
            failure: played.err().map(|error| format!("{error:#}")),
            input: stage.input()?,
            output: stage.output()?,
            output_while_idle: self.output_while_idle,
            history: Some(stage.inspect(|cluster| cluster.history())?),
            log: latest.map(|it| it.log_tail()).transpose()?.unwrap_or_default(),
            client_hung: self.client_hung,
            covered,
            one_short,
            uncommitted_topics,
            skipped_input: stage.progress.skipped_input,
            connected: stage.progress.client(0).is_some(),
            fetched: stage.progress.has_fetched(0),
            longest_silence: stage.progress.longest_silence,
            committed: stage.progress.committed,
            duration: self.began.elapsed(),
            trace: stage.trace,
            ..Finished::default()
        })
    }
}
