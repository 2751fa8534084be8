//! A classic group in `__consumer_offsets`: `GroupMetadataValue`, version 3.

use bytes::Bytes;

use super::ClassicGroup;
use crate::model::Timestamp;
use crate::model::records::Fields;

impl ClassicGroup {
    pub(in crate::group) fn record(&self, now: Timestamp) -> (Bytes, Bytes) {
        let value = Fields::new(3)
            .string(self.protocol_type.as_deref().unwrap_or_default())
            .int(self.generation)
            .nullable(self.protocol.as_deref())
            .nullable(self.leader.as_deref())
            .long(now.0)
            .array(self.members.iter(), |fields, member| {
                let subscription = self.protocol.as_ref().and_then(|name| member.metadata(name));
                fields
                    .string(&member.who.member_id)
                    .nullable(member.who.instance_id.as_deref())
                    .string(&member.client.id)
                    .string(&member.client.host)
                    .int(member.rebalance_timeout.as_millis() as i32)
                    .int(member.session_timeout.as_millis() as i32)
                    .bytes(subscription.map_or(&[], |bytes| bytes))
                    .bytes(&member.assignment)
            });
        (Fields::new(2).string(&self.id).done(), value.done())
    }
}
