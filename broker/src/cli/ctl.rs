//! `fencepost ctl`: a client of the control port.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use serde_json::Value;
use sim_core::{Command, Fault, Span, Timestamp, printable};
use ureq::http::StatusCode;

use super::args::key_value;
use crate::http::path_of;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);
/// For an answer, beyond any wait that the command asks for.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// The cluster's control address.
    #[arg(
        long,
        global = true,
        env = "FENCEPOST_CONTROL",
        value_name = "URL",
        default_value = "http://127.0.0.1:9080"
    )]
    control: String,
    /// Print JSON.
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    #[command(flatten)]
    OneWord(Box<Command>),
    /// List what happened.
    Events {
        /// Keep printing as more happens. With --json, one event on each line.
        #[arg(long, short)]
        follow: bool,
    },
    /// Create a topic.
    CreateTopic {
        /// The topic's name.
        topic: String,
        /// Default: 1.
        #[arg(long)]
        partitions: Option<i32>,
        /// Default: the number of brokers, up to 3.
        #[arg(long)]
        replicas: Option<i16>,
        /// A topic setting, under Kafka's name. May be repeated.
        #[arg(long, value_name = "KEY=VALUE", value_parser = key_value)]
        config: Vec<(String, String)>,
    },
    /// Rules that fail, delay, hold or drop requests.
    #[command(subcommand)]
    Fault(FaultVerb),
    /// Cluster time.
    #[command(subcommand)]
    Clock(ClockVerb),
}

#[derive(clap::Subcommand)]
enum FaultVerb {
    /// Add a request rule. It needs an action: --error, --delay, --hold, --disconnect or --silence.
    Add(Box<Fault>),
    /// Return when a rule has fired, and exit 1 if it does not in time.
    Wait {
        /// The rule's name.
        name: String,
        /// How long to wait.
        #[arg(long, value_name = "DURATION", default_value = "10s")]
        timeout: Span,
    },
    /// Let go of the requests or replies that a rule holds.
    Release {
        /// The rule's name.
        name: String,
        /// Drop them instead, and close their connections.
        #[arg(long)]
        discard: bool,
    },
    /// List the rules, with how often each has fired.
    List,
    /// Remove a rule, releasing what it holds.
    Remove {
        /// The rule's name.
        name: String,
    },
}

#[derive(clap::Subcommand)]
enum ClockVerb {
    /// Jump forward. Group members keep their sessions.
    Advance {
        /// How far, such as 90s or 8d.
        duration: Span,
    },
    /// Stop: nothing times out or expires.
    Pause,
    /// Run again.
    Resume,
}

impl From<Verb> for Command {
    fn from(verb: Verb) -> Self {
        match verb {
            Verb::OneWord(command) => *command,
            Verb::Events { .. } => Self::Events { after: 0 },
            Verb::CreateTopic { topic, partitions, replicas, config } => Self::CreateTopic {
                topic,
                partitions,
                replicas,
                config: config.into_iter().collect(),
            },
            Verb::Fault(FaultVerb::Add(fault)) => Self::FaultAdd(*fault),
            Verb::Fault(FaultVerb::Wait { name, timeout }) => Self::FaultWait { name, timeout },
            Verb::Fault(FaultVerb::Release { name, discard }) => {
                Self::FaultRelease { name, discard }
            }
            Verb::Fault(FaultVerb::List) => Self::FaultList {},
            Verb::Fault(FaultVerb::Remove { name }) => Self::FaultRemove { name },
            Verb::Clock(ClockVerb::Advance { duration }) => Self::ClockAdvance { duration },
            Verb::Clock(ClockVerb::Pause) => Self::ClockPause {},
            Verb::Clock(ClockVerb::Resume) => Self::ClockResume {},
        }
    }
}

pub fn run(Args { control, json, verb }: Args) -> anyhow::Result<ExitCode> {
    let base = control.trim_end_matches('/');
    let base = if base.contains("://") { base.to_owned() } else { format!("http://{base}") };
    if let Verb::Events { follow: true } = verb {
        return follow(&base, json);
    }
    match send(&base, &verb.into(), json)? {
        Ok(answer) => writeln!(io::stdout(), "{}", answer.trim_end())?,
        Err(never_fired) => {
            eprintln!("{never_fired}");
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The inner error is a wait that ran out, which is a result and not a mistake.
fn send(base: &str, command: &Command, json: bool) -> anyhow::Result<Result<String, String>> {
    let wait =
        if let Command::FaultWait { timeout, .. } = command { timeout.0 } else { Duration::ZERO };
    let spelled = serde_json::to_value(command)?;
    let (verb, fields) = spelled
        .as_object()
        .and_then(|object| object.iter().next())
        .context("the command has no verb")?;
    let request = ureq::post(format!("{base}{}", path_of(verb)))
        .header("accept", if json { "application/json" } else { "text/plain" })
        .config()
        .proxy(None)
        .http_status_as_error(false)
        .timeout_global(Some(wait + PATIENCE))
        .build();
    let mut response = request.send_json(fields).with_context(|| {
        format!("no fencepost answers at {base}; give its control address with --control or FENCEPOST_CONTROL")
    })?;
    let body = response.body_mut().with_config().read_to_string()?;
    if response.status().is_success() {
        return Ok(Ok(body));
    }
    let failure: Value = serde_json::from_str(&body).unwrap_or_default();
    match (failure["error"].as_str().map(printable), response.status()) {
        (Some(why), StatusCode::REQUEST_TIMEOUT) => Ok(Err(why.into())),
        (Some(why), _) => bail!("{why}"),
        (None, status) => bail!("{base} answered {status}, and is not a fencepost control port"),
    }
}

fn follow(base: &str, json: bool) -> anyhow::Result<ExitCode> {
    let mut after = 0;
    loop {
        let answer = send(base, &Command::Events { after }, true)?.map_err(anyhow::Error::msg)?;
        let answer: Value = serde_json::from_str(&answer)?;
        if let Some(dropped @ 1..) = answer["dropped"].as_u64() {
            eprintln!("{dropped} older events are no longer kept");
        }
        for event in answer["events"].as_array().into_iter().flatten() {
            after = event["seq"].as_u64().unwrap_or(after);
            let time = Timestamp(event["time"].as_i64().unwrap_or_default());
            match event["message"].as_str() {
                Some(message) if !json => writeln!(io::stdout(), "{time}  {message}")?,
                _ => writeln!(io::stdout(), "{event}")?,
            }
        }
        std::thread::sleep(FOLLOW_INTERVAL);
    }
}
