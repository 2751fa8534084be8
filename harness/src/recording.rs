//! Finished runs, as the page's player shows them.
//!
//! In prose, a blank line ends a paragraph and backticks mark code. What is empty is not shown.

use schemars::JsonSchema;
use serde::Serialize;
use sim_core::{Explanation, History, Isolation, Offset, Producer, TopicPartition};

/// What one `--html` file holds.
#[derive(Default)]
pub struct Export {
    /// What the terminal says of all the runs together, such as its verdict and its warnings.
    /// These stand above every run.
    pub notes: Vec<Line>,
    pub recordings: Vec<Recording>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Recording {
    /// What `?scenario=` calls it.
    pub name: String,
    pub title: String,
    pub summary: String,
    pub takeaway: String,
    /// How the same trouble shows on a real cluster.
    pub in_production: String,
    /// The settings involved: each name, with its value or a note, which may hold an address.
    pub settings: Vec<(String, String)>,
    /// Web addresses in these become links.
    pub sources: Vec<String>,
    pub grade: Option<Grade>,
    /// What else the terminal says of this run.
    pub notes: Vec<Line>,
    /// The command that repeats it.
    pub rerun: String,
    /// The end of what the user's program printed.
    pub log: Vec<String>,
    /// A run on another broker has none.
    #[serde(skip)]
    pub history: Option<History>,
    pub cast: Vec<CastMember>,
    pub scenes: Vec<Scene>,
    /// How many more there would have been, had the run not stopped.
    pub scenes_not_run: usize,
    /// The scene that it opens at.
    pub start: usize,
}

/// An actor that the scenes name, and what the cluster knows it as.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CastMember {
    pub actor: String,
    pub transactional_id: Option<String>,
    pub group: Option<String>,
    /// Only of one that reads.
    pub isolation: Option<Isolation>,
    /// Every producer id and epoch that it wrote with.
    pub producers: Vec<Producer>,
}

/// What the player shows as one step.
#[derive(Default, Serialize, JsonSchema)]
pub struct Scene {
    pub title: String,
    pub say: String,
    /// The `seq` of its last event. The page draws the state after that one.
    pub through: u64,
    pub lines: Vec<Line>,
    pub explanations: Vec<Explanation>,
    /// Records to ring and keep in view, the most telling first.
    pub marked: Vec<(TopicPartition, Offset)>,
}

/// Something that was done, or with a grade, something that was checked.
#[derive(Serialize, JsonSchema)]
pub struct Line {
    pub text: String,
    pub grade: Option<Grade>,
}

/// How a run or a check came out. The page shows these very words, so choose the terminal's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Passed,
    Held,
    Failed,
    Violated,
    CouldNotRun,
    CouldNotJudge,
    Warning,
    Skipped,
    NotChecked,
    NotApplicable,
    NotRun,
}
