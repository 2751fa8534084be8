//! What the cluster holds, read with plain requests that fencepost and Kafka both answer.

use bytes::Buf;
use fencepost_tests::{Cluster, PATIENCE, wait_for};
use harness::wire::{self, Connection, Frame};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;
use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, FetchRequest, MetadataRequest, OffsetFetchRequest,
};
use kafka_protocol::protocol::{Request, StrBytes};

pub struct Observer {
    nodes: Vec<String>,
}

/// What a batch's header says.
#[derive(Debug)]
pub struct Batch {
    pub producer_epoch: i16,
    pub codec: usize,
    pub is_marker: bool,
}

impl Observer {
    pub fn new(cluster: &Cluster) -> Self {
        let first = cluster.bootstrap().split(',').next().unwrap();
        let no_topics = MetadataRequest::default().with_topics(Some(Vec::new()));
        let brokers = ask(first, &no_topics, 4).brokers;
        let nodes = brokers.iter().map(|node| format!("{}:{}", node.host, node.port));
        Self { nodes: nodes.collect() }
    }

    pub fn nodes(&self) -> usize {
        self.nodes.len()
    }

    /// Kafka answers CreateTopics before its nodes have heard of the topic.
    pub fn wait_for_topic(&self, topic: &str, partitions: i32) {
        for partition in 0..partitions {
            self.fetch(topic, partition);
        }
    }

    /// Waits for partition 0 to reach this high watermark, since markers land after EndTxn is
    /// answered, and checks the last stable offset there.
    #[track_caller]
    pub fn expect_offsets(&self, topic: &str, high_watermark: i64, last_stable_offset: i64) {
        let expected = (high_watermark, last_stable_offset);
        let reached = wait_for(&format!("{topic} to reach {expected:?}"), || {
            let partition = self.fetch(topic, 0);
            let offsets = (partition.high_watermark, partition.last_stable_offset);
            (offsets >= expected).then_some(offsets)
        });
        assert_eq!(reached, expected, "high watermark and last stable offset");
    }

    /// The batches of partition 0.
    pub fn batches(&self, topic: &str) -> Vec<Batch> {
        let mut log = self.fetch(topic, 0).records.unwrap_or_default();
        let mut batches = Vec::new();
        while !log.is_empty() {
            let length = 12 + (&log[8..]).get_u32() as usize;
            let batch = log.split_to(length);
            let attributes = (&batch[21..]).get_u16();
            batches.push(Batch {
                producer_epoch: (&batch[51..]).get_i16(),
                codec: (attributes & 0x07).into(),
                is_marker: attributes & 0x20 != 0,
            });
        }
        batches
    }

    /// The group's offset, once no transaction has one staged.
    #[track_caller]
    pub fn stable_offset(&self, group: &str, topic: &str, partition: i32) -> Option<i64> {
        wait_for("a stable offset", || self.offset(group, topic, partition, true).ok())
    }

    /// The group's offset, as OffsetFetch gives it now.
    pub fn offset(
        &self,
        group: &str,
        topic: &str,
        partition: i32,
        require_stable: bool,
    ) -> Result<Option<i64>, ResponseError> {
        let topic = OffsetFetchRequestTopic::default()
            .with_name(text(topic).into())
            .with_partition_indexes(vec![partition]);
        let request = OffsetFetchRequest::default()
            .with_group_id(text(group).into())
            .with_topics(Some(vec![topic]))
            .with_require_stable(require_stable);
        let answer =
            self.find("the group's coordinator", &request, 7, |answer| answer.error_code == 0);
        let partition = &answer.topics[0].partitions[0];
        match ResponseError::try_from_code(partition.error_code) {
            Some(error) => Err(error),
            None => Ok(Some(partition.committed_offset).filter(|&offset| offset >= 0)),
        }
    }

    /// Whether the group uses KIP-848. A client may fall back to the classic protocol silently.
    pub fn is_kip_848_group(&self, group: &str) -> bool {
        let request =
            ConsumerGroupDescribeRequest::default().with_group_ids(vec![text(group).into()]);
        let answer = self.find("the group's coordinator", &request, 0, |answer| {
            answer.groups[0].error_code != ResponseError::NotCoordinator.code()
        });
        answer.groups[0].error_code == 0
    }

    fn fetch(&self, topic: &str, partition: i32) -> PartitionData {
        let partition =
            FetchPartition::default().with_partition(partition).with_partition_max_bytes(1 << 20);
        let topic =
            FetchTopic::default().with_topic(text(topic).into()).with_partitions(vec![partition]);
        let request = FetchRequest::default().with_topics(vec![topic]);
        // The last version that followers refuse, and the first that may carry zstd.
        let mut answer = self.find("the partition's leader", &request, 10, |answer| {
            answer.responses[0].partitions[0].error_code == 0
        });
        answer.responses.remove(0).partitions.remove(0)
    }

    /// Asks each node in turn until the right one answers.
    fn find<R: Request>(
        &self,
        whom: &str,
        request: &R,
        version: i16,
        is_right: impl Fn(&R::Response) -> bool,
    ) -> R::Response {
        wait_for(whom, || self.nodes.iter().map(|node| ask(node, request, version)).find(&is_right))
    }
}

fn text(name: &str) -> StrBytes {
    StrBytes::from_string(name.to_owned())
}

fn ask<R: Request>(node: &str, request: &R, version: i16) -> R::Response {
    let mut connection = Connection::open(node, PATIENCE).unwrap();
    connection.send(&mut Frame::new(request, version, "observer").unwrap()).unwrap();
    wire::decode::<R>(connection.receive(0).unwrap(), version).unwrap()
}
