//! Running one case, and deciding what its output proves.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use crate::cases::{Case, Exchange, Harm, Point};
use crate::diagnosis::cause::{self, Cause};
use crate::diagnosis::diagnose;
use crate::evidence::Evidence;
use crate::judge::{Difference, Problem};
use crate::reference::{Baseline, Reference};
use crate::run::{Injection, Pace, Script, Trial, run};
use crate::setup::Setup;
use crate::trace::{Fact, Finished};
use crate::workload::{Records, WAVES, Wave};

/// Why a fault could not be injected, which is not the same as surviving it.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error("{}", .0.absence())]
    NeverSent(Exchange),
    #[error("its moment never came")]
    MomentNeverCame,
    #[error("the app starts from the latest offset, and had not committed one")]
    StartsAtLatest,
    /// aiokafka does this, so its app's next commit takes in what the app thinks it has aborted.
    #[error("the client gave up its transaction and sent the broker no abort")]
    Abandoned,
}

pub enum Ruling {
    Held,
    Violated { cause: &'static Cause, differences: Vec<Difference> },
    NotApplicable(Obstacle),
    Unjudged(String),
    NotRun(String),
}

pub struct Tried {
    pub case: &'static Case,
    pub ruling: Ruling,
    pub run: Option<Finished>,
    pub duration: Duration,
}

/// What all cases share.
pub struct Bench<'a> {
    pub setup: &'a Setup,
    pub reference: Reference,
    pub baseline: RwLock<Baseline>,
    /// Held during a recheck, so that cases that need one at the same time share it.
    pub rechecking: Mutex<()>,
}

impl Tried {
    pub fn without_run(case: &'static Case, ruling: Ruling) -> Self {
        Self { case, ruling, run: None, duration: Duration::ZERO }
    }
}

