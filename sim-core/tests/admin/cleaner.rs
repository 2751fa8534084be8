use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use serde_json::json;
use sim_core::{
    Batch, BatchBuilder, Compression, Config, Isolation, Offset, Producer, Record, Timestamp,
    TopicPartition,
};

use crate::harness::Harness;
use crate::harness::codes::*;
use crate::requests::{SET, TOPIC};

const MINUTE: i64 = 60_000;

const EAGER_COMPACTION: &[(&str, &str)] = &[
    ("cleanup.policy", "compact"),
    ("min.cleanable.dirty.ratio", "0"),
    ("delete.retention.ms", "0"),
];

/// `orders:0`, whose segments roll after ten minutes, and whose cleaners run every second.
struct Orders(Harness);

/// A transactional producer of the older protocol, which keeps its epoch.
struct Writer {
    id: &'static str,
    producer: Producer,
    sequence: i32,
}

impl Orders {
    fn new(settings: &[(&str, &str)]) -> Self {
        let often =
            [("log.cleaner.backoff.ms", "1000"), ("log.retention.check.interval.ms", "1000")];
        let mut orders = Self(Harness::with_settings(1, &often));
        orders.set(&[("segment.ms", "600000")]);
        orders.set(settings);
        orders
    }

    fn set(&mut self, settings: &[(&str, &str)]) {
        let edits: Vec<_> = settings.iter().map(|&(name, value)| (SET, name, value)).collect();
        assert_eq!(self.0.alter(TOPIC, "orders", &edits), 0);
    }

    fn send(&mut self, minute: i64, records: &str) {
        self.send_as(None, BatchBuilder::default(), minute, records);
    }

    fn send_as(&mut self, id: Option<&str>, builder: BatchBuilder, minute: i64, records: &str) {
        assert_eq!(self.0.produce(9, id, &batch(builder, minute, records)).error_code, 0);
    }

    fn writer(&mut self, id: &'static str) -> Writer {
        Writer { id, producer: self.0.init(id), sequence: 0 }
    }

    fn write(&mut self, writer: &mut Writer, minute: i64, record: &str) {
        assert_eq!(self.0.add_partition(3, writer.id, writer.producer), 0);
        let builder = BatchBuilder {
            producer: Some(writer.producer),
            base_sequence: writer.sequence,
            transactional: true,
            ..BatchBuilder::default()
        };
        writer.sequence += 1;
        self.send_as(Some(writer.id), builder, minute, record);
    }

    fn end(&mut self, writer: &Writer, commit: bool) {
        self.0.end_txn(3, writer.id, writer.producer, commit).unwrap();
    }

    /// The batches once the cleaners have run, as `FIRST-LAST[CONTENTS]`.
    fn cleaned(&mut self) -> String {
        self.0.wait(Duration::from_secs(1));
        let batches = self.0.cluster.batches(&TopicPartition::new("orders", 0), Offset(0));
        batches.map(describe).collect::<Vec<_>>().join(" ")
    }

    fn aborted_from(&mut self) -> Vec<i64> {
        let fetched = self.0.fetch(self.0.orders().log_start.0, Isolation::ReadCommitted);
        fetched.aborted_transactions.unwrap().iter().map(|aborted| aborted.first_offset).collect()
    }
}

/// Records are `KEY=VALUE`, or a bare key for a tombstone.
fn batch(builder: BatchBuilder, minute: i64, records: &str) -> Batch {
    let record = |text: &str| {
        let mut parts =
            text.split('=').map(|part| (!part.is_empty()).then(|| part.to_owned().into()));
        Record {
            timestamp: Timestamp(Config::new(1).started_at.0 + minute * MINUTE),
            key: parts.next().flatten(),
            value: parts.next().flatten(),
            ..Record::default()
        }
    };
    builder.build(&records.split(' ').map(record).collect::<Vec<_>>())
}

fn describe(batch: &Batch) -> String {
    let record = |record: Record| {
        let parts = [record.key, record.value].into_iter().flatten();
        parts.map(|part| String::from_utf8_lossy(&part).into_owned()).collect::<Vec<_>>().join("=")
    };
    let contents = match batch.marker() {
        Some(outcome) => outcome.to_string(),
        None => batch.records().unwrap().into_iter().map(record).collect::<Vec<_>>().join(" "),
    };
    match (batch.base_offset(), batch.last_offset()) {
        (first, last) if first == last => format!("{first}[{contents}]"),
        (first, last) => format!("{first}-{last}[{contents}]"),
    }
}

