//! What the `fencepost` crate shows of this one.

use std::path::Path;
use std::str::FromStr;

use crate::error::ScenarioError;
use crate::format::Source;
use crate::report::{Conclusion, Report};
use crate::run::{self, DEFAULT_PREFIX, Options};
use crate::script::Script;
use crate::{catalogue, transcript};

/// A story about Kafka whose expectations are checked as it runs.
///
/// ```
/// # use replayer as fencepost;
/// let transcript = fencepost::Scenario::builtin("eos-fencing")?.run()?;
/// assert!(transcript.contains("PRODUCER_FENCED"));
/// # Ok::<(), fencepost::ScenarioError>(())
/// ```
///
/// YAML text becomes one with [`str::parse`].
#[derive(Clone, Debug)]
pub struct Scenario(Script);

impl Scenario {
    /// One of those that `fencepost list` shows.
    pub fn builtin(name: &str) -> Result<Self, ScenarioError> {
        catalogue::builtin(name).map(Self)
    }

    /// Reads and checks a YAML file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ScenarioError> {
        Script::from_file(path).map(Self)
    }

    /// Sets a broker setting for [`run`](Self::run), over the file's own.
    pub fn set(self, name: impl Into<String>, value: impl ToString) -> Result<Self, ScenarioError> {
        self.0.set(&name.into(), &value.to_string()).map(Self)
    }

    /// Runs it on a cluster of its own, on virtual time, and gives the transcript.
    pub fn run(&self) -> Result<String, ScenarioError> {
        told(&run::in_process(&self.0, Options::default()).0)
    }

    /// Runs it on any Kafka cluster, under names of its own that it deletes afterwards.
    pub fn run_against(&self, bootstrap_servers: &str) -> Result<String, ScenarioError> {
        told(&run::on_brokers(&self.0, bootstrap_servers, DEFAULT_PREFIX, Options::default()))
    }
}

impl FromStr for Scenario {
    type Err = ScenarioError;

    fn from_str(yaml: &str) -> Result<Self, ScenarioError> {
        Script::new("scenario", Source::new("scenario", yaml)).map(Self)
    }
}

fn told(report: &Report) -> Result<String, ScenarioError> {
    let transcript = transcript::whole(report);
    match report.verdict {
        Conclusion::Passed => Ok(transcript),
        Conclusion::Failed { .. } => Err(ScenarioError::Failed(transcript)),
        _ => Err(ScenarioError::NotRun(transcript)),
    }
}
