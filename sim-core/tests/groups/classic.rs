use kafka_protocol::messages::leave_group_request::MemberIdentity;
use kafka_protocol::messages::*;

use crate::broker::Broker;
use crate::harness::codes::*;
use crate::members::{Classic, assigned, delete_group, describe_classic, text};

#[test]
fn first_member_leads_and_alone_sees_the_members() {
    let kafka = &mut Broker::start();
    let mut leader = Classic::new(kafka).settle(kafka);
    let mut follower = Classic::new(kafka);
    let join = follower.start_join(kafka);
    assert_eq!(leader.heartbeat(kafka), REBALANCE_IN_PROGRESS);
    assert_eq!(describe_classic(kafka).group_state.as_str(), "PreparingRebalance");

    let led = leader.join(kafka);
    let followed = follower.finish_join(kafka, join);
    assert_eq!((led.generation_id, led.members.len()), (2, 2));
    assert_eq!((followed.leader, followed.members.len()), (leader.id(), 0));
    assert_eq!(leader.heartbeat(kafka), 0);
}

#[test]
fn follower_waits_for_the_leaders_assignment() {
    let kafka = &mut Broker::start();
    let mut leader = Classic::new(kafka).settle(kafka);
    let mut follower = Classic::new(kafka);
    leader.join_with(kafka, &mut follower);

    let sync = kafka.park(&follower.sync_request(kafka, &[]), 3);
    assert_eq!(describe_classic(kafka).group_state.as_str(), "CompletingRebalance");
    assert_eq!(leader.sync(kafka, &[(&leader, &[0]), (&follower, &[1, 2])]), [0]);
    assert_eq!(assigned(kafka.answer(sync).assignment), [1, 2]);
}

#[test]
fn waiting_sync_is_sent_back_when_the_leader_leaves() {
    let kafka = &mut Broker::start();
    let mut leader = Classic::new(kafka).settle(kafka);
    let mut follower = Classic::new(kafka);
    leader.join_with(kafka, &mut follower);
    let sync = kafka.park(&follower.sync_request(kafka, &[]), 3);

    assert_eq!(leader.leave(kafka), 0);
    assert_eq!(kafka.answer(sync).error_code, REBALANCE_IN_PROGRESS);
    let alone = follower.join(kafka);
    assert_eq!((alone.generation_id, alone.leader), (3, follower.id()));
}

#[test]
fn before_version_4_a_new_member_needs_no_second_join() {
    let kafka = &mut Broker::start();
    let joined = kafka.call(&Classic::new(kafka).request, 3);
    assert_eq!((joined.error_code, joined.generation_id), (0, 1));
    assert!(joined.member_id.starts_with("test-"));
}

#[test]
fn unchanged_follower_joins_again_without_a_rebalance_but_the_leader_starts_one() {
    let kafka = &mut Broker::start();
    let mut leader = Classic::new(kafka).settle(kafka);
    let mut follower = leader.admit(kafka, Classic::new(kafka));
    assert_eq!(follower.join(kafka).generation_id, 2);
    assert_eq!(leader.heartbeat(kafka), 0);
    let _waiting = leader.start_join(kafka);
    assert_eq!(follower.heartbeat(kafka), REBALANCE_IN_PROGRESS);
}

#[test]
fn members_vote_among_the_protocols_that_all_offer() {
    let kafka = &mut Broker::start();
    let mut leader =
        Classic::new(kafka).offering(kafka, &["sticky", "roundrobin", "range"]).settle(kafka);
    assert_eq!(describe_classic(kafka).protocol_data.as_str(), "sticky");
    leader.admit(kafka, Classic::new(kafka).offering(kafka, &["range", "roundrobin"]));
    assert_eq!(describe_classic(kafka).protocol_data.as_str(), "range", "a tie");

    let stranger = Classic::new(kafka).offering(kafka, &["sticky"]);
    assert_eq!(kafka.call(&stranger.request, 9).error_code, INCONSISTENT_GROUP_PROTOCOL);
}

#[test]
fn bad_joins_get_their_own_codes() {
    let kafka = &mut Broker::start();
    let good = Classic::new(kafka).request;
    for (request, code) in [
        (good.clone().with_group_id(text("").into()), INVALID_GROUP_ID),
        (good.clone().with_session_timeout_ms(5_999), INVALID_SESSION_TIMEOUT),
        (good.clone().with_session_timeout_ms(1_800_001), INVALID_SESSION_TIMEOUT),
        (good.clone().with_member_id(text("ghost")), UNKNOWN_MEMBER_ID),
        (good.clone().with_protocol_type(text("")), INCONSISTENT_GROUP_PROTOCOL),
        (good.clone().with_protocols(Vec::new()), INCONSISTENT_GROUP_PROTOCOL),
    ] {
        let (old, new) = (kafka.call(&request, 6), kafka.call(&request, 7));
        assert_eq!((old.error_code, old.protocol_name), (code, Some(text(""))));
        assert_eq!((new.error_code, new.protocol_name, new.generation_id), (code, None, -1));
    }
}

#[test]
fn old_generation_is_refused() {
    let kafka = &mut Broker::start();
    let mut leader = Classic::new(kafka).settle(kafka);
    let stale = leader.clone();
    leader.admit(kafka, Classic::new(kafka));
    assert_eq!(stale.heartbeat(kafka), ILLEGAL_GENERATION);
    assert_eq!(kafka.call(&stale.sync_request(kafka, &[]), 4).error_code, ILLEGAL_GENERATION);
}