#[test]
fn compaction_keeps_latest_values_original_offsets_and_a_producers_last_header() {
    let mut orders = Orders::new(&[]);
    orders.send(0, "=keyless");
    orders.set(EAGER_COMPACTION);
    let gzip = BatchBuilder { compression: Compression::Gzip, ..BatchBuilder::default() };
    let idempotent = BatchBuilder { producer: Some(Producer::new(7, 0)), ..gzip };
    orders.send(0, "a=1 b=1 c=1 a=2");
    orders.send_as(None, gzip, 0, "b=2 d=1 e=1");
    orders.send(0, "c");
    orders.send(0, "e=2");
    orders.send_as(None, idempotent, 0, "f=1");
    orders.send_as(None, BatchBuilder { base_sequence: 1, ..idempotent }, 0, "f=2 g=1");
    orders.send(0, "f=3 g=2");
    assert!(orders.cleaned().starts_with("0[keyless] 1-4[a=1 b=1 c=1 a=2]"), "nothing has rolled");

    orders.send(11, "a=3");
    assert_eq!(
        orders.cleaned(),
        "1-4[a=2] 5-7[b=2 d=1] 8[c] 9[e=2] 11-12[] 13-14[f=3 g=2] 15[a=3]"
    );
    assert!(orders.0.said("compaction removed 8 records"));
    orders.send(22, "z=1");
    assert_eq!(orders.cleaned(), "5-7[b=2 d=1] 9[e=2] 11-12[] 13-14[f=3 g=2] 15[a=3] 16[z=1]");
    assert_eq!(orders.0.orders().log_start, Offset(0));
}

#[test]
fn a_marker_outlives_its_records_by_two_rounds() {
    let mut orders = Orders::new(EAGER_COMPACTION);
    let (mut p, mut q, mut r) = (orders.writer("p"), orders.writer("q"), orders.writer("r"));
    orders.write(&mut p, 0, "a=1");
    orders.write(&mut q, 0, "b=1");
    orders.end(&p, true);
    orders.end(&q, false);
    orders.write(&mut p, 0, "a=2");
    orders.write(&mut q, 0, "a=x");
    orders.end(&q, false);
    orders.end(&p, true);
    orders.write(&mut q, 0, "c=1");
    orders.end(&q, true);
    orders.write(&mut r, 0, "a=y");
    orders.end(&r, false);
    let rest = "7[commit] 8[c=1] 9[commit] 10[] 11[abort]";

    orders.send(11, "x=1");
    assert_eq!(orders.cleaned(), format!("2[commit] 3[abort] 4[a=2] 6[abort] {rest} 12[x=1]"));
    assert_eq!(orders.aborted_from(), [1, 5, 10]);
    orders.send(22, "x=2");
    assert_eq!(
        orders.cleaned(),
        format!("2[commit] 3[abort] 4[a=2] 6[abort] {rest} 12[x=1] 13[x=2]")
    );
    assert_eq!(orders.aborted_from(), [10]);
    orders.send(33, "x=3");
    assert_eq!(orders.cleaned(), format!("4[a=2] {rest} 13[x=2] 14[x=3]"));
    assert_eq!(orders.0.values(Isolation::ReadCommitted), ["2", "1", "2", "3"]);
}

#[test]
fn compaction_stops_at_the_segment_with_an_open_transaction() {
    let mut orders = Orders::new(EAGER_COMPACTION);
    let mut writer = orders.writer("p");
    orders.send(-30, "a=1");
    orders.send(-30, "a=2");
    orders.send(-15, "a=3");
    orders.write(&mut writer, -15, "a=4");
    orders.send(0, "a=5");
    assert_eq!(orders.cleaned(), "1[a=2] 2[a=3] 3[a=4] 4[a=5]");
    orders.end(&writer, true);
    assert_eq!(orders.cleaned(), "3[a=4] 4[a=5] 5[commit]");
}

