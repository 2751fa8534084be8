//! The verdict and its evidence. These types are the JSON report, whose fields never go away.

mod files;
mod story;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::PoisonError;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;

pub use self::text::progress_line;
use crate::cases::CASES;
use crate::diagnosis::cause::Cause;
use crate::diagnosis::suspicions;
use crate::judge::{Difference, Problem};
use crate::reference::Unfit;
use crate::setup::Setup;
use crate::trace::Finished;
use crate::trial::{Bench, Obstacle, Ruling, Tried};

/// With fewer records than this, a transaction rarely spans partitions or has successors.
const FEW_RECORDS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Held,
    Violated,
    CouldNotJudge,
}

#[derive(Serialize)]
pub struct Report {
    pub verdict: Verdict,
    /// Why it could not be judged.
    reason: Option<String>,
    /// The end of what the app printed in the run that could not be judged.
    log: Vec<String>,
    faults_fired: usize,
    /// What was compared in each output topic.
    compared: BTreeMap<String, String>,
    warnings: Vec<String>,
    cases: Vec<CaseReport>,
    seconds: f64,
    /// The fault-free run that could not be judged.
    #[serde(skip)]
    unfit_run: Option<Box<Finished>>,
}

#[derive(Serialize)]
struct CaseReport {
    name: &'static str,
    fault: &'static str,
    outcome: &'static str,
    reason: Option<String>,
    violation: Option<Violation>,
    seconds: f64,
    #[serde(skip)]
    tried: Tried,
}

#[derive(Serialize)]
struct Violation {
    cause: &'static Cause,
    records: Vec<WrongRecord>,
    events: Vec<String>,
    rerun: String,
}

#[derive(Serialize)]
struct WrongRecord {
    problem: Problem,
    topic: String,
    key: Option<String>,
    value: Option<String>,
    /// The value that a miscounted record should have had.
    expected: Option<String>,
    /// TOPIC:PARTITION@OFFSET of each copy.
    at: Vec<String>,
}

impl Report {
    pub(super) fn unfit(unfit: Unfit, duration: Duration) -> Self {
        Self {
            verdict: Verdict::CouldNotJudge,
            reason: Some(unfit.reason),
            log: unfit.run.as_ref().map(|run| run.log.clone()).unwrap_or_default(),
            faults_fired: 0,
            compared: BTreeMap::new(),
            warnings: Vec::new(),
            cases: Vec::new(),
            seconds: seconds(duration),
            unfit_run: unfit.run,
        }
    }

    /// One proven violation outranks any number of runs that prove nothing.
    pub(super) fn new(bench: Bench, tried: Vec<Tried>, duration: Duration) -> Self {
        let fired = |tried: &&Tried| {
            tried.run.as_ref().is_some_and(|run| tried.case.fault.is_none() || run.struck.is_some())
        };
        let faults_fired = tried.iter().filter(fired).count();
        let violated = tried.iter().any(|it| matches!(it.ruling, Ruling::Violated { .. }));
        let (reason, log) = doubt(&tried).filter(|_| !violated).unzip();
        let cases: Vec<_> = tried.into_iter().map(|it| CaseReport::new(bench.setup, it)).collect();
        Self {
            verdict: match (violated, &reason) {
                (true, _) => Verdict::Violated,
                (false, Some(_)) => Verdict::CouldNotJudge,
                (false, None) => Verdict::Held,
            },
            reason,
            log: log.unwrap_or_default(),
            faults_fired,
            warnings: warnings(&bench, &cases),
            compared: bench
                .baseline
                .read()
                .unwrap_or_else(PoisonError::into_inner)
                .judge
                .comparisons(),
            cases,
            seconds: seconds(duration),
            unfit_run: None,
        }
    }
}

/// Why these cases, none of them violated, are not a pass; with the app's log.
fn doubt(tried: &[Tried]) -> Option<(String, Vec<String>)> {
    let unjudged = tried.iter().find_map(|tried| match &tried.ruling {
        Ruling::Unjudged(reason) => {
            let log = tried.run.as_ref().map(|run| run.log.clone()).unwrap_or_default();
            Some((format!("in case {}, {reason}", tried.case.name), log))
        }
        _ => None,
    });
    // Aborted input alone, which always applies, shows nothing about failures.
    let counts = |it: &Tried| it.case.fault.is_some() || tried.len() == 1;
    let any_held = tried.iter().any(|it| matches!(it.ruling, Ruling::Held) && counts(it));
    unjudged.or_else(|| (!any_held).then(|| ("no fault fired".to_owned(), Vec::new())))
}

