//! Scripted members of a classic consumer group. They send no heartbeats between actions.

use std::collections::HashMap;
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition as AssignedTopic;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{
    ConsumerProtocolAssignment, ConsumerProtocolSubscription, HeartbeatRequest, JoinGroupRequest,
    JoinGroupResponse, LeaveGroupRequest, SyncGroupRequest,
};
use kafka_protocol::protocol::{Decodable, Encodable, StrBytes};
use sim_core::TopicPartition;

use super::apis::Api;
use super::{Client, Consumer, STAGEHAND, Sender, Trouble, decode, string};

/// A rebalance can wait for a missing member for its whole `max.poll.interval.ms`.
const REBALANCE_TIMEOUT: Duration = Duration::from_secs(600);
/// Lets the first member start the rebalance before the others ask to be in it.
const HEAD_START: Duration = Duration::from_millis(100);

pub type Owners<'a> = HashMap<&'a str, Vec<TopicPartition>>;

/// What a consumer believes about its place in its group.
#[derive(Clone)]
pub struct Membership {
    pub(super) id: StrBytes,
    pub(super) instance_id: Option<StrBytes>,
    pub generation: i32,
    pub assignment: Option<Vec<TopicPartition>>,
}

impl Default for Membership {
    fn default() -> Self {
        Self { id: StrBytes::default(), instance_id: None, generation: -1, assignment: None }
    }
}

/// Takes `members` through a rebalance that the first of them starts, and deals out `partitions`,
/// unless `owners` says who has which.
pub fn rebalance(
    client: &mut Client,
    members: &mut [&mut Consumer],
    partitions: &[TopicPartition],
    owners: &Owners,
) -> Result<(), Trouble> {
    let topic = &partitions[0].topic;
    let first = &mut *members[0];
    if !first.is_member(client)? {
        first.introduce(client, topic)?;
    }
    let joined = all_at_once(client, members, |member| member.join_request(topic))?;
    for (consumer, reply) in members.iter_mut().zip(&joined) {
        consumer.member.id = reply.member_id.clone();
        consumer.member.generation = reply.generation_id;
    }
    let shares = deal(members, &joined, partitions, owners);
    let synced = all_at_once(client, members, |it| {
        let is_leader = it.member.id == joined[0].leader;
        SyncGroupRequest::default()
            .with_group_id(string(it.group()).into())
            .with_generation_id(it.member.generation)
            .with_member_id(it.member.id.clone())
            .with_group_instance_id(it.member.instance_id.clone())
            .with_assignments(if is_leader { shares.clone() } else { Vec::new() })
    })?;
    for (consumer, reply) in members.iter_mut().zip(synced) {
        consumer.member.assignment = Some(read_assignment(reply.assignment)?);
        consumer.positions.clear();
    }
    Ok(())
}

/// No reply comes until every member has asked.
fn all_at_once<R: Api>(
    client: &mut Client,
    members: &[&mut Consumer],
    request: impl Fn(&Consumer) -> R,
) -> Result<Vec<R::Response>, Trouble> {
    let version = client.version::<R>(STAGEHAND.protocol)?;
    let mut channels = Vec::new();
    for member in members {
        if channels.len() == 1 {
            client.target.sleep(HEAD_START);
        }
        let channel = client.channel(member.sender(), &member.coordinator())?;
        client.post(&channel, version, &request(member))?;
        channels.push(channel);
    }
    let replies: Vec<_> = channels.iter().map(|it| client.receive(it, REBALANCE_TIMEOUT)).collect();
    replies.into_iter().map(|reply| decode::<R>(reply?, version)).collect()
}

/// Round robin, in the order of the actors' names. Members that are no actors come last.
fn deal(
    members: &[&mut Consumer],
    joined: &[JoinGroupResponse],
    partitions: &[TopicPartition],
    owners: &Owners,
) -> Vec<SyncGroupRequestAssignment> {
    let actor = |id: &StrBytes| members.iter().find(|it| it.member.id == *id).map(|it| it.name);
    let mut all: Vec<_> =
        joined.iter().flat_map(|it| &it.members).map(|it| &it.member_id).collect();
    all.sort_by_key(|id| (actor(id).is_none(), actor(id)));
    let claimed = Vec::from_iter(members.iter().filter_map(|it| owners.get(it.name)).flatten());
    let free = partitions.iter().filter(|it| !claimed.contains(it));
    let takers = Vec::from_iter(
        all.iter().filter(|id| !actor(id).is_some_and(|it| owners.contains_key(it))),
    );
    let share = |id: &&StrBytes| {
        let own: Vec<_> = match takers.iter().position(|it| *it == id) {
            Some(rank) => free.clone().skip(rank).step_by(takers.len()).collect(),
            None => actor(id).iter().flat_map(|name| &owners[name]).collect(),
        };
        let topics = own.chunk_by(|a, b| a.topic == b.topic).map(|run| {
            AssignedTopic::default()
                .with_topic(string(&run[0].topic).into())
                .with_partitions(run.iter().map(|it| it.partition).collect())
        });
        let assignment =
            ConsumerProtocolAssignment::default().with_assigned_partitions(topics.collect());
        SyncGroupRequestAssignment::default()
            .with_member_id((*id).clone())
            .with_assignment(versioned(&assignment))
    };
    all.iter().map(share).collect()
}