#[test]
fn aborted_records_supersede_nothing_though_their_marker_is_in_the_active_segment() {
    let mut orders = Orders::new(EAGER_COMPACTION);
    let mut writer = orders.writer("p");
    orders.send(-30, "a=1");
    orders.write(&mut writer, -30, "a=2");
    orders.write(&mut writer, -30, "b=2");
    orders.send(0, "a=5");
    orders.end(&writer, false);
    assert_eq!(orders.cleaned(), "0[a=1] 2[] 3[a=5] 4[abort]");
    assert_eq!(orders.aborted_from(), [1]);
}

#[test]
fn compaction_waits_for_the_dirty_ratio_or_the_largest_lag() {
    let mut orders = Orders::new(&[("cleanup.policy", "compact")]);
    orders.send(-50, "a=1 b=1 c=1 d=1");
    orders.send(-39, "a=2");
    orders.cleaned();
    orders.send(-28, "a=3");
    assert_eq!(orders.cleaned(), "0-3[a=1 b=1 c=1 d=1] 4[a=2] 5[a=3]");
    orders.send(-17, "a=4");
    assert_eq!(orders.cleaned(), "0-3[b=1 c=1 d=1] 5[a=3] 6[a=4]");
    orders.send(-6, "a=5");
    assert_eq!(orders.cleaned(), "0-3[b=1 c=1 d=1] 5[a=3] 6[a=4] 7[a=5]");
    orders.set(&[("max.compaction.lag.ms", "60000")]);
    assert_eq!(orders.cleaned(), "0-3[b=1 c=1 d=1] 6[a=4] 7[a=5]");
}

#[test]
fn compaction_spares_segments_within_the_smallest_lag() {
    let mut orders = Orders::new(EAGER_COMPACTION);
    orders.set(&[("min.compaction.lag.ms", "1800000")]);
    for (minute, record) in [(-50, "a=1"), (-50, "a=2"), (-20, "a=3"), (-20, "a=4"), (0, "a=5")] {
        orders.send(minute, record);
    }
    assert_eq!(orders.cleaned(), "1[a=2] 2[a=3] 3[a=4] 4[a=5]");
}

#[test]
fn forced_compaction_goes_up_to_the_last_stable_offset_and_keeps_tombstones_their_time() {
    let mut orders = Orders::new(&[("cleanup.policy", "compact")]);
    let compact = || json!({"compact": {"topic": "orders"}});
    let mut writer = orders.writer("p");
    orders.send(0, "a=1 b=1");
    orders.send(0, "b");
    orders.send(0, "a=2");
    orders.write(&mut writer, 0, "a=3");
    for _ in 0..2 {
        orders.0.command(compact());
        assert_eq!(orders.cleaned(), "2[b] 3[a=2] 4[a=3]");
    }
    orders.end(&writer, true);
    orders.0.command(json!({"clock-advance": {"duration": "1d"}}));
    orders.0.command(compact());
    assert_eq!(orders.cleaned(), "4[a=3] 5[commit]");
}

#[test]
fn retention_by_time_takes_whole_segments_and_at_last_the_active_one() {
    let mut orders = Orders::new(&[("retention.ms", "2400000")]);
    for (minute, record) in [(-60, "a=1"), (-55, "a=2"), (-45, "a=3"), (-36, "a=4"), (-20, "a=5")] {
        orders.send(minute, record);
    }
    assert_eq!(orders.cleaned(), "2[a=3] 3[a=4] 4[a=5]");
    orders.set(&[("retention.ms", "60000")]);
    assert_eq!(orders.cleaned(), "");
    assert_eq!(orders.0.fetch(4, Isolation::ReadUncommitted).error_code, OFFSET_OUT_OF_RANGE);
    orders.send(0, "a=6");
    assert_eq!(orders.cleaned(), "5[a=6]");
}

#[test]
fn retention_by_size_never_leaves_less_than_the_limit() {
    let mut orders = Orders::new(&[("internal.segment.bytes", "150"), ("retention.bytes", "200")]);
    (0..7).for_each(|value| orders.send(0, &format!("a={value}")));
    assert_eq!(orders.cleaned(), "4[a=4] 5[a=5] 6[a=6]");
    let oversized = batch(BatchBuilder::default(), 0, &format!("a={}", "x".repeat(100)));
    assert_eq!(orders.0.produce(9, None, &oversized).error_code, RECORD_LIST_TOO_LARGE);
    orders.set(&[("retention.bytes", "0")]);
    assert_eq!(orders.cleaned(), "");
}

