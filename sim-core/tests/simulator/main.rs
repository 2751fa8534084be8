//! Seeded random runs of the whole cluster. The harness checks its invariants after every step.
//!
//! `FENCEPOST_SEEDS=1000` runs more seeds than the default.

mod chaos;
mod encoding;
#[path = "../harness/mod.rs"]
mod harness;
mod invent;
mod ledger;
mod producer;

use std::time::Duration;

use chaos::{Chaos, Hazards};
use harness::Harness;
use ledger::Ledger;
use producer::{Protocol, Writer};
use serde_json::json;
use sim_core::{ApiName, api_table};

const STEPS: usize = 500;

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("FENCEPOST_SEEDS").map_or(12, |count| count.parse().unwrap())
}

#[derive(Clone, Copy)]
struct Plan {
    protocol: Protocol,
    hazards: Hazards,
    /// Mixes in requests of every API with invented fields.
    noise: bool,
    /// Lets time pass in several ticks instead of one.
    extra_ticks: bool,
}

impl Plan {
    fn new(protocol: Protocol, hazards: Hazards) -> Self {
        Self { protocol, hazards, noise: false, extra_ticks: false }
    }
}

fn simulate(seed: u64, plan: Plan) -> (Harness, Ledger) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut kafka = Harness::with(3, |config| {
        config.seed = seed;
        config.topics = invent::NAMES.map(|name| (name.into(), 2)).into();
        config.marker_delay = Duration::from_millis(seed % 3 * 10);
        config.settings.set("min.insync.replicas", &(1 + seed % 2).to_string()).unwrap();
        config.settings.set("transaction.version", if seed % 4 == 3 { "1" } else { "2" }).unwrap();
        config.settings.set("offsets.topic.num.partitions", "3").unwrap();
        config.settings.set("transaction.state.log.num.partitions", "3").unwrap();
    });
    let mut ledger = Ledger::default();
    // The last two share an id, so each is the other's zombie.
    let mut writers = [("w0", "a"), ("w1", "bb"), ("w2", "shared"), ("w3", "shared")]
        .map(|(name, id)| Writer::new(name, id, plan.protocol));
    let mut chaos = Chaos::new(plan.hazards);
    for _ in 0..STEPS {
        match random.u32(0..100) {
            0..8 => chaos.strike(&mut kafka, &mut random),
            8..12 => chaos.mend(&mut kafka, &mut random),
            12..22 => {
                let span = Duration::from_millis([20, 20, 300, 8_000][random.usize(..4)]);
                let ticks = if plan.extra_ticks { 4 } else { 1 };
                (0..ticks).for_each(|_| kafka.wait(span / ticks));
            }
            22..50 if plan.noise => send_any(&mut kafka, &mut random),
            _ => writers[[0, 0, 0, 1, 1, 1, 2, 2, 2, 3][random.usize(..10)]].act(
                &mut kafka,
                &mut ledger,
                &mut random,
            ),
        }
    }
    chaos.heal(&mut kafka);
    assert!(!kafka.said("cannot be encoded"), "seed {seed}");
    (kafka, ledger)
}

/// Sends an invented request, and returns whether it was answered at once.
fn send(kafka: &mut Harness, random: &mut fastrand::Rng, api: ApiName, version: i16) -> bool {
    let request = invent::invent(random, api, version);
    let connection = kafka.send_frame(random.i32(1..=3), request.frame);
    kafka.reply_frame(connection).map(|reply| (request.check_reply)(reply, version)).is_some()
}

fn send_any(kafka: &mut Harness, random: &mut fastrand::Rng) {
    let rows: Vec<_> = api_table().collect();
    let row = rows[random.usize(..rows.len())];
    let version = random.i16(row.min..=row.max);
    send(kafka, random, row.api, version);
}

/// Returns how many commits were acknowledged, and the first audit that failed.
fn audit(plan: Plan, seeds: impl Iterator<Item = u64>) -> (usize, Option<String>) {
    let mut commits = 0;
    for seed in seeds {
        let (kafka, ledger) = simulate(seed, plan);
        commits += ledger.acknowledged_commits();
        if let Err(broken) = ledger.audit(&kafka) {
            return (commits, Some(format!("seed {seed}: {broken}")));
        }
    }
    (commits, None)
}

#[test]
fn version_2_keeps_every_commit_whole_under_every_fault_but_an_unclean_election() {
    let (commits, broken) = audit(Plan::new(Protocol::V2, Hazards::LateRequests), seeds());
    assert_eq!(broken, None);
    assert!(commits > 50, "only {commits} commits got through");
}

#[test]
fn version_1_keeps_every_commit_whole_while_no_request_comes_late() {
    let (commits, broken) = audit(Plan::new(Protocol::V1, Hazards::None), seeds());
    assert_eq!(broken, None);
    assert!(commits > 50, "only {commits} commits got through");
}

#[test]
fn audit_notices_what_an_unclean_election_loses() {
    let (_, broken) = audit(Plan::new(Protocol::V2, Hazards::UncleanElections), 0..200);
    assert!(broken.is_some());
}

#[test]
fn invariants_hold_among_senseless_requests() {
    for (seed, protocol) in seeds().zip([Protocol::V1, Protocol::V2].into_iter().cycle()) {
        let plan = Plan { noise: true, ..Plan::new(protocol, Hazards::UncleanElections) };
        let (mut kafka, _) = simulate(seed, plan);
        kafka.command(json!({ "explain": {} }));
        kafka.command(json!({ "events": {} }));
        kafka.command(json!({ "reset": {} }));
        assert!(kafka.cluster.view().transactions.is_empty());
    }
}

#[test]
fn one_seed_gives_one_result_however_often_the_cluster_is_ticked() {
    let transcript = |seed, extra_ticks| {
        let plan =
            Plan { noise: true, extra_ticks, ..Plan::new(Protocol::V2, Hazards::UncleanElections) };
        let (kafka, _) = simulate(seed, plan);
        format!("{:?} {:?}", kafka.events, kafka.cluster.view())
    };
    for seed in seeds().take(3) {
        let first = transcript(seed, false);
        assert!(first == transcript(seed, false), "seed {seed} gave two results");
        assert!(first == transcript(seed, true), "extra ticks changed seed {seed}");
        assert!(first != transcript(seed + 12, false));
    }
}
