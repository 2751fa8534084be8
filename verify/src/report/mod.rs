//! The verdict and its evidence. These types are the JSON report, whose fields never go away.

mod files;
mod story;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use serde::Serialize;

pub use self::text::progress_line;
use crate::campaign::{Campaign, Tried};
use crate::cases::CASES;
use crate::diagnosis::cause::Cause;
use crate::diagnosis::suspicions;
use crate::judge::{Difference, Problem};
use crate::reference::Unfit;
use crate::schedule::{Harm, Schedule};
use crate::search::Coverage;
use crate::setup::{Guarantee, Setup};
use crate::trace::Finished;
use crate::trial::{Bench, Obstacle, Ruling, lock};

/// Of the cluster's warnings, which repeat with other names and numbers.
const CLUSTER_WARNINGS: usize = 5;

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
    guarantee: Guarantee,
    seed: u64,
    /// None if there was no search.
    coverage: Option<Coverage>,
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
    unfit_run: Option<Arc<Finished>>,
}

#[derive(Serialize)]
struct CaseReport {
    name: String,
    fault: String,
    schedule: Schedule,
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
    /// In how many of `runs` it showed.
    reproduced: usize,
    runs: usize,
    /// Where `--save` put its schedule.
    saved: Option<PathBuf>,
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
    pub(crate) fn unfit(setup: &Setup, unfit: Unfit, duration: Duration) -> Self {
        Self {
            verdict: Verdict::CouldNotJudge,
            guarantee: setup.guarantee,
            seed: setup.seed,
            coverage: None,
            reason: Some(unfit.reason),
            log: unfit.run.as_ref().map(|run| run.log.clone()).unwrap_or_default(),
            faults_fired: 0,
            compared: BTreeMap::new(),
            warnings: cluster_warnings(unfit.run.as_deref().into_iter()).collect(),
            cases: Vec::new(),
            seconds: seconds(duration),
            unfit_run: unfit.run.map(Arc::from),
        }
    }

    /// One proven violation outranks any number of runs that prove nothing.
    pub(crate) fn new(campaign: Campaign, coverage: Option<Coverage>, duration: Duration) -> Self {
        let (bench, setup) = (&campaign.bench, campaign.bench.setup);
        let mut tried = std::mem::take(&mut *lock(&campaign.tried));
        let faults_fired = tried.iter().map(|it| it.fired).sum();
        let warnings = warnings(bench, &tried);
        let unexplained = tried.iter().find_map(|it| {
            let doubt = it.attempt.ruling.unexplained()?;
            Some((format!("{doubt}. The schedule: {}", it.case.schedule), Vec::<String>::new()))
        });
        tried.retain(|it| it.is_named || it.attempt.ruling.is_violated());
        tried.sort_by_key(|it| {
            setup.cases.iter().position(|case| case.name == it.case.name).unwrap_or(usize::MAX)
        });
        let violated = tried.iter().any(|it| it.attempt.ruling.is_violated());
        let crash = bench.reference.crash.get().map(|cause| (cause.clone(), Vec::new()));
        let (reason, log) =
            crash.or(doubt(setup, &tried).or(unexplained).filter(|_| !violated)).unzip();
        Self {
            verdict: match (violated, &reason) {
                (true, None) => Verdict::Violated,
                (_, Some(_)) => Verdict::CouldNotJudge,
                (false, None) => Verdict::Held,
            },
            guarantee: setup.guarantee,
            seed: setup.seed,
            coverage,
            reason,
            log: log.unwrap_or_default(),
            faults_fired,
            warnings,
            compared: bench.fullest_baseline().judge.comparisons(),
            cases: tried.into_iter().map(|it| CaseReport::new(setup, it)).collect(),
            seconds: seconds(duration),
            unfit_run: None,
        }
    }

    /// Writes each violation's schedule into `folder`, and never over another schedule.
    pub fn save(&mut self, setup: &Setup, folder: &Path) -> anyhow::Result<()> {
        for case in &mut self.cases {
            let Some(violation) = &mut case.violation else { continue };
            let json = serde_json::to_string_pretty(&case.schedule)? + "\n";
            let stem = if case.tried.is_named { &case.name } else { violation.cause.id };
            let numbered = (2..).map(|number| format!("{stem}-{number}.json"));
            let mut paths =
                [format!("{stem}.json")].into_iter().chain(numbered).map(|it| folder.join(it));
            let is_free =
                |path: &PathBuf| fs::read_to_string(path).map_or(!path.exists(), |it| it == json);
            let path = paths.find(is_free).expect("the numbers do not end");
            fs::write(&path, &json).with_context(|| format!("cannot write {}", path.display()))?;
            violation.rerun = rerun(setup, &["--replay", &path.to_string_lossy()]);
            violation.saved = Some(path);
        }
        Ok(())
    }
}

/// Why these cases, none of them violated, are not a pass; with the app's log.
fn doubt(setup: &Setup, tried: &[Tried]) -> Option<(String, Vec<String>)> {
    let unjudged = tried.iter().find_map(|tried| match &tried.attempt.ruling {
        Ruling::Unjudged(doubt) => {
            let log = tried.attempt.run.as_ref().map(|run| run.log.clone()).unwrap_or_default();
            Some((format!("in case {}, {doubt}", tried.case.name), log))
        }
        Ruling::NotApplicable(obstacle) if setup.replay.is_some() => {
            let (fired, all) = (tried.fired, tried.case.schedule.fault_count());
            Some((format!("{fired} of the schedule's {all} faults fired: {obstacle}"), Vec::new()))
        }
        _ => None,
    });
    // Aborted input alone, which always applies, shows nothing about failures.
    let counts = |it: &Tried| !it.case.schedule.episodes.is_empty() || tried.len() == 1;
    let any_held = tried.iter().any(|it| matches!(it.attempt.ruling, Ruling::Held) && counts(it));
    unjudged.or_else(|| (!any_held).then(|| ("no fault fired".to_owned(), Vec::new())))
}