#[test]
fn retention_does_not_wait_for_an_open_transaction() {
    let mut orders = Orders::new(&[("retention.ms", "60000")]);
    let mut writer = orders.writer("p");
    orders.write(&mut writer, -60, "a=1");
    assert_eq!(orders.cleaned(), "");
    orders.write(&mut writer, 0, "a=2");
    orders.end(&writer, false);
    assert_eq!(orders.cleaned(), "1[a=2] 2[abort]");
    assert_eq!(orders.aborted_from(), [0]);
}

#[test]
fn only_a_policy_that_deletes_has_retention() {
    for (policy, left) in [("", "0[a=1]"), ("compact", "0[a=1]"), ("compact,delete", "")] {
        let mut orders = Orders::new(&[("cleanup.policy", policy), ("retention.ms", "60000")]);
        orders.send(-60, "a=1");
        assert_eq!(orders.cleaned(), left, "{policy}");
    }
}

#[test]
fn records_written_after_a_clock_jump_or_without_a_timestamp_are_not_old() {
    let mut orders = Orders::new(&[]);
    orders.send(0, "a=1");
    orders.0.command(json!({"clock-advance": {"duration": "6d"}}));
    orders.send(0, "a=2");
    orders.0.command(json!({"clock-advance": {"duration": "2d"}}));
    assert_eq!(orders.cleaned(), "1[a=2]");
    orders.0.command(json!({"clock-advance": {"duration": "8d"}}));
    let timeless =
        BatchBuilder::default().build(&[Record { timestamp: Timestamp(-1), ..Record::default() }]);
    assert_eq!(orders.0.produce(9, None, &timeless).error_code, 0);
    assert_eq!(orders.cleaned(), "2[]");
}

/// The table that a read_committed consumer builds from the whole log.
fn table(orders: &Orders) -> BTreeMap<Bytes, Bytes> {
    let id = TopicPartition::new("orders", 0);
    let records = orders.0.cluster.visible_records(&id, Isolation::ReadCommitted);
    let latest: BTreeMap<_, _> = records.into_iter().map(|r| (r.key.unwrap(), r.value)).collect();
    latest.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

#[test]
fn compaction_never_changes_the_table_that_a_committed_reader_builds() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut orders = Orders::new(EAGER_COMPACTION);
        orders.set(&[("internal.segment.bytes", "300")]);
        let mut writers = ["p", "q"].map(|id| (orders.writer(id), false));
        for step in 0..100 {
            let key = random.char('a'..='d');
            let record = if random.u8(..4) == 0 { key.into() } else { format!("{key}={step}") };
            let (writer, is_open) = &mut writers[random.usize(..2)];
            match random.u8(..8) {
                0 | 1 => orders.send(0, &record),
                2 | 3 => {
                    orders.write(writer, 0, &record);
                    *is_open = true;
                }
                4 | 5 if std::mem::take(is_open) => orders.end(writer, random.bool()),
                choice => {
                    let before = table(&orders);
                    if choice == 7 {
                        orders.0.command(json!({"compact": {"topic": "orders"}}));
                    }
                    let log = orders.cleaned();
                    assert_eq!(table(&orders), before, "seed {seed}, step {step}: {log}");
                }
            }
        }
        assert!(orders.0.said("compaction removed"));
    }
}

#[test]
fn nothing_is_compacted_with_the_cleaner_off() {
    for (enable, left) in [("true", 2), ("false", 3)] {
        let mut orders = Orders(Harness::with_settings(1, &[("log.cleaner.enable", enable)]));
        orders.set(EAGER_COMPACTION);
        orders.set(&[("segment.ms", "600000")]);
        orders.send(0, "a=1 a=2");
        orders.send(11, "b=1");
        orders.0.wait(Duration::from_secs(3600));
        assert_eq!(orders.0.values(Isolation::ReadUncommitted).len(), left);
    }
}
