//! The scenarios that are built in: every `scenarios/NAME.yaml`.

use include_dir::{Dir, include_dir};

use crate::error::ScenarioError;
use crate::format::Source;
use crate::script::Script;
use crate::words::suggest;

// A link to the repository's folder, so that the packaged crate has the files too.
static FOLDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

/// Where a newcomer should start. The others follow by name.
const FIRST: [&str; 4] =
    ["eos-fencing", "concurrent-txn-lso", "eos-fencing-abort", "concurrent-txn-lso-abort"];

pub fn catalogue() -> Vec<Script> {
    names().into_iter().map(|name| builtin(name).expect("a test reads every built-in")).collect()
}

pub fn builtin(name: &str) -> Result<Script, ScenarioError> {
    let file = FOLDER.get_file(format!("{name}.yaml")).and_then(|file| file.contents_utf8());
    let text = file.ok_or_else(|| {
        ScenarioError::Invalid(format!(
            "no scenario is called {name:?}; {}",
            suggest(name, &names())
        ))
    })?;
    Script::new(name, Source::new(format!("scenarios/{name}.yaml"), text))
}

fn names() -> Vec<&'static str> {
    let files = FOLDER.files().filter_map(|file| file.path().to_str()?.strip_suffix(".yaml"));
    let mut names: Vec<_> = files.collect();
    names.sort_by_key(|name| (FIRST.iter().position(|it| it == name).unwrap_or(usize::MAX), *name));
    names
}
