//! The history's topics: choosing among them, and creating, growing and deleting them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Generator, configs};
use crate::codes::NONE;
use crate::history::{Request, TOPICS, items};
use crate::play::MADE_UP_TOPIC_ID;

pub type Partition = (&'static str, i32);

#[derive(Default)]
pub struct Topics {
    /// The last id seen for each name, so a deleted topic's id is still asked for.
    ids: BTreeMap<&'static str, Value>,
    partitions: Vec<Partition>,
    /// The highest offset that a produce was given, to aim reads near the end of the log.
    pub ends: BTreeMap<Partition, i64>,
}

impl Topics {
    pub fn id(&self, topic: &str) -> Value {
        self.ids.get(topic).cloned().unwrap_or_else(|| MADE_UP_TOPIC_ID.into())
    }
}

impl Generator<'_> {
    /// Usually one that exists, and most often the first, so that actors meet.
    pub(super) fn partition(&mut self) -> Partition {
        if self.topics.partitions.is_empty() || self.slip(2) {
            return (self.pick(&TOPICS), self.pick(&[0, 0, 1, 2, 5, -1]));
        }
        let among = if self.chance(40) { 1 } else { self.topics.partitions.len() };
        self.topics.partitions[self.rng.usize(..among)]
    }

    /// Up to `most` different partitions, in any order.
    pub(super) fn partitions(&mut self, most: usize) -> Vec<Partition> {
        let mut partitions = self.several(most, Self::partition);
        partitions.sort_unstable();
        partitions.dedup();
        self.rng.shuffle(&mut partitions);
        partitions
    }

    /// The usual nesting of a request. `fields` names the topic's name and its list of partitions.
    pub(super) fn by_topic(
        &mut self,
        partitions: &[Partition],
        fields: [&str; 2],
        mut entry: impl FnMut(&mut Self, Partition) -> Value,
    ) -> Vec<Value> {
        let [name, list] = fields;
        let mut merged: Vec<(&str, Vec<Value>)> = Vec::new();
        for &partition in partitions {
            let entry = entry(self, partition);
            match merged.iter_mut().find(|(topic, _)| *topic == partition.0) {
                Some((_, earlier)) => earlier.push(entry),
                None => merged.push((partition.0, vec![entry])),
            }
        }
        merged.into_iter().map(|(topic, entries)| json!({name: topic, list: entries})).collect()
    }

    /// [`Self::by_topic`] with bare partition numbers.
    pub(super) fn indexes_by_topic(
        &mut self,
        partitions: &[Partition],
        fields: [&str; 2],
    ) -> Vec<Value> {
        self.by_topic(partitions, fields, |_, (_, index)| index.into())
    }

    /// Adds the ids that newer versions use in place of names.
    pub(super) fn with_ids(&self, mut topics: Vec<Value>) -> Vec<Value> {
        for topic in &mut topics {
            let name = topic["Name"].as_str().or(topic["Topic"].as_str());
            topic["TopicId"] = self.topics.id(name.unwrap_or_default());
        }
        topics
    }

    pub(super) fn topic_name(&mut self) -> &'static str {
        if self.chance(65) { self.partition().0 } else { self.any_topic_name() }
    }

    fn any_topic_name(&mut self) -> &'static str {
        if self.slip(3) { self.pick(&["", ".", "..", "$no good"]) } else { self.pick(&TOPICS) }
    }
}

pub fn set_up(g: &mut Generator) -> Result<()> {
    let partitions = g.rng.i32(1..=3);
    let mut topics =
        vec![json!({"Name": "$a", "NumPartitions": partitions, "ReplicationFactor": 1})];
    if g.chance(60) {
        let settings =
            if g.chance(60) { g.several(1, configs::acting_setting) } else { Vec::new() };
        topics.push(
            json!({"Name": "$b", "NumPartitions": 1, "ReplicationFactor": 1, "Configs": settings}),
        );
    }
    g.send_exactly(Request::new("CreateTopics", 4, json!({"Topics": topics})))?;
    refresh(g)
}

