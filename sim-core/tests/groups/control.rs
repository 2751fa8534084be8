//! Limits, failover, expiry and commands, and what the events say of it all.

use std::time::Duration;

use kafka_protocol::messages::*;
use serde_json::json;
use sim_core::{Answer, EventKind, GroupChange};

use crate::broker::Broker;
use crate::harness::codes::*;
use crate::members::{Classic, Modern, describe_classic};
use crate::offsets::{OUTSIDER, Transaction, commit, committed, fetch_request};

fn one_node() -> Broker {
    Broker::simulated(1, |_| {})
}

fn advance(kafka: &mut Broker, duration: &str) {
    kafka.harness().command(json!({"clock-advance": {"duration": duration}}));
}

fn move_coordinator(kafka: &mut Broker, loading: Option<&str>) -> i32 {
    let old = kafka.harness().group_coordinator("eos");
    let command =
        json!({"move-coordinator": {"group": "eos", "node": old % 3 + 1, "loading": loading}});
    kafka.harness().command(command);
    old
}

#[test]
fn initial_delay_gathers_members_for_as_long_as_they_keep_coming() {
    let kafka =
        &mut Broker::simulated(1, |it| it.group_initial_rebalance_delay = Duration::from_secs(3));
    let mut first = Classic::new(kafka);
    let join = first.start_join(kafka);
    kafka.pass(2_000);
    let _second = Classic::new(kafka).start_join(kafka);
    kafka.pass(3_999);
    assert_eq!(describe_classic(kafka).group_state.as_str(), "PreparingRebalance");
    kafka.pass(1);
    assert_eq!(first.finish_join(kafka, join).members.len(), 2);
}

#[test]
fn full_groups_refuse_newcomers() {
    let full =
        || Broker::simulated(1, |it| (it.group_max_size, it.group_consumer_max_size) = (1, 1));
    let kafka = &mut full();
    Classic::new(kafka).settle(kafka);
    assert_eq!(kafka.call(&Classic::new(kafka).request, 9).error_code, GROUP_MAX_SIZE_REACHED);
    let kafka = &mut full();
    assert_eq!(
        ["a", "b", "a"].map(|id| Modern::new(kafka, id).error(kafka)),
        [0, GROUP_MAX_SIZE_REACHED, 0]
    );
}

#[test]
fn superseded_join_is_answered() {
    let kafka = &mut one_node();
    Classic::new(kafka).settle(kafka);
    let mut impatient = Classic::new(kafka);
    let first = impatient.start_join(kafka);
    let _second = impatient.start_join(kafka);
    assert_eq!(kafka.answer(first).error_code, REBALANCE_IN_PROGRESS);
}

#[test]
fn consumer_session_ends_with_host_time_and_not_with_a_jump() {
    let kafka = &mut one_node();
    let mut member = Modern::new(kafka, "a");
    member.beat(kafka);
    advance(kafka, "1h");
    kafka.pass(44_999);
    assert_eq!(member.error(kafka), 0);
    kafka.pass(45_000);
    assert_eq!(member.error(kafka), UNKNOWN_MEMBER_ID);
}

#[test]
fn moved_coordinator_releases_waiting_joins_and_keeps_the_group() {
    let kafka = &mut Broker::simulated(3, |_| {});
    let mut leader = Classic::new(kafka).settle(kafka);
    commit(kafka, (&leader.id(), 1), 0, 7);
    let mut follower = Classic::new(kafka);
    let join = follower.start_join(kafka);

    let old = move_coordinator(kafka, None);
    assert_eq!(kafka.answer(join).error_code, NOT_COORDINATOR);
    assert_eq!(kafka.harness().call(old, 9, leader.request.clone()).error_code, NOT_COORDINATOR);
    assert_eq!(committed(kafka, 0, true), (0, 7));
    assert_eq!(leader.admit(kafka, follower).generation, 2);
}

#[test]
fn sessions_start_afresh_once_the_coordinator_has_loaded() {
    let kafka = &mut Broker::simulated(3, |_| {});
    let member = Classic::new(kafka).settle(kafka);
    move_coordinator(kafka, Some("1m"));
    assert_eq!(member.heartbeat(kafka), 0);
    assert_eq!(commit(kafka, (&member.id(), 1), 0, 7), COORDINATOR_LOAD_IN_PROGRESS);
    assert_eq!(
        kafka.call(&ListGroupsRequest::default(), 5).error_code,
        COORDINATOR_LOAD_IN_PROGRESS
    );
    kafka.pass(60_000 + 29_999);
    assert_eq!(describe_classic(kafka).members.len(), 1);
    kafka.pass(1);
    assert_eq!(member.heartbeat(kafka), UNKNOWN_MEMBER_ID);
}

