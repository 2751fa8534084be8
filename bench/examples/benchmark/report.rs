//! Markdown tables, ready for docs/performance.md.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::brokers::Broker;
use crate::growth::{Dimension, FACTOR, Sample};
use crate::page::PageFigures;
use crate::rows::{Row, Target};
use crate::verdicts::Verification;
use crate::workloads::MEGABYTE;

/// At `FACTOR` times the size, an operation may cost this many times as much.
const MAX_SLOWDOWN: f64 = 2.0;

pub type Figures = BTreeMap<Broker, Result<f64>>;
/// At the dimension's size, and at `FACTOR` times that.
pub type Samples = BTreeMap<Broker, Result<[Sample; 2]>>;

pub fn print_comparison(brokers: &[Broker], results: &[(&Row, Figures)]) {
    let names = brokers.iter().map(Broker::to_string).collect::<Vec<_>>();
    print_heading(&format!("Measure | {} | Ratio to kfake | Target", names.join(" | ")));
    for (row, figures) in results {
        let figure = |broker| figures.get(&broker)?.as_ref().ok().copied();
        let cells = brokers.iter().map(|&broker| figure(broker).map_or("cannot".into(), number));
        let ours = figure(Broker::Fencepost);
        let ratio = ours.zip(figure(Broker::Kfake)).map(|(ours, kfake)| ours / kfake);
        let judged =
            |target: &Target| format!("{target}{}", target.is_met(figure).map_or("", verdict));
        println!(
            "| {} | {} | {} | {} |",
            row.title,
            cells.collect::<Vec<_>>().join(" | "),
            ratio.filter(|ratio| ratio.is_finite()).map_or("-".into(), number),
            row.targets.iter().map(judged).collect::<Vec<_>>().join("; "),
        );
    }
    println!();
    results.iter().for_each(|(row, figures)| print_reasons(row.name, figures));
}

pub fn print_growth(results: &[(&Dimension, Samples)]) {
    print_heading("Grown | Sizes | Broker | CPU for an operation, µs | Ratio | Memory, MB | Ratio");
    for (dimension, samples) in results {
        for (broker, samples) in samples {
            let Ok([small, large]) = samples else {
                continue;
            };
            let change = |of: fn(&Sample) -> f64, most: f64| {
                let ratio = of(large) / of(small);
                let judged = (*broker == Broker::Fencepost).then(|| verdict(ratio <= most));
                let [small, large, ratio] = [of(small), of(large), ratio].map(number);
                format!("{small} → {large} | {ratio}{}", judged.unwrap_or_default())
            };
            println!(
                "| {} | {} → {} | {broker} | {} | {} |",
                dimension.title,
                number(dimension.size as f64),
                number((dimension.size * FACTOR) as f64),
                change(|sample| sample.cpu_microseconds, MAX_SLOWDOWN),
                change(|sample| sample.resident_bytes / MEGABYTE, FACTOR as f64),
            );
        }
    }
    println!();
    results.iter().for_each(|(dimension, samples)| print_reasons(dimension.name, samples));
}

pub fn print_verdicts(times: &[(&Verification, f64)]) {
    print_heading("App | Jobs | Seconds to the verdict | Target");
    for &(each, seconds) in times {
        let (title, jobs, most) = (each.title, each.jobs, each.target_seconds);
        let judged = verdict(seconds <= most);
        println!("| {title} | {jobs} | {} | ≤ {most}{judged} |", number(seconds));
    }
}

pub fn print_page(page: &PageFigures) {
    print_heading("The page | Measured | Target");
    let row = |title: &str, figure: f64, most: f64| {
        println!("| {title} | {} | ≤ {most}{} |", number(figure), verdict(figure <= most));
    };
    row("Transactions/s lost while it is open, %", page.percent_of_rate_lost, 10.0);
    row("From a key to the next frame, median, ms", page.median_response_ms, 100.0);
    row("The same, slowest, ms", page.slowest_response_ms, 1000.0);
    let [early, late] = page.heap_megabytes;
    row(&format!("Growth of its heap, from {} MB, as a ratio", number(early)), late / early, 1.2);
    println!("| Transactions/s meanwhile | {} | |", number(page.steady_per_second));
}

fn print_heading(columns: &str) {
    println!("\n| {columns} |\n|{}", "---|".repeat(columns.split('|').count()));
}

fn print_reasons<T>(name: &str, results: &BTreeMap<Broker, Result<T>>) {
    for (broker, result) in results {
        if let Err(reason) = result {
            println!("- {broker} cannot do `{name}`: {reason:#}");
        }
    }
}

fn verdict(met: bool) -> &'static str {
    if met { ", met" } else { ", **missed**" }
}

/// To about three figures, since runs differ by more than that.
fn number(value: f64) -> String {
    match value {
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        ..995.0 => format!("{value:.0}"),
        _ => {
            let tens = (value / 10.0).round() as u64;
            format!("{},{:03}", tens / 100, tens % 100 * 10)
        }
    }
}
