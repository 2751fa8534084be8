//! The file that carries recordings with their player.

use std::fs;
use std::path::Path;

use anyhow::Context;
use harness::recording::{Export, Line, Recording};
use schemars::JsonSchema;
use serde::Serialize;

use super::PAGE;
use super::preview::Budget;
use super::timeline::Timeline;

/// The element of the page that recordings go into.
const DATA_ELEMENT: &str = r#"<script id="recordings" type="application/json">"#;

/// A recording with its history in the form that the page replays.
#[derive(Serialize, JsonSchema)]
pub struct Playable<'a> {
    #[serde(flatten)]
    recording: &'a Recording,
    history: Option<Timeline<'a>>,
}

impl<'a> From<&'a Recording> for Playable<'a> {
    fn from(recording: &'a Recording) -> Self {
        let timeline = |history| Timeline::new(history, &[], Budget::RECORDING);
        Self { recording, history: recording.history.as_ref().map(timeline) }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Exported<'a> {
    notes: &'a [Line],
    recordings: Vec<Playable<'a>>,
}

/// Writes one file that needs nothing else. It opens at the first recording that failed.
pub fn write_html(path: &Path, export: &Export) -> anyhow::Result<()> {
    let recordings = export.recordings.iter().map(Playable::from).collect();
    let exported = Exported { notes: &export.notes, recordings };
    // With no `<` in it, the data can neither end its element nor open a comment.
    let data = serde_json::to_string(&exported)?.replace('<', r"\u003c");
    let html = PAGE.replacen(DATA_ELEMENT, &format!("{DATA_ELEMENT}{data}"), 1);
    fs::write(path, html).with_context(|| format!("cannot write {}", path.display()))
}
