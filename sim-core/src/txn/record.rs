//! A transactional id as Kafka writes it to `__transaction_state`: `TransactionLogValue`, version 1.

use super::{Transaction, TransactionVersion};
use crate::model::TransactionState::*;
use crate::model::records::{Fields, StateRecord};

impl Transaction {
    pub(super) fn tombstone(&self) -> StateRecord {
        (Fields::new(0).string(&self.id).done(), None)
    }

    pub(super) fn record(&self) -> StateRecord {
        let status = match self.state {
            Empty => 0,
            Ongoing => 1,
            PrepareCommit => 2,
            PrepareAbort => 3,
            CompleteCommit => 4,
            CompleteAbort => 5,
        };
        let head = Fields::flexible(1)
            .long(self.producer.id.0)
            .fixed(self.producer.epoch.0.to_be_bytes())
            .int(self.timeout_ms)
            .fixed([status]);
        let partitions = Vec::from_iter(self.partitions.keys());
        let with_partitions = match self.state {
            Empty => head.null(),
            _ => head.array(partitions.chunk_by(|a, b| a.topic == b.topic), |fields, topic| {
                let named = fields.string(&topic[0].topic);
                named.array(topic, |fields, id| fields.int(id.partition)).tagged(&[])
            }),
        };
        let [previous, next] = [self.previous_producer_id, self.next_producer_id]
            .map(|id| id.map(|id| id.0.to_be_bytes()));
        let version = (self.version == TransactionVersion::V2).then_some(&[0, 2][..]);
        let value = with_partitions
            .long(self.updated_at.0)
            .long(self.started_at.map_or(-1, |at| at.0))
            .tagged(&[
                previous.as_ref().map(|id| &id[..]),
                next.as_ref().map(|id| &id[..]),
                version,
            ]);
        (self.tombstone().0, Some(value.done()))
    }
}