#[test]
fn silent_member_is_evicted_when_its_session_ends() {
    let kafka = &mut Broker::start();
    let mut leader = Classic::new(kafka).settle(kafka);
    let mut silent = Classic::new(kafka);
    silent.request.session_timeout_ms = 6_000;
    let silent = leader.admit(kafka, silent);
    kafka.pass(4_000);
    assert_eq!(leader.heartbeat(kafka), 0);
    kafka.pass(3_000);
    assert_eq!(
        (leader.heartbeat(kafka), silent.heartbeat(kafka)),
        (REBALANCE_IN_PROGRESS, UNKNOWN_MEMBER_ID)
    );
}

#[test]
fn rebalance_goes_on_without_a_member_that_does_not_join_in_time() {
    let kafka = &mut Broker::start();
    let mut hasty = Classic::new(kafka);
    hasty.request.rebalance_timeout_ms = 2_000;
    let late = hasty.clone().settle(kafka);
    let join = hasty.start_join(kafka);
    kafka.pass(3_000);
    let joined = hasty.finish_join(kafka, join);
    assert_eq!((joined.leader, joined.members.len()), (hasty.id(), 1));
    assert_eq!(late.heartbeat(kafka), UNKNOWN_MEMBER_ID);
}

#[test]
fn member_that_never_syncs_is_evicted() {
    let kafka = &mut Broker::start();
    let mut member = Classic::new(kafka);
    member.request.rebalance_timeout_ms = 1_000;
    member.join(kafka);
    kafka.pass(2_000);
    assert_eq!(member.heartbeat(kafka), UNKNOWN_MEMBER_ID);
    assert_eq!(describe_classic(kafka).group_state.as_str(), "Empty");
}

#[test]
fn restarted_static_member_keeps_its_partitions_and_fences_its_old_self() {
    let kafka = &mut Broker::start();
    let old = Classic::new(kafka).with_instance("app-1").settle(kafka);
    let mut new = Classic::new(kafka).with_instance("app-1");
    let joined = new.join(kafka);
    assert!(joined.skip_assignment && new.id().starts_with("app-1-"));
    assert_eq!((joined.generation_id, joined.leader), (1, new.id()));
    assert_eq!(new.sync(kafka, &[]), [0, 1, 2, 3]);
    assert_eq!(old.heartbeat(kafka), FENCED_INSTANCE_ID);

    let older_client = kafka.call(&Classic::new(kafka).with_instance("app-1").request, 8);
    assert_eq!((older_client.leader, older_client.members.len()), (new.id(), 0));
}

#[test]
fn leave_answers_for_each_member_and_takes_a_bare_instance_id() {
    let kafka = &mut Broker::start();
    Classic::new(kafka).with_instance("app-1").settle(kafka);
    let leavers =
        [("ghost", None), ("ghost", Some("app-1")), ("", Some("app-1"))].map(|(id, instance)| {
            MemberIdentity::default()
                .with_member_id(text(id))
                .with_group_instance_id(instance.map(text))
        });
    let request = LeaveGroupRequest::default().with_group_id(kafka.group());
    let left = kafka.call(&request.with_members(leavers.into()), 5);
    let codes: Vec<_> = left.members.iter().map(|member| member.error_code).collect();
    assert_eq!((left.error_code, codes), (0, vec![UNKNOWN_MEMBER_ID, FENCED_INSTANCE_ID, 0]));
}

#[test]
fn group_is_described_listed_and_deleted_once_empty() {
    let kafka = &mut Broker::start();
    let member = Classic::new(kafka).settle(kafka);
    let described = describe_classic(kafka);
    assert_eq!((described.group_state.as_str(), described.authorized_operations), ("Stable", 3400));
    assert_eq!(described.members[0].member_metadata, member.request.protocols[0].metadata);
    for (state, kind, listed) in
        [(" stable", "Classic", true), ("Empty", "classic", false), ("Stable", "consumer", false)]
    {
        let request = ListGroupsRequest::default()
            .with_states_filter(vec![text(state)])
            .with_types_filter(vec![text(kind)]);
        let groups = kafka.call(&request, 5).groups;
        assert_eq!(groups.iter().any(|group| group.group_id == kafka.group()), listed);
    }

    assert_eq!(delete_group(kafka), NON_EMPTY_GROUP);
    member.leave(kafka);
    assert_eq!([delete_group(kafka), delete_group(kafka)], [0, GROUP_ID_NOT_FOUND]);
    assert_eq!(describe_classic(kafka).error_code, GROUP_ID_NOT_FOUND);
    let request = DescribeGroupsRequest::default().with_groups(vec![kafka.group()]);
    let gone = kafka.call(&request, 5).groups.remove(0);
    assert_eq!((gone.error_code, gone.group_state.as_str()), (0, "Dead"));
}

#[test]
fn metadata_with_impossible_lengths_stays_opaque() {
    let kafka = &mut Broker::start();
    let mut member = Classic::new(kafka);
    member.request.protocols[0].metadata = b"\0\0\x7f\xff\xff\xff\x7f\xff"[..].into();
    assert_eq!(member.settle(kafka).heartbeat(kafka), 0);
}