fn warnings(bench: &Bench, cases: &[CaseReport]) -> Vec<String> {
    let mut suspicions = suspicions(&bench.reference.habits, bench.reference.pace.starts_at_latest);
    for violation in cases.iter().filter_map(|case| case.violation.as_ref()) {
        suspicions.remove(violation.cause.id);
    }
    let mut warnings: Vec<_> = suspicions.into_values().map(str::to_owned).collect();
    let fields = cases.iter().flat_map(|case| match &case.tried.ruling {
        Ruling::Violated { differences, .. } => &differences[..],
        _ => &[],
    });
    let fields: BTreeSet<_> = fields.map(Difference::only_wrong_field).collect();
    if let [Some(field)] = &Vec::from_iter(fields)[..] {
        warnings.push(format!(
            "Only {field} is wrong. If a fault may change it, as it does a count of attempts, \
             pass --ignore {field}."
        ));
    }
    if cases
        .iter()
        .any(|case| matches!(case.tried.ruling, Ruling::NotApplicable(Obstacle::Abandoned)))
    {
        warnings.push(format!("Rewinding after an abort was not tested: {}.", Obstacle::Abandoned));
    }
    let records = bench.reference.run.output.len().min(bench.setup.workload.records().count());
    if records < FEW_RECORDS && !bench.setup.workload.is_generated {
        warnings
            .push("With so few records some mistakes cannot show. About 30 are enough.".to_owned());
    }
    if cases.len() < CASES.len() {
        warnings.push(format!("Only {} of the {} cases ran.", cases.len(), CASES.len()));
    }
    warnings
}

impl CaseReport {
    fn new(setup: &Setup, tried: Tried) -> Self {
        let violation = match (&tried.ruling, &tried.run) {
            (Ruling::Violated { cause, differences }, Some(run)) => Some(Violation {
                cause,
                records: differences.iter().map(WrongRecord::new).collect(),
                events: story::story(&run.trace),
                rerun: rerun(setup, tried.case.name),
            }),
            _ => None,
        };
        Self {
            name: tried.case.name,
            fault: tried.case.title,
            outcome: tried.ruling.name(),
            reason: tried.ruling.reason(),
            violation,
            seconds: seconds(tried.duration),
            tried,
        }
    }
}

impl Ruling {
    fn name(&self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Violated { .. } => "violated",
            Self::NotApplicable(_) => "not-applicable",
            Self::Unjudged(_) => "could-not-judge",
            Self::NotRun(_) => "not-run",
        }
    }

    fn reason(&self) -> Option<String> {
        match self {
            Self::Held | Self::Violated { .. } => None,
            Self::NotApplicable(obstacle) => Some(obstacle.to_string()),
            Self::Unjudged(reason) | Self::NotRun(reason) => Some(reason.clone()),
        }
    }
}

impl WrongRecord {
    fn new(difference: &Difference) -> Self {
        let text = |bytes: &Option<Bytes>| {
            bytes.as_ref().map(|it| String::from_utf8_lossy(it).into_owned())
        };
        Self {
            problem: difference.problem,
            topic: difference.partition.topic.to_string(),
            key: text(&difference.record.key),
            value: text(&difference.record.value),
            expected: difference.expected.as_ref().and_then(|record| text(&record.value)),
            at: difference
                .places
                .iter()
                .map(|(partition, offset)| format!("{partition}@{offset}"))
                .collect(),
        }
    }
}

fn rerun(setup: &Setup, case: &str) -> String {
    let ours = setup.invocation.iter().map(String::as_str).chain(["--case", case, "--"]);
    shlex::try_join(ours.chain(setup.command.iter().map(String::as_str)))
        .expect("a program's arguments hold no NUL")
}

fn seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1000.0
}
