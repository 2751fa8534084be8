use std::time::Duration;

use sim_core::Settings;

fn error(name: &str, value: &str) -> String {
    Settings::new(3).set(name, value).unwrap_err()
}

#[test]
fn internal_topics_fit_the_number_of_brokers() {
    for (brokers, replicas, min_isr) in [(1, 1, 1), (2, 2, 1), (3, 3, 2), (5, 3, 2)] {
        let settings = Settings::new(brokers);
        assert_eq!(settings.offsets_topic_replication_factor, replicas);
        assert_eq!(settings.transaction_state_log_replication_factor, replicas);
        assert_eq!(settings.transaction_state_log_min_isr, min_isr);
    }
}

#[test]
fn a_setting_is_read_as_people_type_it() {
    let mut settings = Settings::new(1);
    for (name, value) in [
        (" transaction.version ", " 1\r"),
        ("auto.create.topics.enable", "FALSE"),
        ("offsets.retention.minutes", "+2"),
        ("fencepost.max.stored.bytes", "10000000000"),
    ] {
        assert_eq!(settings.set(name, value), Ok(None));
    }
    assert_eq!(settings.transaction_version, 1);
    assert!(!settings.auto_create_topics_enable);
    assert_eq!(settings.offsets_retention, Duration::from_secs(120));
    assert_eq!(settings.max_stored_bytes, 10_000_000_000);
}

#[test]
fn the_finest_unit_wins_whatever_the_order() {
    let mut settings = Settings::new(1);
    let mut retention_after = |name, value| {
        settings.set(name, value).unwrap();
        settings.topic_defaults.retention.map(|retention| retention.as_secs())
    };
    assert_eq!(retention_after("log.retention.hours", "-1"), None);
    assert_eq!(retention_after("log.retention.minutes", "2"), Some(120));
    assert_eq!(retention_after("log.retention.ms", "5000"), Some(5));
    assert_eq!(retention_after("log.retention.hours", "1"), Some(5));
}

#[test]
fn an_unknown_name_is_refused_with_the_nearest_match() {
    assert!(error("min.insync.replica", "2").contains("Did you mean min.insync.replicas?"));
    assert!(error("retention.ms", "1").contains("Did you mean log.retention.ms"));
    assert!(!error("???", "1").contains("Did you mean"));
}

#[test]
fn names_from_older_releases_and_vendors_get_a_warning() {
    let names = "advertised.host.name advertised.port broker.id.generation.enable host.name port \
        confluent.balancer.enable control.plane.listener.name inter.broker.protocol.version \
        log.message.downconversion.enable log.message.format.version offsets.commit.required.acks \
        log.message.timestamp.difference.max.ms reserved.broker.max.id zookeeper.connect \
        zookeeper.session.timeout.ms delegation.token.master.key password.encoder.secret";
    for name in names.split(' ') {
        let warning = Settings::new(1).set(name, "1").unwrap().unwrap();
        assert!(warning.contains(name) && warning.contains("no effect"), "{warning}");
    }
}

#[test]
fn a_bad_value_is_refused_with_what_is_legal() {
    for (name, value, expected) in [
        ("transaction.version", "3", "one of 1, 2"),
        ("num.partitions", "0", "at least 1"),
        ("num.partitions", "3000000000", "at most 2147483647"),
        ("transaction.max.timeout.ms", "10s", "a whole number"),
        ("delete.topic.enable", "yes", "true or false"),
        ("log.cleanup.policy", "compact,keep", "one of compact, delete"),
        ("log.cleaner.min.cleanable.ratio", "1.5", "between 0 and 1"),
        ("log.retention.hours", "0", "at least 1 ms"),
        ("num.io.threads", "", "a whole number"),
    ] {
        assert!(error(name, value).contains(expected), "{}", error(name, value));
    }
}

#[test]
fn a_refused_value_changes_nothing() {
    let mut settings = Settings::new(1);
    settings.set("log.cleaner.max.compaction.lag.ms", "10").unwrap();
    let before = format!("{settings:?}");
    settings.set("log.cleaner.min.compaction.lag.ms", "11").unwrap_err();
    assert_eq!(format!("{settings:?}"), before);
}

#[test]
fn a_real_setting_without_effect_gets_a_warning() {
    let mut settings = Settings::new(1);
    for name in ["num.io.threads", "listener.name.internal.max.connections"] {
        assert!(settings.set(name, "4").unwrap().unwrap().contains("no effect"));
    }
    let abort_sweep = "transaction.abort.timed.out.transaction.cleanup.interval.ms";
    assert_eq!(settings.set(abort_sweep, "500"), Ok(None));
}
