//! The wait for followers that `acks=all` asks for, and the last touches to a Produce reply.

use std::collections::BTreeSet;
use std::time::Duration;

use kafka_protocol::ResponseError::{
    self, NotEnoughReplicasAfterAppend, NotLeaderOrFollower, RequestTimedOut,
};
use kafka_protocol::messages::ProduceResponse;
use kafka_protocol::messages::produce_response::{LeaderIdAndEpoch, NodeEndpoint};

use crate::api::errors::Code;
use crate::api::metadata::broker_id;
use crate::api::{Progress, Wait, Waiting, text};
use crate::cluster::Cluster;
use crate::model::{About, Call, NodeId, Offset, TopicPartition};

#[derive(Clone, Debug)]
pub(crate) struct ParkedProduce {
    pub(super) response: ProduceResponse,
    pub(super) unreplicated: Vec<Unreplicated>,
}

#[derive(Clone, Debug)]
pub(super) struct Unreplicated {
    /// In the reply: the topic's index, then the partition's.
    pub place: (usize, usize),
    pub partition: TopicPartition,
    pub leader_epoch: i32,
    pub last_offset: Offset,
}

impl Unreplicated {
    /// `None` while there is still hope.
    fn outcome(
        &self,
        cluster: &Cluster,
        node: NodeId,
    ) -> Option<Result<(), (ResponseError, &'static str)>> {
        let topics = cluster.topics();
        let TopicPartition { topic, partition } = &self.partition;
        let partition = match topics.led_by(node, topic, *partition, None) {
            Ok(partition) if partition.leader_epoch == self.leader_epoch => partition,
            led => {
                let error = led.map_or_else(|error| error.code(), |_| NotLeaderOrFollower);
                return Some(Err((
                    error,
                    "the node lost the partition before the batch was replicated",
                )));
            }
        };
        let is_replicated = partition.log.high_watermark() > self.last_offset;
        // Kafka looks at the ISR only once the high watermark has passed, which it then cannot.
        if (is_replicated || cluster.is_immediate())
            && topics.get(topic).is_some_and(|topic| partition.is_under_min_isr(&topic.config))
        {
            let reason = "the batch is stored, but the ISR fell below min.insync.replicas";
            return Some(Err((NotEnoughReplicasAfterAppend, reason)));
        }
        is_replicated.then_some(Ok(()))
    }
}

impl ParkedProduce {
    pub(super) fn await_replicas(
        mut self,
        cluster: &mut Cluster,
        call: &Call,
        at_most: Duration,
    ) -> Progress<ProduceResponse> {
        if self.settle(cluster, call.node) {
            return Progress::Reply(self.finish(cluster, call));
        }
        let watches = self.unreplicated.iter().map(|write| write.partition.clone()).collect();
        Progress::Wait(Wait { waiting: Waiting::Produce(self), watches, at_most })
    }

    /// Ticks off the writes that are replicated. Returns whether none is worth waiting for.
    pub fn settle(&mut self, cluster: &Cluster, node: NodeId) -> bool {
        self.unreplicated.retain(|write| write.outcome(cluster, node) != Some(Ok(())));
        self.unreplicated.iter().all(|write| write.outcome(cluster, node).is_some())
    }

    pub fn finish(mut self, cluster: &mut Cluster, call: &Call) -> ProduceResponse {
        for write in self.unreplicated {
            let timed_out = Err((
                RequestTimedOut,
                "the batch is stored, but not enough replicas have copied it",
            ));
            if let Err((error, reason)) = write.outcome(cluster, call.node).unwrap_or(timed_out) {
                let response =
                    &mut self.response.responses[write.place.0].partition_responses[write.place.1];
                response.error_code =
                    cluster.refuse(call, error, &reason, About::partition(write.partition));
            }
        }
        if call.version >= 10 {
            point_to_leaders(cluster, call, &mut self.response);
        }
        self.response
    }
}

/// Saves the client a Metadata request (KIP-951).
fn point_to_leaders(cluster: &Cluster, call: &Call, response: &mut ProduceResponse) {
    let mut leaders = BTreeSet::new();
    for topic in &mut response.responses {
        for entry in topic
            .partition_responses
            .iter_mut()
            .filter(|entry| entry.error_code == NotLeaderOrFollower.code())
        {
            let found = cluster
                .topics()
                .resolve(&topic.name, (call.version >= 13).then_some(topic.topic_id));
            if let Some(partition) = found.ok().and_then(|found| found.partition(entry.index)) {
                leaders.extend(partition.leader);
                entry.current_leader = LeaderIdAndEpoch::default()
                    .with_leader_id(broker_id(partition.leader))
                    .with_leader_epoch(partition.leader_epoch);
            }
        }
    }
    response.node_endpoints.extend(leaders.into_iter().map(|node| {
        let address = cluster.nodes().address(node, call.origin.listener);
        NodeEndpoint::default()
            .with_node_id(node.0.into())
            .with_host(text(&address.host))
            .with_port(address.port.into())
            .with_rack(cluster.settings().broker_rack.as_ref().map(text))
    }));
}
