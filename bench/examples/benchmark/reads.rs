//! Reading as a read_committed consumer, to be measured and to check what was measured.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use bytes::Bytes;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{FetchRequest, FetchResponse, ListOffsetsRequest};
use sim_core::Batch;

use crate::brokers::Keeps;
use crate::client::{Client, Topic};

const READ_COMMITTED: i8 = 1;
const AUDIT_FETCH_BYTES: usize = 1 << 20;
/// In ListOffsets, asks for the record with the largest timestamp.
const MAX_TIMESTAMP: i64 = -3;

pub fn fetch_request(topic: &Topic, offset: i64, max_bytes: usize) -> FetchRequest {
    let partition = FetchPartition::default()
        .with_fetch_offset(offset)
        .with_partition_max_bytes(max_bytes as i32);
    let topic =
        FetchTopic::default().with_topic(topic.name.clone()).with_partitions(vec![partition]);
    FetchRequest::default()
        .with_isolation_level(READ_COMMITTED)
        .with_min_bytes(1)
        .with_topics(vec![topic])
}

/// The records of a reply, which must be as long as was asked for.
pub fn whole(reply: FetchResponse, bytes: usize) -> Result<Bytes> {
    let records = partition(reply).records.unwrap_or_default();
    let got = records.len();
    ensure!(got == bytes, "a fetch of {bytes} stored bytes got {got}");
    Ok(records)
}

fn partition(mut reply: FetchResponse) -> PartitionData {
    reply.responses.swap_remove(0).partitions.swap_remove(0)
}

impl Client {
    /// The batch at `offset`, whose size is known.
    pub fn fetch(&mut self, topic: &Topic, offset: i64, bytes: usize) -> Result<Bytes> {
        let request = fetch_request(topic, offset, bytes);
        self.patiently(|client| whole(client.ask(topic.leader, &request)?, bytes))
    }

    pub fn find_newest_record(&mut self, topic: &Topic) -> Result<()> {
        let partition = ListOffsetsPartition::default().with_timestamp(MAX_TIMESTAMP);
        let asked = ListOffsetsTopic::default()
            .with_name(topic.name.clone())
            .with_partitions(vec![partition]);
        let request =
            ListOffsetsRequest::default().with_replica_id((-1).into()).with_topics(vec![asked]);
        self.ask(topic.leader, &request).map(drop)
    }

    /// Checks that a consumer gets `batches` batches, as far as the broker keeps them.
    pub fn audit(&mut self, topic: &Topic, batches: usize, last_offset: i64) -> Result<()> {
        let (from, expected) = match self.broker.keeps() {
            Keeps::Nothing => return Ok(()),
            Keeps::Tail => (last_offset, 1),
            Keeps::Everything => (0, batches),
        };
        self.patiently(|client| {
            let found = client.count_committed(topic, from)?;
            ensure!(found == expected, "{found} of {expected} batches read back");
            Ok(())
        })
    }

    fn count_committed(&mut self, topic: &Topic, mut offset: i64) -> Result<usize> {
        let mut count = 0;
        loop {
            let request = fetch_request(topic, offset, AUDIT_FETCH_BYTES);
            let data = partition(self.ask(topic.leader, &request)?);
            let mut aborted = data.aborted_transactions.unwrap_or_default();
            aborted.sort_by_key(|transaction| std::cmp::Reverse(transaction.first_offset));
            let (mut aborting, before) = (BTreeSet::new(), offset);
            for batch in Batch::split(data.records.unwrap_or_default()) {
                offset = batch.last_offset().0 + 1;
                while let Some(begun) = aborted.pop_if(|next| next.first_offset < offset) {
                    aborting.insert(begun.producer_id.0);
                }
                let producer = batch.producer().map_or(-1, |producer| producer.id.0);
                if batch.is_control() {
                    aborting.remove(&producer);
                } else if !aborting.contains(&producer) {
                    count += 1;
                }
            }
            if offset == before || offset >= data.last_stable_offset {
                return Ok(count);
            }
        }
    }
}
