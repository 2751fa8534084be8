//! Runs many histories against two brokers, and reports where they disagree.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use anyhow::{Context, Result};

use crate::compare::{Difference, differences};
use crate::coverage::Coverage;
use crate::generate::generate;
use crate::history::{Step, Transcript, compact};
use crate::play::{Broker, Versions};
use crate::shrink::shrink;

/// How often a history is recorded before Kafka's answers to it count as a matter of chance.
const ATTEMPTS: usize = 3;

/// Real Kafka, and the broker that should answer as it does.
pub struct Pair {
    pub kafka: Arc<Broker>,
    pub subject: Arc<Broker>,
}

pub struct Trial {
    /// Consecutive seeds take these in turn.
    pub pairs: Vec<Pair>,
    /// Histories in flight at once.
    pub jobs: usize,
    /// Kafka's transcripts are kept here, and used again by a later run.
    pub recordings: Option<PathBuf>,
}

#[derive(Default)]
pub struct Report {
    pub agreed: usize,
    pub diverged: usize,
    /// Seeds that Kafka itself answers differently each time. They count neither way.
    pub unstable: Vec<u32>,
    /// Plays that proved nothing and were repeated, by reason.
    pub repeated: BTreeMap<String, usize>,
    /// The divergences, by kind.
    pub findings: BTreeMap<String, Finding>,
    pub coverage: Coverage,
}

/// The shortest history that shows one kind of difference.
pub struct Finding {
    pub count: usize,
    pub seed: u32,
    /// Kafka's play, up to the step that differs.
    pub transcript: Transcript,
    pub difference: Difference,
}

impl Trial {
    pub fn run(&self, seeds: impl Iterator<Item = u32> + Send) -> Result<Report> {
        let report = Mutex::default();
        self.for_each(seeds, |seed, versions| self.judge(seed, versions, &report))?;
        Ok(report.into_inner().expect("no job panics while it reports"))
    }

    /// Fills the recordings, and compares nothing.
    pub fn record_only(&self, seeds: impl Iterator<Item = u32> + Send) -> Result<()> {
        self.for_each(seeds, |seed, versions| self.record(seed, versions, true).map(drop))
    }

    fn for_each(
        &self,
        seeds: impl Iterator<Item = u32> + Send,
        job: impl Fn(u32, &Versions) -> Result<()> + Sync,
    ) -> Result<()> {
        let versions = self.pair(0).subject.versions()?;
        in_parallel(self.jobs, seeds, |seed| {
            job(seed, &versions).with_context(|| format!("seed {seed}"))
        })
    }

    fn pair(&self, seed: u32) -> &Pair {
        &self.pairs[seed as usize % self.pairs.len()]
    }

    fn judge(&self, seed: u32, versions: &Versions, report: &Mutex<Report>) -> Result<()> {
        let Pair { kafka, subject } = self.pair(seed);
        let report = || report.lock().expect("no job panics while it reports");
        for attempt in 0..ATTEMPTS {
            let transcript = self.record(seed, versions, attempt == 0)?;
            let (found, overran) = replay(subject, seed, &transcript)?;
            let overran = overran || transcript.overran;
            let doubt = match found.first() {
                None => None,
                Some(_) if overran && attempt + 1 < ATTEMPTS => {
                    Some("the machine was too slow for a short timeout".into())
                }
                Some(_) => replay(kafka, seed, &transcript)?.0.first().map(|difference| {
                    format!("Kafka disagreed with itself on {}", difference.kind())
                }),
            };
            match doubt {
                Some(reason) => *report().repeated.entry(reason).or_default() += 1,
                None => {
                    report().add(seed, &transcript, found);
                    return Ok(());
                }
            }
        }
        report().unstable.push(seed);
        Ok(())
    }

