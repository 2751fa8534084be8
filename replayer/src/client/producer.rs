//! A scripted producer. Building a request and sending it are apart, so that a story can hold,
//! lose or repeat it.

use std::collections::{BTreeMap, HashMap, HashSet};

use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};
use kafka_protocol::messages::{
    AddOffsetsToTxnRequest, AddPartitionsToTxnRequest, EndTxnRequest, InitProducerIdRequest,
    ProduceRequest, TransactionalId, TxnOffsetCommitRequest,
};
use sim_core::{BatchBuilder, Outcome, Producer as Identity, Record, TopicPartition};

use super::group::Membership;
use super::{Client, REQUEST_TIMEOUT_MS, Route, Sender, Trouble, only, string};
use crate::format::Actor;

pub struct Producer<'f> {
    settings: &'f Actor,
    transactional_id: Option<String>,
    pub identity: Option<Identity>,
    sequences: HashMap<TopicPartition, i32>,
    /// The partitions and groups that it believes to be in its transaction.
    added: HashSet<Route>,
}

/// A request that is ready to go.
#[derive(Clone)]
pub struct Prepared {
    route: Route,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Produce { request: ProduceRequest, partition: TopicPartition, next_sequence: i32 },
    Offsets(TxnOffsetCommitRequest),
    End(EndTxnRequest),
}

/// What a successful reply says.
#[derive(Clone, Copy, Default)]
pub struct Receipt {
    pub offset: Option<i64>,
    /// Protocol v2 hands out a new epoch at the end of each transaction.
    identity: Option<Identity>,
}

impl<'f> Producer<'f> {
    pub fn new(settings: &'f Actor, transactional_id: Option<String>) -> Self {
        Self {
            settings,
            transactional_id,
            identity: None,
            sequences: HashMap::new(),
            added: HashSet::new(),
        }
    }

    pub fn init(
        &mut self,
        client: &mut Client,
        by: Sender,
        recover: bool,
    ) -> Result<Identity, Trouble> {
        let mut request = InitProducerIdRequest::default()
            .with_transactional_id(self.id())
            .with_transaction_timeout_ms(self.settings.transaction_timeout_ms());
        if let Some(current) = self.identity.filter(|_| recover) {
            request.producer_id = current.id.0.into();
            request.producer_epoch = current.epoch.0;
        }
        let reply = client.call(by, &self.coordinator(), &request)?;
        let identity = Identity::new(*reply.producer_id, reply.producer_epoch);
        self.assume(identity);
        Ok(identity)
    }

    pub fn produce(
        &mut self,
        client: &mut Client,
        by: Sender,
        to: &TopicPartition,
        records: &[Record],
    ) -> Result<Prepared, Trouble> {
        let route = Route::Leader(to.clone());
        if self.identity.is_none() && self.settings.is_idempotent() {
            self.init(client, by, false)?;
        }
        self.add(client, by, &route)?;
        let sequence = self.sequences.get(to).copied().unwrap_or(0);
        let batch = BatchBuilder {
            producer: self.identity,
            base_sequence: sequence,
            transactional: self.transactional_id.is_some(),
            ..BatchBuilder::default()
        };
        let partition = PartitionProduceData::default()
            .with_index(to.partition)
            .with_records(Some(batch.build(records).bytes().clone()));
        let topic = TopicProduceData::default()
            .with_name(string(&to.topic).into())
            .with_partition_data(vec![partition]);
        let request = ProduceRequest::default()
            .with_transactional_id(self.id())
            .with_acks(self.settings.acks.0)
            .with_timeout_ms(REQUEST_TIMEOUT_MS)
            .with_topic_data(vec![topic]);
        let next_sequence = sequence + records.len() as i32;
        Ok(Prepared {
            route,
            body: Body::Produce { request, partition: to.clone(), next_sequence },
        })
    }

    pub fn offsets(
        &mut self,
        client: &mut Client,
        by: Sender,
        group: &str,
        member: &Membership,
        offsets: &BTreeMap<TopicPartition, i64>,
    ) -> Result<Prepared, Trouble> {
        let route = Route::Group(group.to_owned());
        self.add(client, by, &route)?;
        let topics = offsets.iter().map(|(of, &offset)| {
            let partition = TxnOffsetCommitRequestPartition::default()
                .with_partition_index(of.partition)
                .with_committed_offset(offset);
            TxnOffsetCommitRequestTopic::default()
                .with_name(string(&of.topic).into())
                .with_partitions(vec![partition])
        });
        let (id, producer_id, epoch) = self.session();
        let request = TxnOffsetCommitRequest::default()
            .with_transactional_id(id)
            .with_producer_id(producer_id.into())
            .with_producer_epoch(epoch)
            .with_group_id(string(group).into())
            .with_generation_id(member.generation)
            .with_member_id(member.id.clone())
            .with_group_instance_id(member.instance_id.clone())
            .with_topics(topics.collect());
        Ok(Prepared { route, body: Body::Offsets(request) })
    }

