//! The report as JUnit XML, and as a page that replays each run.

use std::path::Path;
use std::time::Duration;

use super::{CaseReport, Report, Verdict};
use crate::run::{Finished, Moment};
use crate::trial::Outcome;
use harness::junit::{self, Status};
use harness::recording::{self, Line, Recording, Step};

const FAULT_FREE: &str = "fault-free";

impl Report {
    pub fn write_junit(&self, path: &Path) -> anyhow::Result<()> {
        let cases = self.cases.iter().map(|case| junit::Case {
            name: case.name.to_owned(),
            status: match (&case.tried.outcome, &case.violation) {
                (Outcome::Held, _) => Status::Passed,
                (_, Some(it)) => Status::Failed(format!("{}. {}", it.tally(), it.cause.summary)),
                (Outcome::Unjudged(reason), _) => Status::Error(reason.clone()),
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

    pub fn into_recordings(mut self) -> Vec<Recording> {
        let unfit = self.reason.filter(|_| self.cases.is_empty()).map(|reason| Recording {
            name: FAULT_FREE.to_owned(),
            title: "A run with no fault".to_owned(),
            summary: format!("Could not judge: {reason}."),
            verdict: Some(recording::Verdict::Undecided),
            ..self.unfit_run.as_deref_mut().map(replay).unwrap_or_default()
        });
        let cases = self.cases.into_iter().map(recording);
        cases.chain(unfit).collect()
    }
}

fn recording(mut case: CaseReport) -> Recording {
    let mut recording = Recording {
        name: case.name.to_owned(),
        title: case.fault.to_owned(),
        summary: case.reason.unwrap_or_default(),
        verdict: Some(match case.tried.outcome {
            Outcome::Held => recording::Verdict::Held,
            Outcome::Violated { .. } => recording::Verdict::Failed,
            _ => recording::Verdict::Undecided,
        }),
        ..case.tried.run.as_mut().map(replay).unwrap_or_default()
    };
    if let (Some(violation), Outcome::Violated { differences, .. }, Some(end)) =
        (case.violation, case.tried.outcome, recording.steps.last_mut())
    {
        let failed =
            |record| Line { text: format!("{record}"), verdict: Some(recording::Verdict::Failed) };
        end.say = violation.cause.summary.to_owned();
        end.lines = violation.records.iter().map(failed).collect();
        end.marked = differences.into_iter().flat_map(|difference| difference.places).collect();
        recording.summary = format!("Output: {}. {}", violation.tally(), violation.cause.summary);
        recording.takeaway = violation.cause.fix.to_owned();
        recording.start = recording.steps.len() - 1;
    }
    recording
}

/// A step for each thing that was done to the app, and one for the end.
fn replay(run: &mut Finished) -> Recording {
    let (mut steps, mut through) = (Vec::<Step>::new(), 0);
    let step = |title: &str, through| Step {
        title: title[..1].to_uppercase() + &title[1..],
        through,
        ..Step::default()
    };
    for (position, moment) in run.trace.moments.iter().enumerate() {
        match moment {
            Moment::Note(text) => steps.push(step(text, through)),
            Moment::Event(_, event) => {
                if run.trace.fault == Some(position) {
                    steps.push(step("The fault fires", through));
                }
                through = event.seq;
            }
        }
        if let Some(last) = steps.last_mut() {
            last.through = through;
        }
    }
    steps.push(step("The committed output is compared", through));
    Recording { history: run.history.take(), steps, ..Recording::default() }
}
