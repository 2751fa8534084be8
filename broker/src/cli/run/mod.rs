//! `fencepost run`.

mod interrupt;
mod output;
mod select;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use output::Printer;
use sim_core::{Command, Span};

use super::args::{self, TopicArg, sized};
use super::serve::{describe, ready_line, stay_up};
use crate::http::open_on_loopback;
use harness::{Output, place_records};
use replayer::play::{Casting, play};
use replayer::run::{self, DEFAULT_PREFIX, Options};
use replayer::{Conclusion, InProcess, Names, Report, Script};
use server::Listener;
use verify::Source;

/// Long enough for a JVM to start on a busy machine.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if every scenario that ran held, 1 if an expectation failed, \
                        2 for a bad file or an unreachable broker, or if nothing could run."
)]
pub struct Args {
    /// Built-in scenarios (see `fencepost list`), YAML files, or folders of them.
    #[arg(value_name = "NAME|FILE|FOLDER", required_unless_present = "all")]
    scenarios: Vec<String>,
    /// Run every built-in scenario.
    #[arg(long)]
    all: bool,
    /// A broker setting under Kafka's name, over the scenario's own.
    #[arg(long, value_name = "KEY=VALUE", value_parser = args::key_value)]
    set: Vec<(String, String)>,
    /// Call one of the scenario's topics, transactional ids or groups otherwise. NAME is as in the
    /// file, or one of topic, transactional.id and group.id.
    #[arg(long, value_name = "NAME=VALUE", value_parser = args::key_value)]
    var: Vec<(String, String)>,

    /// Run on these brokers, and not in process.
    #[arg(long, value_name = "HOST:PORT", conflicts_with_all = ["set", "actor", "serve"], help_heading = "On another broker")]
    bootstrap_server: Option<String>,
    /// What the names of the run's topics, groups and ids begin with.
    #[arg(long, default_value = DEFAULT_PREFIX, requires = "bootstrap_server", help_heading = "On another broker")]
    prefix: String,

    /// Let your program play this actor. May be repeated.
    #[arg(long, conflicts_with = "serve", help_heading = "With your program")]
    actor: Vec<String>,
    /// A topic that the program reads, to be fed with records. May be repeated.
    #[arg(
        long,
        value_name = "TOPIC[:PARTITIONS]",
        requires = "actor",
        help_heading = "With your program"
    )]
    input: Vec<TopicArg>,
    /// The input, one record a line: {"key":"a","value":{"id":1}}. Default: about 30 like that.
    #[arg(long, value_name = "FILE.jsonl", requires = "input", help_heading = "With your program")]
    records: Option<PathBuf>,
    /// Another topic that must exist before the program starts.
    #[arg(
        long,
        value_name = "NAME[:PARTITIONS]",
        requires = "actor",
        help_heading = "With your program"
    )]
    topic: Vec<TopicArg>,
    /// How long to wait for each thing that the program should do. Default: 1m, or for ever
    /// without a command.
    #[arg(long, value_name = "DURATION", requires = "actor", help_heading = "With your program")]
    timeout: Option<Span>,
    /// The program. It finds the brokers in $KAFKA_BOOTSTRAP_SERVERS, or as {bootstrap} in its
    /// arguments. Without one, the address is printed for you to connect to.
    #[arg(last = true, requires = "actor")]
    command: Vec<String>,

    /// Wait for a key after each step.
    #[arg(long, conflicts_with = "json")]
    step: bool,
    /// Stop after this step: its number, from 1, or its title.
    #[arg(long, value_name = "STEP")]
    until: Option<String>,
    /// Keep the cluster up afterwards, with its clock paused, for your own tools.
    #[arg(long)]
    serve: bool,
    /// The first broker's port, for --serve and --actor. Default: any that is free.
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Show every step even when several scenarios run.
    #[arg(long, short)]
    verbose: bool,
    /// Print the reports as one JSON object.
    #[arg(long)]
    json: bool,
    /// Also write a JUnit report.
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write a page that replays each scenario.
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let scenarios = select::scenarios(&args.scenarios, args.all, &args.set)?;
    let names = args.names(&scenarios)?;
    let is_single = scenarios.len() == 1;
    ensure!(
        is_single || args.actor.is_empty() && args.until.is_none() && !args.serve,
        "--actor, --until and --serve take one scenario, not {}",
        scenarios.len()
    );
    let until = args.until.as_ref().map(|step| select::step(&scenarios[0], step)).transpose()?;
    let interrupted = args.bootstrap_server.as_ref().map(|_| interrupt::watch()).transpose()?;
    let mut printer = Printer::new(args.json, is_single || args.verbose || args.step);
    let (mut reports, mut cluster) = (Vec::new(), None);
    for (scenario, names) in scenarios.iter().zip(names) {
        let started = Instant::now();
        printer.opening(scenario);
        let mut on_step = |report: &Report| {
            printer.step(report);
            if args.step
                && report.verdict == Conclusion::Passed
                && report.steps.len() < report.steps_in_all
            {
                wait_for_key();
            }
        };
        let report;
        (report, cluster) = args.run_one(
            scenario,
            Options {
                names,
                until,
                is_for_page: args.html.is_some(),
                interrupted,
                on_step: Some(&mut on_step),
            },
        )?;
        printer.ending(&report);
        reports.push((report, started.elapsed()));
        if interrupted.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Ok(ExitCode::from(interrupt::STATUS));
        }
    }
    printer.summary(&reports)?;
    args.junit.iter().try_for_each(|path| output::write_junit(path, &reports))?;
    args.html.iter().try_for_each(|path| output::write_html(path, &reports))?;
    if let Some(cluster) = cluster.filter(|_| args.serve) {
        return serve(cluster, args.port, args.json);
    }
    Ok(output::exit_code(&reports))
}

