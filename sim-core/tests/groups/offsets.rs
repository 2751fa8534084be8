use kafka_protocol::messages::offset_commit_request::*;
use kafka_protocol::messages::offset_delete_request::*;
use kafka_protocol::messages::offset_fetch_request::*;
use kafka_protocol::messages::txn_offset_commit_request::*;
use kafka_protocol::messages::*;

use crate::broker::Broker;
use crate::harness::codes::*;
use crate::members::{Classic, Modern, converge, delete_group, text};

/// A member id and its generation or epoch.
type Who<'a> = (&'a str, i32);

pub const OUTSIDER: Who = ("", -1);

fn commit_request(kafka: &Broker, who: Who, partition: i32, offset: i64) -> OffsetCommitRequest {
    let partition = OffsetCommitRequestPartition::default()
        .with_partition_index(partition)
        .with_committed_offset(offset);
    let topic = OffsetCommitRequestTopic::default().with_name(kafka.topic());
    OffsetCommitRequest::default()
        .with_group_id(kafka.group())
        .with_member_id(text(who.0))
        .with_generation_id_or_member_epoch(who.1)
        .with_topics(vec![topic.with_partitions(vec![partition])])
}

fn commit_at(kafka: &mut Broker, who: Who, version: i16) -> i16 {
    kafka.call(&commit_request(kafka, who, 0, 1), version).topics[0].partitions[0].error_code
}

pub fn commit(kafka: &mut Broker, who: Who, partition: i32, offset: i64) -> i16 {
    kafka.call(&commit_request(kafka, who, partition, offset), 9).topics[0].partitions[0].error_code
}

pub fn fetch_request(kafka: &Broker, partition: i32) -> OffsetFetchRequest {
    let topic = OffsetFetchRequestTopic::default().with_name(kafka.topic());
    OffsetFetchRequest::default()
        .with_group_id(kafka.group())
        .with_topics(Some(vec![topic.with_partition_indexes(vec![partition])]))
}

/// The error code and the offset.
pub fn committed(kafka: &mut Broker, partition: i32, require_stable: bool) -> (i16, i64) {
    let response =
        kafka.call(&fetch_request(kafka, partition).with_require_stable(require_stable), 7);
    let partition = &response.topics[0].partitions[0];
    (partition.error_code, partition.committed_offset)
}

/// The group's code and the partition's.
fn delete_offset(kafka: &mut Broker) -> (i16, Option<i16>) {
    let topic = OffsetDeleteRequestTopic::default()
        .with_name(kafka.topic())
        .with_partitions(vec![OffsetDeleteRequestPartition::default()]);
    let request = OffsetDeleteRequest::default().with_group_id(kafka.group());
    let response = kafka.call(&request.with_topics(vec![topic]), 0);
    (response.error_code, response.topics.first().map(|topic| topic.partitions[0].error_code))
}

pub struct Transaction(TxnOffsetCommitRequest);

impl Transaction {
    pub fn new(kafka: &mut Broker, id: &str) -> Self {
        let id = TransactionalId(kafka.name(id));
        let init = InitProducerIdRequest::default()
            .with_transactional_id(Some(id.clone()))
            .with_transaction_timeout_ms(60_000);
        let mut producer = kafka.call(&init, 4);
        // A new Kafka has no producer ids to give at first.
        while producer.error_code == COORDINATOR_LOAD_IN_PROGRESS {
            kafka.settle();
            producer = kafka.call(&init, 4);
        }
        assert_eq!(producer.error_code, 0);
        let request = TxnOffsetCommitRequest::default()
            .with_transactional_id(id)
            .with_group_id(kafka.group())
            .with_producer_id(producer.producer_id)
            .with_producer_epoch(producer.producer_epoch);
        Self(request)
    }

    fn stage_at(
        &self,
        kafka: &mut Broker,
        who: Who,
        partition: i32,
        offset: i64,
        version: i16,
    ) -> i16 {
        let partition = TxnOffsetCommitRequestPartition::default()
            .with_partition_index(partition)
            .with_committed_offset(offset);
        let topic = TxnOffsetCommitRequestTopic::default().with_name(kafka.topic());
        let request = (self.0.clone())
            .with_member_id(text(who.0))
            .with_generation_id(who.1)
            .with_topics(vec![topic.with_partitions(vec![partition])]);
        kafka.call(&request, version).topics[0].partitions[0].error_code
    }

    pub fn stage(&self, kafka: &mut Broker, who: Who, partition: i32, offset: i64) -> i16 {
        self.stage_at(kafka, who, partition, offset, 5)
    }

    pub fn end(self, kafka: &mut Broker, commit: bool) {
        let request = EndTxnRequest::default()
            .with_transactional_id(self.0.transactional_id)
            .with_producer_id(self.0.producer_id)
            .with_producer_epoch(self.0.producer_epoch)
            .with_committed(commit);
        assert_eq!(kafka.call(&request, 5).error_code, 0);
        kafka.settle();
    }
}

