//! Members of a KIP-848 consumer group.

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};

use super::offsets::Committer;
use super::{Generator, classic, number};
use crate::codes::{
    FENCED_INSTANCE_ID, FENCED_MEMBER_EPOCH, GROUP_ID_NOT_FOUND, NONE, UNKNOWN_MEMBER_ID,
};
use crate::history::{LONG_TIMEOUT_MS, Request};

pub const GROUP: &str = "$consumer";

#[derive(Clone, Default)]
struct Member {
    id: String,
    instance: Option<&'static str>,
    /// Zero until it has joined.
    epoch: i64,
    previous_epoch: i64,
    topics: Vec<&'static str>,
    assigned: Value,
    previously_assigned: Value,
}

pub struct Group {
    id: &'static str,
    members: Vec<Member>,
    assignor: Option<&'static str>,
    regex: Option<&'static str>,
}

impl Group {
    pub fn new(rng: &mut Rng, migrating: bool) -> Self {
        // The range assignor sorts by id, and `~` comes after every id that Kafka makes up.
        let names = [("~m1", "i3"), ("~m2", "i2"), ("~m3", "i1")];
        let members = names[..rng.usize(1..=3)].iter().map(|&(id, instance)| Member {
            id: id.into(),
            instance: (rng.u32(..3) == 0).then_some(instance),
            topics: vec!["$a"],
            ..Member::default()
        });
        Self {
            members: members.collect(),
            id: if migrating { classic::GROUP } else { GROUP },
            // Only the range assignor ignores the hashes of the classic members' random ids.
            assignor: if migrating || rng.bool() {
                Some("range")
            } else {
                rng.bool().then_some("uniform")
            },
            regex: (rng.u32(..8) == 0).then(|| ["$a", "$[a]", "$z.*"][rng.usize(..3)]),
        }
    }

    pub fn committers(&self) -> impl Iterator<Item = Committer> {
        let known = self.members.iter().filter(|member| member.epoch > 0);
        known.map(|member| Committer {
            group: self.id,
            id: member.id.clone(),
            generation: member.epoch,
            instance: member.instance,
        })
    }

    /// The uniform assignor walks topics in the hash order of their random ids.
    fn can_share_several_topics(&self) -> bool {
        self.members.len() == 1 || self.assignor == Some("range")
    }
}

/// Sends a heartbeat with these fields and the member's identity, and learns from the reply.
fn send(g: &mut Generator, index: usize, epoch: i64, mut body: Value) -> Result<()> {
    let member = g.consumer.members[index].clone();
    body["GroupId"] = g.consumer.id.into();
    body["MemberId"] = if g.slip(1) { "" } else { &member.id }.into();
    body["MemberEpoch"] = epoch.into();
    if epoch <= 0 || g.chance(30) {
        body["InstanceId"] = member.instance.into();
    }
    // Version 0 makes up an id for a member without one, and random ids shuffle assignments.
    let needs_v1 = body["MemberId"] == "" || body["SubscribedTopicRegex"].is_string();
    let version = g.version("ConsumerGroupHeartbeat", needs_v1.into(), i16::MAX);
    let reply = g.send_request(Request::new("ConsumerGroupHeartbeat", version, body))?;
    let member = &mut g.consumer.members[index];
    match number(&reply["ErrorCode"]) {
        NONE => member.learn(&reply),
        UNKNOWN_MEMBER_ID | GROUP_ID_NOT_FOUND | FENCED_INSTANCE_ID | FENCED_MEMBER_EPOCH
            if epoch == member.epoch =>
        {
            member.epoch = 0
        }
        _ => {}
    }
    Ok(())
}

impl Member {
    fn learn(&mut self, reply: &Value) {
        let epoch = number(&reply["MemberEpoch"]).max(0);
        if epoch != self.epoch {
            self.previous_epoch = std::mem::replace(&mut self.epoch, epoch);
        }
        if let Some(assigned) = reply["Assignment"].get("TopicPartitions") {
            self.previously_assigned = std::mem::replace(&mut self.assigned, assigned.clone());
        }
    }
}

fn join(g: &mut Generator, index: usize) -> Result<()> {
    // Kafka can take a newcomer's empty subscription for everybody's, and fencepost does not.
    if g.consumer.members[index].topics.is_empty() {
        g.consumer.members[index].topics.push("$a");
    }
    let mut body = json!({
        "RebalanceTimeoutMs": if g.slip(1) { -1 } else { LONG_TIMEOUT_MS },
        "SubscribedTopicNames": (!g.slip(1)).then(|| g.consumer.members[index].topics.clone()),
        "ServerAssignor": if g.slip(1) { Some("other") } else { g.consumer.assignor },
        "TopicPartitions": (!g.slip(1)).then_some([0; 0]),
        "RackId": g.chance(10).then_some("rack"),
    });
    // Kafka resolves a group's expressions at most once in ten seconds, so only one member has one.
    if let Some(regex) = g.consumer.regex.take() {
        body["SubscribedTopicNames"] = json!([]);
        body["SubscribedTopicRegex"] = if g.slip(10) { "(" } else { regex }.into();
    }
    send(g, index, 0, body)
}

pub fn heartbeat(g: &mut Generator) -> Result<()> {
    let index = g.rng.usize(..g.consumer.members.len());
    let member = g.consumer.members[index].clone();
    if member.epoch == 0 || g.slip(1) {
        return join(g, index);
    }
    let epoch = if g.slip(4) {
        g.pick(&[member.previous_epoch, member.previous_epoch, member.epoch + 1])
    } else {
        member.epoch
    };
    let owned = match g.rng.u32(..10) {
        0 | 1 => Value::Null,
        2 => member.previously_assigned,
        _ => member.assigned,
    };
    let mut body = json!({"TopicPartitions": owned});
    if g.chance(10) {
        body["RebalanceTimeoutMs"] = LONG_TIMEOUT_MS.into();
        body["SubscribedTopicNames"] = member.topics.into();
    }
    send(g, index, epoch, body)
}

pub fn resubscribe(g: &mut Generator) -> Result<()> {
    let index = g.rng.usize(..g.consumer.members.len());
    let choices: &[&str] =
        if g.consumer.can_share_several_topics() { &["$a", "$b", "$c"] } else { &["$a"] };
    let topics = g.subset(70, choices);
    g.consumer.members[index].topics.clone_from(&topics);
    match g.consumer.members[index].epoch {
        0 => join(g, index),
        epoch => send(g, index, epoch, json!({"SubscribedTopicNames": topics})),
    }
}

/// A member leaves. A static one may leave for a while, or crash, and return under a new id.
pub fn leave(g: &mut Generator) -> Result<()> {
    let index = g.rng.usize(..g.consumer.members.len());
    let is_static = g.consumer.members[index].instance.is_some();
    let epoch = if (is_static && g.chance(70)) || g.slip(3) { -2 } else { -1 };
    if !(is_static && g.slip(5)) {
        send(g, index, epoch, json!({}))?;
    }
    if is_static && g.chance(70) {
        g.consumer.members[index].id.push('x');
        g.consumer.members[index].epoch = 0;
    }
    Ok(())
}
