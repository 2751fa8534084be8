//! The clusters that a test runs against. Each function's name is part of the test's.

use fencepost_tests::{Cluster, need};

pub fn on_fencepost(test: impl FnOnce(&Cluster)) {
    test(&Cluster::under_test(&[]));
}

pub fn with_controls(test: impl FnOnce(&Cluster)) {
    test(&Cluster::fencepost(&[]));
}

/// Late markers bring out the CONCURRENT_TRANSACTIONS answers of a busy cluster.
pub fn with_marker_delay(test: impl FnOnce(&Cluster)) {
    test(&Cluster::fencepost(&["--marker-delay", "100ms"]));
}

pub fn on_kafka(test: impl FnOnce(&Cluster)) {
    test(need!(Cluster::shared_kafka()));
}

/// A cluster without the new transaction protocol, on which every client speaks the old one.
pub fn at_version_1(test: impl FnOnce(&Cluster)) {
    test(&Cluster::fencepost(&["--set", "transaction.version=1"]));
}

pub fn on_kafka_at_version_1(test: impl FnOnce(&Cluster)) {
    test(&need!(Cluster::kafka(1, 1, &[])));
}