    fn record(&self, seed: u32, versions: &Versions, reuse: bool) -> Result<Transcript> {
        let file = self.recordings.as_ref().map(|folder| folder.join(format!("{seed}.json")));
        if let Some(file) = file.as_ref().filter(|file| reuse && file.exists()) {
            return Ok(serde_json::from_slice(&fs::read(file)?)?);
        }
        let transcript = generate(&self.pair(seed).kafka, versions, seed)?;
        if let Some(file) = file {
            fs::write(file, serde_json::to_vec(&transcript)?)?;
        }
        Ok(transcript)
    }

    /// Removes every step that the difference does not need.
    pub fn shrink<'f>(&self, findings: impl Iterator<Item = &'f mut Finding> + Send) -> Result<()> {
        in_parallel(self.jobs, findings, |finding| {
            let (seed, kind) = (finding.seed, finding.difference.kind());
            let Pair { kafka, subject } = self.pair(seed);
            shrink(finding.transcript.steps.clone(), |steps| {
                let transcript = kafka.play(seed, steps, &[])?;
                let last = replay(subject, seed, &transcript)?.0.pop();
                let same = last.filter(|last| last.kind() == kind && last.step + 1 == steps.len());
                let Some(difference) = same else {
                    return Ok(false);
                };
                (finding.transcript, finding.difference) = (transcript, difference);
                Ok(true)
            })
            .map(drop)
        })
    }
}

/// The differences, and whether the play overran a short timeout.
fn replay(broker: &Broker, seed: u32, transcript: &Transcript) -> Result<(Vec<Difference>, bool)> {
    let Transcript { steps, outcomes, .. } = transcript;
    let play = broker.play(seed, steps, outcomes)?;
    Ok((differences(steps, outcomes, &play.outcomes), play.overran))
}

/// Stops handing out work after the first error.
fn in_parallel<T>(
    jobs: usize,
    work: impl Iterator<Item = T> + Send,
    job: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    let work = Mutex::new(Some(work));
    let queue = || work.lock().expect("taking work cannot panic");
    let worker = || {
        std::iter::from_fn(|| queue().as_mut()?.next())
            .try_for_each(&job)
            .inspect_err(|_| *queue() = None)
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a job panicked"))
    })
}

impl Report {
    fn add(&mut self, seed: u32, transcript: &Transcript, differences: Vec<Difference>) {
        self.coverage.add(transcript);
        *if differences.is_empty() { &mut self.agreed } else { &mut self.diverged } += 1;
        for difference in differences {
            let kind = difference.kind();
            let earlier = self.findings.remove(&kind);
            let count = earlier.as_ref().map_or(0, |earlier| earlier.count) + 1;
            let finding = earlier
                .filter(|earlier| earlier.difference.step <= difference.step)
                .unwrap_or_else(|| {
                    let steps = transcript.steps[..=difference.step].into();
                    let outcomes = transcript.outcomes[..=difference.step].into();
                    Finding {
                        count,
                        seed,
                        transcript: Transcript { steps, outcomes, overran: false },
                        difference,
                    }
                });
            self.findings.insert(kind, Finding { count, ..finding });
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (kind, finding) in &self.findings {
            writeln!(f, "== {kind} ({} times; seed {})\n{finding}\n", finding.count, finding.seed)?;
        }
        writeln!(f, "{}", self.coverage)?;
        for (kind, count) in &self.repeated {
            writeln!(f, "played again {count} times: {kind}")?;
        }
        if !self.unstable.is_empty() {
            writeln!(
                f,
                "not compared, since Kafka never agreed with itself: seeds {:?}",
                self.unstable
            )?;
        }
        write!(
            f,
            "{} divergences in {} histories of {} requests",
            self.diverged,
            self.agreed + self.diverged,
            self.coverage.requests()
        )
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let played = self.transcript.steps.iter().zip(&self.transcript.outcomes);
        for (number, (step, outcome)) in played.enumerate() {
            write!(f, "{number:3} {step}")?;
            if matches!(step, Step::Send(_)) {
                write!(f, "\n      -> {}", compact(&outcome.reply))?;
            }
            for (parked, reply) in &outcome.released {
                write!(f, "\n      step {parked} -> {}", compact(reply))?;
            }
            f.write_char('\n')?;
        }
        self.difference.fmt(f)
    }
}