fn refresh(g: &mut Generator) -> Result<()> {
    let body = json!({"Topics": TOPICS.map(|name| json!({"Name": name})), "AllowAutoTopicCreation": false});
    let reply = g.send_exactly(Request::new("Metadata", 12, body))?;
    g.topics.partitions.clear();
    for name in TOPICS {
        let is_it = |topic: &&Value| topic["Name"] == name && topic["ErrorCode"] == NONE;
        if let Some(topic) = items(&reply["Topics"]).iter().find(is_it) {
            g.topics.ids.insert(name, topic["TopicId"].clone());
            g.topics
                .partitions
                .extend((0..).zip(items(&topic["Partitions"])).map(|(index, _)| (name, index)));
        }
    }
    Ok(())
}

pub fn create(g: &mut Generator) -> Result<()> {
    let topics = g.several(2, new_topic);
    let body = json!({"Topics": topics, "validateOnly": g.chance(25)});
    g.send("CreateTopics", body)?;
    refresh(g)
}

fn new_topic(g: &mut Generator) -> Value {
    let mut topic = json!({
        "Name": g.any_topic_name(),
        "NumPartitions": if g.slip(5) { g.pick(&[0, -2]) } else { g.pick(&[-1, 1, 2]) },
        "ReplicationFactor": if g.slip(5) { g.pick(&[0, -2, 2]) } else { g.pick(&[-1, 1]) },
    });
    if g.chance(40) {
        topic["Configs"] = g.several(2, configs::any_setting).into();
    }
    if g.chance(20) {
        let assign = |index| json!({"PartitionIndex": index + i32::from(g.slip(5)), "BrokerIds": replicas(g)});
        topic["Assignments"] = (0..2).map(assign).collect();
        if !g.slip(10) {
            topic["NumPartitions"] = (-1).into();
            topic["ReplicationFactor"] = (-1).into();
        }
    }
    topic
}

fn replicas(g: &mut Generator) -> &'static [i32] {
    if g.slip(10) { g.pick(&[&[][..], &[2], &[1, 1], &[-1]]) } else { &[1] }
}

pub fn delete(g: &mut Generator) -> Result<()> {
    let names = g.several(2, Generator::topic_name);
    let entry = |name: &&str| match g.rng.u32(..10) {
        0 => json!({}),
        1 => json!({"Name": name, "TopicId": g.topics.id(name)}),
        2..6 => json!({"TopicId": g.topics.id(name)}),
        _ => json!({"Name": name}),
    };
    let topics: Value = names.iter().map(entry).collect();
    g.send("DeleteTopics", json!({"Topics": topics, "TopicNames": names, "TimeoutMs": 60_000}))?;
    refresh(g)
}

pub fn create_partitions(g: &mut Generator) -> Result<()> {
    let topics = g.several(2, |g| {
        let assignments = g.chance(25).then(|| g.several(2, |g| json!({"BrokerIds": replicas(g)})));
        json!({"Name": g.topic_name(), "Count": g.rng.i32(0..=4), "Assignments": assignments})
    });
    let body = json!({"Topics": topics, "TimeoutMs": 60_000, "ValidateOnly": g.chance(20)});
    g.send("CreatePartitions", body)?;
    refresh(g)
}

pub fn metadata(g: &mut Generator) -> Result<()> {
    let version = g.version("Metadata", 0, i16::MAX);
    let by_id = version >= 10 && g.chance(30);
    let topics = g.several(3, |g| match g.topic_name() {
        name if by_id && !g.slip(10) => {
            json!({"TopicId": g.topics.id(name), "Name": g.chance(20).then_some(name)})
        }
        name => json!({"Name": name}),
    });
    let body = json!({
        "Topics": (version == 0 || g.chance(90)).then_some(topics),
        "AllowAutoTopicCreation": g.chance(30),
        "IncludeClusterAuthorizedOperations": g.chance(30),
        "IncludeTopicAuthorizedOperations": g.chance(30),
    });
    g.send_request(Request::new("Metadata", version, body))?;
    refresh(g)
}
