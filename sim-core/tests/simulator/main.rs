//! Seeded random runs of the whole cluster. The harness checks its invariants after every step.
//!
//! The seeds are fixed, unless `FENCEPOST_TEST_FULL` asks for fresh ones. `FENCEPOST_SEEDS=1000`
//! runs that many. A failure prints its seed, which `FENCEPOST_SEED=N` plays again.

mod chaos;
mod encoding;
#[path = "../harness/mod.rs"]
mod harness;
mod invent;
mod ledger;
mod producer;

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use chaos::{Chaos, Hazards};
use harness::Harness;
use ledger::Ledger;
use producer::{Protocol, Writer};
use serde_json::json;
use sim_core::{ApiName, api_table};

const STEPS: usize = 500;

fn number_in(variable: &str) -> Option<u64> {
    Some(std::env::var(variable).ok()?.parse().expect(variable))
}

/// Says which it is, if the test fails while it is in use.
struct Seed(u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("to play this again, set FENCEPOST_SEED={}", self.0);
        }
    }
}

fn seeds() -> impl Iterator<Item = Seed> {
    let is_full = std::env::var_os("FENCEPOST_TEST_FULL").is_some();
    let (first, count) = match number_in("FENCEPOST_SEED") {
        Some(seed) => (seed, 1),
        None if is_full => {
            (RandomState::new().hash_one(()) >> 32, number_in("FENCEPOST_SEEDS").unwrap_or(200))
        }
        None => (0, number_in("FENCEPOST_SEEDS").unwrap_or(12)),
    };
    (first..first + count).map(Seed)
}

#[derive(Clone, Copy)]
struct Setup {
    protocol: Protocol,
    hazards: Hazards,
    /// Mixes in requests of every API with invented fields.
    noise: bool,
    /// Lets time pass in several ticks instead of one.
    extra_ticks: bool,
}

impl Setup {
    fn new(protocol: Protocol, hazards: Hazards) -> Self {
        Self { protocol, hazards, noise: false, extra_ticks: false }
    }
}

fn simulate(seed: u64, setup: Setup) -> (Harness, Ledger) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut kafka = Harness::with(3, |config| {
        config.seed = seed;
        config.topics = invent::NAMES.map(|name| (name.into(), 2)).into();
        config.marker_delay =
            [None, Some(0), Some(20)][seed as usize % 3].map(Duration::from_millis);
        config.settings.set("min.insync.replicas", &(1 + seed % 2).to_string()).unwrap();
        config.settings.set("transaction.version", if seed % 4 == 3 { "1" } else { "2" }).unwrap();
        config.settings.set("offsets.topic.num.partitions", "3").unwrap();
        config.settings.set("transaction.state.log.num.partitions", "3").unwrap();
    });
    let mut ledger = Ledger::default();
    // The last two share an id, so each is the other's zombie.
    let mut writers = [("w0", "a"), ("w1", "bb"), ("w2", "shared"), ("w3", "shared")]
        .map(|(name, id)| Writer::new(name, id, setup.protocol));
    let mut chaos = Chaos::new(setup.hazards);
    for _ in 0..STEPS {
        match random.u32(0..100) {
            0..8 => chaos.strike(&mut kafka, &mut random),
            8..12 => chaos.mend(&mut kafka, &mut random),
            12..22 => {
                let span = Duration::from_millis([20, 20, 300, 8_000][random.usize(..4)]);
                let ticks = if setup.extra_ticks { 4 } else { 1 };
                (0..ticks).for_each(|_| kafka.wait(span / ticks));
            }
            22..50 if setup.noise => send_any(&mut kafka, &mut random),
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

fn audit(setup: Setup) {
    let (mut runs, mut commits) = (0, 0);
    for seed in seeds() {
        let (kafka, ledger) = simulate(seed.0, setup);
        assert_eq!(ledger.audit(&kafka), Ok(()));
        (runs, commits) = (runs + 1, commits + ledger.acknowledged_commits());
    }
    assert!(runs < 12 || commits > 4 * runs, "only {commits} commits got through");
}

#[test]
fn version_2_keeps_every_commit_whole_under_every_fault_but_an_unclean_election() {
    audit(Setup::new(Protocol::V2, Hazards::LateRequests));
}

#[test]
fn version_1_keeps_every_commit_whole_while_no_request_comes_late() {
    audit(Setup::new(Protocol::V1, Hazards::None));
}

#[test]
fn audit_notices_what_an_unclean_election_loses() {
    let setup = Setup::new(Protocol::V2, Hazards::UncleanElections);
    let mut runs = (0..200).map(|seed| simulate(seed, setup));
    assert!(runs.any(|(kafka, ledger)| ledger.audit(&kafka).is_err()));
}

#[test]
fn invariants_hold_among_senseless_requests() {
    for seed in seeds() {
        let protocol = [Protocol::V1, Protocol::V2][seed.0 as usize % 2];
        let setup = Setup { noise: true, ..Setup::new(protocol, Hazards::UncleanElections) };
        let (mut kafka, _) = simulate(seed.0, setup);
        kafka.command(json!({ "explain": {} }));
        kafka.command(json!({ "events": {} }));
        kafka.command(json!({ "reset": {} }));
        assert!(kafka.cluster.view().transactions.is_empty());
    }
}

#[test]
fn one_seed_gives_one_result_however_often_the_cluster_is_ticked() {
    let transcript = |seed, extra_ticks| {
        let setup = Setup {
            noise: true,
            extra_ticks,
            ..Setup::new(Protocol::V2, Hazards::UncleanElections)
        };
        let (kafka, _) = simulate(seed, setup);
        format!("{:?} {:?}", kafka.events, kafka.cluster.view())
    };
    for seed in seeds().take(3) {
        let first = transcript(seed.0, false);
        assert!(first == transcript(seed.0, false), "one seed gave two results");
        assert!(first == transcript(seed.0, true), "extra ticks changed the result");
        assert!(first != transcript(seed.0 + 12, false));
    }
}

#[test]
fn clone_goes_on_as_the_original_does() {
    let (mut kafka, _) = simulate(0, Setup::new(Protocol::V2, Hazards::None));
    let mut clone = kafka.clone();
    for kafka in [&mut kafka, &mut clone] {
        let random = &mut fastrand::Rng::with_seed(0);
        (0..50).for_each(|_| send_any(kafka, random));
    }
    assert!(format!("{:?}", kafka.events) == format!("{:?}", clone.events));
}