#[test]
fn offset_comes_back_with_its_leader_epoch_and_metadata() {
    let kafka = &mut Broker::start();
    assert_eq!(committed(kafka, 0, true), (0, -1));
    let mut request = commit_request(kafka, OUTSIDER, 0, 5);
    let sent = &mut request.topics[0].partitions[0];
    (sent.committed_leader_epoch, sent.committed_metadata) = (3, Some(text("stream time")));
    kafka.call(&request, 9);
    let got = kafka.call(&fetch_request(kafka, 0), 5).topics.remove(0).partitions.remove(0);
    assert_eq!((got.committed_offset, got.committed_leader_epoch), (5, 3));
    assert_eq!(got.metadata, Some(text("stream time")));
}

#[test]
fn bad_partitions_are_refused_alone_and_unknown_ones_come_first() {
    let kafka = &mut Broker::start();
    let mut request = commit_request(kafka, OUTSIDER, 0, 5);
    let good = request.topics[0].partitions[0].clone();
    let with_metadata =
        |length| good.clone().with_committed_metadata(Some("é".repeat(length).into()));
    request.topics[0].partitions = vec![
        with_metadata(4096),
        with_metadata(4097).with_partition_index(1),
        good.clone().with_partition_index(9),
    ];
    let partitions = kafka.call(&request, 9).topics.remove(0).partitions;
    let codes: Vec<_> = partitions.iter().map(|it| (it.partition_index, it.error_code)).collect();
    assert_eq!(codes, [(9, UNKNOWN_TOPIC_OR_PARTITION), (0, 0), (1, OFFSET_METADATA_TOO_LARGE)]);
    assert_eq!([0, 1].map(|partition| committed(kafka, partition, true)), [(0, 5), (0, -1)]);
}

#[test]
fn staged_offset_is_unstable_until_its_transaction_ends() {
    for (commits, result) in [(true, 2), (false, 1)] {
        let kafka = &mut Broker::start();
        commit(kafka, OUTSIDER, 0, 1);
        let transaction = Transaction::new(kafka, "tx");
        assert_eq!(transaction.stage(kafka, OUTSIDER, 0, 2), 0);
        assert_eq!(
            [true, false].map(|stable| committed(kafka, 0, stable)),
            [(UNSTABLE_OFFSET_COMMIT, -1), (0, 1)]
        );
        assert_eq!(committed(kafka, 1, true), (0, -1));
        transaction.end(kafka, commits);
        assert_eq!(committed(kafka, 0, true), (0, result));
    }
}

#[test]
fn later_write_wins_whenever_the_markers_come() {
    let kafka = &mut Broker::start();
    let [first, second] = ["first", "second"].map(|id| Transaction::new(kafka, id));
    first.stage(kafka, OUTSIDER, 0, 10);
    second.stage(kafka, OUTSIDER, 0, 5);
    first.stage(kafka, OUTSIDER, 1, 10);
    commit(kafka, OUTSIDER, 1, 6);
    first.stage(kafka, OUTSIDER, 2, 10);
    first.stage(kafka, OUTSIDER, 2, 7);
    second.end(kafka, true);
    first.end(kafka, true);
    assert_eq!([0, 1, 2].map(|partition| committed(kafka, partition, true).1), [5, 6, 7]);
}

#[test]
fn fetching_all_topics_leaves_out_an_offset_that_is_only_staged() {
    let kafka = &mut Broker::start();
    commit(kafka, OUTSIDER, 1, 1);
    let transaction = Transaction::new(kafka, "tx");
    transaction.stage(kafka, OUTSIDER, 0, 2);
    transaction.stage(kafka, OUTSIDER, 1, 2);
    let request = fetch_request(kafka, 0).with_topics(None).with_require_stable(true);
    let partitions = kafka.call(&request, 7).topics.remove(0).partitions;
    let codes: Vec<_> = partitions.iter().map(|it| (it.partition_index, it.error_code)).collect();
    assert_eq!(codes, [(1, UNSTABLE_OFFSET_COMMIT)]);
}

#[test]
fn transaction_is_checked_before_the_member() {
    let kafka = &mut Broker::start();
    let transaction = Transaction::new(kafka, "tx");
    let codes = [3, 4, 5].map(|version| transaction.stage_at(kafka, ("ghost", 1), 0, 1, version));
    assert_eq!(codes, [INVALID_TXN_STATE, TRANSACTION_ABORTABLE, ILLEGAL_GENERATION]);
}

#[test]
fn generation_without_a_group_depends_on_the_version() {
    let kafka = &mut Broker::start();
    assert_eq!(
        [8, 9].map(|version| commit_at(kafka, ("ghost", 1), version)),
        [ILLEGAL_GENERATION, GROUP_ID_NOT_FOUND]
    );
}

