//! Members of either protocol that remember what they were told, as clients do.

use bytes::{Buf, BufMut, Bytes};
use kafka_protocol::messages::consumer_group_heartbeat_request::TopicPartitions;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, StrBytes};

use crate::broker::{Broker, Pending};
use crate::harness::codes::*;

pub fn text(text: &str) -> StrBytes {
    text.to_owned().into()
}

fn embed(message: &impl Encodable) -> Bytes {
    let mut bytes = Vec::new();
    bytes.put_i16(0);
    message.encode(&mut bytes, 0).unwrap();
    bytes.into()
}

pub fn assigned(mut bytes: Bytes) -> Vec<i32> {
    let version = bytes.get_i16();
    let assignment = ConsumerProtocolAssignment::decode(&mut bytes, version).unwrap();
    assignment.assigned_partitions.into_iter().flat_map(|topic| topic.partitions).collect()
}

#[derive(Clone)]
pub struct Classic {
    pub request: JoinGroupRequest,
    pub generation: i32,
}

impl Classic {
    pub fn new(kafka: &Broker) -> Self {
        let request = JoinGroupRequest::default()
            .with_group_id(kafka.group())
            .with_session_timeout_ms(30_000)
            .with_rebalance_timeout_ms(30_000)
            .with_protocol_type("consumer".into());
        Self { request, generation: -1 }.offering(kafka, &["range"])
    }

    pub fn offering(mut self, kafka: &Broker, protocols: &[&str]) -> Self {
        let topics = vec![kafka.topic().0];
        let offer = JoinGroupRequestProtocol::default()
            .with_metadata(embed(&ConsumerProtocolSubscription::default().with_topics(topics)));
        self.request.protocols =
            protocols.iter().map(|it| offer.clone().with_name(text(it))).collect();
        self
    }

    pub fn with_instance(mut self, instance: &str) -> Self {
        self.request.group_instance_id = Some(text(instance));
        self
    }

    pub fn id(&self) -> StrBytes {
        self.request.member_id.clone()
    }

    /// Gets a member id first, if it needs one.
    pub fn start_join(&mut self, kafka: &mut Broker) -> Pending<JoinGroupRequest> {
        if self.id().is_empty() && self.request.group_instance_id.is_none() {
            let invitation = kafka.call(&self.request, 9);
            assert_eq!(invitation.error_code, MEMBER_ID_REQUIRED);
            self.request.member_id = invitation.member_id;
        }
        kafka.park(&self.request, 9)
    }

    pub fn finish_join(
        &mut self,
        kafka: &mut Broker,
        join: Pending<JoinGroupRequest>,
    ) -> JoinGroupResponse {
        let response = kafka.answer(join);
        assert_eq!(response.error_code, 0);
        (self.request.member_id, self.generation) =
            (response.member_id.clone(), response.generation_id);
        response
    }

    pub fn join(&mut self, kafka: &mut Broker) -> JoinGroupResponse {
        let join = self.start_join(kafka);
        self.finish_join(kafka, join)
    }

    pub fn sync_request(&self, kafka: &Broker, plan: &[(&Self, &[i32])]) -> SyncGroupRequest {
        let assignments = plan.iter().map(|(member, partitions)| {
            let topic = consumer_protocol_assignment::TopicPartition::default()
                .with_topic(kafka.topic())
                .with_partitions(partitions.to_vec());
            let assignment =
                ConsumerProtocolAssignment::default().with_assigned_partitions(vec![topic]);
            SyncGroupRequestAssignment::default()
                .with_member_id(member.id())
                .with_assignment(embed(&assignment))
        });
        SyncGroupRequest::default()
            .with_group_id(kafka.group())
            .with_member_id(self.id())
            .with_group_instance_id(self.request.group_instance_id.clone())
            .with_generation_id(self.generation)
            .with_assignments(assignments.collect())
    }

    pub fn sync(&self, kafka: &mut Broker, plan: &[(&Self, &[i32])]) -> Vec<i32> {
        let response = kafka.call(&self.sync_request(kafka, plan), 4);
        assert_eq!(response.error_code, 0);
        assigned(response.assignment)
    }

    /// Becomes the only member of a stable group, with every partition.
    pub fn settle(mut self, kafka: &mut Broker) -> Self {
        self.join(kafka);
        self.sync(kafka, &[(&self, &[0, 1, 2, 3])]);
        self
    }

