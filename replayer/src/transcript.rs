//! A report as text, in three parts so that each can be shown as soon as it is known.

use std::fmt::{self, Display, Formatter};

use sim_core::printable;

use super::report::{Conclusion, Content, LineKind, LogPicture, Report, Row, Status, Story};
use super::words;

const WIDTH: usize = 96;

pub fn whole(report: &Report) -> String {
    let steps: String =
        (0..report.steps.len()).map(|index| step(report, index).to_string()).collect();
    format!("{}{steps}{}", opening(&report.name, &report.story), ending(report))
}

pub fn opening(name: &str, story: &Story) -> impl Display {
    fmt::from_fn(move |f| {
        writeln!(f, "{}: {}", printable(name), printable(&story.title))?;
        prose(f, &story.summary, "")
    })
}

pub fn step(report: &Report, index: usize) -> impl Display {
    fmt::from_fn(move |f| {
        let step = &report.steps[index];
        writeln!(f, "\nStep {} of {}: {}", index + 1, report.steps_in_all, printable(&step.title))?;
        prose(f, &step.say, "  ")?;
        writeln!(f)?;
        for line in &step.lines {
            let mark = match line.kind {
                LineKind::Did => "·",
                LineKind::Held => "✓",
                LineKind::Unchecked => "? not checked:",
            };
            writeln!(f, "  {mark} {}", printable(&line.text))?;
        }
        if let Conclusion::Failed { step, what, .. } = &report.verdict
            && *step == index + 1
        {
            writeln!(f, "  ✗ {}", printable(what))?;
        }
        for log in step.partitions.iter().filter(|log| !log.rows.is_empty()) {
            picture(f, log)?;
        }
        for sight in &step.consumers {
            let more = if sight.earlier == 0 { "" } else { "…, " };
            let isolation = sight.isolation.to_string();
            let line = format!(
                "{} ({isolation}) has seen {more}{}",
                sight.actor,
                words::values(&sight.sees)
            );
            writeln!(f, "    {}", printable(&line))?;
        }
        Ok(())
    })
}

pub fn ending(report: &Report) -> impl Display {
    fmt::from_fn(move |f| {
        if report.verdict == Conclusion::Passed && report.steps.len() == report.steps_in_all {
            lessons(f, &report.story)?;
        }
        writeln!(f, "\n{}", outcome(report))
    })
}

/// The verdict, and what it does not cover.
pub fn outcome(report: &Report) -> impl Display {
    fmt::from_fn(move |f| {
        write!(f, "{}: {}", printable(&report.name), report.verdict)?;
        if let (Conclusion::Passed, Some(version)) = (&report.verdict, report.transaction_version) {
            let (ran, all) = (report.steps.len(), report.steps_in_all);
            write!(f, " ({ran} of {all} steps, transaction.version {version})")?;
        }
        for text in &report.unchecked {
            write!(f, "\n  not checked: {}", printable(text))?;
        }
        report.program.iter().try_for_each(|end| write!(f, "\n  The program {end}."))
    })
}

fn lessons(f: &mut Formatter, story: &Story) -> fmt::Result {
    for (heading, text) in [("Takeaway", &story.takeaway), ("In production", &story.in_production)]
    {
        if !text.is_empty() {
            writeln!(f, "\n{heading}")?;
            prose(f, text, "  ")?;
        }
    }
    if !story.client_settings.is_empty() {
        writeln!(f, "\nSettings that matter")?;
    }
    for setting in &story.client_settings {
        prose(f, &format!("{}: {}", setting.name, setting.why), "  ")?;
        setting.link.iter().try_for_each(|link| prose(f, &link.0, "    "))?;
    }
    if !story.sources.is_empty() {
        writeln!(f, "\nSources")?;
    }
    story.sources.iter().try_for_each(|link| prose(f, link, "  "))
}

/// Offsets run down the page, and a line marks each place where consumers stop.
fn picture(f: &mut Formatter, log: &LogPicture) -> fmt::Result {
    writeln!(f, "\n    {}", log.partition)?;
    if log.earlier > 0 {
        writeln!(f, "       … {} earlier", log.earlier)?;
    }
    let (stable, high) = (log.last_stable_offset, log.high_watermark);
    let flags = if stable == high {
        vec![(high, "last stable offset and high watermark")]
    } else {
        vec![(stable, "last stable offset"), (high, "high watermark")]
    };
    let mut rows = log.rows.iter().peekable();
    for (offset, flag) in flags {
        while let Some(it) = rows.next_if(|row| row.offset < offset) {
            row(f, it)?;
        }
        writeln!(f, "    ────── {flag} {offset}")?;
    }
    rows.try_for_each(|it| row(f, it))
}

fn row(f: &mut Formatter, row: &Row) -> fmt::Result {
    let (kind, text, by) = match &row.content {
        Content::Marker { outcome } => ("◆ marker", outcome.to_string().to_uppercase(), &None),
        Content::Record { key, value, by, status } => {
            let kind = match status {
                Status::Plain => "● record",
                Status::Open => "○ open",
                Status::Committed => "● committed",
                Status::Aborted => "× aborted",
            };
            let key = key.as_deref().map_or(String::new(), |it| words::value(Some(it)) + ": ");
            (kind, key + &words::value(value.as_deref()), by)
        }
    };
    let by = by.as_ref().map_or(String::new(), |name| format!(" by {name}"));
    let epoch = row.epoch.map_or(String::new(), |epoch| format!(" at epoch {epoch}"));
    writeln!(f, "    {:>4}   {kind:<11}  {}{epoch}", row.offset, printable(&(text + &by)))
}

/// Each line of `text`, wrapped.
fn prose(f: &mut Formatter, text: &str, indent: &str) -> fmt::Result {
    for paragraph in text.trim().lines() {
        let mut line = String::new();
        for word in paragraph.split_whitespace().map(printable) {
            if !line.is_empty() && line.chars().count() + word.chars().count() >= WIDTH {
                writeln!(f, "{}", std::mem::take(&mut line))?;
            }
            line += if line.is_empty() { indent } else { " " };
            line += &word;
        }
        writeln!(f, "{line}")?;
    }
    Ok(())
}