#[test]
fn classic_group_takes_offsets_from_its_generation_and_from_anonymous_transactions() {
    let kafka = &mut Broker::start();
    let id = &Classic::new(kafka).settle(kafka).id();
    let transaction = Transaction::new(kafka, "tx");
    for (who, plain, staged) in [
        ((id.as_str(), 1), 0, 0),
        ((id, 0), ILLEGAL_GENERATION, ILLEGAL_GENERATION),
        ((id, -1), ILLEGAL_GENERATION, ILLEGAL_GENERATION),
        (("ghost", 1), UNKNOWN_MEMBER_ID, UNKNOWN_MEMBER_ID),
        (("", 1), UNKNOWN_MEMBER_ID, UNKNOWN_MEMBER_ID),
        (OUTSIDER, 25, 0),
    ] {
        let codes = (commit(kafka, who, 0, 1), transaction.stage(kafka, who, 0, 1));
        assert_eq!(codes, (plain, staged), "{who:?}");
    }
}

#[test]
fn only_a_transaction_may_commit_while_the_assignment_is_awaited() {
    let kafka = &mut Broker::start();
    let id = Classic::new(kafka).join(kafka).member_id;
    assert_eq!(commit(kafka, (&id, 1), 0, 1), REBALANCE_IN_PROGRESS);
    assert_eq!(Transaction::new(kafka, "tx").stage(kafka, (&id, 1), 0, 1), 0);
}

#[test]
fn older_member_epoch_is_good_for_partitions_held_since_then() {
    let kafka = &mut Broker::start();
    let (mut a, mut b) = (Modern::new(kafka, "a"), Modern::new(kafka, "b"));
    assert_eq!(converge(kafka, &mut [&mut a, &mut b]), [[0, 1], [2, 3]]);
    let transaction = Transaction::new(kafka, "tx");
    for (who, partition, plain, staged) in [
        (("a", 3), 3, 0, 0),
        (("a", 2), 0, 0, 0),
        (("a", 2), 3, STALE_MEMBER_EPOCH, ILLEGAL_GENERATION),
        (("a", 1), 0, STALE_MEMBER_EPOCH, ILLEGAL_GENERATION),
        (("a", 4), 0, STALE_MEMBER_EPOCH, ILLEGAL_GENERATION),
        (("ghost", 3), 0, UNKNOWN_MEMBER_ID, UNKNOWN_MEMBER_ID),
        (OUTSIDER, 0, 25, 0),
    ] {
        let codes = (commit(kafka, who, partition, 1), transaction.stage(kafka, who, partition, 1));
        assert_eq!(codes, (plain, staged), "{who:?} on {partition}");
    }
    assert_eq!(commit_at(kafka, ("a", 3), 8), UNSUPPORTED_VERSION);
}

#[test]
fn consumer_group_checks_a_fetcher_that_names_itself() {
    let kafka = &mut Broker::start();
    Modern::new(kafka, "a").beat(kafka);
    for (member, epoch, code) in [
        (None, -1, 0),
        (Some("a"), 2, 0),
        (Some("a"), 1, STALE_MEMBER_EPOCH),
        (Some(""), -1, UNKNOWN_MEMBER_ID),
    ] {
        let group = OffsetFetchRequestGroup::default()
            .with_group_id(kafka.group())
            .with_member_id(member.map(text))
            .with_member_epoch(epoch);
        let response = kafka.call(&OffsetFetchRequest::default().with_groups(vec![group]), 9);
        assert_eq!(response.groups[0].error_code, code, "{member:?} at {epoch}");
    }
}

#[test]
fn offset_is_deleted_only_when_nobody_subscribes_to_its_topic() {
    let kafka = &mut Broker::start();
    assert_eq!(delete_offset(kafka), (69, None));
    commit(kafka, OUTSIDER, 0, 1);
    let member = Classic::new(kafka).settle(kafka);
    assert_eq!(delete_offset(kafka), (0, Some(GROUP_SUBSCRIBED_TO_TOPIC)));
    member.leave(kafka);
    assert_eq!(delete_offset(kafka), (0, Some(0)));
    assert_eq!(committed(kafka, 0, true), (0, -1));
}

#[test]
fn deleting_a_group_drops_even_its_staged_offsets() {
    let kafka = &mut Broker::start();
    let transaction = Transaction::new(kafka, "tx");
    transaction.stage(kafka, OUTSIDER, 0, 2);
    assert_eq!(delete_group(kafka), 0);
    transaction.end(kafka, true);
    assert_eq!(committed(kafka, 0, true), (0, -1));
}

#[test]
fn offsets_go_with_their_topic() {
    let kafka = &mut Broker::start();
    commit(kafka, OUTSIDER, 0, 1);
    kafka.delete_topic(kafka.topic());
    assert_eq!(committed(kafka, 0, true), (0, -1));
}
