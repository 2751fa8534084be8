//! Fetch and ListOffsets.

use sim_core::Isolation::{ReadCommitted, ReadUncommitted};

use super::*;

fn long_poll(offset: i64) -> FetchRequest {
    fetch_request(offset, ReadCommitted).with_max_wait_ms(60_000)
}

#[test]
fn new_topic_ends_at_zero_and_read_committed_stops_at_an_open_transaction() {
    let kafka = &mut Harness::new(1);
    assert_eq!(list_offset(kafka, LATEST, ReadUncommitted), 0);
    kafka.init_and_begin(NEW);
    assert_eq!(list_offset(kafka, LATEST, ReadCommitted), 0);
    assert_eq!(list_offset(kafka, LATEST, ReadUncommitted), 1);
    assert_eq!([0, 1].map(|offset| kafka.fetch(offset, ReadCommitted).error_code), [0, 0]);
}

#[test]
fn failed_fetch_has_empty_records_and_unknown_offsets() {
    let reply = Harness::new(1).fetch(1, ReadCommitted);
    assert_eq!(
        (reply.error_code, reply.records.map(|records| records.len())),
        (OFFSET_OUT_OF_RANGE, Some(0))
    );
    assert_eq!([reply.high_watermark, reply.last_stable_offset, reply.log_start_offset], [-1; 3]);
    assert_eq!((reply.preferred_read_replica.0, reply.current_leader.leader_id.0), (-1, -1));
}

#[test]
fn fetch_lists_unknown_topic_ids_after_what_it_read_and_before_unknown_partitions() {
    let kafka = &mut Harness::new(1);
    let mut request = fetch_request(0, ReadUncommitted);
    let known = request.topics[0].clone().with_topic_id(kafka.topic_id("orders"));
    let unknown_id = known.clone().with_topic_id(uuid::Uuid::from_u128(9));
    let mut unknown_partition = known.clone();
    unknown_partition.partitions[0].partition = 7;
    request.topics = vec![unknown_partition, unknown_id, known];
    let topics = kafka.call(1, 14, request).responses;
    let codes: Vec<_> = topics.iter().map(|topic| topic.partitions[0].error_code).collect();
    assert_eq!(codes, [0, UNKNOWN_TOPIC_ID, UNKNOWN_TOPIC_OR_PARTITION]);
}

#[test]
fn batch_that_holds_the_offset_comes_whole_and_the_next_is_cut_at_the_limit() {
    let kafka = &mut Harness::new(1);
    let batch = plain(&["a", "b", "c"]);
    let size = batch.bytes().len();
    kafka.produce(12, None, &batch);
    kafka.produce(12, None, &batch);
    for (limit, expected) in [(1, size), (size + 10, size + 10)] {
        let mut reply =
            kafka.call(1, 12, fetch_request(1, ReadUncommitted).with_max_bytes(limit as i32));
        assert_eq!(reply.responses[0].partitions.remove(0).records.unwrap().len(), expected);
    }
}

#[test]
fn long_poll_that_an_abort_wakes_carries_the_aborted_list() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init_and_begin(NEW);
    let sent = kafka.send(1, 12, long_poll(0));
    assert!(kafka.reply(&sent).is_none());
    kafka.end_txn(5, ID, producer, ABORT).unwrap();
    let reply = kafka.reply(&sent).unwrap().responses[0].partitions.remove(0);
    assert_eq!(reply.aborted_transactions.unwrap()[0].producer_id.0, producer.id.0);
}

#[test]
fn search_by_time_finds_the_first_record_at_or_after_it() {
    let kafka = &mut Harness::new(1);
    let mut three = records(&["a", "b", "c"]);
    let start = three[0].timestamp.0;
    three[1].timestamp.0 += 20;
    three[2].timestamp.0 += 10;
    kafka.produce(12, None, &sim_core::BatchBuilder::default().build(&three));
    let found =
        [start, start + 5, start + 21, -3].map(|time| list_offset(kafka, time, ReadUncommitted));
    assert_eq!(found, [0, 1, -1, 1]);
}

#[test]
fn reader_beyond_the_last_stable_offset_is_not_kept_waiting() {
    let kafka = &mut Harness::new(1);
    kafka.init_and_begin(NEW);
    assert_eq!(kafka.call(1, 12, long_poll(1)).responses[0].partitions[0].error_code, 0);
}

#[test]
fn waiting_reader_of_a_deleted_topic_is_told_that_the_partition_is_unknown() {
    let kafka = &mut Harness::new(1);
    let mut request = long_poll(0);
    request.topics[0].topic_id = kafka.topic_id("orders");
    let sent = kafka.send(1, 13, request);
    kafka.call(
        1,
        5,
        DeleteTopicsRequest::default().with_topic_names(vec![text("orders")]).with_timeout_ms(1000),
    );
    assert_eq!(
        kafka.reply(&sent).unwrap().responses[0].partitions[0].error_code,
        UNKNOWN_TOPIC_OR_PARTITION
    );
}

