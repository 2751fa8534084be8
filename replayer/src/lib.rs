//! Scenarios: stories in YAML that run in process, on any broker, or with the user's own program.

mod catalogue;
mod client;
mod format;
mod names;
pub mod play;
mod recording;
mod report;
mod run;
mod target;
pub mod transcript;
mod words;

use std::fmt;
use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

pub use catalogue::catalogue;
use format::{File, Source};
pub use names::Names;
pub use report::{Report, Story, Verdict};
pub use run::Plan;
use run::Scripted;
pub use target::InProcess;
use target::Wire;

/// What the names that a run makes on another broker begin with.
pub const DEFAULT_PREFIX: &str = "fencepost-";

/// A story about Kafka whose expectations are checked as it runs.
///
/// ```
/// let transcript = replayer::Scenario::builtin("eos-fencing")?.run()?;
/// assert!(transcript.contains("PRODUCER_FENCED"));
/// # Ok::<(), replayer::ScenarioError>(())
/// ```
///
/// YAML text becomes one with [`str::parse`].
#[derive(Clone, Debug)]
pub struct Scenario {
    name: String,
    source: Source,
    file: File,
    /// Broker settings that win over the file's.
    overrides: Vec<(String, String)>,
}

/// Why a scenario did not pass. Each variant holds the whole explanation, for a person.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ScenarioError {
    /// The file or a setting has a mistake.
    #[error("{0}")]
    Invalid(String),
    /// An expectation failed.
    #[error("{0}")]
    Failed(String),
    /// The broker could not be reached, or lacks something that the scenario needs.
    #[error("{0}")]
    NotRun(String),
}

// A failing test prints this form.
impl fmt::Debug for ScenarioError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Scenario {
    /// One of those that `fencepost list` shows.
    pub fn builtin(name: &str) -> Result<Self, ScenarioError> {
        catalogue::builtin(name)
    }

    /// Reads and checks a YAML file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ScenarioError> {
        let path = path.as_ref();
        let shown = path.display().to_string();
        let limit = Source::MAX_BYTES as u64 + 1;
        let text = std::fs::File::open(path)
            .and_then(|file| io::read_to_string(file.take(limit)))
            .map_err(|error| ScenarioError::Invalid(format!("cannot read {shown}: {error}")))?;
        Self::new(
            &path.file_stem().unwrap_or_default().to_string_lossy(),
            Source::new(shown, &text),
        )
    }

    /// Sets a broker setting for [`run`](Self::run), over the file's own.
    pub fn set(
        mut self,
        name: impl Into<String>,
        value: impl ToString,
    ) -> Result<Self, ScenarioError> {
        self.overrides.push((name.into(), value.to_string()));
        self.file.config(&self.overrides).map_err(ScenarioError::Invalid)?;
        Ok(self)
    }

    /// Runs it on a cluster of its own, on virtual time, and gives the transcript.
    pub fn run(&self) -> Result<String, ScenarioError> {
        self.rehearse().into_result()
    }

    /// Runs it on any Kafka cluster, under names of its own that it deletes afterwards.
    pub fn run_against(&self, bootstrap_servers: &str) -> Result<String, ScenarioError> {
        self.run_on_wire(bootstrap_servers, DEFAULT_PREFIX, Plan::default()).into_result()
    }

    fn new(name: &str, source: Source) -> Result<Self, ScenarioError> {
        let file = source.parse().map_err(ScenarioError::Invalid)?;
        Ok(Self { name: name.to_owned(), source, file, overrides: Vec::new() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn story(&self) -> Story {
        Story::from(&self.file)
    }

    pub fn step_titles(&self) -> Vec<&str> {
        self.file.steps.iter().map(|step| step.title.as_str()).collect()
    }

    pub fn needs_control(&self) -> bool {
        self.file.needs_control()
    }

    pub fn rehearse(&self) -> Report {
        self.run_in_process(Plan::default()).0
    }

    /// Also gives the cluster as the story left it.
    pub fn run_in_process(&self, plan: Plan) -> (Report, Option<InProcess>) {
        match self.file.config(&self.overrides).and_then(InProcess::new) {
            Ok(mut cluster) => (self.run_on(&mut cluster, &mut Scripted, plan), Some(cluster)),
            Err(reason) => (self.report(Verdict::Error { reason }), None),
        }
    }

    pub fn run_on_wire(&self, bootstrap_servers: &str, prefix: &str, mut plan: Plan) -> Report {
        if self.needs_control() {
            let reason = "it needs control of the cluster, so it runs only in process".to_owned();
            return self.report(Verdict::Skipped { reason });
        }
        let unique = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()) >> 16;
        plan.names.prefix = format!("{prefix}{unique:012x}-");
        self.run_on(&mut Wire::new(bootstrap_servers, None), &mut Scripted, plan)
    }

    fn report(&self, verdict: Verdict) -> Report {
        Report {
            name: self.name.clone(),
            story: self.story(),
            verdict,
            transaction_version: None,
            steps: Vec::new(),
            steps_in_all: self.file.steps.len(),
            unchecked: Vec::new(),
            program: None,
            history: None,
        }
    }
}

impl FromStr for Scenario {
    type Err = ScenarioError;

    fn from_str(yaml: &str) -> Result<Self, ScenarioError> {
        Self::new("scenario", Source::new("scenario", yaml))
    }
}

impl Report {
    fn into_result(self) -> Result<String, ScenarioError> {
        let transcript = transcript::whole(&self);
        match self.verdict {
            Verdict::Passed => Ok(transcript),
            Verdict::Failed { .. } => Err(ScenarioError::Failed(transcript)),
            Verdict::Skipped { .. } | Verdict::Error { .. } => {
                Err(ScenarioError::NotRun(transcript))
            }
        }
    }
}

/// The JSON Schema of the format, for editors.
pub fn schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<File>().to_value())
}
