//! What has happened on a cluster, written as a scenario.
//!
//! Events become the lines of a draft, its clients are joined into actors, and the draft is then
//! run. A line that does not hold stays in the file as a comment, so that the file passes.

mod cast;
mod consumers;
mod draft;
mod logs;
mod producers;
mod scribe;
mod yaml;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use sim_core::{ErrorName, History, Machine, Name};

use self::draft::Draft;
use crate::check::check;
use crate::format::{Action, Source};
use crate::play::kinship;
use crate::run::{self, Director, Going, Options, Run, Stop};
use crate::script::Script;
use crate::target::InProcess;

/// Taking a line out can make others fail, but rarely more than once or twice.
const MAX_REVISIONS: usize = 40;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no client did anything in those events; `fencepost ctl events --json` numbers them")]
    Nothing,
    #[error(
        "those events make a scenario past the limits of its file; choose fewer with --from and --to"
    )]
    TooLong,
    #[error("those events do not make a scenario that holds; choose others with --from and --to")]
    Irreproducible,
}

/// All that a recording needs of a cluster. It is quick to take, and is written out elsewhere.
pub struct Capture {
    history: History,
    brokers: u16,
    settings: BTreeMap<String, String>,
    topic_settings: BTreeMap<Name, BTreeMap<String, String>>,
}

impl Capture {
    pub fn of(cluster: &Machine) -> Self {
        let topics = cluster.view().partitions.into_iter().map(|it| it.partition.topic);
        let own =
            |topic: Name| Some((topic.clone(), cluster.topic_config(&topic)?.overrides.clone()));
        Self {
            history: cluster.history(),
            brokers: cluster.brokers(),
            settings: cluster.settings().chosen(),
            topic_settings: topics.filter_map(own).collect(),
        }
    }

    /// The scenario file of the events whose `seq` is in `range`.
    pub fn scenario(&self, range: RangeInclusive<u64>) -> Result<String, Error> {
        let mut draft = scribe::transcribe(&self.history, range);
        cast::join_into_actors(&mut draft);
        for _ in 0..MAX_REVISIONS {
            if draft.actions().next().is_none() {
                return Err(Error::Nothing);
            }
            let text = yaml::file(&draft, self);
            if !revise(&mut draft, &text)? {
                return Ok(text);
            }
        }
        Err(Error::Irreproducible)
    }
}

/// Runs `text`, and mends or strikes out the lines that do not hold. Gives whether there were any.
fn revise(draft: &mut Draft, text: &str) -> Result<bool, Error> {
    let source = Source::new("recording", text);
    let file = source.read(Ok).map_err(|_| Error::TooLong)?;
    let mut critic = Critic::default();
    match check(&file) {
        Ok(config) => {
            let mut cluster = InProcess::new(config.clone()).map_err(|_| Error::Irreproducible)?;
            let script = Script { name: String::new(), file, source, config };
            run::on(&script, &mut cluster, &mut critic, Options::default());
            if critic.performed < script.file.actions().count() {
                return Err(Error::Irreproducible);
            }
        }
        Err(mistake) => {
            let before = file.actions().filter(|it| it.span.start <= mistake.span.start).count();
            let index = before.checked_sub(1).ok_or(Error::TooLong)?;
            critic.faults.push((index, mistake.message));
        }
    }
    let mut lines: Vec<_> = draft.lines.iter_mut().filter(|line| line.is_action()).collect();
    // What is seen may be right once the actions before it are.
    let is_deed = |(index, _): &(usize, String)| !["poll", "expect"].contains(&lines[*index].verb);
    if critic.faults.iter().any(is_deed) {
        critic.faults.retain(is_deed);
    }
    for (index, outcome) in &critic.faults {
        let line = &mut lines[*index];
        let kin = |name: &str| kinship(name.parse::<ErrorName>().ok()?);
        let error = outcome.rsplit(' ').next().unwrap_or_default();
        // The recorded client spoke another version of the request, and got the other of two names.
        match line.body["error"].as_str().filter(|&told| told != error).and_then(kin) {
            Some(told) if kin(error) == Some(told) => line.body["error"] = error.into(),
            _ => line.struck_out = Some(outcome.clone()),
        }
    }
    Ok(!critic.faults.is_empty())
}

/// Goes on after a failure, and notes each action's number and what came instead.
#[derive(Default)]
struct Critic {
    performed: usize,
    faults: Vec<(usize, String)>,
}

impl Director for Critic {
    fn perform<'f>(&mut self, run: &mut Run<'f>, action: &'f Action) -> Going {
        if let Err(Stop::Mismatch { actual: why, .. } | Stop::Skip(why) | Stop::Broken(why)) =
            run.perform(action)
        {
            self.faults.push((self.performed, why));
        }
        self.performed += 1;
        Ok(())
    }
}
