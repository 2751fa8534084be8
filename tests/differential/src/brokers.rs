//! Starting the two brokers with the settings that the comparison needs.

use std::path::Path;
use std::sync::Arc;
use std::thread;

use anyhow::Result;
use fencepost_tests::{Cluster, Missing, run, toolchain};

use crate::play::Broker;
use crate::protocol::Protocol;
use crate::trial::Pair;

/// Even seeds take the first, and odd seeds the second.
const TRANSACTION_VERSIONS: [u16; 2] = [2, 1];

const SHARED_SETTINGS: &str = include_str!("../shared.properties");
const KAFKA_SETTINGS: &str = include_str!("../kafka.properties");

fn settings(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// One for each transaction version.
pub fn start_kafkas() -> Result<Vec<Cluster>, Missing> {
    let settings: &Vec<&str> = &settings(SHARED_SETTINGS).chain(settings(KAFKA_SETTINGS)).collect();
    thread::scope(|scope| {
        let starting = TRANSACTION_VERSIONS
            .map(|level| scope.spawn(move || Cluster::kafka(1, level, settings)));
        starting.into_iter().map(|kafka| kafka.join().expect("Kafka starts")).collect()
    })
}

/// One for each transaction version. `extra` holds further settings, each as `key=value`.
pub fn start_fenceposts(extra: &[&str]) -> Vec<Cluster> {
    let start = |level| {
        let level = format!("transaction.version={level}");
        let settings =
            settings(SHARED_SETTINGS).chain([level.as_str()]).chain(extra.iter().copied());
        let flags = settings.flat_map(|setting| ["--set", setting]);
        Cluster::fencepost(&Vec::from_iter(flags.chain(["--brokers", "1"])))
    };
    TRANSACTION_VERSIONS.map(start).into()
}

pub fn addresses(clusters: &[Cluster]) -> Vec<String> {
    clusters.iter().map(|cluster| cluster.bootstrap().into()).collect()
}

/// Pairs each Kafka with a subject, which may be that same Kafka.
pub fn connect(kafkas: &[String], subjects: &[String]) -> Result<Vec<Pair>> {
    let protocol = Arc::new(load_protocol()?);
    let connect = |address| Broker::connect(protocol.clone(), address).map(Arc::new);
    let mut pairs = Vec::new();
    for (address, other) in kafkas.iter().zip(subjects) {
        let kafka = connect(address)?;
        let subject = if other == address { kafka.clone() } else { connect(other)? };
        pairs.push(Pair { kafka, subject });
    }
    Ok(pairs)
}

/// The message schemas of the reference Kafka.
fn load_protocol() -> Result<Protocol> {
    let mut script = toolchain::reference_kafka().map_err(needs)?;
    let class_path = run(script.arg("classpath")).stdout;
    Protocol::load(Path::new(class_path.trim().trim_end_matches('*')))
}

pub fn needs(missing: Missing) -> anyhow::Error {
    anyhow::anyhow!("real Kafka needs java and mvn: {missing:?}")
}
