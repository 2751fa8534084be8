//! `serve --config`: flags in a YAML file, under their own names.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use clap::parser::ValueSource;
use clap::{ArgAction, Args as _, Command, FromArgMatches};
use serde_json::{Map, Value};
use sim_core::nearest;

use super::Args;

/// A path in these is taken from the file's folder.
const PATH_FLAGS: [&str; 2] = ["properties", "records"];

/// The file's flags, under those of the environment and the command line. A flag that may be
/// repeated has the values of both, the file's first.
pub(super) fn beneath(typed: Vec<OsString>, path: &Path) -> anyhow::Result<Args> {
    let text = harness::read_file(path)?;
    let folder = path.parent().unwrap_or(path);
    merge(typed, &text, folder).with_context(|| path.display().to_string())
}

fn merge(typed: Vec<OsString>, text: &str, folder: &Path) -> anyhow::Result<Args> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let file: Option<Map<_, _>> =
        serde_saphyr::from_str_with_options(text, options).map_err(|error| {
            match text.contains('\u{a0}') {
                true => anyhow!(
                    "{error}. The file has a no-break space, which YAML does not take for a space"
                ),
                false => error.into(),
            }
        })?;
    let mut file = file.unwrap_or_default();
    let version = file.shift_remove("version").unwrap_or(1.into());
    ensure!(version == 1, "it is of version {version}, and this fencepost reads version 1");

    let serve = Args::augment_args(Command::new("serve").no_binary_name(true));
    let given = serve.clone().try_get_matches_from(&typed)?;
    let flags = || serve.get_arguments().filter(|flag| flag.get_id() != "config");
    let mut words = Vec::new();
    for (name, value) in &file {
        let Some(flag) = flags().find(|flag| flag.get_long() == Some(name)) else {
            let meant = nearest(name, flags().filter_map(|flag| flag.get_long()));
            let hint = meant.map_or(String::new(), |flag| format!(". Did you mean {flag}?"));
            bail!("{name:?} is no flag of serve{hint}");
        };
        let values = spell(value, PATH_FLAGS.contains(&name.as_str()).then_some(folder));
        let mut values = values.with_context(|| name.clone())?;
        let id = flag.get_id().as_str();
        match (given.value_source(id), flag.get_action()) {
            // The file's values would hide the variable's.
            (Some(ValueSource::EnvVariable), ArgAction::Append) => {
                values.extend(flag.get_env().and_then(|name| std::env::var(name).ok()));
            }
            (_, ArgAction::Append) | (None | Some(ValueSource::DefaultValue), ArgAction::Set) => {}
            (Some(ValueSource::DefaultValue), ArgAction::SetTrue) => {
                let is_set = value.as_bool().with_context(|| format!("{name} is true or false"))?;
                words.extend(is_set.then(|| format!("--{name}").into()));
                continue;
            }
            _ => continue,
        }
        words.extend(values.iter().map(|value| OsString::from(format!("--{name}={value}"))));
    }
    let matches = serve.clone().try_get_matches_from(words.into_iter().chain(typed));
    let first_line = |error: clap::Error| {
        let text = error.to_string();
        anyhow!("{}", text.lines().next().unwrap_or_default().trim_start_matches("error: "))
    };
    Ok(Args::from_arg_matches(&matches.map_err(first_line)?)?)
}

/// A list repeats its flag. A map gives `KEY=VALUE`, and a map of maps `OUTER:KEY=VALUE`.
fn spell(value: &Value, folder: Option<&Path>) -> anyhow::Result<Vec<String>> {
    let mut spelled = Vec::new();
    match value {
        Value::Null => bail!("a value is missing"),
        Value::String(text) => spelled.push(match (folder, text.split_once('=')) {
            (Some(folder), Some((key, path))) => format!("{key}={}", folder.join(path).display()),
            (Some(folder), None) => folder.join(text).display().to_string(),
            (None, _) => text.clone(),
        }),
        Value::Array(items) => {
            for item in items {
                spelled.extend(spell(item, folder)?);
            }
        }
        Value::Object(entries) => {
            for (key, value) in entries {
                let joint = if value.is_object() { ':' } else { '=' };
                let values = spell(value, folder).with_context(|| key.clone())?;
                // A list is one setting's value, but several files of records.
                let values =
                    if joint == '=' && folder.is_none() { vec![values.join(",")] } else { values };
                spelled.extend(values.iter().map(|value| format!("{key}{joint}{value}")));
            }
        }
        scalar => spelled.push(scalar.to_string()),
    }
    Ok(spelled)
}
