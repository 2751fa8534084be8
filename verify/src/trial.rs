//! Running one schedule, and deciding what its output proves.

use std::collections::BTreeSet;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::diagnosis::cause::{self, Cause};
use crate::diagnosis::diagnose;
use crate::evidence::Evidence;
use crate::judge::{Difference, Problem};
use crate::reference::{Baseline, Reference};
use crate::run::{self, Trial};
use crate::schedule::{Exchange, Harm, Injection, Input, Point, Schedule, When};
use crate::setup::{Guarantee, Setup};
use crate::trace::{Fact, Finished};
use crate::workload::Records;

/// Longer than any timeout that Kafka or its clients have by default within a transaction.
const IDLE_WAIT: Duration = Duration::from_secs(65);

/// Why a fault could not be injected, which is not the same as surviving it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error("the app {0}")]
    App(&'static str),
    #[error("its moment never came")]
    MomentNeverCame,
    /// aiokafka does this, so its app's next commit takes in what the app thinks it has aborted.
    #[error("the client gave up its transaction and sent the broker no abort")]
    Abandoned,
    #[error("with its input and no fault, {0}")]
    Input(String),
}

/// Why a run proves nothing either way.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Doubt {
    #[error("{0}")]
    Failed(String),
    #[error(
        "the output differs, but the app's committed offsets do too, so it may only be unfinished"
    )]
    Unfinished,
    #[error("the app went idle with input undelivered, and was not waited for")]
    Idle,
    #[error(
        "only {0} differs, which never varies with no fault. If a fault may change it, as it does \
         a count of attempts, pass --ignore {0}"
    )]
    Field(String),
    #[error("values differ, and at-least-once does not say which are right")]
    Miscounted,
}

#[derive(Clone)]
pub enum Ruling {
    /// The output is right, whichever faults fired.
    Held,
    Violated {
        cause: &'static Cause,
        differences: Vec<Difference>,
    },
    NotApplicable(Obstacle),
    Unjudged(Doubt),
    NotRun(&'static str),
}

impl Ruling {
    pub fn is_violated(&self) -> bool {
        matches!(self, Self::Violated { .. })
    }

    /// Why a run that finished with another output than it should is no violation.
    pub fn unexplained(&self) -> Option<&Doubt> {
        match self {
            Self::Unjudged(doubt @ (Doubt::Field(_) | Doubt::Miscounted)) => Some(doubt),
            _ => None,
        }
    }

    /// Whether it is a violation that shows without a long wait.
    pub fn is_quick_to_repeat(&self) -> bool {
        matches!(self, Self::Violated { cause, .. } if **cause != cause::UNDELIVERED)
    }
}

#[derive(Clone)]
pub struct Attempt {
    pub ruling: Ruling,
    pub run: Option<Arc<Finished>>,
}

impl From<Ruling> for Attempt {
    fn from(ruling: Ruling) -> Self {
        Self { ruling, run: None }
    }
}

/// The baseline of an input, or why that input cannot be used.
type Slot = Mutex<Result<Arc<Baseline>, String>>;

/// What all runs share.
pub struct Bench<'a> {
    pub setup: &'a Setup,
    pub reference: Reference,
    /// By [`Input`].
    baselines: [OnceLock<Slot>; 4],
    /// Held during a recheck, so that runs that need one at the same time share it.
    rechecking: Mutex<()>,
    client_abandons: AtomicBool,
}

