//! Reading logs, and cutting them.

use anyhow::Result;
use serde_json::{Value, json};

use super::topics::Partition;
use super::{Generator, number};
use crate::history::{LONG_TIMEOUT_MS, Request, items};

const PLENTY: i64 = 1 << 20;

fn offset_near_the_log(g: &mut Generator, partition: Partition) -> i64 {
    let end = g.topics.ends.get(&partition).copied().unwrap_or(0);
    match g.rng.u32(..10) {
        _ if g.slip(2) => g.pick(&[-1, -2, end + 20]),
        0..3 => 0,
        3 => end + 1,
        _ => g.rng.i64(0..=end),
    }
}

fn leader_epoch(g: &mut Generator) -> i32 {
    if g.slip(2) { g.pick(&[1, -2]) } else { g.pick(&[-1, 0]) }
}

fn byte_limit(g: &mut Generator) -> i64 {
    if g.chance(70) {
        PLENTY
    } else if g.recompresses {
        g.pick(&[0, 1])
    } else {
        g.pick(&[0, 1, 70, 78, 100, 150, 160, 250, 400, 2000])
    }
}

fn fetch_body(g: &mut Generator, partitions: &[Partition]) -> Value {
    let topics = g.by_topic(partitions, ["Topic", "Partitions"], |g, partition| {
        json!({
            "Partition": partition.1,
            "CurrentLeaderEpoch": leader_epoch(g),
            "FetchOffset": offset_near_the_log(g, partition),
            "LastFetchedEpoch": if g.chance(10) { g.rng.i32(0..=1) } else { -1 },
            "PartitionMaxBytes": byte_limit(g),
        })
    });
    json!({"MaxWaitMs": 0, "MinBytes": g.pick(&[0, 1]), "MaxBytes": byte_limit(g), "IsolationLevel": i32::from(g.chance(65)), "Topics": g.with_ids(topics)})
}

pub fn fetch(g: &mut Generator) -> Result<()> {
    let partitions = g.partitions(3);
    let mut body = fetch_body(g, &partitions);
    if g.chance(15) {
        body["SessionId"] = g.pick(&[0, 0, 999]).into();
        body["SessionEpoch"] = g.pick(&[0, 0, 0, 1]).into();
    }
    if g.chance(10) {
        body["MaxWaitMs"] = 5.into();
        body["MinBytes"] = g.pick(&[1, PLENTY]).into();
    }
    g.send("Fetch", body).map(drop)
}

/// A fetch that stays parked until later steps give it enough to return.
pub fn long_poll(g: &mut Generator) -> Result<()> {
    let partitions = g.partitions(2);
    let topics = g.by_topic(&partitions, ["Topic", "Partitions"], |g, partition| {
        json!({"Partition": partition.1, "FetchOffset": g.topics.ends.get(&partition).unwrap_or(&0), "PartitionMaxBytes": PLENTY})
    });
    let min_bytes = if g.recompresses || g.chance(65) { 1 } else { 200 };
    let body = json!({"MaxWaitMs": LONG_TIMEOUT_MS, "MinBytes": min_bytes, "IsolationLevel": g.rng.i8(0..=1), "Topics": g.with_ids(topics)});
    g.send("Fetch", body).map(drop)
}

/// Reads every partition that was written, from its start, at both isolation levels.
pub fn fetch_everything(g: &mut Generator) -> Result<()> {
    let partitions: Vec<Partition> = g.topics.ends.keys().copied().collect();
    let topics = g.by_topic(
        &partitions,
        ["Name", "Partitions"],
        |_, (_, index)| json!({"PartitionIndex": index, "Timestamp": -2}),
    );
    let starts =
        g.send_exactly(Request::new("ListOffsets", 1, json!({"ReplicaId": -1, "Topics": topics})))?;
    let from_start = |entry: &Value| json!({"Partition": entry["PartitionIndex"], "FetchOffset": number(&entry["Offset"]), "PartitionMaxBytes": PLENTY});
    let topics: Value = items(&starts["Topics"])
        .iter()
        .map(|topic| json!({"Topic": topic["Name"], "Partitions": items(&topic["Partitions"]).iter().map(from_start).collect::<Value>()}))
        .collect();
    (0..=1).try_for_each(|level| {
        g.send_exactly(Request::new(
            "Fetch",
            12,
            json!({"IsolationLevel": level, "Topics": topics}),
        ))
        .map(drop)
    })
}

pub fn list_offsets(g: &mut Generator) -> Result<()> {
    let partitions = g.partitions(3);
    let topics = g.by_topic(&partitions, ["Name", "Partitions"], |g, (_, index)| {
        let time = if g.chance(35) {
            json!(format!("t+{}", g.rng.u32(..45)))
        } else {
            json!(g.pick(&[-1, -1, -1, -2, -2, -3, -3, -4, -5, -6, -7, 0, i64::MAX]))
        };
        json!({"PartitionIndex": index, "CurrentLeaderEpoch": leader_epoch(g), "Timestamp": time})
    });
    let body = json!({"ReplicaId": -1, "IsolationLevel": g.rng.i8(0..=1), "Topics": topics, "TimeoutMs": 60_000});
    g.send("ListOffsets", body).map(drop)
}

pub fn offset_for_leader_epoch(g: &mut Generator) -> Result<()> {
    let partitions = g.partitions(3);
    let topics = g.by_topic(&partitions, ["Topic", "Partitions"], |g, (_, index)| {
        json!({"Partition": index, "CurrentLeaderEpoch": leader_epoch(g), "LeaderEpoch": g.pick(&[0, 0, -1, 1])})
    });
    g.send("OffsetForLeaderEpoch", json!({"ReplicaId": -1, "Topics": topics})).map(drop)
}

pub fn delete_records(g: &mut Generator) -> Result<()> {
    // Kafka still counts the deleted bytes towards what a reader waits for.
    if g.session.is_waiting("Fetch", Request::CLIENT) {
        return Ok(());
    }
    let partitions = g.partitions(2);
    let topics = g.by_topic(&partitions, ["Name", "Partitions"], |g, partition| {
        let offset = if g.chance(15) { -1 } else { offset_near_the_log(g, partition) };
        json!({"PartitionIndex": partition.1, "Offset": offset})
    });
    g.send("DeleteRecords", json!({"Topics": topics, "TimeoutMs": 60_000})).map(drop)
}
