//! `fencepost verify`.

use std::collections::BTreeSet;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use indicatif::{ProgressBar, ProgressStyle};
use sim_core::Span;

use super::args::{self, TopicArg, sized};
use harness::place_records;
use verify::{CASES, Setup, Verdict, Workload, verify};

/// Some mistakes show only when a transaction spans partitions.
const INPUT_PARTITIONS: i32 = 3;

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if exactly-once held, 1 if it is violated, 2 if it could not be judged."
)]
pub struct Args {
    /// A topic that the app reads, with 3 partitions by default. May be repeated.
    #[arg(long, required = true, value_name = "TOPIC[:PARTITIONS]")]
    input: Vec<TopicArg>,
    /// A topic that the app writes, with as many partitions as the input by default. May be repeated.
    #[arg(long, required = true, value_name = "TOPIC[:PARTITIONS]")]
    output: Vec<TopicArg>,
    /// The input, one record a line: {"key":"a","value":{"id":1}}. Default: about 30 like that.
    #[arg(long, value_name = "FILE.jsonl")]
    records: Option<PathBuf>,
    /// How many cases run side by side.
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Another topic that the app needs. It is not judged.
    #[arg(long, value_name = "NAME[:PARTITIONS]")]
    topic: Vec<TopicArg>,
    /// A broker setting, under Kafka's name.
    #[arg(long, value_name = "KEY=VALUE", value_parser = args::key_value)]
    set: Vec<(String, String)>,
    /// The first broker's port, for an app with a fixed address. Runs one case at a time.
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The longest that one run of the app may take. Default: 2m, or more for a slow app.
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Span>,
    /// An output field that is not compared, such as value.attempt or header.trace.
    #[arg(long, value_name = "FIELD")]
    ignore: Vec<String>,
    /// Run only this case. May be repeated.
    #[arg(long, value_name = "NAME", value_parser = case_names())]
    case: Vec<String>,
    /// Leave this case out. May be repeated.
    #[arg(long, value_name = "NAME", value_parser = case_names(), hide_possible_values = true)]
    skip: Vec<String>,
    /// Do not stop after three cases have failed.
    #[arg(long)]
    keep_going: bool,
    /// Print the report as JSON.
    #[arg(long)]
    json: bool,
    /// Also write a JUnit report.
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write a page that replays every case.
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write what a case was judged on, for verify/traces.
    #[arg(long, value_name = "FILE", hide = true)]
    evidence: Option<PathBuf>,
    /// The app. It finds the brokers in $KAFKA_BOOTSTRAP_SERVERS. In its arguments, {bootstrap},
    /// {tmp}, {port} and {instance} are replaced.
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

fn case_names() -> PossibleValuesParser {
    CASES
        .iter()
        .map(|case| PossibleValue::new(case.name).help(case.title))
        .collect::<Vec<_>>()
        .into()
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let setup = args.setup()?;
    for warning in setup.cluster().config()?.1 {
        eprintln!("warning: {warning}");
    }
    // A mistyped path should not cost the user a whole verification.
    for path in args.junit.iter().chain(&args.html) {
        let folder = std::path::absolute(path)?.with_file_name("");
        ensure!(folder.is_dir(), "cannot write {}: there is no such folder", path.display());
        ensure!(args.records.as_ref() != Some(path), "{} is the --records file", path.display());
    }

    let style =
        ProgressStyle::with_template("{spinner} [{bar:24}] {pos}/{len} {elapsed} {wide_msg}")?;
    let progress =
        ProgressBar::new(setup.cases.len() as u64).with_style(style.progress_chars("=> "));
    progress.enable_steady_tick(Duration::from_millis(200));
    let report =
        verify(&setup, &progress, |line| progress.suspend(|| anstream::eprintln!("{line}")));
    progress.finish_and_clear();

    let printed = if args.json {
        writeln!(std::io::stdout(), "{}", serde_json::to_string(&report)?)
    } else {
        anstream::eprintln!();
        write!(anstream::stdout(), "{report}")
    };
    super::unless_reader_left(printed)?;
    let status = match report.verdict {
        Verdict::Held => 0,
        Verdict::Violated => 1,
        Verdict::CouldNotJudge => 2,
    };
    if let Some(path) = &args.junit {
        report.write_junit(path)?;
    }
    if let Some(path) = &args.html {
        crate::page::write_html(path, &report.into_export())?;
    }
    Ok(ExitCode::from(status))
}

impl Args {
    fn setup(&self) -> anyhow::Result<Setup> {
        let mut names = BTreeSet::new();
        let mut all = self.input.iter().chain(&self.output).chain(&self.topic);
        if let Some(again) = all.find(|topic| !names.insert(&topic.name)) {
            bail!("topic {} is named twice among --input, --output and --topic", again.name);
        }
        let inputs = sized(&self.input, INPUT_PARTITIONS);
        let widest = inputs.iter().map(|(_, partitions)| *partitions).max().unwrap_or(1);
        let is_chosen = |name: &str| {
            let among = |names: &[String]| names.iter().any(|it| it == name);
            (self.case.is_empty() || among(&self.case)) && !among(&self.skip)
        };
        let cases: Vec<_> = CASES.iter().filter(|case| is_chosen(case.name)).collect();
        ensure!(!cases.is_empty(), "--skip leaves no case to run");
        Ok(Setup {
            open_control_port: crate::http::open_on_loopback,
            command: self.command.clone(),
            workload: match &self.records {
                Some(path) => Workload::from_records(place_records(path, &inputs)?),
                None => Workload::generated(&inputs)?,
            },
            inputs,
            outputs: sized(&self.output, widest),
            other_topics: sized(&self.topic, 1),
            ignored: self.ignore.clone(),
            settings: self.set.clone(),
            port: self.port,
            timeout: self.timeout.map(|span| span.0),
            cases,
            jobs: if self.port.is_some_and(|port| port != 0) { 1 } else { self.jobs.get() },
            keep_going: self.keep_going,
            evidence: self.evidence.clone(),
            invocation: self.invocation(),
        })
    }

    /// The arguments that another run needs in order to repeat a case.
    fn invocation(&self) -> Vec<String> {
        fn each(flag: &str, values: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
            values.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]).collect()
        }
        let spelled = |topic: &TopicArg| match topic.partitions {
            Some(partitions) => format!("{}:{partitions}", topic.name),
            None => topic.name.clone(),
        };
        let program = std::env::args().next().unwrap_or_default();
        [
            vec![program, "verify".to_owned()],
            each("--input", self.input.iter().map(spelled)),
            each("--output", self.output.iter().map(spelled)),
            each("--records", self.records.iter().map(|path| path.display())),
            each("--topic", self.topic.iter().map(spelled)),
            each("--set", self.set.iter().map(|(name, value)| format!("{name}={value}"))),
            each("--port", self.port),
            each("--timeout", self.timeout),
            each("--ignore", &self.ignore),
        ]
        .concat()
    }
}