#[test]
fn commands_evict_and_rebalance_in_both_protocols() {
    let kafka = &mut one_node();
    let mut classic = Classic::new(kafka).settle(kafka);
    kafka.harness().command(json!({"rebalance": {"group": "eos"}}));
    assert_eq!(classic.heartbeat(kafka), REBALANCE_IN_PROGRESS);
    assert_eq!(classic.join(kafka).generation_id, 2);
    kafka.harness().command(json!({"evict": {"group": "eos", "member": "te*"}}));
    assert_eq!(classic.heartbeat(kafka), UNKNOWN_MEMBER_ID);

    let mut modern = Modern::new(kafka, "a");
    assert_eq!(modern.beat(kafka).0, 2);
    kafka.harness().command(json!({"rebalance": {"group": "eos"}}));
    kafka.pass_assignment_interval();
    assert_eq!(modern.beat(kafka).0, 3);
    kafka.harness().command(json!({"evict": {"group": "eos", "member": "a"}}));
    assert_eq!(modern.error(kafka), UNKNOWN_MEMBER_ID);
}

#[test]
fn offsets_expire_a_week_after_the_group_empties_and_take_it_along() {
    let kafka = &mut one_node();
    let member = Classic::new(kafka).settle(kafka);
    commit(kafka, (&member.id(), 1), 0, 7);
    advance(kafka, "8d");
    member.leave(kafka);
    advance(kafka, "6d");
    assert_eq!(committed(kafka, 0, true), (0, 7));
    advance(kafka, "2d");
    assert_eq!(committed(kafka, 0, true), (0, -1));
    assert_eq!(describe_classic(kafka).error_code, GROUP_ID_NOT_FOUND);
}

#[test]
fn offsets_of_an_outsider_expire_one_by_one() {
    let kafka = &mut one_node();
    commit(kafka, OUTSIDER, 0, 7);
    advance(kafka, "4d");
    commit(kafka, OUTSIDER, 1, 8);
    advance(kafka, "4d");
    assert_eq!([0, 1].map(|partition| committed(kafka, partition, true).1), [-1, 8]);
}

#[test]
fn routine_rebalance_is_told_in_events_and_holds_no_refusal() {
    let kafka = &mut one_node();
    let mut leader = Classic::new(kafka).settle(kafka);
    let follower = leader.admit(kafka, Classic::new(kafka));
    follower.leave(kafka);
    assert_eq!(leader.heartbeat(kafka), REBALANCE_IN_PROGRESS);

    let events = &kafka.harness().events;
    assert!(!events.iter().any(|event| matches!(event.kind, EventKind::Refused(_))));
    let assignments = events.iter().filter_map(|event| match &event.kind {
        EventKind::Group { change: GroupChange::Assigned, state } if state.state == "Stable" => {
            Some(state.members.iter().map(|member| member.assignment.len()).collect())
        }
        _ => None,
    });
    assert_eq!(assignments.collect::<Vec<Vec<_>>>(), [vec![4], vec![2, 2]]);
}

#[test]
fn refusals_say_what_to_look_at() {
    let kafka = &mut one_node();
    let member = Classic::new(kafka).settle(kafka);
    commit(kafka, (&member.id(), 3), 0, 7);
    Transaction::new(kafka, "tx-app").stage(kafka, OUTSIDER, 0, 7);
    committed(kafka, 0, true);
    assert!(kafka.harness().said("generation 3, but the group is at 1"));
    assert!(kafka.harness().said("the offset is staged by transaction tx-app"));
}

#[test]
fn request_cannot_multiply_its_answer_by_repeating_a_name() {
    let kafka = &mut one_node();
    Classic::new(kafka).settle(kafka);
    for (repeats, code) in [(4, 0), (5, INVALID_REQUEST)] {
        let request = DescribeGroupsRequest::default().with_groups(vec![kafka.group(); repeats]);
        assert_eq!(kafka.call(&request, 6).groups[0].error_code, code);
        let mut request = fetch_request(kafka, 0);
        request.topics.as_mut().unwrap()[0].partition_indexes = vec![0; repeats];
        assert_eq!(kafka.call(&request, 7).error_code, code);
    }
}

