//! What a run found. The transcript, `--json`, JUnit and the page are all made from this.

use std::fmt;

use harness::recording::CastMember;
use serde::Serialize;
use sim_core::{
    Explanation, History, Isolation, Offset, Outcome, ProducerEpoch, TopicPartition, printable,
};

use crate::format::ClientSetting;
use crate::script::Script;

#[derive(Debug, Serialize)]
pub struct Report {
    pub name: String,
    #[serde(flatten)]
    pub story: Story,
    #[serde(flatten)]
    pub verdict: Conclusion,
    /// The cluster's, once it has answered.
    pub transaction_version: Option<i16>,
    /// The steps that ran. One that failed is the last.
    pub steps: Vec<StepReport>,
    pub steps_in_all: usize,
    /// What could not be set up, checked or cleaned up on this broker.
    pub unchecked: Vec<String>,
    /// How the user's program ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// Only fencepost's own cluster has one.
    #[serde(skip)]
    pub history: Option<History>,
    #[serde(skip)]
    pub cast: Vec<CastMember>,
}

/// A scenario's prose.
#[derive(Clone, Debug, Serialize)]
pub struct Story {
    pub title: String,
    pub summary: String,
    pub takeaway: String,
    pub in_production: String,
    pub client_settings: Vec<ClientSetting>,
    pub sources: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Conclusion {
    Passed,
    Failed {
        /// Counted from 1.
        step: usize,
        /// `file:line:column`.
        at: String,
        what: String,
        expected: String,
        actual: String,
    },
    /// The broker lacks something that the story needs.
    Skipped {
        reason: String,
    },
    /// The run broke down, so it proves nothing.
    Error {
        reason: String,
    },
}

#[derive(Debug, Serialize)]
pub struct StepReport {
    pub title: String,
    pub say: String,
    /// Playback time.
    pub at_ms: u64,
    pub lines: Vec<Line>,
    pub partitions: Vec<LogPicture>,
    pub consumers: Vec<Sight>,
    /// The `seq` of the last event in the history that belongs to this step.
    #[serde(skip)]
    pub last_event: u64,
    #[serde(skip)]
    pub explanations: Vec<Explanation>,
}

#[derive(Debug, Serialize)]
pub struct Line {
    pub kind: LineKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    Did,
    /// An expectation held.
    Held,
    Unchecked,
}

/// The end of a partition's log.
#[derive(Debug, Serialize)]
pub struct LogPicture {
    pub partition: TopicPartition,
    pub last_stable_offset: Offset,
    pub high_watermark: Offset,
    /// How many records and markers come before `rows`.
    pub earlier: usize,
    pub rows: Vec<Row>,
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub offset: Offset,
    pub epoch: Option<ProducerEpoch>,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Content {
    Record { key: Option<String>, value: Option<String>, by: Option<String>, status: Status },
    Marker { outcome: Outcome },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Written outside any transaction.
    Plain,
    Open,
    Committed,
    Aborted,
}

/// The last values that a consumer has been handed so far.
#[derive(Debug, Serialize)]
pub struct Sight {
    pub actor: String,
    pub isolation: Isolation,
    /// How many come before `sees`.
    pub earlier: usize,
    pub sees: Vec<Option<String>>,
}

impl Sight {
    pub const MAX_VALUES: usize = 8;
}

impl Report {
    /// Of a run that has not begun.
    pub fn new(script: &Script, verdict: Conclusion) -> Self {
        Self {
            name: script.name.clone(),
            story: script.into(),
            verdict,
            transaction_version: None,
            steps: Vec::new(),
            steps_in_all: script.file.steps.len(),
            unchecked: Vec::new(),
            program: None,
            history: None,
            cast: Vec::new(),
        }
    }
}

impl From<&Script> for Story {
    fn from(Script { file, .. }: &Script) -> Self {
        Self {
            title: file.title.clone(),
            summary: file.summary.clone(),
            takeaway: file.takeaway.clone(),
            in_production: file.in_production.clone(),
            client_settings: file.client_settings.clone(),
            sources: file.sources.iter().map(|link| link.0.clone()).collect(),
        }
    }
}

impl fmt::Display for Conclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed => f.write_str("passed"),
            Self::Failed { step, at, what, expected, actual } => {
                let [at, what, expected, actual] =
                    [at, what, expected, actual].map(|it| printable(it));
                write!(f, "FAILED in step {step}, at {at}\n  {what}\n")?;
                write!(f, "    expected: {expected}\n    actual:   {actual}")
            }
            Self::Skipped { reason } => write!(f, "skipped: {}", printable(reason)),
            Self::Error { reason } => write!(f, "could not run: {}", printable(reason)),
        }
    }
}
