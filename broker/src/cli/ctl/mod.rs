//! `fencepost ctl`: a client of the control port.

mod call;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use call::Call;
use serde_json::{Value, json};
use server::Error;
use sim_core::{Command, Timestamp, printable};
use ureq::http::{Response, StatusCode};
use ureq::{Body, RequestBuilder};

use crate::http::record::{self, Range};
use crate::verbs::Field;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);
/// For an answer, beyond any wait that the command asks for.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// The cluster's control address.
    #[arg(
        long,
        global = true,
        display_order = 100,
        env = "FENCEPOST_CONTROL",
        value_name = "URL",
        default_value = "http://127.0.0.1:9080"
    )]
    control: String,
    /// Print JSON.
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    #[command(flatten)]
    Call(Call),
    Record(Range),
}

pub fn run(Args { control, json, verb }: Args) -> anyhow::Result<ExitCode> {
    let base = control.trim_end_matches('/');
    let base = if base.contains("://") { base.to_owned() } else { format!("http://{base}") };
    let mut call = match verb {
        Verb::Call(call) => call,
        Verb::Record(range) => return record(&base, &range, json),
    };
    if call.follows {
        return follow(&base, call, json);
    }
    if let Some(field) = call.verb.fields().find(Field::is_records) {
        let text = harness::read_text(io::stdin()).context("cannot read standard input")?;
        call.fields.insert(field.name.into(), text.into());
    }
    // Records are JSON Lines either way, so that `produce` takes them back.
    match send(&base, &call, json && call.verb.gives != Some("records")) {
        Ok(answer) if answer.is_empty() => {}
        Ok(answer) => writeln!(io::stdout(), "{}", answer.trim_end())?,
        // A wait that ran out is a result, and not a mistake.
        Err(error) if matches!(error.downcast_ref(), Some(Error::NeverFired(_))) => {
            eprintln!("{error}");
            return Ok(ExitCode::FAILURE);
        }
        Err(error) => return Err(error),
    }
    Ok(ExitCode::SUCCESS)
}

fn send(base: &str, Call { verb, fields, .. }: &Call, json: bool) -> anyhow::Result<String> {
    let wait = match serde_json::from_value(json!({ verb.name: fields }))? {
        Command::FaultWait { timeout, .. } => timeout.0,
        _ => Duration::ZERO,
    };
    let request = ureq::post(format!("{base}{}", verb.path()));
    read(base, prepared(request, json, wait).send_json(fields))
}

fn record(base: &str, Range { from, to }: &Range, json: bool) -> anyhow::Result<ExitCode> {
    let (from, to) = (from.unwrap_or(0), to.unwrap_or(u64::MAX));
    let request = ureq::get(format!("{base}{}?from={from}&to={to}", record::PATH));
    let scenario = read(base, prepared(request, json, Duration::ZERO).call())?;
    writeln!(io::stdout(), "{}", scenario.trim_end())?;
    Ok(ExitCode::SUCCESS)
}

fn prepared<B>(request: RequestBuilder<B>, json: bool, wait: Duration) -> RequestBuilder<B> {
    request
        .header("accept", if json { "application/json" } else { "text/plain" })
        .config()
        .proxy(None)
        .http_status_as_error(false)
        .timeout_global(Some(wait + PATIENCE))
        .build()
}

fn read(base: &str, response: Result<Response<Body>, ureq::Error>) -> anyhow::Result<String> {
    let mut response = response.with_context(|| {
        format!("no fencepost answers at {base}; give its control address with --control or FENCEPOST_CONTROL")
    })?;
    let body = response.body_mut().with_config().read_to_string()?;
    if response.status().is_success() {
        return Ok(body);
    }
    let failure: Value = serde_json::from_str(&body).unwrap_or_default();
    match (failure["error"].as_str().map(printable), response.status()) {
        (Some(why), StatusCode::REQUEST_TIMEOUT) => bail!(Error::NeverFired(why.into())),
        (Some(why), _) => bail!("{why}"),
        (None, status) => bail!("{base} answered {status}, and is not a fencepost control port"),
    }
}

fn follow(base: &str, mut call: Call, json: bool) -> anyhow::Result<ExitCode> {
    loop {
        let answer: Value = serde_json::from_str(&send(base, &call, true)?)?;
        if let Some(dropped @ 1..) = answer["dropped"].as_u64() {
            eprintln!("{dropped} older events are no longer kept");
        }
        for event in answer["events"].as_array().into_iter().flatten() {
            call.fields.insert("after".into(), event["seq"].clone());
            let time = Timestamp(event["time"].as_i64().unwrap_or_default());
            match event["message"].as_str() {
                Some(message) if !json => writeln!(io::stdout(), "{time}  {message}")?,
                _ => writeln!(io::stdout(), "{event}")?,
            }
        }
        std::thread::sleep(FOLLOW_INTERVAL);
    }
}
