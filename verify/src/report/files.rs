//! The report as JUnit XML, and as a page that replays each run.

use std::path::Path;
use std::time::Duration;

use super::{CaseReport, Report, Verdict};
use crate::trace::{Fact, Finished};
use crate::trial::Ruling;
use harness::junit::{self, Status};
use harness::recording::{Export, Grade, Line, Recording, Scene};

const FAULT_FREE: &str = "fault-free";

impl Report {
    pub fn write_junit(&self, path: &Path) -> anyhow::Result<()> {
        let cases = self.cases.iter().map(|case| junit::Case {
            name: case.name.to_owned(),
            status: match (&case.tried.ruling, &case.violation) {
                (Ruling::Held, _) => Status::Passed,
                (_, Some(it)) => Status::Failed(format!("{}. {}", it.tally(), it.cause.summary)),
                (Ruling::Unjudged(reason), _) => Status::Error(reason.clone()),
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

    pub fn into_export(mut self) -> Export {
        let unfit = self.reason.filter(|_| self.cases.is_empty()).map(|reason| Recording {
            name: FAULT_FREE.to_owned(),
            title: "A run with no fault".to_owned(),
            summary: format!("Could not judge: {reason}."),
            grade: Some(Grade::CouldNotJudge),
            log: self.log,
            ..self.unfit_run.as_deref_mut().map(replay).unwrap_or_default()
        });
        let cases = self.cases.into_iter().map(recording);
        let notes =
            self.warnings.into_iter().map(|text| Line { text, grade: Some(Grade::Warning) });
        Export { notes: notes.collect(), recordings: cases.chain(unfit).collect() }
    }
}

fn recording(mut case: CaseReport) -> Recording {
    let mut recording = Recording {
        name: case.name.to_owned(),
        title: case.fault.to_owned(),
        summary: case.reason.unwrap_or_default(),
        grade: Some(match case.tried.ruling {
            Ruling::Held => Grade::Held,
            Ruling::Violated { .. } => Grade::Violated,
            Ruling::NotApplicable(_) => Grade::NotApplicable,
            Ruling::Unjudged(_) => Grade::CouldNotJudge,
            Ruling::NotRun(_) => Grade::NotRun,
        }),
        ..case.tried.run.as_mut().map(replay).unwrap_or_default()
    };
    if let (Some(violation), Ruling::Violated { differences, .. }, Some(end)) =
        (case.violation, case.tried.ruling, recording.scenes.last_mut())
    {
        let failed = |record| Line { text: format!("{record}"), grade: Some(Grade::Violated) };
        end.say = violation.cause.summary.to_owned();
        end.lines = violation.records.iter().map(failed).collect();
        end.marked = differences.into_iter().flat_map(|difference| difference.places).collect();
        recording.summary = format!("Output: {}. {}", violation.tally(), violation.cause.summary);
        recording.takeaway = violation.cause.fix.to_owned();
        recording.rerun = violation.rerun;
        recording.start = recording.scenes.len() - 1;
    }
    recording
}

/// A step for each thing that was done to the app, and one for the end.
fn replay(run: &mut Finished) -> Recording {
    let (mut steps, mut through) = (Vec::<Scene>::new(), 0);
    let step = |title: &str, through| Scene {
        title: title[..1].to_uppercase() + &title[1..],
        through,
        ..Scene::default()
    };
    let fault = run.trace.fault();
    for (position, moment) in run.trace.moments.iter().enumerate() {
        if let Some(Fact::Note(text)) = &moment.fact {
            steps.push(step(text, through));
        } else if fault == Some(position) {
            steps.push(step("The fault fires", through));
        }
        through = moment.event.as_ref().map_or(through, |event| event.seq);
        if let Some(last) = steps.last_mut() {
            last.through = through;
        }
    }
    steps.push(step("The committed output is compared", through));
    Recording { history: run.history.take(), scenes: steps, ..Recording::default() }
}
