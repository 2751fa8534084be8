//! A report as the page's player takes it.

use super::report::{LineKind, Report, StepReport, Verdict};
use harness::recording::{self, Line, Recording, Step};

impl From<&Report> for Recording {
    fn from(report: &Report) -> Self {
        let story = &report.story;
        let verdict = match report.verdict {
            Verdict::Passed => recording::Verdict::Held,
            Verdict::Failed { .. } => recording::Verdict::Failed,
            Verdict::Skipped { .. } | Verdict::Error { .. } => recording::Verdict::Undecided,
        };
        let mut steps: Vec<_> = report.steps.iter().map(step).collect();
        let mut start = 0;
        if verdict != recording::Verdict::Held {
            if steps.is_empty() {
                steps.push(Step { title: "Setting up".to_owned(), ..Step::default() });
            }
            start = steps.len() - 1;
            steps[start]
                .lines
                .push(Line { text: report.verdict.to_string(), verdict: Some(verdict) });
        }
        let settings = story.client_settings.iter().map(|it| {
            let link = it.link.as_ref().map_or(String::new(), |link| format!(" {}", link.0));
            (it.name.clone(), format!("{}{link}", it.why))
        });
        Self {
            name: report.name.clone(),
            title: story.title.clone(),
            summary: story.summary.clone(),
            takeaway: story.takeaway.clone(),
            in_production: story.in_production.clone(),
            settings: settings.collect(),
            sources: story.sources.clone(),
            verdict: Some(verdict),
            history: report.history.clone(),
            steps,
            start,
        }
    }
}

fn step(step: &StepReport) -> Step {
    let lines = step.lines.iter().map(|line| Line {
        text: line.text.clone(),
        verdict: match line.kind {
            LineKind::Did => None,
            LineKind::Held => Some(recording::Verdict::Held),
            LineKind::Unchecked => Some(recording::Verdict::Undecided),
        },
    });
    Step {
        title: step.title.clone(),
        say: step.say.clone(),
        through: step.last_event,
        lines: lines.collect(),
        explanations: step.explanations.clone(),
        ..Step::default()
    }
}
