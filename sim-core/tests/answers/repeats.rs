//! Requests that name a topic or a partition twice.

use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use sim_core::Isolation::ReadUncommitted;

use super::*;

#[test]
fn produce_keeps_the_last_mention_of_a_partition() {
    let kafka = &mut Harness::new(1);
    let mut request = produce_request(None, &plain(&["first"]));
    request.topic_data.extend(produce_request(None, &plain(&["last"])).topic_data);
    let reply = kafka.call(1, 12, request);
    assert_eq!((reply.responses.len(), reply.responses[0].partition_responses.len()), (1, 1));
    assert_eq!(kafka.values(ReadUncommitted), ["last"]);
}

#[test]
fn produce_stores_the_valid_mention_of_a_partition_and_answers_for_the_invalid_one() {
    for emptied in [0, 1] {
        let kafka = &mut Harness::new(1);
        let mut request = produce_request(None, &plain(&["valid"]));
        request.topic_data.extend(request.topic_data.clone());
        request.topic_data[emptied].partition_data[0].records = Some(Default::default());
        assert_eq!(
            kafka.call(1, 12, request).responses[0].partition_responses[0].error_code,
            INVALID_RECORD
        );
        assert_eq!(kafka.values(ReadUncommitted), ["valid"]);
    }
}

#[test]
fn fetch_answers_a_partition_once_and_lists_unknown_ones_last() {
    let mut request = fetch_request(0, ReadUncommitted);
    let orders = request.topics[0].clone();
    request.topics = vec![orders.clone().with_topic(text("missing")), orders.clone(), orders];
    let reply = Harness::new(1).call(1, 12, request);
    let shape = reply.responses.iter().map(|topic| (topic.topic.as_str(), topic.partitions.len()));
    assert_eq!(Vec::from_iter(shape), [("orders", 1), ("missing", 1)]);
}

#[test]
fn add_partitions_answers_in_the_shape_of_the_request() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init(ID);
    let topic =
        AddPartitionsToTxnTopic::default().with_name(text("orders")).with_partitions(vec![0, 0]);
    let request = AddPartitionsToTxnRequest::default()
        .with_v3_and_below_transactional_id(text(ID))
        .with_v3_and_below_producer_id(producer.id.0.into())
        .with_v3_and_below_topics(vec![topic]);
    assert_eq!(
        kafka.call(1, 3, request).results_by_topic_v3_and_below[0].results_by_partition.len(),
        2
    );
}