impl Bench<'_> {
    /// A run that proves nothing is repeated once, as a busy machine may be to blame.
    pub fn try_case(&self, case: &'static Case) -> Tried {
        if let Some(reason) = self.inapplicable(case) {
            return Tried::without_run(case, Ruling::NotApplicable(reason));
        }
        let began = Instant::now();
        let mut attempt = self.attempt(case);
        if matches!(attempt.0, Ruling::Unjudged(_)) {
            attempt = self.attempt(case);
        }
        Tried { case, ruling: attempt.0, run: attempt.1, duration: began.elapsed() }
    }

    fn inapplicable(&self, case: &Case) -> Option<Obstacle> {
        if case.at_start && self.reference.pace.starts_at_latest {
            return Some(Obstacle::StartsAtLatest);
        }
        let exchange = case.fault?.0.exchange();
        (!self.reference.habits.takes(exchange)).then_some(Obstacle::NeverSent(exchange))
    }

    fn attempt(&self, case: &'static Case) -> (Ruling, Option<Finished>) {
        let (waves, pace) = self.feeding(case);
        let is_incomplete =
            |output: &Records| self.compare(output).iter().any(Difference::may_be_late);
        let script = Script {
            waves,
            pace,
            instance: 0,
            trial: Some(Trial { fault: self.injection(case), is_incomplete: &is_incomplete }),
        };
        match run(self.setup, script) {
            Ok(run) => (self.decide(case, &run).unwrap_or_else(Ruling::Unjudged), Some(run)),
            Err(error) => (Ruling::Unjudged(format!("{error:#}")), None),
        }
    }

    fn feeding(&self, case: &Case) -> (Vec<Wave>, Pace) {
        let (workload, mut pace) = (&self.setup.workload, self.reference.pace.clone());
        let mut waves =
            if case.aborted_input { workload.with_aborted() } else { workload.in_waves() };
        // Each wave costs the app a poll's timeout.
        for last in (case.waves()..WAVES).rev() {
            let merged = waves.remove(last);
            waves[last - 1].extend(merged);
            pace.milestones.remove(last - 1);
        }
        (waves, pace)
    }

    fn injection(&self, case: &Case) -> Option<Injection> {
        let (point, harm) = case.fault?;
        let reference = &self.reference.run;
        let mut written = BTreeMap::<&str, usize>::new();
        for (partition, _) in &reference.output {
            *written.entry(&partition.topic).or_default() += 1;
        }
        let (busiest, _) = written.into_iter().max_by_key(|(_, records)| *records)?;
        // A side output that bypasses the transaction may get only a record or two.
        let habits = &self.reference.habits;
        let bypass = habits.plain_outputs.first().filter(|topic| {
            ***topic != *busiest && case.fault == Some((Point::After(Exchange::Write), Harm::Crash))
        });
        // With the user's own records, a filter may let nothing through after the first wave.
        let ends_early = reference.milestones[0] == reference.output.len();
        Some(Injection {
            name: case.name,
            point,
            harm,
            wave: usize::from(!case.at_start && !ends_early && bypass.is_none()),
            topic: bypass.map_or(busiest, |topic| topic).to_owned(),
            offsets_version: habits.offsets_version,
        })
    }

    fn compare(&self, output: &Records) -> Vec<Difference> {
        self.baseline.read().unwrap_or_else(PoisonError::into_inner).judge.compare(output)
    }

    /// The error says why the run proves nothing either way.
    fn decide(&self, case: &Case, run: &Finished) -> Result<Ruling, String> {
        if case.harm() == Some(Harm::AbortableError)
            && run.trace.after_fault().any(|it| *it == Fact::Abandoned)
        {
            return Ok(Ruling::NotApplicable(Obstacle::Abandoned));
        }
        let ended = Instant::now();
        let proven = |mut differences: Vec<Difference>| {
            differences.retain(|difference| self.is_proven(case, run, difference));
            differences
        };
        let suspect = proven(self.compare(&run.output));
        if !suspect.is_empty() {
            self.recheck(&suspect, ended)?;
        }
        if let Some(path) = &self.setup.evidence {
            let outputs = &self.baseline.read().unwrap_or_else(PoisonError::into_inner).outputs;
            let evidence = Evidence::new(case.name, &self.reference.run, outputs, run);
            let json = serde_json::to_string(&evidence).expect("its keys are text");
            std::fs::write(path, json + "\n").map_err(|error| error.to_string())?;
        }
        let differences = self.compare(&run.output);
        let is_right = differences.is_empty();
        let mut differences = proven(differences);
        if !differences.is_empty() {
            let cause =
                diagnose(&self.reference.run, &self.reference.habits, case, run, &differences);
            if *cause == cause::READ_UNCOMMITTED {
                let extra = differences.iter_mut().filter(|it| !it.may_be_late());
                extra.for_each(|difference| difference.problem = Problem::FromAbortedInput);
            }
            return Ok(Ruling::Violated { cause, differences });
        }
        match &run.failure {
            Some(failure) => Err(failure.clone()),
            None if is_right && (case.fault.is_none() || run.struck.is_some()) => Ok(Ruling::Held),
            None if is_right => Ok(Ruling::NotApplicable(Obstacle::MomentNeverCame)),
            None if self.may_have_reset(run) => Ok(Ruling::NotApplicable(Obstacle::StartsAtLatest)),
            None => Err("the output differs, but the app's committed offsets do too, so it may \
                         only be unfinished"
                .to_owned()),
        }
    }

    fn is_proven(&self, case: &Case, run: &Finished, difference: &Difference) -> bool {
        let reference = &self.reference.run;
        // Where the fault-free offsets stop short, they are the mark to reach.
        let ahead = |this: &Finished, that: &Finished| {
            this.committed
                .iter()
                .any(|(partition, offset)| Some(offset) > that.committed.get(partition))
        };
        if difference.may_be_late() {
            let passed = run.covered || (!reference.covered && !ahead(reference, run));
            return passed && run.failure.is_none() && !self.may_have_reset(run);
        }
        // An app that waits for a full batch can leave more or less of its input undone.
        let did_more = !reference.covered && !case.aborted_input && ahead(run, reference);
        difference.problem == Problem::Duplicated || !did_more
    }

    /// Whether the app may have jumped to the end of a partition, as it asked to.
    fn may_have_reset(&self, run: &Finished) -> bool {
        let asked = run.trace.after_fault().flat_map(|fact| match fact {
            Fact::Located { partitions, reset: true } => &partitions[..],
            _ => &[],
        });
        let mut reset = asked.filter(|partition| self.setup.is_input(&partition.topic));
        self.reference.pace.starts_at_latest
            && self.reference.habits.transactional_offsets
            && run.struck.as_ref().is_some_and(|at| reset.any(|input| !at.contains_key(input)))
    }

    /// One recheck serves for lost and duplicated records. A value that was never seen before
    /// needs one that began after it was written.
    fn recheck(&self, suspect: &[Difference], ended: Instant) -> Result<(), String> {
        let _turn = self.rechecking.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new =
            |it: &Difference| matches!(it.problem, Problem::Miscounted | Problem::Unexpected);
        let baseline = self.baseline.read().unwrap_or_else(PoisonError::into_inner);
        if baseline.rechecked.is_some_and(|at| at > ended || !suspect.iter().any(is_new)) {
            return Ok(());
        }
        let rechecked = baseline.recheck(self.setup, &self.reference)?;
        drop(baseline);
        *self.baseline.write().unwrap_or_else(PoisonError::into_inner) = rechecked;
        Ok(())
    }
}
