use kafka_protocol::messages::CreatePartitionsRequest;
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;

use crate::broker::Broker;
use crate::harness::codes::*;
use crate::members::{Modern, converge, describe_classic, describe_modern, text};

#[test]
fn partition_moves_only_after_its_owner_has_revoked_it() {
    let kafka = &mut Broker::start();
    let (mut a, mut b) = (Modern::new(kafka, "a"), Modern::new(kafka, "b"));
    assert_eq!(a.beat(kafka), (2, vec![0, 1, 2, 3]));
    kafka.pass_assignment_interval();
    assert_eq!(b.beat(kafka), (3, vec![]));
    assert_eq!(describe_modern(kafka).group_state.as_str(), "Reconciling");
    assert_eq!(a.beat(kafka), (2, vec![0, 1]));
    assert_eq!(b.beat(kafka), (3, vec![]));
    assert_eq!(a.beat(kafka), (3, vec![0, 1]));
    assert_eq!(b.beat(kafka), (3, vec![2, 3]));
    assert_eq!(describe_modern(kafka).group_state.as_str(), "Stable");
    assert_eq!(describe_classic(kafka).error_code, GROUP_ID_NOT_FOUND);
}

#[test]
fn second_member_waits_for_the_assignment_interval() {
    let kafka = &mut Broker::start();
    Modern::new(kafka, "a").beat(kafka);
    assert_eq!(Modern::new(kafka, "b").beat(kafka), (2, vec![]));
    let group = describe_modern(kafka);
    assert_eq!(
        (group.group_state.as_str(), group.group_epoch, group.assignment_epoch),
        ("Assigning", 3, 2)
    );
}

#[test]
fn assignment_is_only_sent_when_it_is_news() {
    let kafka = &mut Broker::start();
    let mut member = Modern::new(kafka, "a");
    member.beat(kafka);
    let response = kafka.call(&member.request.with_topic_partitions(None), 1);
    assert_eq!((response.member_epoch, response.heartbeat_interval_ms), (2, 5_000));
    assert_eq!(response.assignment, None);
}

#[test]
fn previous_epoch_is_forgiven_and_any_other_is_fenced() {
    let kafka = &mut Broker::start();
    let (mut a, mut b) = (Modern::new(kafka, "a"), Modern::new(kafka, "b"));
    a.beat(kafka);
    let owning_all = a.clone();
    converge(kafka, &mut [&mut b, &mut a]);
    assert_eq!(
        [1, 2, 3, 4].map(|epoch| a.at_epoch(epoch).error(kafka)),
        [FENCED_MEMBER_EPOCH, 0, 0, FENCED_MEMBER_EPOCH]
    );
    assert_eq!(owning_all.error(kafka), FENCED_MEMBER_EPOCH);
    assert_eq!(Modern::new(kafka, "ghost").at_epoch(3).error(kafka), UNKNOWN_MEMBER_ID);
}

#[test]
fn member_that_does_not_revoke_in_time_is_evicted() {
    let kafka = &mut Broker::start();
    let (mut slow, mut b) = (Modern::new(kafka, "a"), Modern::new(kafka, "b"));
    slow.request.rebalance_timeout_ms = 1_000;
    slow.beat(kafka);
    kafka.pass_assignment_interval();
    b.beat(kafka);
    assert_eq!(slow.error(kafka), 0);
    kafka.pass(2_000);
    assert_eq!(slow.error(kafka), UNKNOWN_MEMBER_ID);
    assert_eq!(b.beat(kafka), (4, vec![0, 1, 2, 3]));
}

#[test]
fn uniform_assignor_moves_as_little_as_it_can() {
    let kafka = &mut Broker::start();
    let [mut a, mut b, mut c] = ["ann", "bob", "cy"].map(|id| Modern::new(kafka, id));
    assert_eq!(converge(kafka, &mut [&mut a, &mut b]), [vec![0, 1], vec![2, 3]]);
    assert_eq!(converge(kafka, &mut [&mut a, &mut b, &mut c]), [vec![0, 1], vec![2], vec![3]]);
    assert_eq!(a.at_epoch(-1).error(kafka), 0);
    assert_eq!(converge(kafka, &mut [&mut b, &mut c]), [vec![0, 2], vec![1, 3]]);
}

#[test]
fn uniform_assignor_evens_out_mixed_subscriptions() {
    let kafka = &mut Broker::start();
    let other = kafka.create_topic("other", 2);
    let (mut both, mut one) = (Modern::new(kafka, "a"), Modern::new(kafka, "b"));
    both.request.subscribed_topic_names = Some(vec![kafka.topic(), other]);
    assert_eq!(converge(kafka, &mut [&mut both, &mut one]), [vec![0, 0, 1], vec![1, 2, 3]]);
}

#[test]
fn range_assignor_puts_static_members_first() {
    let kafka = &mut Broker::start();
    let [mut a, mut b, mut c] = ["a", "b", "c"].map(|id| Modern::new(kafka, id));
    a.request.server_assignor = Some(text("range"));
    c.request.instance_id = Some(text("static"));
    assert_eq!(converge(kafka, &mut [&mut a, &mut b, &mut c]), [vec![2], vec![3], vec![0, 1]]);
    assert_eq!(describe_modern(kafka).assignor_name.as_str(), "range");
}

#[test]
fn static_member_is_replaced_only_after_it_has_stepped_out() {
    let kafka = &mut Broker::start();
    let [mut old, mut new] = ["old", "new"].map(|id| Modern::new(kafka, id));
    (old.request.instance_id, new.request.instance_id) = (Some(text("app")), Some(text("app")));
    old.beat(kafka);
    assert_eq!(new.error(kafka), UNRELEASED_INSTANCE_ID);
    assert_eq!(old.at_epoch(-2).error(kafka), 0);
    assert_eq!(new.beat(kafka), (2, vec![0, 1, 2, 3]));
    assert_eq!(old.error(kafka), FENCED_INSTANCE_ID);
}