    pub fn end(&self, outcome: Outcome) -> Prepared {
        let (id, producer_id, epoch) = self.session();
        let request = EndTxnRequest::default()
            .with_transactional_id(id)
            .with_producer_id(producer_id.into())
            .with_producer_epoch(epoch)
            .with_committed(outcome == Outcome::Commit);
        Prepared { route: self.coordinator(), body: Body::End(request) }
    }

    /// Carries on after a request that succeeded, or whose fate it does not know.
    pub fn move_past(&mut self, request: &Prepared, receipt: Receipt) {
        match &request.body {
            Body::Produce { partition, next_sequence, .. } => {
                self.sequences.insert(partition.clone(), *next_sequence);
            }
            Body::Offsets(_) => {}
            Body::End(_) => self.added.clear(),
        }
        if let Some(identity) = receipt.identity {
            self.assume(identity);
        }
    }

    /// Under protocol v1 the client tells the coordinator where it is going to write.
    fn add(&mut self, client: &mut Client, by: Sender, what: &Route) -> Result<(), Trouble> {
        let is_needed = self.transactional_id.is_some() && by.protocol == super::Protocol::V1;
        if !is_needed || self.added.contains(what) {
            return Ok(());
        }
        let (id, producer_id, epoch) = self.session();
        if let Route::Leader(partition) = what {
            let topic = AddPartitionsToTxnTopic::default()
                .with_name(string(&partition.topic).into())
                .with_partitions(vec![partition.partition]);
            let request = AddPartitionsToTxnRequest::default()
                .with_v3_and_below_transactional_id(id)
                .with_v3_and_below_producer_id(producer_id.into())
                .with_v3_and_below_producer_epoch(epoch)
                .with_v3_and_below_topics(vec![topic]);
            client.call(by, &self.coordinator(), &request)?;
        } else if let Route::Group(group) = what {
            let request = AddOffsetsToTxnRequest::default()
                .with_transactional_id(id)
                .with_producer_id(producer_id.into())
                .with_producer_epoch(epoch)
                .with_group_id(string(group).into());
            client.call(by, &self.coordinator(), &request)?;
        }
        self.added.insert(what.clone());
        Ok(())
    }

    /// A transactional producer keeps its identity, which only says whether it has been fenced:
    /// it must initialize before it does anything else.
    pub fn restart(&mut self) {
        self.identity.take_if(|_| self.transactional_id.is_none());
    }

    fn assume(&mut self, identity: Identity) {
        self.identity = Some(identity);
        self.sequences.clear();
        self.added.clear();
    }

    fn id(&self) -> Option<TransactionalId> {
        self.transactional_id.as_deref().map(|id| string(id).into())
    }

    /// A producer whose `init` was refused has no id and epoch, and the broker will say so.
    fn session(&self) -> (TransactionalId, i64, i16) {
        let (producer_id, epoch) = self.identity.map_or((-1, -1), |it| (it.id.0, it.epoch.0));
        (self.id().unwrap_or_default(), producer_id, epoch)
    }

    fn coordinator(&self) -> Route {
        self.transactional_id.clone().map_or(Route::Controller, Route::Transaction)
    }
}

impl Prepared {
    pub fn ends_transaction(&self) -> bool {
        matches!(self.body, Body::End(_))
    }

    pub fn send(&self, client: &mut Client, by: Sender) -> Result<Receipt, Trouble> {
        let mut receipt = Receipt::default();
        match &self.body {
            Body::Produce { request, .. } => {
                let topic = only(client.call(by, &self.route, request)?.responses)?;
                receipt.offset = Some(only(topic.partition_responses)?.base_offset);
            }
            Body::Offsets(request) => _ = client.call(by, &self.route, request)?,
            Body::End(request) => {
                let reply = client.call(by, &self.route, request)?;
                receipt.identity = (*reply.producer_id >= 0)
                    .then(|| Identity::new(*reply.producer_id, reply.producer_epoch));
            }
        }
        Ok(receipt)
    }
}
