//! Members of a classic group.

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};

use super::offsets::Committer;
use super::{Generator, number};
use crate::codes::{MEMBER_ID_REQUIRED, NONE, UNKNOWN_MEMBER_ID};
use crate::history::{LONG_TIMEOUT_MS, Request, WAITING, items};
use crate::play::NAMESPACE_LENGTH;

pub const GROUP: &str = "$classic";

/// What a well-behaved member does next.
#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Join,
    AwaitJoin,
    Sync,
    AwaitSync,
    Heartbeat,
}

#[derive(Clone, Default)]
struct Member {
    client: &'static str,
    instance: Option<&'static str>,
    id: String,
    /// The id that it had before it left or restarted.
    former_id: String,
    generation: i64,
    protocol: Value,
    phase: Phase,
}

pub struct Group {
    migrating: bool,
    members: Vec<Member>,
    leader: Value,
    /// The member ids of the last generation, as its leader was told.
    roster: Vec<Value>,
}

impl Group {
    /// A migrating group has one such member, since the leader after a downgrade is a matter of chance.
    pub fn new(rng: &mut Rng, migrating: bool) -> Self {
        let size = if migrating { 1 } else { rng.usize(1..=3) };
        let names = [("c1", "i1"), ("c2", "i2"), ("c3", "i3")];
        let members = names[..size].iter().map(|&(client, instance)| Member {
            client,
            instance: (rng.u32(..3) == 0).then_some(instance),
            ..Member::default()
        });
        Self { migrating, members: members.collect(), leader: Value::Null, roster: Vec::new() }
    }

    pub fn committers(&self) -> impl Iterator<Item = Committer> {
        let known = self.members.iter().filter(|member| member.generation > 0);
        known.map(|member| Committer {
            group: GROUP,
            id: member.id.clone(),
            generation: member.generation,
            instance: member.instance,
        })
    }

    pub fn observe(&mut self, request: &Request, reply: &Value) {
        let Some(member) = self.members.iter_mut().find(|member| member.client == request.client)
        else {
            return;
        };
        if request.body["GroupId"] != GROUP {
            return;
        }
        let is_own = request.body["MemberId"] == *member.id;
        let given_id = reply["MemberId"].as_str().unwrap_or_default();
        match (request.api.as_str(), number(&reply["ErrorCode"])) {
            ("JoinGroup", _) if reply == WAITING => member.phase = Phase::AwaitJoin,
            ("SyncGroup", _) if reply == WAITING => member.phase = Phase::AwaitSync,
            ("JoinGroup", NONE) => {
                member.id = given_id.into();
                member.generation = number(&reply["GenerationId"]);
                member.protocol = reply["ProtocolName"].clone();
                member.phase = Phase::Sync;
                self.leader = reply["Leader"].clone();
                if let roster @ [_, ..] = items(&reply["Members"]) {
                    self.roster = roster.iter().map(|entry| entry["MemberId"].clone()).collect();
                }
            }
            ("JoinGroup", MEMBER_ID_REQUIRED) => member.id = given_id.into(),
            ("JoinGroup", UNKNOWN_MEMBER_ID) if is_own => member.forget_id(),
            ("JoinGroup", _) => member.phase = Phase::Join,
            ("SyncGroup", NONE) if member.phase != Phase::AwaitJoin => {
                member.phase = Phase::Heartbeat
            }
            (_, NONE) => {}
            _ if member.phase != Phase::AwaitJoin => member.phase = Phase::Join,
            _ => {}
        }
    }
}

impl Member {
    fn forget_id(&mut self) {
        self.former_id = std::mem::take(&mut self.id);
        self.phase = Phase::Join;
    }

    /// The member id and generation to send, which are now and then out of date.
    fn claim(&self, g: &mut Generator) -> (String, i64) {
        match g.rng.u32(..4) {
            _ if !g.slip(4) => (self.id.clone(), self.generation),
            0 | 1 if !self.former_id.is_empty() => (self.former_id.clone(), self.generation),
            0 => ("stranger".into(), self.generation),
            _ => (self.id.clone(), self.generation + g.pick(&[-1, 1])),
        }
    }

    /// A static member keeps to the versions, from `static_from`, that can name its instance.
    fn send(&self, g: &mut Generator, api: &str, static_from: i16, body: Value) -> Result<()> {
        let version = g.version(api, self.instance.map_or(0, |_| static_from), i16::MAX);
        g.send_request(Request { client: self.client.into(), ..Request::new(api, version, body) })
            .map(drop)
    }

    fn join(&self, g: &mut Generator) -> Result<()> {
        // Kafka never answers a request that a second one has superseded, and fencepost does. A
        // restart is different: it fences the first.
        let restarted = self.id.is_empty() && self.instance.is_some();
        if g.session.is_waiting("JoinGroup", self.client) && !restarted {
            return Ok(());
        }
        let names: &[&str] = if g.chance(80) {
            &["range", "sticky"]
        } else {
            g.pick(&[&["sticky", "range"][..], &["range"], &["sticky"], &["other"]])
        };
        let metadata = embedded(if g.chance(85) { "$a" } else { "$b" }, "");
        let anonymous = restarted || (g.classic.migrating && is_empty_consumer_group(g)?);
        let body = json!({
            "GroupId": GROUP,
            "SessionTimeoutMs": if g.slip(1) { g.pick(&[5999, 1_800_001]) } else { LONG_TIMEOUT_MS },
            "RebalanceTimeoutMs": LONG_TIMEOUT_MS,
            "MemberId": if anonymous { String::new() } else { self.claim(g).0 },
            "GroupInstanceId": self.instance,
            "ProtocolType": if g.slip(1) { "connect" } else { "consumer" },
            "Protocols": names.iter().map(|name| json!({"Name": name, "Metadata": metadata})).collect::<Value>(),
        });
        self.send(g, "JoinGroup", 5, body)
    }

