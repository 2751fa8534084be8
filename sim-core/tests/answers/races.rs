//! What Kafka finishes only after its reply, as seen on three nodes.

use std::time::Duration;

use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;
use serde_json::json;
use sim_core::Isolation::ReadUncommitted;

use super::*;

const A_LITTLE: Duration = Duration::from_millis(60);

impl Harness {
    /// The offset of the group `readers` on `orders:0`.
    pub fn fetch_offset(&mut self, require_stable: bool) -> Result<i64, i16> {
        let topic = OffsetFetchRequestTopic::default()
            .with_name(text("orders"))
            .with_partition_indexes(vec![0]);
        let request = OffsetFetchRequest::default()
            .with_group_id(text("readers"))
            .with_topics(Some(vec![topic]))
            .with_require_stable(require_stable);
        let node = self.group_coordinator("readers");
        let answer = self.call(node, 7, request).topics.remove(0).partitions.remove(0);
        if answer.error_code == 0 { Ok(answer.committed_offset) } else { Err(answer.error_code) }
    }

    pub fn write_with_one_ack(&mut self, value: &str) {
        let reply =
            self.call(self.leader(), 11, produce_request(None, &plain(&[value])).with_acks(1));
        assert_eq!(reply.responses[0].partition_responses[0].error_code, 0);
    }

    fn look_up(&mut self, node: i32, topic: &str) -> i16 {
        let asked = MetadataRequestTopic::default().with_name(Some(text(topic)));
        self.call(node, 12, MetadataRequest::default().with_topics(Some(vec![asked]))).topics[0]
            .error_code
    }

    pub fn explains(&self, words: &str) -> bool {
        self.cluster.explain().iter().any(|explanation| explanation.text.contains(words))
    }
}

fn commit_with_an_offset(kafka: &mut Harness) -> Producer {
    let producer = kafka.init_and_begin(NEW);
    assert_eq!(kafka.stage_offset(5, producer), 0);
    kafka.end_txn(5, ID, producer, COMMIT).unwrap()
}

#[test]
fn commit_is_visible_only_a_little_after_its_reply() {
    let kafka = &mut realistic(3, 0);
    commit_with_an_offset(kafka);
    assert_eq!(list_offset(kafka, LATEST, ReadUncommitted), 1);
    assert!(!kafka.explains("lost a race"));
    assert_eq!(list_offset(kafka, LATEST, ReadCommitted), 0);
    assert!(kafka.explains("read orders:0 as read_committed, and lost a race"));
    kafka.wait(A_LITTLE);
    assert_eq!(list_offset(kafka, LATEST, ReadCommitted), 2);
    kafka.wait(Duration::from_secs(60));
    assert!(!kafka.explains("lost a race"));
}

#[test]
fn consumer_that_does_not_require_stable_offsets_gets_the_one_from_before_the_commit() {
    let kafka = &mut realistic(3, 0);
    commit_with_an_offset(kafka);
    assert_eq!(kafka.fetch_offset(true), Err(UNSTABLE_OFFSET_COMMIT));
    assert!(!kafka.explains("require_stable"));
    assert_eq!(kafka.fetch_offset(false), Ok(-1));
    kafka.wait(A_LITTLE);
    assert_eq!(kafka.fetch_offset(false), Ok(0));
    assert!(kafka.explains("must set require_stable"));
}

#[test]
fn delay_varies_with_the_seed_and_with_nothing_else() {
    let delay = |seed| {
        let kafka = &mut realistic(3, seed);
        commit_with_an_offset(kafka);
        kafka.cluster.next_deadline()
    };
    assert_eq!(delay(1), delay(1));
    assert!((2..6).any(|seed| delay(seed) != delay(1)));
}

#[test]
fn producers_own_next_transaction_hurries_its_markers_and_a_rivals_does_not() {
    for style in [OLD, NEW] {
        let kafka = &mut realistic(3, 0);
        let producer = kafka.init_and_begin(style);
        let next = kafka.end_txn(style.end_txn, ID, producer, COMMIT).unwrap();
        assert_eq!(kafka.try_init(5, ID, None), Err(CONCURRENT_TRANSACTIONS));
        assert_eq!(kafka.add_partition(3, ID, later(next, 1)), CONCURRENT_TRANSACTIONS);
        kafka.begin(style, next, (style == OLD).into());
        assert_eq!(kafka.values(ReadCommitted).len(), 1);
    }
}