    pub fn join_with(&mut self, kafka: &mut Broker, follower: &mut Self) {
        let join = follower.start_join(kafka);
        self.join(kafka);
        follower.finish_join(kafka, join);
    }

    /// Lets `follower` in, and splits the partitions with it.
    pub fn admit(&mut self, kafka: &mut Broker, mut follower: Self) -> Self {
        self.join_with(kafka, &mut follower);
        self.sync(kafka, &[(self, &[0, 1]), (&follower, &[2, 3])]);
        follower.sync(kafka, &[]);
        follower
    }

    pub fn heartbeat(&self, kafka: &mut Broker) -> i16 {
        let request = HeartbeatRequest::default()
            .with_group_id(kafka.group())
            .with_member_id(self.id())
            .with_group_instance_id(self.request.group_instance_id.clone())
            .with_generation_id(self.generation);
        kafka.call(&request, 4).error_code
    }

    pub fn leave(&self, kafka: &mut Broker) -> i16 {
        let request = LeaveGroupRequest::default().with_group_id(kafka.group());
        kafka.call(&request.with_member_id(self.id()), 1).error_code
    }
}

/// A KIP-848 member. It sends everything in every heartbeat, and revokes as soon as it is told to.
#[derive(Clone)]
pub struct Modern {
    pub request: ConsumerGroupHeartbeatRequest,
}

impl Modern {
    pub fn new(kafka: &Broker, id: &str) -> Self {
        let request = ConsumerGroupHeartbeatRequest::default()
            .with_group_id(kafka.group())
            .with_member_id(text(id))
            .with_rebalance_timeout_ms(30_000)
            .with_subscribed_topic_names(Some(vec![kafka.topic()]))
            .with_topic_partitions(Some(Vec::new()));
        Self { request }
    }

    pub fn at_epoch(&self, epoch: i32) -> Self {
        Self { request: self.request.clone().with_member_epoch(epoch) }
    }

    pub fn error(&self, kafka: &mut Broker) -> i16 {
        kafka.call(&self.request, 1).error_code
    }

    /// Gives the member's epoch and its partitions, of whichever topics.
    pub fn beat(&mut self, kafka: &mut Broker) -> (i32, Vec<i32>) {
        self.try_beat(kafka).unwrap()
    }

    pub fn try_beat(&mut self, kafka: &mut Broker) -> Result<(i32, Vec<i32>), i16> {
        let response = kafka.call(&self.request, 1);
        if response.error_code != 0 {
            return Err(response.error_code);
        }
        let topics = response.assignment.unwrap().topic_partitions;
        let mut partitions: Vec<_> = topics.iter().flat_map(|it| it.partitions.clone()).collect();
        partitions.sort();
        let owned = topics.into_iter().map(|topic| {
            TopicPartitions::default()
                .with_topic_id(topic.topic_id)
                .with_partitions(topic.partitions)
        });
        self.request.topic_partitions = Some(owned.collect());
        self.request.member_epoch = response.member_epoch;
        Ok((response.member_epoch, partitions))
    }
}

/// Beats in turn until nothing moves any more, and gives each member's partitions.
pub fn converge(kafka: &mut Broker, members: &mut [&mut Modern]) -> Vec<Vec<i32>> {
    let mut round = |kafka: &mut Broker| members.iter_mut().map(|it| it.beat(kafka).1).collect();
    round(kafka);
    kafka.pass_assignment_interval();
    (0..3).map(|_| round(kafka)).last().unwrap()
}

pub fn describe_classic(kafka: &mut Broker) -> describe_groups_response::DescribedGroup {
    let request = DescribeGroupsRequest::default().with_groups(vec![kafka.group()]);
    kafka.call(&request.with_include_authorized_operations(true), 6).groups.remove(0)
}

pub fn describe_modern(kafka: &mut Broker) -> consumer_group_describe_response::DescribedGroup {
    let request = ConsumerGroupDescribeRequest::default().with_group_ids(vec![kafka.group()]);
    kafka.call(&request, 1).groups.remove(0)
}

pub fn delete_group(kafka: &mut Broker) -> i16 {
    let request = DeleteGroupsRequest::default().with_groups_names(vec![kafka.group()]);
    kafka.call(&request, 2).results[0].error_code
}