#[test]
fn member_outlives_a_load_that_is_longer_than_its_session() {
    let kafka = &mut one_node();
    let mut member = Modern::new(kafka, "a");
    member.beat(kafka);
    let load = json!({"move-coordinator": {"group": "eos", "node": 1, "loading": "1m"}});
    kafka.harness().command(load);
    kafka.pass(60_000);
    assert_eq!(member.error(kafka), 0);
}

#[test]
fn nobody_gets_partitions_while_the_offsets_topic_lacks_replicas() {
    let degraded = || {
        let mut kafka = Broker::simulated(2, |it| drop(it.set("min.insync.replicas", "2")));
        let follower = kafka.harness().group_coordinator("eos") % 2 + 1;
        kafka.harness().command(json!({"stop": {"node": follower}}));
        kafka
    };
    let kafka = &mut degraded();
    let mut member = Classic::new(kafka);
    member.join(kafka);
    assert_eq!(
        kafka.call(&member.sync_request(kafka, &[]), 4).error_code,
        COORDINATOR_NOT_AVAILABLE
    );
    assert_eq!(describe_classic(kafka).group_state.as_str(), "PreparingRebalance");
    let kafka = &mut degraded();
    assert_eq!(Modern::new(kafka, "a").error(kafka), COORDINATOR_NOT_AVAILABLE);
}

#[test]
fn assignment_must_fit_in_one_batch_of_the_offsets_topic() {
    for (size, code, state) in
        [(900_000, 0, "Stable"), (1_200_000, UNKNOWN_SERVER_ERROR, "PreparingRebalance")]
    {
        let kafka = &mut Broker::simulated(1, |_| {});
        let mut member = Classic::new(kafka);
        member.join(kafka);
        let mut sync = member.sync_request(kafka, &[(&member, &[0])]);
        sync.assignments[0].assignment = vec![0; size].into();
        assert_eq!(kafka.call(&sync, 4).error_code, code);
        assert_eq!(describe_classic(kafka).group_state.as_str(), state);
    }
}

#[test]
fn offsets_topic_has_a_groups_members_under_either_protocol_and_nothing_once_it_is_deleted() {
    /// The types of the records that compaction would keep.
    fn live_records(kafka: &mut Broker) -> Vec<u8> {
        let home = sim_core::TopicPartition::new("__consumer_offsets", 0);
        let records =
            kafka.harness().cluster.visible_records(&home, sim_core::Isolation::ReadCommitted);
        let latest =
            std::collections::BTreeMap::from_iter(records.into_iter().map(|it| (it.key, it.value)));
        latest.into_iter().filter_map(|(key, value)| Some(value.and(key)?[1])).collect()
    }
    let kafka = &mut Broker::simulated(1, |it| drop(it.set("offsets.topic.num.partitions", "1")));
    Classic::new(kafka).settle(kafka);
    assert_eq!(live_records(kafka), [2]);
    kafka.harness().command(json!({"evict": {"group": "*"}}));
    Modern::new(kafka, "a").beat(kafka);
    assert_eq!(live_records(kafka), [3, 5, 6, 7, 8]);
    kafka.harness().command(json!({"evict": {"group": "*"}}));
    assert_eq!(live_records(kafka), [3, 6]);
    assert_eq!(crate::members::delete_group(kafka), 0);
    assert!(live_records(kafka).is_empty());
}

#[test]
fn state_narrows_to_what_a_name_is_involved_with() {
    let kafka = &mut one_node();
    Transaction::new(kafka, "stager").stage(kafka, OUTSIDER, 1, 7);
    let produce = json!({"topic": "a", "records": [{"key": 1}], "transaction": "open"});
    kafka.harness().command(json!({"produce": produce}));
    let mut shown = |filter| {
        let Ok(Answer::State(view)) = kafka.harness().try_command(json!({"state": filter})) else {
            return "refused".to_owned();
        };
        let partitions = view.partitions.iter().map(|it| it.partition.to_string());
        let ids = view.transactions.iter().map(|it| &it.transactional_id);
        let names = ids.chain(view.groups.iter().map(|it| &it.group));
        Vec::from_iter(partitions.chain(names.map(ToString::to_string))).join(" ")
    };
    assert_eq!(shown(json!({"topic": "a"})), "a:0 fencepost-ctl");
    assert_eq!(shown(json!({"group": "eos"})), "orders:1 stager eos");
    assert_eq!(shown(json!({"transactional-id": "st*"})), "stager eos");
    assert_eq!(shown(json!({"topic": "a", "transactional-id": "stager"})), "");
    assert_eq!(shown(json!({"group": "none"})), "refused");
}
