//! The command that runs a comparison.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use fencepost_differential::{Broker, Report, Trial, brokers};

/// Plays generated histories against real Kafka and fencepost, and compares the answers.
///
/// Odd seeds run at transaction.version 1 and even seeds at 2. Exits 1 on a divergence.
#[derive(Parser)]
struct Options {
    /// How many histories to play.
    #[arg(long, default_value_t = 1000)]
    histories: u32,
    /// The seed of the first history.
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// How many histories are in flight at once.
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// How many kinds of divergence to shrink, for each transaction version.
    #[arg(long, default_value_t = 5)]
    shrink: usize,
    /// Keep Kafka's transcripts here, and replay those that are already there.
    #[arg(long, value_name = "FOLDER")]
    recordings: Option<PathBuf>,
    /// Compare Kafka with itself, to test the tester.
    #[arg(long)]
    against_itself: bool,
    /// Use two running Kafkas, at transaction.version 1 and 2, that have the settings of both
    /// properties files.
    #[arg(long, num_args = 2, value_names = ["V1_ADDRESS", "V2_ADDRESS"])]
    kafka: Vec<String>,
}

fn main() -> ExitCode {
    match compare(&Options::parse()) {
        Ok(report) => {
            println!("{report}");
            ExitCode::from(u8::from(report.diverged > 0))
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn compare(options: &Options) -> Result<Report> {
    options.recordings.iter().try_for_each(fs::create_dir_all)?;
    let mut report = Report::default();
    for level in [1, 2] {
        compare_at(level, options, &mut report)?;
    }
    Ok(report)
}

fn compare_at(level: u16, options: &Options, report: &mut Report) -> Result<()> {
    let seeds = (options.seed..)
        .take(options.histories as usize)
        .filter(|seed| seed % 2 == u32::from(level % 2));
    if seeds.clone().next().is_none() {
        return Ok(());
    }
    let protocol = brokers::load_protocol()?;
    let (started_kafka, started_fencepost);
    let address = match options.kafka.get(usize::from(level) - 1) {
        Some(address) => address,
        None => {
            started_kafka = brokers::start_kafka(level).map_err(brokers::needs)?;
            started_kafka.bootstrap()
        }
    };
    let kafka = &Broker::connect(protocol.clone(), address)?;
    let subject = if options.against_itself {
        kafka
    } else {
        started_fencepost = brokers::start_fencepost(level, &[]);
        &Broker::connect(protocol, started_fencepost.bootstrap())?
    };
    let trial = Trial {
        kafka,
        subject,
        jobs: options.jobs.into(),
        recordings: options.recordings.clone(),
    };
    let progress = |seed: &u32| {
        if (seed - options.seed) % 500 < 2 {
            eprintln!("transaction.version {level}: seed {seed}");
        }
    };
    trial.run(seeds.clone().inspect(progress), report)?;
    let found_here = report
        .findings
        .values_mut()
        .filter(|finding| seeds.clone().any(|seed| seed == finding.seed));
    trial.shrink(found_here.take(options.shrink))
}
