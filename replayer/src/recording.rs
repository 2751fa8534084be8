//! A report as the page's player takes it.

use std::collections::{BTreeMap, HashMap};

use harness::recording::{CastMember, Grade, Line, Recording, Scene};
use sim_core::Producer;

use super::report::{Conclusion, LineKind, Report, StepReport};

use crate::names::Kind;
use crate::run::Run;

impl Run<'_> {
    pub(crate) fn cast(&self) -> Vec<CastMember> {
        let readers = self.file.readers();
        let mut written: HashMap<&str, Vec<Producer>> = HashMap::new();
        for (&(id, epoch), author) in BTreeMap::from_iter(&self.authors) {
            written.entry(author).or_default().push(Producer { id, epoch });
        }
        let members = self.file.actors.iter().map(|(name, actor)| CastMember {
            actor: name.to_string(),
            transactional_id: self.transactional_id(name),
            group: actor.group_id.as_ref().map(|id| self.names.real(Kind::Group, id)),
            isolation: readers.contains(name.as_str()).then_some(actor.isolation_level),
            producers: written.remove(name.as_str()).unwrap_or_default(),
        });
        members.collect()
    }
}

impl From<&Report> for Recording {
    fn from(report: &Report) -> Self {
        let story = &report.story;
        let grade = match report.verdict {
            Conclusion::Passed => Grade::Passed,
            Conclusion::Failed { .. } => Grade::Failed,
            Conclusion::Skipped { .. } => Grade::Skipped,
            Conclusion::Error { .. } => Grade::CouldNotRun,
        };
        let mut scenes: Vec<_> = report.steps.iter().map(scene).collect();
        let mut start = 0;
        if grade != Grade::Passed {
            if scenes.is_empty() {
                scenes.push(Scene { title: "Setting up".to_owned(), ..Scene::default() });
            }
            start = scenes.len() - 1;
            scenes[start].lines.push(line(report.verdict.to_string(), grade));
        }
        let unchecked = report.unchecked.iter().map(|it| line(it.clone(), Grade::NotChecked));
        let program = report.program.iter();
        let program = program.map(|end| Line { text: format!("The program {end}."), grade: None });
        let scenes_not_run = report.steps_in_all.saturating_sub(scenes.len());
        let recording = Self {
            name: report.name.clone(),
            title: story.title.clone(),
            summary: story.summary.clone(),
            grade: Some(grade),
            notes: unchecked.chain(program).collect(),
            history: report.history.clone(),
            cast: report.cast.clone(),
            scenes,
            scenes_not_run,
            start,
            ..Self::default()
        };
        // The lessons tell how the story ends, which is untrue of a run that did not get there.
        if grade != Grade::Passed || scenes_not_run > 0 {
            return recording;
        }
        let settings = story.client_settings.iter().map(|it| {
            let link = it.link.as_ref().map_or(String::new(), |link| format!(" {}", link.0));
            (it.name.clone(), format!("{}{link}", it.why))
        });
        Self {
            takeaway: story.takeaway.clone(),
            in_production: story.in_production.clone(),
            settings: settings.collect(),
            sources: story.sources.clone(),
            ..recording
        }
    }
}

fn line(text: String, grade: Grade) -> Line {
    Line { text, grade: Some(grade) }
}

fn scene(step: &StepReport) -> Scene {
    let lines = step.lines.iter().map(|line| Line {
        text: line.text.clone(),
        grade: match line.kind {
            LineKind::Did => None,
            LineKind::Held => Some(Grade::Passed),
            LineKind::Unchecked => Some(Grade::NotChecked),
        },
    });
    Scene {
        title: step.title.clone(),
        say: step.say.clone(),
        through: step.last_event,
        lines: lines.collect(),
        explanations: step.explanations.clone(),
        ..Scene::default()
    }
}
