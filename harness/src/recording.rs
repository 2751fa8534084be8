//! A finished run, as the page's player shows it.

use serde::Serialize;
use sim_core::{Explanation, History, Offset, TopicPartition};

/// In prose, a blank line ends a paragraph and backticks mark code. What is empty is not shown.
#[derive(Default, Serialize)]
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
    pub verdict: Option<Verdict>,
    /// A run on another broker has none.
    #[serde(skip)]
    pub history: Option<History>,
    pub steps: Vec<Step>,
    /// The step that it opens at.
    pub start: usize,
}

#[derive(Default, Serialize)]
pub struct Step {
    pub title: String,
    pub say: String,
    /// The `seq` of its last event. The page draws the state after that one.
    pub through: u64,
    pub lines: Vec<Line>,
    pub explanations: Vec<Explanation>,
    /// Records to highlight and keep in view.
    pub marked: Vec<(TopicPartition, Offset)>,
}

/// Something that was done, or with a verdict, something that was checked.
#[derive(Serialize)]
pub struct Line {
    pub text: String,
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Held,
    Failed,
    /// Skipped, not applicable, or impossible to judge.
    Undecided,
}
