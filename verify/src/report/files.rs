//! The report as JUnit XML, and as a page that replays each run.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::story::tell;
use super::{CaseReport, Report, Verdict};
use crate::trace::{Fact, Finished, Moment};
use crate::trial::Ruling;
use harness::junit::{self, Status};
use harness::recording::{Export, Grade, Line, Recording, Scene};

/// Finding the input of a lost record takes a look at all of it.
const MARKED: usize = 20;
/// Of the events in one scene.
const LINES: usize = 8;

const FAULT_FREE: &str = "fault-free";

impl Report {
    pub fn write_junit(&self, path: &Path) -> anyhow::Result<()> {
        let cases = self.cases.iter().map(|case| junit::Case {
            name: case.name.clone(),
            status: match (&case.tried.attempt.ruling, &case.violation) {
                (Ruling::Held, _) => Status::Passed,
                (_, Some(it)) => Status::Failed(format!("{}. {}", it.tally(), it.cause.summary)),
                (Ruling::Unjudged(doubt), _) => Status::Error(doubt.to_string()),
                _ => Status::Skipped(case.reason.clone().unwrap_or_default()),
            },
            output: case.plain_details(),
            time: case.tried.duration,
        });
        // Without this, a verification that never got to its cases would show as green.
        let doubt = (self.verdict == Verdict::CouldNotJudge).then(|| junit::Case {
            name: "verdict".to_owned(),
            status: Status::Error(self.reason.clone().unwrap_or_default()),
            output: self.log.join("\n"),
            time: Duration::ZERO,
        });
        junit::write(path, "fencepost verify", cases.chain(doubt))
    }

    pub fn into_export(self) -> Export {
        let grade = match self.verdict {
            Verdict::Held => Grade::Held,
            Verdict::Violated => Grade::Violated,
            Verdict::CouldNotJudge => Grade::CouldNotJudge,
        };
        let verdict = anstream::adapter::strip_str(&self.verdict_line()).to_string();
        let warnings = self.warnings.iter().map(|text| line(text, Some(Grade::Warning)));
        let scope = self.scope().into_iter().map(|text| line(text, None));
        let notes = [line(verdict, Some(grade))].into_iter().chain(warnings).chain(scope).collect();

        let unfit =
            self.reason.as_ref().filter(|_| self.cases.is_empty()).map(|reason| Recording {
                name: FAULT_FREE.to_owned(),
                title: "A run with no fault".to_owned(),
                summary: format!("Could not judge: {reason}."),
                grade: Some(Grade::CouldNotJudge),
                log: self.log.clone(),
                ..self.unfit_run.as_deref().map(replay).unwrap_or_default()
            });
        let cases = self.cases.iter().map(|case| recording(case, &self.cases));
        Export { notes, recordings: cases.chain(unfit).collect() }
    }
}

fn line(text: impl Into<String>, grade: Option<Grade>) -> Line {
    Line { text: text.into(), grade }
}

/// A run that several of `all` shared is shown once, with the first of them.
fn recording(case: &CaseReport, all: &[CaseReport]) -> Recording {
    let (ruling, run) = (&case.tried.attempt.ruling, case.tried.attempt.run.as_ref());
    let shares = |other: &&CaseReport| {
        run.zip(other.tried.attempt.run.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(a, b))
    };
    let shown_with = all.iter().find(shares).filter(|first| first.name != case.name);
    let mut recording = Recording {
        name: case.name.clone(),
        title: case.fault.clone(),
        summary: case.reason.clone().unwrap_or_default(),
        grade: Some(match ruling {
            Ruling::Held => Grade::Held,
            Ruling::Violated { .. } => Grade::Violated,
            Ruling::NotApplicable(_) => Grade::NotApplicable,
            Ruling::Unjudged(_) => Grade::CouldNotJudge,
            Ruling::NotRun(_) => Grade::NotRun,
        }),
        notes: vec![line(format!("Schedule: {}.", case.schedule), None)],
        ..run.filter(|_| shown_with.is_none()).map(|run| replay(run)).unwrap_or_default()
    };
    let shared =
        shown_with.map(|first| format!("It shared its run with `{}`, which shows it.", first.name));
    recording.notes.extend(shared.map(|text| line(text, None)));
    let (Some(run), Some(end)) = (run, recording.scenes.last_mut()) else { return recording };
    const COMPARED: &str = "The committed output is compared";
    match (ruling, &case.violation) {
        (Ruling::Violated { differences, .. }, Some(violation)) => {
            (end.title, end.say) = (COMPARED.to_owned(), violation.cause.summary.to_owned());
            end.lines = violation
                .records
                .iter()
                .map(|it| line(it.to_string(), Some(Grade::Violated)))
                .collect();
            let lost = differences.iter().filter(|it| it.places.is_empty()).take(MARKED);
            end.marked = differences.iter().flat_map(|it| it.places.clone()).collect();
            end.marked.extend(lost.filter_map(|it| it.source(&run.input)));
            recording.summary =
                format!("Output: {}. {}", violation.tally(), violation.cause.summary);
            recording.notes.extend(violation.reliability().map(|text| line(text, None)));
            recording.takeaway = violation.cause.fix.to_owned();
            recording.rerun = violation.rerun.clone();
            recording.start = recording.scenes.len() - 1;
        }
        (Ruling::Held, _) => {
            end.title = COMPARED.to_owned();
            end.lines = vec![line("It is what the app writes with no fault", Some(Grade::Held))];
        }
        _ => end.say = recording.summary.clone(),
    }
    if matches!(ruling, Ruling::Violated { .. } | Ruling::Unjudged(_)) {
        recording.log = run.log.clone();
    }
    recording
}

/// A scene for each thing that was done to the app, and one for the end.
fn replay(run: &Finished) -> Recording {
    let (mut scenes, moments) = (Vec::new(), &run.trace.moments);
    let opens = |moment: &Moment| matches!(moment.fact, Some(Fact::Note(_) | Fact::Struck(..)));
    let mut through = 0;
    for part in moments.chunk_by(|_, next| !opens(next)) {
        through = part.iter().rev().find_map(|it| it.event.as_ref()).map_or(through, |it| it.seq);
        let sentence = |text: &str| text[..1].to_uppercase() + &text[1..];
        let (title, say, told) = match &part[0].fact {
            Some(Fact::Note(text)) => (sentence(text), String::new(), &part[1..]),
            Some(Fact::Struck(fault, _)) => {
                ("The fault fires".to_owned(), sentence(&format!("{fault}.")), part)
            }
            _ => continue,
        };
        let lines = tell(told).into_iter().take(LINES).map(|text| line(text, None)).collect();
        scenes.push(Scene { title, say, lines, through, ..Scene::default() });
    }
    let say = run.failure.clone().unwrap_or_default();
    scenes.push(Scene { title: "The run ends".to_owned(), say, through, ..Scene::default() });
    Recording { history: run.history.clone(), scenes, ..Recording::default() }
}
