//! A KIP-848 group in `__consumer_offsets`: two records for the group, and three for each member.

use super::member::MemberState;
use super::{ConsumerGroup, ConsumerMember, PartitionId};
use crate::group::records::Records;
use crate::model::records::Fields;

// Kafka's record types.
const METADATA: i16 = 3;
const MEMBER_METADATA: i16 = 5;
const TARGET_METADATA: i16 = 6;
const MEMBER_TARGET: i16 = 7;
const MEMBER_ASSIGNMENT: i16 = 8;

impl ConsumerGroup {
    pub(in crate::group) fn records(&self) -> Records {
        let key = |kind| Fields::new(kind).string(&self.id);
        let epochs = [(METADATA, self.epoch), (TARGET_METADATA, self.assignment_epoch)];
        let own = epochs.map(|(kind, epoch)| (key(kind), Fields::flexible(0).int(epoch)));
        let members = self.members.iter().flat_map(|member| {
            let values = [
                (MEMBER_METADATA, metadata(member)),
                (MEMBER_TARGET, partitions(Fields::flexible(0), member.target.iter())),
                (MEMBER_ASSIGNMENT, assignment(member)),
            ];
            values.map(|(kind, value)| (key(kind).string(&member.who.member_id), value))
        });
        let all = own.into_iter().chain(members);
        all.map(|(key, value)| (key.done(), value.tagged(&[]).done())).collect()
    }
}

fn metadata(member: &ConsumerMember) -> Fields {
    Fields::flexible(0)
        .nullable(member.who.instance_id.as_deref())
        .nullable(member.rack_id.as_deref())
        .string(&member.client.id)
        .string(&member.client.host)
        .array(&member.topics, |fields, topic| fields.string(topic))
        .string(member.regex.as_deref().unwrap_or_default())
        .int(member.rebalance_timeout.as_millis() as i32)
        .nullable(member.assignor.map(|assignor| assignor.name()))
}

fn assignment(member: &ConsumerMember) -> Fields {
    let state = match member.state {
        MemberState::Stable => 0,
        MemberState::Unrevoked => 1,
        MemberState::Unreleased => 2,
    };
    let head = Fields::flexible(0).int(member.epoch).int(member.previous_epoch).fixed([state]);
    partitions(partitions(head, member.assigned.keys()), member.revoking.keys())
}

fn partitions<'a>(fields: Fields, ids: impl Iterator<Item = &'a PartitionId>) -> Fields {
    fields.array(Vec::from_iter(ids).chunk_by(|a, b| a.topic == b.topic), |fields, topic| {
        fields.fixed(topic[0].topic).array(topic, |fields, id| fields.int(id.index)).tagged(&[])
    })
}
