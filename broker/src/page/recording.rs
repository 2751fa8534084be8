//! A finished run as the player shows it, and the file that carries recordings with their player.

use std::fs;
use std::path::Path;

use anyhow::Context;
use serde::{Serialize, Serializer};
use sim_core::{Explanation, History, Offset, TopicPartition};

use super::PAGE;
use super::preview::Budget;
use super::timeline::Timeline;

/// The element of the page that recordings go into.
const DATA_ELEMENT: &str = r#"<script id="recordings" type="application/json">"#;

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
    #[serde(serialize_with = "as_timeline")]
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

fn as_timeline<S: Serializer>(history: &Option<History>, serializer: S) -> Result<S::Ok, S::Error> {
    let timeline = history.as_ref().map(|history| Timeline::new(history, &[], Budget::RECORDING));
    timeline.serialize(serializer)
}

/// Writes one file that needs nothing else. It opens at the first recording that failed.
pub fn write_html(path: &Path, recordings: &[Recording]) -> anyhow::Result<()> {
    // With no `<` in it, the data can neither end its element nor open a comment.
    let data = serde_json::to_string(recordings)?.replace('<', r"\u003c");
    let html = PAGE.replacen(DATA_ELEMENT, &format!("{DATA_ELEMENT}{data}"), 1);
    fs::write(path, html).with_context(|| format!("cannot write {}", path.display()))
}