#[test]
fn member_that_rejoins_under_another_instance_id_keeps_the_old_one_until_it_leaves() {
    let kafka = &mut Broker::start();
    let [mut first, mut second, mut heir] = ["a", "a", "heir"].map(|id| Modern::new(kafka, id));
    first.request.instance_id = Some(text("one"));
    second.request.instance_id = Some(text("two"));
    heir.request.instance_id = Some(text("one"));
    first.beat(kafka);
    second.beat(kafka);
    assert_eq!([first.error(kafka), heir.error(kafka)], [0, UNRELEASED_INSTANCE_ID]);
    assert_eq!(describe_modern(kafka).members[0].instance_id, Some(text("one")));
    assert_eq!(second.error(kafka), 0);
    assert_eq!(second.at_epoch(-1).error(kafka), 0);
    assert_eq!([heir.at_epoch(2).error(kafka), heir.error(kafka)], [UNKNOWN_MEMBER_ID, 0]);
}

#[test]
fn member_that_rejoins_under_another_instance_id_is_not_given_its_target() {
    let kafka = &mut Broker::start();
    let [mut first, mut second, mut other] = ["a", "a", "b"].map(|id| Modern::new(kafka, id));
    first.request.instance_id = Some(text("one"));
    second.request.instance_id = Some(text("two"));
    first.beat(kafka);
    kafka.pass_assignment_interval();
    other.beat(kafka);
    assert_eq!(second.beat(kafka), (3, vec![]));
}

#[test]
fn regex_is_resolved_after_the_heartbeat_and_must_match_the_whole_name() {
    let kafka = &mut Broker::start();
    kafka.create_topic("orders-old", 1);
    let mut member = Modern::new(kafka, "a");
    member.request.subscribed_topic_names = None;
    member.request.subscribed_topic_regex =
        Some(format!(r"\Q{}\E.rs", kafka.name("ord").as_str()).into());
    assert_eq!(member.beat(kafka), (1, vec![]));
    kafka.pass_assignment_interval();
    assert_eq!(member.beat(kafka), (2, vec![0, 1, 2, 3]));
}

#[test]
fn members_follow_topics_that_appear_and_vanish() {
    let kafka = &mut Broker::start();
    let mut member = Modern::new(kafka, "a");
    member.request.subscribed_topic_names = Some(vec![kafka.name("later").into()]);
    assert_eq!(member.beat(kafka), (2, vec![]));
    let topic = kafka.create_topic("later", 2);
    kafka.pass_assignment_interval();
    assert_eq!(member.beat(kafka), (3, vec![0, 1]));
    kafka.delete_topic(topic);
    kafka.pass_assignment_interval();
    assert_eq!([member.beat(kafka), member.beat(kafka)], [(3, vec![]), (4, vec![])]);
}

#[test]
fn bad_heartbeats_get_their_own_codes_and_create_no_group() {
    let kafka = &mut Broker::start();
    let good = Modern::new(kafka, "a").request;
    for (request, code) in [
        (good.clone().with_member_id(text(" ")), INVALID_REQUEST),
        (good.clone().with_rack_id(Some(text(""))), INVALID_REQUEST),
        (good.clone().with_rebalance_timeout_ms(-1), INVALID_REQUEST),
        (good.clone().with_topic_partitions(None), INVALID_REQUEST),
        (good.clone().with_subscribed_topic_names(None), INVALID_REQUEST),
        (good.clone().with_member_epoch(-2), INVALID_REQUEST),
        (good.clone().with_member_epoch(-3), INVALID_REQUEST),
        (good.clone().with_server_assignor(Some(text("sticky"))), UNSUPPORTED_ASSIGNOR),
        (good.clone().with_subscribed_topic_regex(Some(text("a)(b"))), INVALID_REGULAR_EXPRESSION),
        (good.clone().with_member_epoch(1), GROUP_ID_NOT_FOUND),
        (good.clone().with_member_epoch(-1), GROUP_ID_NOT_FOUND),
    ] {
        assert_eq!(kafka.call(&request, 1).error_code, code, "{request:?}");
    }
    assert_eq!(describe_modern(kafka).error_code, GROUP_ID_NOT_FOUND);
}

#[test]
fn version_0_is_given_a_member_id() {
    let kafka = &mut Broker::start();
    assert_eq!(kafka.call(&Modern::new(kafka, "").request, 0).member_id.unwrap().len(), 22);
}

#[test]
fn two_members_that_ask_for_different_assignors_take_turns() {
    let kafka = &mut Broker::start();
    let [mut a, mut b] = ["a", "b"].map(|id| Modern::new(kafka, id));
    (a.request.server_assignor, b.request.server_assignor) =
        (Some(text("uniform")), Some(text("range")));
    a.beat(kafka);
    b.beat(kafka);
    b.beat(kafka);
    let group = describe_modern(kafka);
    assert_eq!((group.group_epoch, group.assignor_name.as_str()), (4, "uniform"));
}

#[test]
fn member_gets_the_partitions_that_its_topic_gains() {
    let kafka = &mut Broker::start();
    let mut member = Modern::new(kafka, "a");
    member.beat(kafka);
    let topic = CreatePartitionsTopic::default()
        .with_name(kafka.topic())
        .with_count(5)
        .with_assignments(None);
    let request = CreatePartitionsRequest::default().with_topics(vec![topic]);
    kafka.call(&request.with_timeout_ms(1_000), 3);
    kafka.pass_assignment_interval();
    assert_eq!(member.beat(kafka), (3, vec![0, 1, 2, 3, 4]));
}
