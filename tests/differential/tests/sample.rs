//! A seeded sample of the comparison. `docs/differential.md` has the command for a long run.

use std::sync::{Mutex, OnceLock};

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
    // The histories got as far as fencing, a sequence gap, a pending offset and a rebalance.
    for (api, code) in [("EndTxn", 90), ("Produce", 45), ("OffsetFetch", 88), ("Heartbeat", 27)] {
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