fn warnings(bench: &Bench, tried: &[Tried]) -> Vec<String> {
    let (setup, reference) = (bench.setup, &bench.reference);
    let mut suspicions = suspicions(&reference.habits, reference.pace.starts_at_latest);
    let rulings = || tried.iter().map(|it| &it.attempt.ruling);
    for ruling in rulings() {
        if let Ruling::Violated { cause, .. } = ruling {
            suspicions.remove(cause.id);
        }
    }
    let mut warnings: Vec<_> = suspicions.into_values().map(str::to_owned).collect();
    let forces_abort = |it: &&Tried| {
        it.case.schedule.faults().any(|it| matches!(it.harm, Harm::Refuse | Harm::Fail))
    };
    if rulings().any(|it| matches!(it, Ruling::NotApplicable(Obstacle::Abandoned)))
        && tried
            .iter()
            .filter(forces_abort)
            .all(|it| matches!(it.attempt.ruling, Ruling::NotApplicable(_)))
    {
        warnings.push(format!("Rewinding after an abort was not tested: {}.", Obstacle::Abandoned));
    }
    for it in tried.iter().filter(|it| it.is_named && setup.replay.is_none()) {
        if let Ruling::NotApplicable(obstacle @ Obstacle::Input(_)) = &it.attempt.ruling {
            warnings.push(format!("The case {} was not judged: {obstacle}.", it.case.name));
        }
    }
    let records = reference.baseline.run.output.len().min(setup.source.records().len());
    if records < FEW_RECORDS && !setup.source.is_generated() {
        warnings
            .push("With so few records some mistakes cannot show. About 30 are enough.".to_owned());
    }
    let mut unjudged = tried.iter().filter_map(|it| match &it.attempt.ruling {
        Ruling::Unjudged(doubt) if !it.is_named => Some((&it.case.title, doubt)),
        _ => None,
    });
    if let Some((title, doubt)) = unjudged.next() {
        let count = 1 + unjudged.count();
        warnings.push(format!(
            "{count} of the searched or shared schedules proved nothing. {title}: {doubt}."
        ));
    }
    let runs = tried.iter().filter_map(|it| it.attempt.run.as_deref());
    if runs.clone().any(|run| run.client_hung) {
        warnings.push(
            "After a lost connection the app hung within a transaction, and was restarted. \
             librdkafka does that by itself, so it was not held against the app."
                .to_owned(),
        );
    }
    warnings.extend(cluster_warnings([&*reference.baseline.run].into_iter().chain(runs)));
    if setup.cases.len() < CASES.len() && setup.replay.is_none() {
        warnings.push(format!("Only {} of the {} cases ran.", setup.cases.len(), CASES.len()));
    }
    warnings
}

fn cluster_warnings<'a>(runs: impl Iterator<Item = &'a Finished>) -> impl Iterator<Item = String> {
    let mut seen = BTreeSet::new();
    let all = runs.flat_map(|run| run.trace.warnings());
    let distinct = all.filter(move |it| seen.insert(it.replace(|c: char| c.is_ascii_digit(), "")));
    distinct.take(CLUSTER_WARNINGS).map(|it| format!("The cluster warned: {it}."))
}

impl CaseReport {
    fn new(setup: &Setup, tried: Tried) -> Self {
        let (case, ruling) = (&tried.case, &tried.attempt.ruling);
        let violation = match (ruling, &tried.attempt.run) {
            (Ruling::Violated { cause, differences }, Some(run)) => Some(Violation {
                cause,
                records: differences.iter().map(WrongRecord::new).collect(),
                events: story::story(&run.trace),
                rerun: match &setup.replay {
                    Some(path) => rerun(setup, &["--replay", &path.to_string_lossy()]),
                    None if tried.is_named => rerun(setup, &["--case", &case.name]),
                    None => {
                        let json = serde_json::json!(case.schedule).to_string();
                        let replay = rerun(setup, &["--replay", "/dev/stdin"]);
                        format!("{} | {replay}", quoted(["echo", &json]))
                    }
                },
                reproduced: tried.reproduced.0,
                runs: tried.reproduced.1,
                saved: None,
            }),
            _ => None,
        };
        Self {
            name: case.name.clone(),
            fault: case.title.clone(),
            schedule: case.schedule.clone(),
            outcome: ruling.name(),
            reason: ruling.reason(),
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
            Self::Unjudged(doubt) => Some(doubt.to_string()),
            Self::NotRun(reason) => Some((*reason).to_owned()),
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

fn rerun(setup: &Setup, choice: &[&str]) -> String {
    let ours = setup.invocation.iter().map(String::as_str).chain(choice.iter().copied());
    quoted(ours.chain(["--"]).chain(setup.command.iter().map(String::as_str)))
}

fn quoted<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::try_join(words).expect("a program's arguments hold no NUL")
}

fn seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1000.0
}
