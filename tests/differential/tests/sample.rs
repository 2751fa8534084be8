//! A seeded sample of the comparison. `docs/differential.md` has the command for a long run.

use fencepost_differential::{Broker, Report, Trial, brokers};
use fencepost_tests::{Cluster, need};

const JOBS: usize = 40;

fn connect(cluster: &Cluster) -> Broker {
    Broker::connect(brokers::load_protocol().unwrap(), cluster.bootstrap()).unwrap()
}

fn compare(kafka: &Cluster, subject: &Cluster, seeds: std::ops::Range<u32>) -> Report {
    let trial = Trial {
        kafka: &connect(kafka),
        subject: &connect(subject),
        jobs: JOBS,
        recordings: None,
    };
    let mut report = Report::default();
    trial.run(seeds, &mut report).unwrap();
    trial.shrink(report.findings.values_mut().take(2)).unwrap();
    report
}

fn assert_no_divergence(transaction_version: u16, seeds: std::ops::Range<u32>) {
    let kafka = need!(brokers::start_kafka(transaction_version));
    let fencepost = brokers::start_fencepost(transaction_version, &[]);
    let report = compare(&kafka, &fencepost, seeds.clone());
    assert_eq!(report.agreed, seeds.len(), "{report}");
    // The histories got as far as fencing, a sequence gap, a pending offset and a rebalance.
    for (api, code) in [
        ("EndTxn", 90),
        ("Produce", 45),
        ("OffsetFetch", 88),
        ("Heartbeat", 27),
    ] {
        assert!(report.coverage.has_seen(api, code), "{report}");
    }
}

#[test]
fn answers_equal_kafkas_at_transaction_version_1() {
    assert_no_divergence(1, 0..150);
}

#[test]
fn answers_equal_kafkas_at_transaction_version_2() {
    assert_no_divergence(2, 150..300);
}

#[test]
fn a_broker_that_skips_transaction_verification_is_caught_in_a_few_steps() {
    let kafka = need!(brokers::start_kafka(2));
    let faulty = brokers::start_fencepost(2, &["transaction.partition.verification.enable=false"]);
    let report = compare(&kafka, &faulty, 0..20);
    let shortest = report
        .findings
        .values()
        .map(|finding| &finding.transcript.steps)
        .min_by_key(|steps| steps.len());
    let steps = shortest.expect("the fault is noticed");
    assert!(steps.len() <= 4, "{report}");
    assert!(
        ["Produce", "TxnOffsetCommit"].contains(&steps[steps.len() - 1].api()),
        "{report}"
    );
}
