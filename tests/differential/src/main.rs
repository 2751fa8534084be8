//! The command that runs a comparison.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use fencepost_differential::{Trial, brokers};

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
    /// How many kinds of divergence to shrink.
    #[arg(long, default_value_t = 5)]
    shrink: usize,
    /// Keep Kafka's transcripts here, and replay those that are already there.
    #[arg(long, value_name = "FOLDER")]
    recordings: Option<PathBuf>,
    /// Fill that folder, and compare nothing.
    #[arg(long, requires = "recordings")]
    record_only: bool,
    /// Compare Kafka with itself, to test the tester.
    #[arg(long)]
    against_itself: bool,
    /// Use two running Kafkas, at transaction.version 2 and 1, that have the settings of both
    /// properties files.
    #[arg(long, num_args = 2, value_names = ["V2_ADDRESS", "V1_ADDRESS"])]
    kafka: Vec<String>,
}

fn main() -> ExitCode {
    compare(Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn compare(options: Options) -> Result<ExitCode> {
    options.recordings.iter().try_for_each(fs::create_dir_all)?;
    let (own_kafkas, fenceposts);
    let mut kafkas = options.kafka;
    if kafkas.is_empty() {
        own_kafkas = brokers::start_kafkas().map_err(brokers::needs)?;
        kafkas = brokers::addresses(&own_kafkas);
    }
    let mut subjects = kafkas.clone();
    if !options.against_itself {
        fenceposts = brokers::start_fenceposts(&[]);
        subjects = brokers::addresses(&fenceposts);
    }
    let trial = Trial {
        pairs: brokers::connect(&kafkas, &subjects)?,
        jobs: options.jobs.into(),
        recordings: options.recordings,
    };
    let seeds = (options.seed..=u32::MAX).take(options.histories as usize).inspect(|seed| {
        if (seed - options.seed).is_multiple_of(500) {
            eprintln!("history {} of {}", seed - options.seed + 1, options.histories);
        }
    });
    if options.record_only {
        return trial.record_only(seeds).map(|()| ExitCode::SUCCESS);
    }
    let mut report = trial.run(seeds)?;
    trial.shrink(report.findings.values_mut().take(options.shrink))?;
    println!("{report}");
    Ok(u8::from(report.diverged > 0).into())
}
