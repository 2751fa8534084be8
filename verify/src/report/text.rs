//! The report for people.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use anstyle::{AnsiColor, Style};
use sim_core::printable;

use super::{CaseReport, Report, Verdict, Violation, WrongRecord};
use crate::campaign::Tried;
use crate::judge::Problem;
use crate::search::Coverage;
use crate::setup::Guarantee;
use crate::trial::Ruling;

const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
const LABEL: Style = Style::new().bold();

const RECORDS_SHOWN: usize = 4;
const VALUE_WIDTH: usize = 80;
const INDENT: &str = "\n           ";

pub fn progress_line(tried: &Tried) -> String {
    let style = match tried.attempt.ruling {
        Ruling::Held => GOOD,
        Ruling::Violated { .. } => BAD,
        _ => UNSURE,
    };
    let detail = tried.attempt.ruling.reason().unwrap_or_else(|| format!("{:.1?}", tried.duration));
    let outcome = tried.attempt.ruling.name().replace('-', " ");
    format!(
        "{style}{outcome:>15}{style:#}  {} ({})",
        printable(&tried.case.name),
        printable(&detail)
    )
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut explained = BTreeMap::new();
        for case in &self.cases {
            if let Some(violation) = &case.violation {
                let first = *explained.entry(violation.cause.id).or_insert(&*case.name);
                writeln!(
                    f,
                    "{BAD}Violated{BAD:#} in {}: {}.",
                    printable(&case.name),
                    printable(&case.fault)
                )?;
                writeln!(f, "{}", violation.details(Some(first).filter(|&it| it != case.name)))?;
            }
        }
        for warning in &self.warnings {
            writeln!(f, "{UNSURE}Warning:{UNSURE:#} {}", printable(warning))?;
        }
        if !self.log.is_empty() {
            writeln!(f, "The end of the app's log:")?;
            self.log.iter().try_for_each(|line| {
                writeln!(f, "  | {}", printable(&line.replace('\t', "    ")))
            })?;
        }
        self.scope().iter().try_for_each(|line| writeln!(f, "{}", printable(line)))?;
        writeln!(f, "{}", self.verdict_line())
    }
}

impl Report {
    /// What was compared, and what was tried.
    pub(super) fn scope(&self) -> Vec<String> {
        let compared =
            self.compared.iter().map(|(topic, how)| format!("Compared in {topic}: {how}."));
        let searched = self.coverage.as_ref().map(|Coverage { points, singles, pairs, longer, .. }| {
            format!(
                "Searched with --seed {}: {} of {} kinds of point, {} of {} single faults, {} of {} \
                 pairs, {longer} longer schedules. A larger --budget tries more.",
                self.seed, points.tried, points.known, singles.tried, singles.known, pairs.tried, pairs.known
            )
        });
        compared.chain(searched).collect()
    }

    /// With styles.
    pub(super) fn verdict_line(&self) -> String {
        let guarantee = match self.guarantee {
            Guarantee::ExactlyOnce => "Exactly-once",
            Guarantee::AtLeastOnce => "At-least-once",
        };
        let count =
            |outcome: &str| self.cases.iter().filter(|case| case.outcome == outcome).count();
        let others = ["not-applicable", "could-not-judge", "not-run"].into_iter();
        let others = others.filter(|outcome| count(outcome) > 0);
        let others: String =
            others.map(|it| format!("; {}: {}", it.replace('-', " "), count(it))).collect();
        let (fired, seconds) = (self.faults_fired, self.seconds);
        let tally = format!("faults fired: {fired}{others}; {seconds:.0} s");
        match self.verdict {
            Verdict::Held => format!(
                "{GOOD}{guarantee} held{GOOD:#} ({tally}).\nOnly the output topics were judged: \
                 effects outside Kafka, such as database writes and calls, were not seen."
            ),
            Verdict::Violated => {
                let cases = count("violated");
                let plural = if cases == 1 { "" } else { "s" };
                format!("{BAD}{guarantee} is violated{BAD:#} in {cases} case{plural} ({tally}).")
            }
            Verdict::CouldNotJudge => {
                let reason = printable(self.reason.as_deref().unwrap_or_default());
                format!("{UNSURE}Could not judge:{UNSURE:#} {reason}.")
            }
        }
    }
}

impl CaseReport {
    /// What a CI system shows when the case is opened.
    pub(super) fn plain_details(&self) -> String {
        let details = self.violation.as_ref().map(|it| it.details(None)).unwrap_or_default();
        let (details, schedule) =
            (anstream::adapter::strip_str(&details), serde_json::json!(self.schedule));
        format!("{}.\n{details}  Schedule {schedule}\n", self.fault)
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
        parts.extend(self.reliability().map(|text| ("Shows", text)));
        parts.push(("Rerun", printable(&self.rerun).into()));
        parts.iter().map(|(label, text)| format!("  {LABEL}{label:<8}{LABEL:#} {text}\n")).collect()
    }

    pub(super) fn reliability(&self) -> Option<String> {
        (self.runs > 1).then(|| format!("Reproduced {} of {} times.", self.reproduced, self.runs))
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
            Self::Reordered => "out of order",
            Self::Undelivered => "undelivered",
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
