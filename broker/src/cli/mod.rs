//! The command line. Results go to standard output, and logs to standard error.

pub(crate) mod args;
mod ctl;
mod event_log;
mod list;
mod run;
mod serve;
mod verify;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// A Kafka cluster in one process, for testing exactly-once applications.
#[derive(Parser)]
#[command(name = "fencepost", version, max_term_width = 110, defer = true)]
enum Cli {
    /// Start a cluster.
    Serve(serve::Args),
    /// List the built-in scenarios.
    List(list::Args),
    /// Run scenarios: in process, on any broker, or with your program as an actor.
    Run(Box<run::Args>),
    /// Look into a running cluster, or break it.
    Ctl(ctl::Args),
    /// Find out whether an application is exactly-once.
    Verify(verify::Args),
    /// Print a completion script for a shell.
    Completions {
        /// The shell.
        shell: clap_complete::Shell,
    },
}

/// The binary's entry point. It is not part of the library's API.
pub fn main() -> ExitCode {
    let result = match Cli::parse() {
        Cli::Serve(args) => serve::run(args),
        Cli::List(args) => list::run(args),
        Cli::Run(args) => run::run(*args),
        Cli::Ctl(args) => ctl::run(args),
        Cli::Verify(args) => verify::run(args),
        Cli::Completions { shell } => completions(shell),
    };
    result.unwrap_or_else(|error| {
        // The reader has seen enough, as with `| head`.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

/// A reader that has left, such as `head`, must not change a verdict.
fn unless_reader_left(printed: io::Result<()>) -> io::Result<()> {
    match printed {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "fencepost", &mut script);
    io::Write::write_all(&mut io::stdout(), &script)?;
    Ok(ExitCode::SUCCESS)
}
