//! Starting the two brokers with the settings that the comparison needs.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use fencepost_tests::{Cluster, Missing, run, toolchain};

use crate::wire::Protocol;

const SHARED_SETTINGS: &str = include_str!("../shared.properties");
const KAFKA_SETTINGS: &str = include_str!("../kafka.properties");

fn settings(file: &str) -> impl Iterator<Item = &str> {
    file.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub fn start_kafka(transaction_version: u16) -> Result<Cluster, Missing> {
    let settings: Vec<&str> = settings(SHARED_SETTINGS)
        .chain(settings(KAFKA_SETTINGS))
        .collect();
    Cluster::kafka(1, transaction_version, &settings)
}

/// `extra` holds further settings, each as `key=value`.
pub fn start_fencepost(transaction_version: u16, extra: &[&str]) -> Cluster {
    let level = format!("transaction.version={transaction_version}");
    let settings = settings(SHARED_SETTINGS)
        .chain([level.as_str()])
        .chain(extra.iter().copied());
    let flags: Vec<&str> = settings
        .flat_map(|setting| ["--set", setting])
        .chain(["--brokers", "1"])
        .collect();
    Cluster::fencepost(&flags)
}

/// The message schemas of the reference Kafka.
pub fn load_protocol() -> Result<Arc<Protocol>> {
    let mut script = toolchain::reference_kafka().map_err(needs)?;
    let class_path = run(script.arg("classpath")).stdout;
    Protocol::load(Path::new(class_path.trim().trim_end_matches('*'))).map(Arc::new)
}

pub fn needs(missing: Missing) -> anyhow::Error {
    anyhow::anyhow!("real Kafka needs java and mvn: {missing:?}")
}
