//! The report for people.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use anstyle::{AnsiColor, Style};
use sim_core::printable;

use super::{CaseReport, Report, Verdict, Violation, WrongRecord};
use crate::judge::Problem;
use crate::trial::{Ruling, Tried};

const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
const LABEL: Style = Style::new().bold();

const RECORDS_SHOWN: usize = 4;
const VALUE_WIDTH: usize = 80;
const INDENT: &str = "\n           ";

pub fn progress_line(tried: &Tried) -> String {
    let style = match tried.ruling {
        Ruling::Held => GOOD,
        Ruling::Violated { .. } => BAD,
        _ => UNSURE,
    };
    let detail = tried.ruling.reason().unwrap_or_else(|| format!("{:.1?}", tried.duration));
    let outcome = tried.ruling.name().replace('-', " ");
    format!("{style}{outcome:>15}{style:#}  {} ({})", tried.case.name, printable(&detail))
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut explained = BTreeMap::new();
        for case in &self.cases {
            if let Some(violation) = &case.violation {
                let first = *explained.entry(violation.cause.id).or_insert(case.name);
                writeln!(f, "{BAD}Violated{BAD:#} in {}: {}.", case.name, case.fault)?;
                writeln!(f, "{}", violation.details(Some(first).filter(|&it| it != case.name)))?;
            }
        }
        for warning in &self.warnings {
            writeln!(f, "{UNSURE}Warning:{UNSURE:#} {warning}")?;
        }
        if !self.log.is_empty() {
            writeln!(f, "The end of the app's log:")?;
            self.log.iter().try_for_each(|line| {
                writeln!(f, "  | {}", printable(&line.replace('\t', "    ")))
            })?;
        }
        for (topic, rule) in &self.compared {
            writeln!(f, "Compared in {topic}: {}.", printable(rule))?;
        }
        self.verdict_line(f)
    }
}

impl Report {
    fn verdict_line(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let count =
            |outcome: &str| self.cases.iter().filter(|case| case.outcome == outcome).count();
        let others = ["not-applicable", "could-not-judge", "not-run"].into_iter();
        let others = others.filter(|outcome| count(outcome) > 0);
        let others: String =
            others.map(|it| format!("; {}: {}", it.replace('-', " "), count(it))).collect();
        let (fired, seconds) = (self.faults_fired, self.seconds);
        let tally = format!("faults fired: {fired}{others}; {seconds:.0} s");
        match self.verdict {
            Verdict::Held => writeln!(
                f,
                "{GOOD}Exactly-once held{GOOD:#} ({tally}).\nOnly the output topics were judged: \
                 effects outside Kafka, such as database writes and calls, were not seen."
            ),
            Verdict::Violated => {
                let cases = count("violated");
                let plural = if cases == 1 { "" } else { "s" };
                writeln!(
                    f,
                    "{BAD}Exactly-once is violated{BAD:#} in {cases} case{plural} ({tally})."
                )
            }
            Verdict::CouldNotJudge => {
                let reason = printable(self.reason.as_deref().unwrap_or_default());
                writeln!(f, "{UNSURE}Could not judge:{UNSURE:#} {reason}.")
            }
        }
    }
}

impl CaseReport {
    /// What a CI system shows when the case is opened.
    pub(super) fn plain_details(&self) -> String {
        let details = self.violation.as_ref().map(|it| it.details(None)).unwrap_or_default();
        format!("{}.\n{}", self.fault, anstream::adapter::strip_str(&details))
    }
}

impl Violation {
    /// `same_as` names an earlier case that has already explained this cause.
    fn details(&self, same_as: Option<&str>) -> String {
        let mut parts = vec![("Output", self.tally())];
        if let Some(case) = same_as {
            parts.push(("Cause", format!("The same as in {case}.")));
        } else {
            let mut records: Vec<_> =
                self.records.iter().take(RECORDS_SHOWN).map(ToString::to_string).collect();
            records.extend((self.records.len() > RECORDS_SHOWN).then(|| "...".to_owned()));
            let events: Vec<_> = self.events.iter().map(|event| printable(event)).collect();
            parts[0].1 += &format!(":{INDENT}{}", records.join(INDENT));
            parts.push(("Events", events.join(INDENT)));
            parts.push(("Cause", self.cause.summary.to_owned()));
            parts.push(("Fix", self.cause.fix.to_owned()));
        }
        parts.push(("Rerun", printable(&self.rerun).into()));
        parts.iter().map(|(label, text)| format!("  {LABEL}{label:<8}{LABEL:#} {text}\n")).collect()
    }

    /// Such as "9 lost, 1 duplicated".
    pub(super) fn tally(&self) -> String {
        let runs = self.records.chunk_by(|a, b| a.problem == b.problem);
        runs.map(|run| format!("{} {}", run.len(), run[0].problem)).collect::<Vec<_>>().join(", ")
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lost => "lost",
            Self::Duplicated => "duplicated",
            Self::Miscounted => "miscounted",
            Self::FromAbortedInput => "derived from aborted input",
            Self::Unexpected => "unexpected",
        })
    }
}

impl Display for WrongRecord {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let short = |text: &Option<String>| {
            let text = printable(text.as_deref().unwrap_or("null"));
            console::truncate_str(&text, VALUE_WIDTH, "...").into_owned()
        };
        write!(f, "{}: key {}, value {}", self.problem, short(&self.key), short(&self.value))?;
        if self.problem == Problem::Miscounted {
            write!(f, " and not {}", short(&self.expected))?;
        }
        match &self.at[..] {
            [] => write!(f, ", from {}", self.topic),
            places => write!(f, ", at {}", places.join(" and ")),
        }
    }
}
