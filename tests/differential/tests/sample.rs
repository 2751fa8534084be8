//! A seeded sample of the comparison. `docs/differential.md` has the command for a long run.

use std::sync::{Mutex, OnceLock};

use fencepost_differential::codes::{
    OUT_OF_ORDER_SEQUENCE_NUMBER, PRODUCER_FENCED, REBALANCE_IN_PROGRESS, UNSTABLE_OFFSET_COMMIT,
};
use fencepost_differential::{Report, Trial, brokers};
use fencepost_tests::{Cluster, Missing, need};

fn kafkas() -> Result<&'static [Cluster], Missing> {
    static KAFKAS: OnceLock<Result<Vec<Cluster>, Missing>> = OnceLock::new();
    KAFKAS.get_or_init(brokers::start_kafkas).as_deref().map_err(Missing::clone)
}

fn compare(kafkas: &[Cluster], settings: &[&str], seeds: std::ops::Range<u32>) -> Report {
    // Two trials at once could put old and new writes in flight together on one Kafka.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let fenceposts = brokers::start_fenceposts(settings);
    let pairs = brokers::connect(&brokers::addresses(kafkas), &brokers::addresses(&fenceposts));
    let trial = Trial { pairs: pairs.unwrap(), jobs: 32, recordings: None };
    let mut report = trial.run(seeds).unwrap();
    trial.shrink(report.findings.values_mut().take(1)).unwrap();
    report
}

#[test]
fn answers_equal_kafkas_at_both_transaction_versions() {
    let report = compare(need!(kafkas()), &[], 0..300);
    assert_eq!(report.agreed, 300, "{report}");
    // Errors that only a history deep in a transaction or a rebalance reaches.
    for (api, code) in [
        ("EndTxn", PRODUCER_FENCED),
        ("Produce", OUT_OF_ORDER_SEQUENCE_NUMBER),
        ("OffsetFetch", UNSTABLE_OFFSET_COMMIT),
        ("Heartbeat", REBALANCE_IN_PROGRESS),
    ] {
        assert!(report.coverage.has_seen(api, code), "{report}");
    }
}

#[test]
fn broker_that_skips_transaction_verification_is_caught_in_a_few_steps() {
    let fault = "transaction.partition.verification.enable=false";
    let report = compare(need!(kafkas()), &[fault], 300..320);
    let shrunk = report.findings.values().next().expect("the fault is noticed");
    let steps = &shrunk.transcript.steps;
    println!("{shrunk}");
    assert!(steps.len() <= 4);
    assert!(["Produce", "TxnOffsetCommit"].contains(&steps[steps.len() - 1].api()));
}
