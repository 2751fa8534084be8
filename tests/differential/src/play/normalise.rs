//! Everything that the comparison overlooks is in this file.

use serde_json::{Map, Value};
use uuid::Uuid;

use super::names::{MADE_UP_PRODUCER_ID, MADE_UP_TOPIC_ID, Names};
use crate::history::{Request, items};

/// Message text, addresses, and facts about the disk.
const DROPPED: [&str; 11] = [
    "ErrorMessage",
    "BatchIndexErrorMessage",
    "Documentation",
    "Host",
    "Port",
    "ClusterId",
    "LogDir",
    "TotalBytes",
    "UsableBytes",
    "PartitionSize",
    "FinalizedFeaturesEpoch",
];

/// Kafka builds the other replies from hash tables, so their order means nothing.
const ORDERED_APIS: [&str; 8] = [
    "Fetch",
    "FindCoordinator",
    "LeaveGroup",
    "OffsetCommit",
    "OffsetDelete",
    "OffsetForLeaderEpoch",
    "DescribeTopicPartitions",
    "TxnOffsetCommit",
];
const ORDERED_FIELDS: [&str; 2] = ["RecordErrors", "Synonyms"];

/// The features that change what clients send. fencepost offers fewer features and APIs than Kafka.
const FEATURES: [&str; 2] = ["transaction.version", "group.version"];

const UUID_LENGTH: usize = 36;
const BASE64_UUID_LENGTH: usize = 22;

pub fn normalise(names: &mut Names, request: &Request, mut reply: Value) -> Value {
    if let ("ApiVersions", Some(fields)) = (request.api.as_str(), reply.as_object_mut()) {
        keep_shared_features(fields);
    }
    let sort = match request.api.as_str() {
        "OffsetFetch" => fetches_all_offsets(&request.body),
        api => !ORDERED_APIS.contains(&api),
    };
    Normaliser { names, sort }.visit("", &mut reply);
    reply
}

fn fetches_all_offsets(body: &Value) -> bool {
    items(&body["Groups"])
        .iter()
        .chain([body])
        .any(|group| group.get("Topics") == Some(&Value::Null))
}

fn keep_shared_features(fields: &mut Map<String, Value>) {
    fields.shift_remove("ApiKeys");
    for features in fields.values_mut().filter_map(Value::as_array_mut) {
        features.retain(|feature| FEATURES.iter().any(|name| feature["Name"] == *name));
    }
    fields.retain(|_, value| value.as_array().is_none_or(|features| !features.is_empty()));
}

struct Normaliser<'a> {
    names: &'a mut Names,
    sort: bool,
}

impl Normaliser<'_> {
    fn visit(&mut self, field: &str, value: &mut Value) {
        match value {
            Value::Object(fields) => self.visit_struct(fields),
            Value::Array(items) => {
                items.retain(|item| !self.belongs_to_another_history(item));
                items.iter_mut().for_each(|item| self.visit(field, item));
                if self.sort && !ORDERED_FIELDS.contains(&field) {
                    items.sort_by_cached_key(Value::to_string);
                }
            }
            Value::String(text) => {
                *text = self.names.shorten(text);
            }
            _ => {}
        }
    }

    fn belongs_to_another_history(&self, item: &Value) -> bool {
        let fields = item.as_object().into_iter().flat_map(Map::values);
        fields.filter_map(Value::as_str).any(|text| self.names.is_foreign(text))
    }

    fn visit_struct(&mut self, fields: &mut Map<String, Value>) {
        fields.retain(|name, _| !DROPPED.contains(&name.as_str()));
        let name = fields.get("Name").and_then(Value::as_str);
        let topic = name.map(|name| self.names.shorten(name)).unwrap_or_default();
        for (field, value) in fields {
            match self.symbol(field, value, &topic) {
                Some(symbol) => *value = symbol,
                None => self.visit(field, value),
            }
        }
    }

    /// Sentinels such as -1, and ids that the history made up, stay as they are.
    fn symbol(&mut self, field: &str, value: &Value, topic: &str) -> Option<Value> {
        let kind = match field {
            "ProducerId" if (0..MADE_UP_PRODUCER_ID).contains(&value.as_i64()?) => "pid",

            "TopicId" if value != MADE_UP_TOPIC_ID && *value != Uuid::nil().to_string() => topic,
            "MemberId" | "Leader" => member_id_stem(value.as_str()?)?,
            "LogAppendTimeMs" | "TransactionStartTimeMs" => {
                return Some(self.names.time(value.as_i64()?));
            }
            _ if field.ends_with("Timestamp") => return Some(self.names.time(value.as_i64()?)),
            _ => return None,
        };
        Some(self.names.symbol(kind, value))
    }
}

/// What precedes the random part of a member id that the broker chose. Clients rely on it.
fn member_id_stem(id: &str) -> Option<&str> {
    match id.len() {
        BASE64_UUID_LENGTH => Some("member"),
        length => id.get(..length.checked_sub(UUID_LENGTH)?),
    }
}
