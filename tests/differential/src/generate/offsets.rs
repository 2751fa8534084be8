//! Committed offsets, and who claims to commit them.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Generator, classic, consumer};
use crate::history::Request;

/// The third never has members.
pub const GROUPS: [&str; 3] = [classic::GROUP, consumer::GROUP, "$loner"];

#[derive(Clone)]
pub struct Committer {
    pub group: &'static str,
    pub id: String,
    pub generation: i64,
    pub instance: Option<&'static str>,
}

/// Usually a member as it knows itself, which may be out of date; otherwise an outsider.
pub fn committer(g: &mut Generator) -> Committer {
    let members: Vec<Committer> = g.classic.committers().chain(g.consumer.committers()).collect();
    let mut committer = if members.is_empty() || g.chance(20) {
        let group = if g.chance(50) { GROUPS[0] } else { g.pick(&GROUPS) };
        Committer { group, id: String::new(), generation: -1, instance: None }
    } else {
        g.pick(&members)
    };
    if g.slip(8) {
        match g.rng.u32(..6) {
            0 => committer.id = g.pick(&["", "stranger"]).into(),
            1 => committer.instance = g.pick(&[None, Some("i1"), Some("i2")]),
            2 => committer.generation = g.pick(&[-1, 0]),
            _ => committer.generation += g.pick(&[-1, -1, 1]),
        }
    }
    committer
}

pub fn to_commit(g: &mut Generator) -> Vec<Value> {
    let partitions = g.partitions(2);
    g.by_topic(&partitions, ["Name", "Partitions"], |g, (_, index)| {
        let metadata = if g.slip(1) {
            Some("m".repeat(4097))
        } else {
            g.pick(&[None, Some(""), Some("note")]).map(String::from)
        };
        json!({
            "PartitionIndex": index,
            "CommittedOffset": g.rng.i64(-1..50),
            "CommittedLeaderEpoch": g.pick(&[-1, 0, 3]),
            "CommittedMetadata": metadata,
        })
    })
}

pub fn commit(g: &mut Generator) -> Result<()> {
    let (member, topics) = (committer(g), to_commit(g));
    let body = json!({
        "GroupId": member.group,
        "GenerationIdOrMemberEpoch": member.generation,
        "MemberId": member.id,
        "GroupInstanceId": member.instance,
        "RetentionTimeMs": g.pick(&[-1, 86_400_000]),
        "Topics": g.with_ids(topics),
    });
    g.send("OffsetCommit", body).map(drop)
}

pub fn fetch(g: &mut Generator) -> Result<()> {
    let version = g.version("OffsetFetch", 0, i16::MAX);
    let groups = g.several(2, |g| {
        let (member, partitions) = (committer(g), g.partitions(4));
        let topics = g.indexes_by_topic(&partitions, ["Name", "PartitionIndexes"]);
        let topics = (version < 2 || g.chance(75)).then_some(topics);
        let mut group = json!({"GroupId": member.group, "Topics": topics});
        if g.chance(50) {
            group["MemberId"] = member.id.into();
            group["MemberEpoch"] = member.generation.into();
        }
        group
    });
    let mut body = json!({"GroupId": groups[0]["GroupId"], "Topics": groups[0]["Topics"], "Groups": groups, "RequireStable": g.chance(60)});
    for group in body["Groups"].as_array_mut().into_iter().flatten() {
        if let Some(topics) = group["Topics"].as_array_mut() {
            *topics = g.with_ids(topics.clone());
        }
    }
    g.send_request(Request::new("OffsetFetch", version, body)).map(drop)
}

pub fn delete(g: &mut Generator) -> Result<()> {
    let partitions = g.partitions(3);
    let topics = g.by_topic(
        &partitions,
        ["Name", "Partitions"],
        |_, (_, index)| json!({"PartitionIndex": index}),
    );
    let body = json!({"GroupId": committer(g).group, "Topics": topics});
    g.send("OffsetDelete", body).map(drop)
}

pub fn delete_groups(g: &mut Generator) -> Result<()> {
    let groups = g.several(2, |g| g.pick(&GROUPS));
    g.send("DeleteGroups", json!({"GroupsNames": groups})).map(drop)
}