#[test]
fn waiting_reader_hears_of_deleted_records_only_when_its_wait_ends() {
    let kafka = &mut Harness::new(1);
    kafka.produce(12, None, &plain(&["a", "b", "c"]));
    let sent = kafka.send(1, 12, long_poll(0).with_min_bytes(1 << 16).with_max_wait_ms(2500));
    kafka.delete_records_before(2);
    kafka.produce(12, None, &plain(&["d"]));
    assert!(kafka.reply(&sent).is_none());
    kafka.wait(std::time::Duration::from_millis(2500));
    let reply = kafka.reply(&sent).unwrap();
    assert_eq!(reply.responses[0].partitions[0].error_code, OFFSET_OUT_OF_RANGE);
}

#[test]
fn fetch_ignores_any_negative_leader_epoch_and_refuses_a_negative_limit() {
    let kafka = &mut Harness::new(1);
    kafka.produce(12, None, &plain(&["a"]));
    let mut request = fetch_request(0, ReadCommitted);
    request.topics[0].partitions[0].current_leader_epoch = -2;
    assert_eq!(kafka.call(1, 12, request.clone()).responses[0].partitions[0].error_code, 0);
    assert_eq!(
        kafka.call(1, 12, request.with_max_bytes(-1)).responses[0].partitions[0].error_code,
        UNKNOWN_SERVER_ERROR
    );
}

#[test]
fn partition_with_no_room_left_lists_its_aborts_and_one_with_too_little_does_not() {
    let kafka = &mut Harness::with(1, |config| config.topics.push(("first".into(), 1)));
    let mut filler = produce_request(None, &plain(&["a"]));
    filler.topic_data[0].name = text("first");
    kafka.call(1, 12, filler);
    let producer = kafka.init_and_begin(NEW);
    kafka.end_txn(5, ID, producer, ABORT).unwrap();
    for (limit, expected) in [(0, Some(1)), (1, None)] {
        let mut request = fetch_request(0, ReadCommitted);
        request.topics.insert(0, request.topics[0].clone().with_topic(text("first")));
        request.topics[1].partitions[0].partition_max_bytes = limit;
        let reply = kafka.call(1, 12, request).responses[1].partitions.remove(0);
        assert_eq!(reply.aborted_transactions.map(|list| list.len()), expected);
    }
}

#[test]
fn deleted_record_can_still_have_the_largest_timestamp() {
    let kafka = &mut Harness::new(1);
    kafka.produce(12, None, &plain(&["a"]));
    kafka.produce(12, None, &plain(&["b"]));
    kafka.delete_records_before(2);
    assert_eq!(list_offset(kafka, -3, ReadUncommitted), 0);
}

#[test]
fn last_stable_offset_is_rounded_down_to_its_batch_even_past_the_log_start() {
    let kafka = &mut Harness::new(1);
    let producer = kafka.init_and_begin(NEW);
    kafka.produce(12, Some(ID), &transactional(producer, 1, &["a", "b"]));
    kafka.delete_records_before(2);
    assert_eq!(list_offset(kafka, LATEST, ReadCommitted), 1);
    assert_eq!(kafka.fetch(2, ReadCommitted).last_stable_offset, 1);
}

#[test]
fn record_without_a_timestamp_can_have_the_largest() {
    let kafka = &mut Harness::new(1);
    let mut unstamped = records(&["a"]);
    unstamped[0].timestamp.0 = -1;
    kafka.produce(12, None, &sim_core::BatchBuilder::default().build(&unstamped));
    assert_eq!(list_offset(kafka, -3, ReadUncommitted), 0);
}

#[test]
fn waiting_reader_counts_only_bytes_within_its_limit() {
    let kafka = &mut Harness::new(1);
    let mut request = long_poll(0).with_min_bytes(10);
    request.topics[0].partitions[0].partition_max_bytes = 9;
    let sent = kafka.send(1, 12, request.clone());
    kafka.produce(12, None, &plain(&["a"]));
    assert!(kafka.reply(&sent).is_none());
    assert_eq!(kafka.call(1, 12, request).responses[0].partitions[0].high_watermark, 1);
}

#[test]
fn aborted_list_reaches_to_the_next_index_entry_unless_that_is_exactly_the_first() {
    let kafka = &mut Harness::new(1);
    kafka.produce(12, None, &plain(&[&"x".repeat(3000)]));
    kafka.delete_records_before(1);
    for size in [1, 2000, 1] {
        kafka.produce(12, None, &plain(&[&"x".repeat(size)]));
    }
    let producer = kafka.init_and_begin(NEW);
    kafka.end_txn(5, ID, producer, ABORT).unwrap();
    let listed = [1, 2].map(|offset| {
        let mut reply = kafka.call(1, 12, fetch_request(offset, ReadCommitted).with_max_bytes(1));
        reply.responses[0].partitions.remove(0).aborted_transactions.unwrap().len()
    });
    assert_eq!(listed, [0, 1]);
}