impl Args {
    fn run_one(
        &self,
        scenario: &Script,
        options: Options,
    ) -> anyhow::Result<(Report, Option<InProcess>)> {
        Ok(match &self.bootstrap_server {
            Some(address) => (run::on_brokers(scenario, address, &self.prefix, options), None),
            None if self.actor.is_empty() => run::in_process(scenario, options),
            None => (play(scenario, self.casting()?, options)?, None),
        })
    }

    /// Each scenario's names. A variable has to mean something in at least one.
    fn names(&self, scenarios: &[Script]) -> anyhow::Result<Vec<Names>> {
        let mut names = vec![Names::default(); scenarios.len()];
        for (name, value) in &self.var {
            ensure!(!value.is_empty(), "--var {name} has no value");
            let pairs = names.iter_mut().zip(scenarios);
            let uses = pairs
                .map(|(names, scenario)| names.assign(&scenario.file, &self.actor, name, value));
            if uses.filter(|&is_used| is_used).count() == 0 {
                bail!("unknown --var {name:?}; {}", Names::suggest(&scenarios[0].file, name));
            }
        }
        Ok(names)
    }

    fn casting(&self) -> anyhow::Result<Casting<'_>> {
        let inputs = sized(&self.input, 1);
        let records = match &self.records {
            Some(path) => place_records(path, &inputs)?,
            None if inputs.is_empty() => Vec::new(),
            None => Source::generated(&inputs)?.records(),
        };
        let default_timeout = (!self.command.is_empty()).then_some(DEFAULT_TIMEOUT);
        Ok(Casting {
            open_control_port: crate::http::open_on_loopback,
            actors: &self.actor,
            command: &self.command,
            output: if self.json { Output::Stderr } else { Output::Inherit },
            inputs,
            topics: sized(&self.topic, 1),
            records,
            are_given: self.records.is_some(),
            port: self.port,
            timeout: self.timeout.map(|span| span.0).or(default_timeout),
        })
    }
}

fn wait_for_key() {
    eprint!("\nPress a key for the next step.");
    let terminal = console::Term::stderr();
    // Input that has ended or failed means "go on".
    if std::io::stdin().is_terminal() && terminal.is_term() {
        let _ = terminal.read_key().and_then(|_| terminal.clear_line());
    } else {
        let _ = std::io::stdin().read_line(&mut String::new());
        eprintln!();
    }
}

/// The clock is paused, or the open transactions would time out while somebody looks at them.
fn serve(cluster: InProcess, port: u16, json: bool) -> anyhow::Result<ExitCode> {
    let (cluster, elapsed) = cluster.into_cluster();
    let options = server::Options { listeners: vec![Listener::on(port)], ..Default::default() };
    let server = options.start_with(cluster, elapsed)?;
    server.handle().command(Command::ClockPause {}).context("cannot pause the clock")?;
    let control = open_on_loopback(&server)?;
    let resume = format!("fencepost ctl --control {} clock resume", control.url());
    eprintln!("\nThe cluster's clock is paused; `{resume}` lets it run.");
    let banner = if json { ready_line(&server, &*control) } else { describe(&server, &*control) };
    stay_up(&server, &banner, !json)
}
