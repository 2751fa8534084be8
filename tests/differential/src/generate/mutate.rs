//! Spoils one field of a request, to reach the checks that no actor aims at.

use fastrand::Rng;
use serde_json::Value;

use crate::history::Request;

/// Spoiling these would reach into other histories, or leave Kafka's answer to chance, or get none.
const SPARED_APIS: [&str; 4] =
    ["WriteTxnMarkers", "LeaveGroup", "DescribeTopicPartitions", "AlterConfigs"];
const SPARED_FIELDS: [&str; 22] = [
    "Transactions",
    "Records",
    "ProducerId",
    "V3AndBelowProducerId",
    "ProducerIdFilters",
    "TopicId",
    "MemberId",
    "ReplicaId",
    "TimeoutMs",
    "timeoutMs",
    "MaxWaitMs",
    "TransactionTimeoutMs",
    "RebalanceTimeoutMs",
    "RetentionTimeMs",
    "DurationFilter",
    "Resources",
    "Configs",
    "GroupInstanceId",
    "SubscribedTopicNames",
    "ServerAssignor",
    "SubscribedTopicRegex",
    "Timestamp",
];
/// These act on an empty group id or transactional id, which all histories would share.
const ACCEPT_EMPTY_IDS: [&str; 3] = ["OffsetCommit", "TxnOffsetCommit", "Produce"];

pub fn spoil(rng: &mut Rng, request: &mut Request) {
    let api = request.api.as_str();
    let mut paths = Vec::new();
    if !SPARED_APIS.contains(&api) {
        collect_paths(&request.body, "", &mut paths);
    }
    if ACCEPT_EMPTY_IDS.contains(&api) {
        paths.retain(|path| path != "/GroupId" && path != "/TransactionalId");
    }
    let Some(path) = rng.choice(paths) else {
        return;
    };
    match request.body.pointer_mut(&path) {
        Some(Value::Bool(flag)) => *flag = !*flag,
        Some(Value::Number(number)) => *number = [-2, -1, 0, 1, 2, 7][rng.usize(..6)].into(),
        Some(Value::String(text)) => *text = ["", "$d", "$no good"][rng.usize(..3)].into(),
        Some(Value::Array(items)) if rng.bool() => items.clear(),
        // Kafka counts a protocol that is offered twice as two members' support, and fencepost does not.
        Some(Value::Array(items)) if path != "/Protocols" => items.extend(items.first().cloned()),
        _ => {}
    }
}

fn collect_paths(value: &Value, path: &str, paths: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            for (name, value) in
                fields.iter().filter(|(name, _)| !SPARED_FIELDS.contains(&name.as_str()))
            {
                collect_paths(value, &format!("{path}/{name}"), paths);
            }
        }
        other => {
            paths.push(path.into());
            for (index, item) in other.as_array().into_iter().flatten().enumerate() {
                collect_paths(item, &format!("{path}/{index}"), paths);
            }
        }
    }
}