/// A panic in one worker ends the whole verification anyway.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Bench<'a> {
    pub fn new(setup: &'a Setup, reference: Reference) -> Self {
        let (baselines, rechecking, client_abandons) = Default::default();
        Self { setup, reference, baselines, rechecking, client_abandons }
    }

    pub fn baseline(&self, input: Input) -> Result<Arc<Baseline>, String> {
        lock(self.slot(input)).clone()
    }

    /// That of the longest input that has been used, short of a backlog.
    pub fn fullest_baseline(&self) -> Arc<Baseline> {
        let known = |input| lock(self.baselines[input as usize].get()?).clone().ok();
        let fullest = [Input::Long, Input::RepeatedKeys, Input::Short].into_iter().find_map(known);
        fullest.unwrap_or_else(|| Arc::new(self.reference.baseline.clone()))
    }

    fn slot(&self, input: Input) -> &Slot {
        let learn = || match input {
            Input::Short => Ok(self.reference.baseline.clone()),
            _ => self.reference.baseline_of(self.setup, input),
        };
        self.baselines[input as usize].get_or_init(|| Mutex::new(learn().map(Arc::new)))
    }

    /// Names the topic of each fault that has none, and moves it to where this app can meet it.
    pub fn tailor(&self, schedule: &mut Schedule) {
        let (habits, usual) = (&self.reference.habits, &self.reference.baseline.run);
        let written =
            |topic: &&String| usual.output.iter().filter(|(at, _)| *at.topic == **topic).count();
        let busiest = self.setup.outputs.iter().map(|(topic, _)| topic).max_by_key(written);
        schedule.seed = self.setup.seed;
        for episode in &mut schedule.episodes {
            // With the user's own records, a filter may let nothing through after the first wave.
            let mut is_early = usual.first_outputs == usual.output.len();
            let is_alone = episode.faults.len() == 1;
            for fault in episode.faults.iter_mut().filter(|fault| fault.topic.is_none()) {
                // A side output that bypasses the transaction may get only a record or two.
                let bypass = habits.plain_outputs.first().map(ToString::to_string).filter(|it| {
                    is_alone
                        && Some(it) != busiest
                        && *fault == Injection::new(Point::After(Exchange::Write), Harm::Kill)
                });
                is_early |= bypass.is_some();
                fault.topic = match fault.at.exchange() {
                    Exchange::Write | Exchange::TransactionalWrite | Exchange::Commit => {
                        bypass.or(busiest.cloned())
                    }
                    Exchange::Fetch => habits.state_topics().next().map(ToString::to_string),
                    _ => None,
                };
            }
            if is_early && episode.when == When::Midway && !self.reference.pace.starts_at_latest {
                episode.when = When::Start;
            }
        }
    }

    /// What is known beforehand to keep a tailored schedule from running.
    pub fn obstacle(&self, schedule: &Schedule) -> Option<Obstacle> {
        let is_early = schedule.episodes.iter().any(|episode| episode.when == When::Start);
        if is_early && self.reference.pace.starts_at_latest {
            return Some(Obstacle::App("starts from the latest offset"));
        }
        if self.client_abandons.load(Ordering::Relaxed) && schedule.faults().any(refuses_offsets) {
            return Some(Obstacle::Abandoned);
        }
        let lack = |fault| self.reference.habits.lack(fault, self.setup.instances);
        schedule.faults().find_map(lack).map(Obstacle::App)
    }

    /// With `patient`, an app that goes idle is waited for until that is a violation.
    pub fn attempt(
        &self,
        schedule: &Schedule,
        deadline: Option<Instant>,
        patient: bool,
    ) -> Attempt {
        if self.reference.crash.get().is_some() {
            return Ruling::NotRun("the cluster stopped on a bug in fencepost").into();
        }
        let baseline = match self.baseline(schedule.input) {
            Ok(baseline) => baseline,
            Err(reason) => return Ruling::NotApplicable(Obstacle::Input(reason)).into(),
        };
        let workload = self.setup.source.workload(schedule.input);
        let waves =
            if schedule.aborted_input { workload.with_aborted() } else { workload.in_waves() };
        let is_incomplete = |output: &Records| {
            let differences = baseline.judge.compare(output);
            differences.iter().any(Difference::may_be_late)
        };
        let idle_wait = self.setup.timeout.map_or(IDLE_WAIT, |timeout| timeout / 2);
        let trial = Trial {
            schedule,
            offsets_version: self.reference.habits.offsets_version,
            is_incomplete: &is_incomplete,
            idle_wait: if patient { idle_wait } else { Duration::ZERO },
            deadline,
        };
        match run::with_faults(self.setup, waves, &self.reference.pace, &trial) {
            Ok(run) => {
                let ruling = self.decide(schedule, &run, patient).unwrap_or_else(|reason| {
                    if schedule.input == Input::Short {
                        return Ruling::Unjudged(Doubt::Failed(reason));
                    }
                    *lock(self.slot(schedule.input)) = Err(reason.clone());
                    Ruling::NotApplicable(Obstacle::Input(reason))
                });
                Attempt { ruling, run: Some(Arc::new(run)) }
            }
            Err(error) => {
                Ruling::Unjudged(Doubt::Failed(self.reference.reason(error.into()))).into()
            }
        }
    }

    /// The error says why the fault-free runs of this input are no measure.
    fn decide(&self, schedule: &Schedule, run: &Finished, patient: bool) -> Result<Ruling, String> {
        if schedule.faults().any(refuses_offsets)
            && run.trace.after_fault().any(|it| *it == Fact::Abandoned)
        {
            if run.trace.strikes().any(|it| refuses_offsets(it.fault) && it.is_abandoned()) {
                self.client_abandons.store(true, Ordering::Relaxed);
            }
            return Ok(Ruling::NotApplicable(Obstacle::Abandoned));
        }
        let baseline = self.rechecked(schedule, run)?;
        if let Some(path) = &self.setup.evidence {
            let evidence = Evidence::new(schedule, &baseline.run, &baseline.outputs, run);
            let json = serde_json::to_string(&evidence).expect("its keys are text");
            fs::write(path, json + "\n").map_err(|error| error.to_string())?;
        }
        let (differences, excused) = baseline.judge.compare_leniently(&run.output);
        let differences = self.forbidden(schedule, differences);
        let (is_right, mut proven) =
            (differences.is_empty(), self.proven(schedule, &baseline, run, differences));
        if self.setup.guarantee == Guarantee::AtLeastOnce && !proven.is_empty() {
            proven.retain(|it| it.problem != Problem::Miscounted);
            if proven.is_empty() {
                return Ok(Ruling::Unjudged(Doubt::Miscounted));
            }
        }
        if !proven.is_empty() {
            let cause = diagnose(&baseline.run, &self.reference.habits, schedule, run, &proven);
            if *cause == cause::READ_UNCOMMITTED {
                let extra = proven.iter_mut().filter(|it| !it.may_be_late());
                extra.for_each(|difference| difference.problem = Problem::FromAbortedInput);
            }
            return Ok(Ruling::Violated { cause, differences: proven });
        }
        // What a restart then delivered was owed, whatever the app's offsets said.
        let while_idle = run.output_while_idle.iter().filter(|_| is_right);
        let mut owed: Vec<_> =
            while_idle.flat_map(|it| baseline.judge.compare_leniently(it).0).collect();
        owed.retain(Difference::may_be_late);
        owed.iter_mut().for_each(|difference| difference.problem = Problem::Undelivered);
        Ok(match (&run.failure, excused) {
            (Some(failure), _) => Ruling::Unjudged(Doubt::Failed(failure.clone())),
            _ if !owed.is_empty() && patient => {
                Ruling::Violated { cause: &cause::UNDELIVERED, differences: owed }
            }
            _ if !owed.is_empty() => Ruling::Unjudged(Doubt::Idle),
            (_, Some(field)) if is_right => Ruling::Unjudged(Doubt::Field(field)),
            _ if is_right => Ruling::Held,
            _ if self.may_have_reset(run) => Ruling::NotApplicable(Obstacle::App(
                "starts from the latest offset, and had not committed one",
            )),
            _ => Ruling::Unjudged(Doubt::Unfinished),
        })
    }

    fn forbidden(&self, schedule: &Schedule, mut differences: Vec<Difference>) -> Vec<Difference> {
        let is_aborted_input = schedule.aborted_input && schedule.episodes.is_empty();
        if self.setup.guarantee == Guarantee::AtLeastOnce && !is_aborted_input {
            differences.retain(Difference::may_be_late);
        }
        differences
    }

    /// Those that slowness or the app's own choice cannot explain.
    fn proven(
        &self,
        schedule: &Schedule,
        baseline: &Baseline,
        run: &Finished,
        mut differences: Vec<Difference>,
    ) -> Vec<Difference> {
        let usual = &*baseline.run;
        // Where the fault-free offsets stop short, they are the mark to reach.
        let ahead = |this: &Finished, that: &Finished| {
            this.committed.iter().any(|(at, offset)| Some(offset) > that.committed.get(at))
        };
        let passed = run.covered || (!usual.covered && !ahead(usual, run));
        let is_over = passed && run.failure.is_none() && !self.may_have_reset(run);
        // An app that waits for a full batch can leave more or less of its input undone.
        let did_more = !usual.covered && !schedule.aborted_input && ahead(run, usual);
        differences.retain(|difference| match difference.problem {
            _ if difference.may_be_late() => is_over,
            Problem::Duplicated | Problem::Reordered => true,
            _ => !did_more,
        });
        differences
    }

    /// Whether the app may have jumped to the end of a partition, as it asked to.
    fn may_have_reset(&self, run: &Finished) -> bool {
        let asked = run.trace.after_fault().flat_map(|fact| match fact {
            Fact::Located { partitions, reset: true } => &partitions[..],
            _ => &[],
        });
        let mut reset = asked.filter(|partition| self.setup.is_input(&partition.topic));
        let first = run.trace.strikes().next();
        self.reference.pace.starts_at_latest
            && self.reference.habits.transactional_offsets
            && first.is_some_and(|it| reset.any(|input| !it.committed.contains_key(input)))
    }

    /// The baseline, made as sure as this run's differences need. One recheck serves for lost and
    /// duplicated records. A value that was never seen before needs one that began after it.
    fn rechecked(&self, schedule: &Schedule, run: &Finished) -> Result<Arc<Baseline>, String> {
        let ended = Instant::now();
        let problems = |baseline: &Baseline| -> BTreeSet<_> {
            let differences = self.forbidden(schedule, baseline.judge.compare(&run.output));
            self.proven(schedule, baseline, run, differences).iter().map(|it| it.problem).collect()
        };
        let baseline = self.baseline(schedule.input)?;
        // A comparison that was learned from another input may be why something seems to be missing.
        let is_borrowed =
            baseline.outputs.len() == 1 && !baseline.judge.compare(&run.output).is_empty();
        if !is_borrowed && problems(&baseline).is_empty() {
            return Ok(baseline);
        }
        let _turn = lock(&self.rechecking);
        let mut baseline = self.baseline(schedule.input)?;
        let is_new =
            !problems(&baseline).is_disjoint(&[Problem::Miscounted, Problem::Unexpected].into());
        if baseline.rechecked.is_none_or(|at| at < ended && is_new) {
            baseline = Arc::new(self.reference.recheck(self.setup, &baseline, false)?);
        }
        if !baseline.is_order_checked && problems(&baseline).contains(&Problem::Reordered) {
            baseline = Arc::new(self.reference.recheck(self.setup, &baseline, true)?);
        }
        *lock(self.slot(schedule.input)) = Ok(baseline.clone());
        Ok(baseline)
    }
}

fn refuses_offsets(fault: &Injection) -> bool {
    fault.harm == Harm::Refuse && fault.at.exchange() == Exchange::TransactionalOffsets
}
