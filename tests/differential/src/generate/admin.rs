//! Questions about the cluster and its replicas.

use anyhow::Result;
use serde_json::json;

use super::Generator;
use super::offsets::GROUPS;

pub fn find_coordinator(g: &mut Generator) -> Result<()> {
    let keys = g.several(3, |g| g.pick(&GROUPS));
    let body = json!({"Key": keys[0], "KeyType": g.rng.i8(0..=1), "CoordinatorKeys": keys});
    g.send("FindCoordinator", body).map(drop)
}

pub fn describe_cluster(g: &mut Generator) -> Result<()> {
    let (api, body) = if g.chance(50) {
        let name = if g.slip(10) { "not valid" } else { "differential" };
        ("ApiVersions", json!({"ClientSoftwareName": name, "ClientSoftwareVersion": "1.0"}))
    } else {
        (
            "DescribeCluster",
            json!({
                "IncludeClusterAuthorizedOperations": g.chance(50),
                "EndpointType": if g.slip(10) { g.pick(&[0, 2]) } else { 1 },
                "IncludeFencedBrokers": g.chance(50),
            }),
        )
    };
    g.send(api, body).map(drop)
}

pub fn describe_topic_partitions(g: &mut Generator) -> Result<()> {
    let topics = g.several(4, |g| json!({"Name": g.topic_name()}));
    let cursor = g.chance(40).then(|| {
        let topic = if g.slip(10) { json!("$d") } else { g.pick(&topics)["Name"].clone() };
        json!({"TopicName": topic, "PartitionIndex": g.rng.i32(-1..=3)})
    });
    let body = json!({"Topics": topics, "ResponsePartitionLimit": g.pick(&[0, 1, 2, 3, 2000, 2000]), "Cursor": cursor});
    g.send("DescribeTopicPartitions", body).map(drop)
}

pub fn inspect_replicas(g: &mut Generator) -> Result<()> {
    let partitions = g.partitions(3);
    let topics = g.indexes_by_topic(&partitions, ["Topic", "Partitions"]);
    let (api, body) = match g.rng.u32(..3) {
        0 => ("DescribeLogDirs", json!({"Topics": topics})),
        1 => ("ElectLeaders", json!({"ElectionType": g.rng.i8(0..=1), "TopicPartitions": topics})),
        _ => {
            let topics = g.indexes_by_topic(&partitions, ["Name", "PartitionIndexes"]);
            ("ListPartitionReassignments", json!({"Topics": g.chance(70).then_some(topics)}))
        }
    };
    g.send(api, body).map(drop)
}
