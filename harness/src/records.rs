//! `--records` files. The format itself is the core's.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use sim_core::{MAX_RECORDS_BYTES, Record, TopicPartition, parse_records};

/// Reads a records file, and gives each record its partition among `topics`, which are names with
/// partition counts.
pub fn place_records(
    path: &Path,
    topics: &[(String, i32)],
) -> anyhow::Result<Vec<(TopicPartition, Record)>> {
    let records = parse_records(&read_file(path)?, topics, server::clock::now())
        .with_context(|| path.display().to_string())?;
    ensure!(!records.is_empty(), "{} has no records", path.display());
    Ok(records)
}

/// The text of a file that may be no larger than a records file.
pub fn read_file(path: &Path) -> anyhow::Result<String> {
    let text = File::open(path).map_err(Into::into).and_then(read_text);
    text.with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_text(input: impl Read) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    input.take(MAX_RECORDS_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_RECORDS_BYTES, "it is larger than {} MiB", MAX_RECORDS_BYTES >> 20);
    String::from_utf8(bytes).context("it is not UTF-8")
}