#[test]
fn write_with_one_ack_is_readable_only_once_it_is_replicated() {
    let kafka = &mut realistic(3, 0);
    kafka.write_with_one_ack("a");
    assert_eq!(kafka.fetch(0, ReadUncommitted).high_watermark, 0);
    assert!(kafka.explains("not replicated yet") && !kafka.explains("stalled"));
    let fetch = kafka.send(1, 12, fetch_request(0, ReadUncommitted).with_max_wait_ms(60_000));
    kafka.wait(A_LITTLE);
    assert_eq!(kafka.reply(&fetch).unwrap().responses[0].partitions[0].high_watermark, 1);

    kafka.write_with_one_ack("b");
    kafka.produce(11, None, &plain(&["c"]));
    assert_eq!(kafka.values(ReadUncommitted), ["a", "b", "c"]);
}

#[test]
fn write_with_one_ack_is_readable_at_once_without_followers() {
    let kafka = &mut realistic(1, 0);
    kafka.write_with_one_ack("a");
    assert_eq!(kafka.values(ReadUncommitted), ["a"]);
}

#[test]
fn new_topic_is_sometimes_unknown_to_the_other_nodes() {
    let kafka = &mut realistic(3, 0);
    let unknown = (0..50).map(|number| format!("new-{number}")).filter(|name| {
        let topic = CreatableTopic::default()
            .with_name(text(name))
            .with_num_partitions(3)
            .with_replication_factor(3);
        let request = CreateTopicsRequest::default().with_topics(vec![topic]);
        assert_eq!(kafka.call(1, 7, request).topics[0].error_code, 0);
        assert_eq!(kafka.look_up(1, name), 0);
        let (seen, mut write) = (kafka.look_up(2, name), produce_request(None, &plain(&["a"])));
        let led_by_2 = (0..3).find(|&index| kafka.partition(name, index).leader.unwrap().0 == 2);
        write.topic_data[0].name = text(name);
        write.topic_data[0].partition_data[0].index = led_by_2.unwrap();
        assert_eq!(kafka.call(2, 11, write).responses[0].partition_responses[0].error_code, seen);
        kafka.wait(A_LITTLE);
        assert_eq!(kafka.look_up(2, name), 0);
        seen == UNKNOWN_TOPIC_OR_PARTITION
    });
    assert!((1..25).contains(&unknown.count()));
}

#[test]
fn topic_that_is_created_by_asking_for_it_stays_unknown_for_a_little() {
    let kafka = &mut realistic(1, 0);
    assert_eq!(kafka.look_up(1, "orders"), 0);
    assert_eq!([(); 3].map(|()| kafka.look_up(1, "new")), [UNKNOWN_TOPIC_OR_PARTITION; 3]);
    assert!(kafka.explains("asked for topic new") && !kafka.said("cannot create"));
    kafka.wait(A_LITTLE);
    assert_eq!(kafka.look_up(1, "new"), 0);
}

#[test]
fn control_has_taken_effect_when_it_returns_and_looking_hurries_nothing() {
    let kafka = &mut realistic(3, 0);
    let next = commit_with_an_offset(kafka);
    kafka.command(json!({ "state": {} }));
    assert_eq!(kafka.values(ReadCommitted).len(), 0);
    kafka.command(json!({ "hold-markers": {} }));
    assert_eq!(kafka.values(ReadCommitted).len(), 1);
    kafka.command(json!({ "release-markers": {} }));

    kafka.begin(NEW, next, 0);
    kafka.command(json!({ "fence": { "transactional-id": ID } }));
    assert_eq!(kafka.orders().last_stable_offset, kafka.orders().log_end);
    kafka.command(json!({ "create-topic": { "topic": "new" } }));
    assert_eq!([1, 2, 3].map(|node| kafka.look_up(node, "new")), [0; 3]);
}
