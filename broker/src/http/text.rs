//! Answers for a terminal: what `ctl` prints, and what `Accept: text/plain` gets.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde_json::{Value, json};
use sim_core::{Answer, FaultView, View, printable};

pub(super) fn render(answer: &Answer) -> String {
    match answer {
        Answer::Done { message } => format!("{}\n", printable(message)),
        Answer::State(view) => state(view),
        Answer::Explanations { explanations } if explanations.is_empty() => {
            "Nothing is blocked, and nothing was refused.\n".into()
        }
        Answer::Explanations { explanations } => explanations
            .iter()
            .map(|each| format!("{}\n  {}\n", each.about, each.text))
            .collect::<Vec<_>>()
            .join("\n"),
        Answer::Events { events, .. } => {
            events.iter().map(|event| format!("{}  {}\n", event.time, event.message)).collect()
        }
        Answer::Faults { faults } if faults.is_empty() => "There are no faults.\n".into(),
        Answer::Faults { faults } => fault_table(faults),
        Answer::Records { records } => {
            records.iter().map(|record| format!("{}\n", without_blanks(json!(record)))).collect()
        }
    }
}

/// Of a record or a header. A key or value stays `null` only where there truly is none.
fn without_blanks(mut record: Value) -> Value {
    if let Value::Array(headers) = &mut record["headers"] {
        *headers = headers.drain(..).map(without_blanks).collect();
    }
    let is_encoded = |name: &str| record[format!("{name}_base64")].is_string();
    let is_shown = |(name, value): &(&String, &Value)| match name.as_str() {
        "key" | "value" => !is_encoded(name),
        _ => !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()),
    };
    let fields = record.as_object().into_iter().flatten().filter(is_shown);
    fields.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// A row of cells, from values of any types.
macro_rules! cells {
    ($($value:expr),* $(,)?) => { [$($value.to_string()),*] };
}

fn state(view: &View) -> String {
    let nodes = view.nodes.iter().map(|node| {
        let state = match (node.running, node.stalled) {
            (false, _) => "stopped",
            (true, true) => "stalled",
            (true, false) => "running",
        };
        cells![node.id, node.address, state]
    });
    let partitions = view.partitions.iter().map(|p| {
        let (leader, isr) = (list(p.leader), list(p.isr.iter()));
        cells![
            p.partition,
            leader,
            p.leader_epoch,
            isr,
            p.log_start,
            p.last_stable_offset,
            p.high_watermark,
            p.log_end
        ]
    });
    let transactions = view.transactions.iter().map(|t| {
        cells![t.transactional_id, t.state, t.producer.id, t.producer.epoch, list(&t.partitions)]
    });
    let groups = view.groups.iter().map(|g| {
        cells![
            g.group,
            g.protocol,
            g.state,
            g.generation,
            list(g.members.iter().map(|member| &member.member_id))
        ]
    });
    let offsets = BTreeMap::from_iter(view.offsets.iter().map(|o| ((&o.group, &o.partition), o)));
    let offsets = view.lags.iter().map(|l| {
        let offset = offsets.get(&(&l.group, &l.partition));
        let staged = offset.iter().flat_map(|o| &o.staged);
        let staged = staged.map(|it| format!("{} by {}", it.offset, it.transactional_id));
        let committed = list(offset.and_then(|o| o.committed));
        cells![l.group, l.partition, committed, list(l.lag), list(staged), list(&l.member_id)]
    });
    let sections = [
        format!(
            "Cluster time is {}{}.\n",
            view.time,
            if view.clock_paused { ", and paused" } else { "" }
        ),
        table(["NODE", "ADDRESS", "STATE"], nodes),
        table(["PARTITION", "LEADER", "EPOCH", "ISR", "START", "LSO", "HW", "END"], partitions),
        table(["TRANSACTIONAL ID", "STATE", "PRODUCER", "EPOCH", "PARTITIONS"], transactions),
        table(["GROUP", "PROTOCOL", "STATE", "GENERATION", "MEMBERS"], groups),
        table(["GROUP", "PARTITION", "COMMITTED", "LAG", "STAGED", "ASSIGNED TO"], offsets),
        fault_table(&view.faults),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn fault_table(faults: &[FaultView]) -> String {
    let fired = |fault: &FaultView| {
        if fault.fired == 0 { "never".into() } else { fault.fired.to_string() }
    };
    table(
        ["FAULT", "FIRED", "HELD", "RULE"],
        faults.iter().map(|fault| cells![fault.name, fired(fault), fault.held, fault.rule]),
    )
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "-".into() } else { items.join(",") }
}

/// Empty if there are no rows.
fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut rows: Vec<[String; N]> =
        rows.map(|row| row.map(|cell| printable(&cell).into())).collect();
    if rows.is_empty() {
        return String::new();
    }
    rows.insert(0, header.map(String::from));
    let width = |column: usize| {
        rows.iter().map(|row| console::measure_text_width(&row[column])).max().unwrap_or(0)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| console::pad_str(cell, width + 2, console::Alignment::Left, None));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}
