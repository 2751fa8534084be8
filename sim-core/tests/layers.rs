//! Imports point one way: each part of the core uses only the layers before its own.

use std::fs;
use std::path::{Path, PathBuf};

/// Parts in one layer know nothing of each other.
const LAYERS: [&[&str]; 6] = [
    &["model"],
    &["log", "txn", "group"],
    &["replication"],
    &["cluster"],
    &["api", "control", "inspect"],
    &["machine"],
];

fn layer_of(part: &str) -> Option<usize> {
    LAYERS.iter().position(|parts| parts.contains(&part))
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|it| it == "rs").then_some(path)),
    }
}

/// A path through the crate's root counts too, since it could lead anywhere.
fn trespasses(part: &str, source: &str) -> Vec<String> {
    let paths = source.split("crate::").skip(1);
    let used = paths.map(|path| path.split(|c: char| !c.is_alphanumeric()).next().unwrap());
    let is_below = |used: &str| layer_of(used).is_some_and(|it| Some(it) < layer_of(part));
    let mut found: Vec<_> =
        used.filter(|&it| it != part && !is_below(it)).map(Into::into).collect();
    if source.contains("super::super") {
        found.push("super::super".into());
    }
    // A method needs no import, so one that a higher layer added could be called from below.
    if source.contains("impl Cluster") && part != "cluster" {
        found.push("impl Cluster".into());
    }
    found
}

#[test]
fn each_part_uses_only_the_layers_before_its_own() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for path in sources(root.clone()).into_iter().filter(|path| *path != root.join("lib.rs")) {
        let part = path.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap();
        assert!(layer_of(part).is_some(), "{part} is in no layer");
        let found = trespasses(part, &fs::read_to_string(&path).unwrap());
        assert!(found.is_empty(), "{} may not use {found:?}", path.display());
    }
}

/// Cargo refuses a circle of crates, but not an import from beside.
#[test]
fn replayer_and_verify_know_nothing_of_each_other() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for (one, other) in [("replayer", "verify"), ("verify", "replayer")] {
        let manifest = fs::read_to_string(root.join(one).join("Cargo.toml")).unwrap();
        assert!(!manifest.lines().any(|line| line.starts_with(other)), "{one} uses {other}");
    }
}

#[test]
fn import_from_above_or_beside_is_noticed() {
    let source = "use crate::model::Name; use crate::group::Groups; use crate::Cluster;";
    assert_eq!(trespasses("txn", source), ["group", "Cluster"]);
}