/// The consumer protocol's messages begin with their own version.
fn versioned(message: &impl Encodable) -> Bytes {
    let mut bytes = BytesMut::new();
    bytes.put_i16(0);
    message.encode(&mut bytes, 0).expect("only fields of version 0 are set");
    bytes.freeze()
}

fn read_assignment(bytes: Bytes) -> Result<Vec<TopicPartition>, Trouble> {
    let mut body = bytes.get(2..).unwrap_or_default();
    let assignment = ConsumerProtocolAssignment::decode(&mut body, 0).map_err(Trouble::garbled)?;
    let partitions = assignment.assigned_partitions.iter().flat_map(|it| {
        it.partitions.iter().map(|&number| TopicPartition::new(it.topic.as_str(), number))
    });
    Ok(partitions.collect())
}

impl Consumer<'_> {
    pub fn has_joined(&self) -> bool {
        self.member.assignment.is_some()
    }

    /// Whether the coordinator knows it. Asking also waits for a coordinator that is loading.
    pub fn is_member(&self, client: &mut Client) -> Result<bool, Trouble> {
        let request = HeartbeatRequest::default()
            .with_group_id(string(self.group()).into())
            .with_generation_id(self.member.generation)
            .with_member_id(self.member.id.clone());
        match client.call(self.sender(), &self.coordinator(), &request) {
            Err(trouble) if trouble.is(ResponseError::UnknownMemberId) => Ok(false),
            Err(trouble) if !trouble.is(ResponseError::RebalanceInProgress) => Err(trouble),
            _ => Ok(true),
        }
    }

    pub fn leave(&mut self, client: &mut Client) -> Result<(), Trouble> {
        let request = LeaveGroupRequest::default()
            .with_group_id(string(self.group()).into())
            .with_member_id(std::mem::take(&mut self.member).id);
        self.positions.clear();
        client.call(self.sender(), &self.coordinator(), &request).map(drop)
    }

    /// A new member has to ask for its id first, unless it is static.
    fn introduce(&mut self, client: &mut Client, topic: &str) -> Result<(), Trouble> {
        let instance_id = self.settings.group_instance_id.as_deref().map(string);
        self.member = Membership { instance_id, ..Membership::default() };
        if self.member.instance_id.is_none() {
            let reply =
                client.call(self.sender(), &self.coordinator(), &self.join_request(topic))?;
            self.member.id = reply.member_id;
        }
        Ok(())
    }

    fn join_request(&self, topic: &str) -> JoinGroupRequest {
        // A follower starts a rebalance only if its subscription has changed.
        let subscription = ConsumerProtocolSubscription::default()
            .with_topics(vec![string(topic)])
            .with_user_data(Some(self.member.generation.to_string().into()));
        // The others let it share a group with a real client.
        let protocols = ["roundrobin", "range", "cooperative-sticky", "sticky"].map(|name| {
            JoinGroupRequestProtocol::default()
                .with_name(string(name))
                .with_metadata(versioned(&subscription))
        });
        JoinGroupRequest::default()
            .with_group_id(string(self.group()).into())
            .with_session_timeout_ms(self.settings.session_timeout_ms.map_or(45_000, |it| it.0))
            .with_rebalance_timeout_ms(
                self.settings.max_poll_interval_ms.map_or(300_000, |it| it.0),
            )
            .with_member_id(self.member.id.clone())
            .with_group_instance_id(self.member.instance_id.clone())
            .with_protocol_type(string("consumer"))
            .with_protocols(protocols.into())
    }

    fn sender(&self) -> Sender<'_> {
        Sender { name: self.name, ..STAGEHAND }
    }
}
