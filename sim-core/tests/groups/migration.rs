use crate::broker::Broker;
use crate::harness::codes::*;
use crate::members::{Classic, Modern, describe_classic, describe_modern};
use crate::offsets::{commit, committed};

#[test]
fn empty_group_changes_protocol_and_keeps_its_offsets() {
    let kafka = &mut Broker::start();
    let classic = Classic::new(kafka).settle(kafka);
    assert_eq!(commit(kafka, (&classic.id(), 1), 0, 7), 0);
    classic.leave(kafka);

    let mut modern = Modern::new(kafka, "a");
    assert_eq!(modern.beat(kafka), (2, vec![0, 1, 2, 3]));
    assert_eq!(modern.at_epoch(-1).error(kafka), 0);
    assert_eq!(Classic::new(kafka).join(kafka).generation_id, 1);
    assert_eq!(committed(kafka, 0, true), (0, 7));
}

#[test]
fn live_group_is_upgraded_and_turns_back_when_the_modern_member_leaves() {
    let kafka = &mut Broker::start();
    let mut classic = Classic::new(kafka).settle(kafka);
    let mut modern = Modern::new(kafka, "a");
    assert_eq!(modern.beat(kafka), (2, vec![]));
    let mut types: Vec<_> =
        describe_modern(kafka).members.iter().map(|it| it.member_type).collect();
    types.sort();
    assert_eq!(types, [0, 1]);

    assert_eq!(classic.heartbeat(kafka), REBALANCE_IN_PROGRESS);
    let joined = classic.join(kafka);
    assert_eq!((joined.generation_id, joined.leader.as_str()), (2, ""));
    assert_eq!(classic.sync(kafka, &[]), [0, 1]);
    assert_eq!(modern.beat(kafka), (2, vec![2, 3]));

    assert_eq!(modern.at_epoch(-1).error(kafka), 0);
    assert_eq!(describe_classic(kafka).group_state.as_str(), "PreparingRebalance");
    let joined = classic.join(kafka);
    assert_eq!((joined.generation_id, joined.leader), (3, classic.id()));
}

#[test]
fn classic_restart_of_the_last_modern_member_downgrades_without_a_rebalance() {
    let kafka = &mut Broker::start();
    let mut modern = Modern::new(kafka, "a");
    modern.request.instance_id = Some("app".into());
    modern.beat(kafka);
    let mut classic = Classic::new(kafka).with_instance("app");
    assert_eq!(classic.join(kafka).generation_id, 2);
    assert_eq!(describe_classic(kafka).group_state.as_str(), "Stable");
    assert_eq!(classic.sync(kafka, &[]), [0, 1, 2, 3]);
}

#[test]
fn group_of_other_members_than_consumers_is_not_upgraded() {
    let kafka = &mut Broker::start();
    let mut worker = Classic::new(kafka);
    worker.request.protocol_type = "connect".into();
    let worker = worker.settle(kafka);
    assert_eq!(Modern::new(kafka, "a").error(kafka), GROUP_ID_NOT_FOUND);
    assert_eq!(worker.heartbeat(kafka), 0);
}

#[test]
fn downgrade_forgets_the_epoch_that_its_own_join_would_have_raised() {
    let kafka = &mut Broker::start();
    let mut modern = Modern::new(kafka, "a");
    modern.request.instance_id = Some("app".into());
    modern.request.subscribed_topic_names = Some(vec![kafka.name("other").into()]);
    assert_eq!(modern.beat(kafka).0, 2);
    let mut classic = Classic::new(kafka).with_instance("app");
    assert_eq!([(); 2].map(|()| classic.join(kafka).generation_id), [0, 3]);
}