    fn sync(&self, g: &mut Generator) -> Result<()> {
        if g.session.is_waiting("SyncGroup", self.client) {
            return Ok(());
        }
        let (id, generation) = self.claim(g);
        let roster = if g.classic.leader == *id || g.slip(3) {
            g.classic.roster.clone()
        } else {
            Vec::new()
        };
        let assign = |member| json!({"MemberId": member, "Assignment": assignment(g)});
        let assignments: Vec<Value> = roster.into_iter().map(assign).collect();
        let body = json!({
            "GroupId": GROUP,
            "GenerationId": generation,
            "MemberId": id,
            "GroupInstanceId": self.instance,
            "ProtocolType": g.chance(70).then_some("consumer"),
            "ProtocolName": g.chance(70).then_some(&self.protocol),
            "Assignments": g.subset(95, &assignments),
        });
        self.send(g, "SyncGroup", 3, body)
    }

    fn heartbeat(&self, g: &mut Generator) -> Result<()> {
        let (id, generation) = self.claim(g);
        let body = json!({"GroupId": GROUP, "GenerationId": generation, "MemberId": id, "GroupInstanceId": self.instance});
        self.send(g, "Heartbeat", 3, body)
    }
}

/// Kafka half forgets such a group when a JoinGroup names a member, and fencepost keeps it.
fn is_empty_consumer_group(g: &mut Generator) -> Result<bool> {
    let reply =
        g.send_exactly(Request::new("ConsumerGroupDescribe", 1, json!({"GroupIds": [GROUP]})))?;
    Ok(reply["Groups"][0]["GroupState"] == "Empty")
}

/// Version 0 of the consumer protocol's messages: one topic, `rest`, and empty user data.
fn embedded(topic: &str, rest: &str) -> String {
    let length = char::from((NAMESPACE_LENGTH + topic.len() - 1) as u8);
    format!("\0\0\0\0\0\x01\0{length}{topic}{rest}\0\0\0\0")
}

fn assignment(g: &mut Generator) -> String {
    if g.slip(3) {
        return "malformed".into();
    }
    let partitions = g.subset(60, &["\0\0\0\0", "\0\0\0\x01"]);
    // As real clients do, leave out a topic without partitions where the broker will read this.
    if partitions.is_empty() && g.classic.migrating {
        return "\0".repeat(10);
    }
    let count = char::from(partitions.len() as u8);
    embedded("$a", &format!("\0\0\0{count}{}", partitions.concat()))
}

fn anyone(g: &mut Generator) -> (usize, Member) {
    let index = g.rng.usize(..g.classic.members.len());
    (index, g.classic.members[index].clone())
}

/// A member takes the next step of the protocol.
pub fn advance(g: &mut Generator) -> Result<()> {
    let mut ready = g.classic.members.clone();
    ready.retain(|member| !matches!(member.phase, Phase::AwaitJoin | Phase::AwaitSync));
    match g.rng.choice(ready) {
        Some(member) if member.phase == Phase::Sync => member.sync(g),
        Some(member) if member.phase == Phase::Heartbeat => member.heartbeat(g),
        Some(member) => member.join(g),
        None => Ok(()),
    }
}

/// A member joins out of turn. A static one may have restarted.
pub fn join(g: &mut Generator) -> Result<()> {
    let (index, member) = anyone(g);
    if member.instance.is_some() && g.chance(60) {
        g.classic.members[index].forget_id();
    }
    g.classic.members[index].clone().join(g)
}

pub fn sync(g: &mut Generator) -> Result<()> {
    anyone(g).1.sync(g)
}

pub fn heartbeat(g: &mut Generator) -> Result<()> {
    anyone(g).1.heartbeat(g)
}

pub fn leave(g: &mut Generator) -> Result<()> {
    let (_, member) = anyone(g);
    // Kafka would never answer that request, and fencepost does.
    if g.session.is_waiting("SyncGroup", member.client) {
        return Ok(());
    }
    // Kafka picks the leader's successor by the hash of random ids, so there may be only one heir.
    let name = member.instance.unwrap_or(member.client);
    if g.classic.members.len() > 2
        && g.classic.leader.as_str().is_none_or(|leader| leader.starts_with(name))
    {
        return Ok(());
    }
    let id =
        if member.instance.is_some() && g.chance(40) { String::new() } else { member.claim(g).0 };
    let mut leaving = vec![json!({"MemberId": id, "GroupInstanceId": member.instance})];
    if g.slip(10) {
        leaving.push(json!({"MemberId": g.pick(&["", "stranger"]), "GroupInstanceId": g.pick(&[None, Some("i9")])}));
    }
    g.send("LeaveGroup", json!({"GroupId": GROUP, "MemberId": id, "Members": leaving})).map(drop)
}
