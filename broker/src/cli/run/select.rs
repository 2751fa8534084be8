//! From the command line's words to checked scenarios and steps.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use sim_core::{Config, printable};

use replayer::Script;

/// Reads every scenario before any runs.
pub fn scenarios(
    words: &[String],
    all: bool,
    settings: &[(String, String)],
) -> anyhow::Result<Vec<Script>> {
    let mut scenarios = if all { replayer::catalogue() } else { Vec::new() };
    for word in words {
        scenarios.extend(named_by(word)?);
    }
    for (name, value) in settings {
        if let Ok(Some(warning)) = Config::new(1).settings.set(name, value) {
            eprintln!("warning: {warning}");
        }
    }
    let with_settings = |scenario: Script| {
        settings.iter().try_fold(scenario, |scenario, (name, value)| scenario.set(name, value))
    };
    Ok(scenarios.into_iter().map(with_settings).collect::<Result<_, _>>()?)
}

/// A bare word is a built-in's name if there is such a one, wherever the command is run.
fn named_by(word: &str) -> anyhow::Result<Vec<Script>> {
    let path = Path::new(word);
    let is_bare = !word.contains(['/', '.']);
    match replayer::builtin(word) {
        Ok(builtin) => Ok(vec![builtin]),
        Err(unknown) if is_bare && !path.exists() => Err(unknown.into()),
        Err(_) if path.is_dir() => {
            let files = yaml_files(path).with_context(|| format!("cannot read {word}"))?;
            ensure!(!files.is_empty(), "there is no .yaml or .yml file in {word}");
            Ok(files.iter().map(Script::from_file).collect::<Result<_, _>>()?)
        }
        Err(_) => Ok(vec![Script::from_file(path)?]),
    }
}

/// Those in `folder` and below, by name. Hidden entries belong to editors and other tools.
fn yaml_files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().to_lowercase());
        if name.starts_with('.') {
            continue;
        } else if entry.file_type()?.is_dir() {
            files.extend(yaml_files(&path)?);
        } else if name.ends_with(".yaml") || name.ends_with(".yml") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// A step's number, from its number or its title.
pub fn step(scenario: &Script, typed: &str) -> anyhow::Result<usize> {
    let plain = |title: &str| title.to_lowercase().replace('-', " ");
    let steps = || (1..).zip(scenario.file.steps.iter().map(|step| step.title.as_str()));
    let by_number = steps().find(|(number, _)| typed.parse() == Ok(*number));
    match by_number.or_else(|| steps().find(|(_, title)| plain(title) == plain(typed))) {
        Some((number, _)) => Ok(number),
        None => {
            let list = steps().map(|(number, title)| format!("\n  {number}  {}", printable(title)));
            bail!("there is no step {typed:?}. The steps are:{}", String::from_iter(list))
        }
    }
}
