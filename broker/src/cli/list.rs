//! `fencepost list`: the built-in scenarios.

use std::io::Write;
use std::process::ExitCode;

use serde_json::json;

use replayer::play::roles;
use replayer::{Script, Story};

#[derive(clap::Args)]
pub struct Args {
    /// Print an array of objects.
    #[arg(long)]
    json: bool,
    /// Print the JSON Schema of scenario files instead.
    #[arg(long, conflicts_with = "json")]
    schema: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let text = match (args.schema, args.json) {
        (true, _) => replayer::schema(),
        (_, true) => {
            format!("{:#}\n", json!(Vec::from_iter(replayer::catalogue().iter().map(entry))))
        }
        _ => table(&replayer::catalogue()),
    };
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn entry(scenario: &Script) -> serde_json::Value {
    let story = Story::from(scenario);
    json!({
        "name": scenario.name,
        "title": story.title,
        "summary": story.summary,
        "sources": story.sources,
        "any_broker": !scenario.file.needs_control(),
        "playable": roles(scenario),
    })
}

fn table(catalogue: &[Script]) -> String {
    let width = catalogue.iter().map(|it| it.name.len()).max().unwrap_or_default();
    let mut text = format!("{:width$}  {:10}  TITLE\n", "NAME", "RUNS ON");
    for scenario in catalogue {
        let target = if scenario.file.needs_control() { "fencepost" } else { "any broker" };
        text += &format!("{:width$}  {target:10}  {}\n", scenario.name, scenario.file.title);
        let actors: Vec<_> = roles(scenario).iter().map(|role| role.actor).collect();
        if !actors.is_empty() {
            text += &format!(
                "{:width$}  {:10}    your program can play: {}\n",
                "",
                "",
                actors.join(", ")
            );
        }
    }
    text + "\nRun one with: fencepost run NAME [--actor ACTOR -- COMMAND...]\n"
}
