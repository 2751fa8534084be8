//! `fencepost verify`.

use std::collections::BTreeSet;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use indicatif::{ProgressBar, ProgressStyle};
use sim_core::Span;

use super::args::{self, TopicArg, sized};
use harness::place_records;
use verify::{CASES, Case, Guarantee, Schedule, Setup, Source, Verdict, verify};

/// Some mistakes show only when a transaction spans partitions.
const INPUT_PARTITIONS: i32 = 3;
const BUDGET: Duration = Duration::from_secs(60);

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
    /// What the app promises. Under at-least-once, duplicates and order do not count.
    #[arg(long, value_parser = ["exactly-once", "at-least-once"], default_value = "exactly-once")]
    guarantee: String,
    /// Do not judge the order of records with one key.
    #[arg(long)]
    unordered: bool,
    /// How many copies of the app run together.
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u8).range(1..=16))]
    instances: u8,
    /// How long to search after the named cases. Default: 1m. With --case there is no search.
    #[arg(long, value_name = "DURATION")]
    budget: Option<Span>,
    /// Decides what the search tries first. Default: another each time.
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Write each violation's schedule into this folder.
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    /// Run only this saved schedule.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["case", "skip"])]
    replay: Option<PathBuf>,
    /// How many runs go side by side.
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
    /// The longest that one case may take. Default: 2m, or more for a slow app.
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
        .map(|case| PossibleValue::new(case.name.as_str()).help(&case.title))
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
        ensure!(args.replay.as_ref() != Some(path), "{} is the --replay file", path.display());
    }
    if let Some(folder) = &args.save {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot save in {}", folder.display()))?;
    }

    let style = ProgressStyle::with_template(
        "{spinner} [{bar:24}] {pos}/{len} {prefix}, {elapsed} {wide_msg}",
    )?;
    let progress = ProgressBar::no_length().with_style(style.progress_chars("=> "));
    progress.enable_steady_tick(Duration::from_millis(200));
    let mut report =
        verify(&setup, &progress, |line| progress.suspend(|| anstream::eprintln!("{line}")));
    progress.finish_and_clear();
    let saved = args.save.as_ref().map_or(Ok(()), |folder| report.save(&setup, folder));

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
    saved.map(|()| ExitCode::from(status))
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
        let cases = match &self.replay {
            Some(path) => vec![Case::of("replay", Schedule::read(path)?)],
            None => CASES.iter().filter(|case| is_chosen(&case.name)).cloned().collect(),
        };
        let has_fixed_port = self.port.is_some_and(|port| port != 0);
        ensure!(
            !has_fixed_port || self.instances == 1,
            "with --port, --instances cannot be told apart"
        );
        let searches = self.case.is_empty() && self.replay.is_none();
        ensure!(!cases.is_empty(), "--skip leaves no case to run");
        Ok(Setup {
            open_control_port: crate::http::open_on_loopback,
            command: self.command.clone(),
            guarantee: if self.guarantee == "at-least-once" {
                Guarantee::AtLeastOnce
            } else {
                Guarantee::ExactlyOnce
            },
            unordered: self.unordered,
            instances: self.instances.into(),
            replay: self.replay.clone(),
            budget: searches.then(|| self.budget.map_or(BUDGET, |span| span.0)),
            seed: self.seed.unwrap_or_else(|| server::clock::since_1970().subsec_micros().into()),
            source: match &self.records {
                Some(path) => Source::given(place_records(path, &inputs)?),
                None => Source::generated(&inputs)?,
            },
            inputs,
            outputs: sized(&self.output, widest),
            other_topics: sized(&self.topic, 1),
            ignored: self.ignore.clone(),
            settings: self.set.clone(),
            port: self.port,
            timeout: self.timeout.map(|span| span.0),
            cases,
            jobs: if has_fixed_port { 1 } else { self.jobs.get() },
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
            each("--guarantee", Some(&self.guarantee).filter(|it| *it != "exactly-once")),
            each("--instances", Some(self.instances).filter(|it| *it > 1)),
            Vec::from_iter(self.unordered.then(|| "--unordered".to_owned())),
        ]
        .concat()
    }
}
