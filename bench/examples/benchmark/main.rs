//! fencepost beside other mocks, real Kafka and the limit. docs/performance.md has the method.

mod brokers;
mod client;
mod growth;
mod page;
mod reads;
mod report;
mod requests;
mod rows;
mod verdicts;
mod workloads;
mod writes;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use brokers::Broker;
use clap::{Parser, ValueEnum};
use growth::{DIMENSIONS, Dimension, FACTOR};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use report::{Figures, Samples};
use rows::{ROWS, Row};
use verdicts::VERDICTS;

/// Prints Markdown tables. Fails if fencepost gave a wrong answer, but not if it was slow.
#[derive(Parser)]
#[command(name = "bench/run", after_help = format!("Rows: {}", names().join(", ")))]
struct Args {
    /// Run only the rows whose name starts with one of these. The verify and page rows take minutes, and
    /// run only when named.
    rows: Vec<String>,
    /// Measure only these brokers, separated by commas.
    #[arg(long, value_delimiter = ',', default_values = ["fencepost", "kfake", "librdkafka", "kafka", "limit"])]
    on: Vec<Broker>,
    /// For how many seconds the page is watched under steady traffic.
    #[arg(long, default_value_t = 600)]
    page_seconds: u64,
}

fn names() -> Vec<&'static str> {
    let rows = ROWS.iter().map(|row| row.name);
    let rows = rows.chain(DIMENSIONS.iter().map(|each| each.name));
    rows.chain(VERDICTS.iter().map(|each| each.name)).chain([page::NAME]).collect()
}

impl Args {
    fn wants(&self, name: &str) -> bool {
        self.rows.is_empty() || self.rows.iter().any(|prefix| name.starts_with(prefix))
    }

    fn brokers(&self, suitable: impl Fn(Broker) -> bool) -> Vec<Broker> {
        let all = Broker::value_variants().iter().copied();
        all.filter(|&broker| self.on.contains(&broker) && suitable(broker)).collect()
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    for prefix in &args.rows {
        let known = names().iter().any(|name| name.starts_with(prefix));
        ensure!(known, "no row starts with {prefix:?}; --help lists them");
    }
    // For thousands of connections, here and in the brokers.
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;

    let quick = args.brokers(|broker| broker != Broker::Kafka);
    let rows = ROWS.iter().filter(|row| args.wants(row.name));
    let mut figures: Vec<_> = rows.map(|row| (row, compare(row, &quick))).collect();
    let growing = args.brokers(|broker| matches!(broker, Broker::Fencepost | Broker::Kfake));
    let dimensions = DIMENSIONS.iter().filter(|each| args.wants(each.name));
    let samples: Vec<_> = dimensions.map(|each| (each, grow(each, &growing))).collect();
    if !figures.is_empty() {
        if args.on.contains(&Broker::Kafka) {
            add_kafka(&mut figures);
        }
        report::print_comparison(&args.brokers(|_| true), &figures);
    }
    if !samples.is_empty() && !growing.is_empty() {
        report::print_growth(&samples);
    }
    let sound = figures.iter().all(|(_, row)| is_sound(row))
        && samples.iter().all(|(_, row)| is_sound(row));
    ensure!(sound, "fencepost failed a row");
    if !args.rows.is_empty() {
        time_verdicts(&args)?;
        if args.wants(page::NAME) {
            report::print_page(&page::measure(Duration::from_secs(args.page_seconds))?);
        }
    }
    Ok(())
}

fn time_verdicts(args: &Args) -> Result<()> {
    let wanted = VERDICTS.iter().filter(|each| args.wants(each.name));
    let timed = wanted.map(|verdict| {
        eprintln!("{}", verdict.name);
        Ok((verdict, verdict.seconds()?))
    });
    let times = timed.collect::<Result<Vec<_>>>()?;
    if !times.is_empty() {
        report::print_verdicts(&times);
    }
    Ok(())
}

fn is_sound<T>(results: &BTreeMap<Broker, Result<T>>) -> bool {
    results.get(&Broker::Fencepost).is_none_or(Result::is_ok)
}

/// The brokers take turns, so that a change in the machine's load falls on all of them.
fn compare(row: &Row, brokers: &[Broker]) -> Figures {
    eprintln!("{}", row.name);
    let mut rounds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &broker in brokers.iter().cycle().take(brokers.len() * row.rounds) {
        let figure = broker.start_with(row.flags).and_then(|running| (row.measure)(&running));
        rounds.entry(broker).or_default().push(figure);
    }
    let medians = rounds.into_iter().map(|(broker, all)| (broker, median(all)));
    medians.collect()
}

fn median(rounds: Vec<Result<f64>>) -> Result<f64> {
    let mut figures = rounds.into_iter().collect::<Result<Vec<_>>>()?;
    figures.sort_by(f64::total_cmp);
    Ok(figures[figures.len() / 2])
}

fn grow(dimension: &Dimension, brokers: &[Broker]) -> Samples {
    eprintln!("{}", dimension.name);
    let both = |broker| {
        let small = dimension.sample(broker, dimension.size)?;
        Ok([small, dimension.sample(broker, dimension.size * FACTOR)?])
    };
    let suited = brokers.iter().filter(|&&broker| dimension.suits(broker));
    suited.map(|&broker| (broker, both(broker))).collect()
}

/// Last and only once: it is slow to start, and would take CPU from the others even when idle.
fn add_kafka(results: &mut [(&Row, Figures)]) {
    let kafka = Broker::Kafka.start();
    for (row, figures) in results.iter_mut().filter(|(row, _)| row.flags.is_empty()) {
        eprintln!("{} on Kafka", row.name);
        let running = kafka.as_ref().map_err(|error| anyhow!("{error:#}"));
        figures.insert(Broker::Kafka, running.and_then(row.measure));
    }
}
