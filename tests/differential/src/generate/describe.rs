//! Requests that show the state of producers, transactions and groups.

use anyhow::Result;
use serde_json::{Value, json};

use super::offsets::GROUPS;
use super::producers::TRANSACTIONAL_IDS;
use super::{Generator, reads};
use crate::history::{Request, TOPICS};

pub fn transactions(g: &mut Generator) -> Result<()> {
    let ids = g.several(2, |g| g.pick(&TRANSACTIONAL_IDS));
    g.send("DescribeTransactions", json!({"TransactionalIds": ids})).map(drop)
}

pub fn producers(g: &mut Generator) -> Result<()> {
    let partitions = g.partitions(3);
    let topics = g.indexes_by_topic(&partitions, ["Name", "PartitionIndexes"]);
    g.send("DescribeProducers", json!({"Topics": topics})).map(drop)
}

pub fn list_transactions(g: &mut Generator) -> Result<()> {
    let states =
        ["Ongoing", "Empty", "CompleteCommit", "CompleteAbort", "PrepareCommit", "Dead", "ongoing"];
    let body = json!({
        "StateFilters": g.subset(20, &states),
        "ProducerIdFilters": g.subset(60, &["pid#1", "pid#2", "pid#3"]),
        "DurationFilter": g.pick(&[-1, -1, -1, 3_600_000]),
        "TransactionalIdPattern": g.pick(&[None, Some(""), Some("$.*"), Some("$tx-1"), Some("$tx"), Some(r"$[\w-]+"), Some("$tx(?=-1)"), Some("(")]),
    });
    g.send("ListTransactions", body).map(drop)
}

pub fn groups(g: &mut Generator) -> Result<()> {
    let groups = g.several(2, |g| g.pick(&GROUPS));
    let (api, field) =
        g.pick(&[("DescribeGroups", "Groups"), ("ConsumerGroupDescribe", "GroupIds")]);
    let body = json!({field: groups, "IncludeAuthorizedOperations": g.chance(20)});
    g.send(api, body).map(drop)
}

pub fn list_groups(g: &mut Generator) -> Result<()> {
    // The reply names the groups of every history so far, so it is costly.
    if g.chance(70) {
        return Ok(());
    }
    let states =
        ["Stable", "empty", "PreparingRebalance", "CompletingRebalance", "Reconciling", "Asleep"];
    let body = json!({
        "StatesFilter": g.subset(20, &states),
        "TypesFilter": g.subset(25, &["Classic", "consumer", "other"]),
    });
    g.send("ListGroups", body).map(drop)
}

/// Ends every history, so that no wrong state goes unseen.
pub fn everything(g: &mut Generator) -> Result<()> {
    reads::fetch_everything(g)?;
    let topics = TOPICS.map(|name| json!({"Name": name, "PartitionIndexes": [0, 1, 2]}));
    let all_offsets = GROUPS.map(|group| json!({"GroupId": group, "Topics": Value::Null}));
    let requests = [
        Request::new("DescribeProducers", 0, json!({"Topics": topics[..2]})),
        Request::new("DescribeTransactions", 0, json!({"TransactionalIds": TRANSACTIONAL_IDS})),
        Request::new("OffsetFetch", 8, json!({"Groups": all_offsets, "RequireStable": true})),
        Request::new("DescribeGroups", 6, json!({"Groups": GROUPS})),
        Request::new("ConsumerGroupDescribe", 1, json!({"GroupIds": GROUPS})),
    ];
    requests.into_iter().try_for_each(|request| g.send_exactly(request).map(drop))
}
