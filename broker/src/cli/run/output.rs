//! What a run prints and writes.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use serde_json::json;

use harness::junit::{self, Status};
use harness::recording::{Export, Recording};
use replayer::{Conclusion, Report, Script, transcript};

pub type Timed = (Report, Duration);

/// Prints as the run goes. A closed output does not end the run, which may have to clean up.
pub struct Printer {
    json: bool,
    shows_steps: bool,
    result: io::Result<()>,
}

impl Printer {
    pub fn new(json: bool, shows_steps: bool) -> Self {
        Self { json, shows_steps, result: Ok(()) }
    }

    pub fn opening(&mut self, scenario: &Script) {
        if self.shows_steps {
            self.print(transcript::opening(&scenario.name, &scenario.into()));
        }
    }

    pub fn step(&mut self, report: &Report) {
        if self.shows_steps {
            self.print(transcript::step(report, report.steps.len() - 1));
        }
    }

    pub fn ending(&mut self, report: &Report) {
        if self.shows_steps {
            self.print(transcript::ending(report));
        } else {
            self.print(format!("{}\n", transcript::outcome(report)));
        }
        if let Conclusion::Error { reason } = &report.verdict {
            eprintln!("error: {}", sim_core::printable(reason));
        }
    }

    pub fn summary(mut self, reports: &[Timed]) -> io::Result<()> {
        let [passed, failed, skipped, errors] = tally(reports);
        if reports.len() > 1 {
            self.print(format!(
                "\n{passed} passed, {failed} failed, {skipped} skipped, {errors} could not run\n"
            ));
        }
        if self.json {
            let scenarios: Vec<_> = reports.iter().map(|(report, _)| report).collect();
            let all = json!({ "passed": passed, "failed": failed, "skipped": skipped, "errors": errors, "scenarios": scenarios });
            writeln!(io::stdout(), "{all}")?;
        }
        crate::cli::unless_reader_left(self.result)
    }

    fn print(&mut self, text: impl Display) {
        if !self.json && self.result.is_ok() {
            let mut out = anstream::stdout().lock();
            self.result = text.to_string().lines().try_for_each(|line| {
                let style = style(line);
                writeln!(out, "{style}{line}{style:#}")
            });
        }
    }
}

fn style(line: &str) -> Style {
    match line.trim_start().chars().next() {
        Some('✓') => AnsiColor::Green.on_default(),
        Some('✗') => AnsiColor::Red.on_default(),
        Some('?') => AnsiColor::Yellow.on_default(),
        Some('─') => AnsiColor::Cyan.on_default(),
        _ if line.starts_with("Step ") => Style::new().bold(),
        _ => Style::new(),
    }
}

/// How many passed, failed, were skipped and could not run.
fn tally(reports: &[Timed]) -> [usize; 4] {
    let mut counts = [0; 4];
    for (report, _) in reports {
        counts[match report.verdict {
            Conclusion::Passed => 0,
            Conclusion::Failed { .. } => 1,
            Conclusion::Skipped { .. } => 2,
            Conclusion::Error { .. } => 3,
        }] += 1;
    }
    counts
}

pub fn exit_code(reports: &[Timed]) -> ExitCode {
    let [passed, failed, _, errors] = tally(reports);
    ExitCode::from(match (passed, failed, errors) {
        (1.., 0, 0) => 0,
        (_, 1.., _) => 1,
        _ => 2,
    })
}

pub fn write_junit(path: &Path, reports: &[Timed]) -> anyhow::Result<()> {
    let case = |(report, time): &Timed| junit::Case {
        name: report.name.clone(),
        status: match &report.verdict {
            Conclusion::Passed => Status::Passed,
            failed @ Conclusion::Failed { .. } => Status::Failed(failed.to_string()),
            Conclusion::Skipped { reason } => Status::Skipped(reason.clone()),
            Conclusion::Error { reason } => Status::Error(reason.clone()),
        },
        output: transcript::whole(report),
        time: *time,
    };
    junit::write(path, "fencepost run", reports.iter().map(case))
}

pub fn write_html(path: &Path, reports: &[Timed]) -> anyhow::Result<()> {
    let recordings = reports.iter().map(|(report, _)| Recording::from(report)).collect();
    crate::page::write_html(path, &Export { recordings, ..Export::default() })
}
