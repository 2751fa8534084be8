//! The records of a produce.

use serde_json::{Value, json};

use super::Generator;
use crate::protocol::{Codec, Flaw};

const CODECS: [Codec; 8] = [
    Codec::Gzip,
    Codec::GzipMembers,
    Codec::Snappy,
    Codec::JavaSnappy,
    Codec::Lz4,
    Codec::LinkedLz4,
    Codec::Zstd,
    Codec::ZstdFrames,
];

const FLAWS: [Flaw; 24] = [
    Flaw::BaseOffset(5),
    Flaw::LeaderEpoch(0),
    Flaw::LeaderEpoch(9),
    Flaw::Magic(1),
    Flaw::Magic(3),
    // An unknown codec, then log-append time, control, delete horizon and an unused bit.
    Flaw::AttributeBits(0x07),
    Flaw::AttributeBits(0x08),
    Flaw::AttributeBits(0x20),
    Flaw::AttributeBits(0x40),
    Flaw::AttributeBits(0x100),
    Flaw::ExtraLastOffsetDelta(1),
    Flaw::ExtraLastOffsetDelta(-1),
    Flaw::ExtraCount(1),
    Flaw::ExtraCount(-1),
    Flaw::ExtraMaxTimestamp(500),
    Flaw::ExtraMaxTimestamp(-500),
    Flaw::ExtraLength(1),
    Flaw::ExtraLength(-1),
    Flaw::TrailingBytes(3),
    Flaw::TrailingBytes(20),
    Flaw::RepeatedOffsetDelta,
    Flaw::WrongChecksum,
    Flaw::CutRecord,
    Flaw::NotCompressed,
];

const YEAR_2100: i64 = 4_102_444_800_000;

/// Completes `batch`, which holds the producer's fields, and returns a partition's `Records`.
pub fn records(g: &mut Generator, mut batch: Value) -> Value {
    let count = if g.slip(1) { 0 } else { g.pick(&[1, 1, 1, 2, 2, 3]) };
    // Deltas between symbolic and absolute times would differ from play to play.
    let fixed_time = g.slip(1).then(|| g.pick(&[-1, YEAR_2100]));
    batch["Records"] = (0..count).map(|_| record(g, fixed_time)).collect();
    if g.chance(25) {
        batch["Codec"] = json!(g.pick(&CODECS));
    }
    let flaw = g.pick(&FLAWS);
    // Kafka tries to renumber compressed records, which would compress them anew.
    let renumbered = flaw == Flaw::RepeatedOffsetDelta && batch.get("Codec").is_some();
    if count > 0 && (g.recompresses || !renumbered) && g.slip(4) {
        batch["Flaw"] = json!(flaw);
    }
    if g.slip(1) {
        // Null is left out: Kafka never answers it.
        return g.pick(&[json!([]), json!([batch, batch])]);
    }
    json!([batch])
}

fn record(g: &mut Generator, fixed_time: Option<i64>) -> Value {
    let time = fixed_time.map_or_else(|| format!("t+{}", g.rng.u32(..40)).into(), Value::from);
    let mut record = json!({"Timestamp": time});
    if g.chance(85) {
        record["Key"] = g.pick(&["k1", "k2", ""]).into();
    }
    if g.chance(90) {
        let length = if g.chance(g.bulk) { 700 } else { g.rng.usize(..6) };
        record["Value"] = g.rng.lowercase().to_string().repeat(length).into();
    }
    if g.chance(10) {
        record["Headers"] = json!([["h", "1"], ["h", null]]);
    }
    record
}
