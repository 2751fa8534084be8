//! Each kind of fault, set off with `fencepost ctl` while a real client is at work.

use std::thread;

use fencepost_tests::{fencepost, run, wait_until};
use serde_json::Value;

use crate::instance::Ending::{Abort, Commit};
use crate::instance::{Instance, Setting};

#[track_caller]
pub fn ctl(setting: &Setting, verb: &str) -> String {
    run(fencepost().args(["ctl", "--control", setting.control()]).args(verb.split(' '))).success()
}

fn state(setting: &Setting) -> Value {
    serde_json::from_str(&ctl(setting, "--json state")).unwrap()
}

fn commit_one(producer: &mut Instance, topic: &str, value: &str) {
    producer.begin();
    producer.send(topic, 0, value);
    producer.end(Commit);
}

/// A read_committed consumer gets these values and no others.
#[track_caller]
fn assert_committed(setting: &Setting, topic: &str, values: &[&str]) {
    commit_one(&mut setting.producer("last"), topic, "end");
    let records = setting
        .reader(topic)
        .poll_until(|records| records.last().is_some_and(|last| last.value == "end"));
    let seen: Vec<_> = records.iter().map(|record| &*record.value).collect();
    assert_eq!(seen, [values, &["end"]].concat());
}

pub fn retries_hide_errors_delays_and_lost_messages(setting: &Setting) {
    let topic = setting.create_topic("retried", 1);
    let mut producer = setting.open("id=retrier");
    let rules = [
        ("lost-commit-reply", "--api EndTxn --after --disconnect"),
        ("lost-commit", "--api EndTxn --disconnect"),
        ("lost-write-reply", "--api Produce --after --disconnect"),
        ("write-timed-out", "--api Produce --after --error REQUEST_TIMED_OUT"),
        ("no-replicas", "--api Produce --error NOT_ENOUGH_REPLICAS --times 2"),
        ("no-coordinator", "--api EndTxn --error NOT_COORDINATOR"),
        ("slow", "--api EndTxn --delay 200ms"),
    ];
    for (name, rule) in rules {
        ctl(setting, &format!("fault add {name} --transactional-id retr* {rule}"));
        commit_one(&mut producer, &topic, name);
        ctl(setting, &format!("fault wait {name} --timeout 0s"));
    }
    assert_committed(setting, &topic, &rules.map(|(name, _)| name));
}

pub fn a_held_or_unanswered_commit_ends_when_it_is_let_go(setting: &Setting) {
    let topic = setting.create_topic("held", 1);
    let mut producer = setting.open("id=waiter");
    ctl(setting, "move-coordinator --transactional-id waiter 2");
    for (action, remedy) in [("hold", "fault release hold"), ("silence", "stop 2")] {
        ctl(setting, &format!("fault add {action} --api EndTxn --{action}"));
        thread::scope(|scope| {
            scope.spawn(|| commit_one(&mut producer, &topic, action));
            ctl(setting, &format!("fault wait {action} --timeout 3m"));
            assert_eq!(state(setting)["transactions"][0]["state"], "Ongoing");
            ctl(setting, remedy);
        });
    }
    assert_committed(setting, &topic, &["hold", "silence"]);
}

pub fn a_fenced_or_timed_out_transaction_cannot_commit(setting: &Setting) {
    let topic = setting.create_topic("ended", 1);
    for verb in ["fence victim", "expire-transaction victim", "clock advance 2m"] {
        let mut producer = setting.open("id=victim");
        producer.begin();
        producer.send(&topic, 0, "doomed");
        ctl(setting, verb);
        let error = producer.try_ask("commit").unwrap_err().to_lowercase();
        assert!(error.contains("fenced"), "{verb}: {error}");
    }

    let mut producer = setting.open("id=victim");
    ctl(setting, "expire-id victim");
    producer.begin();
    producer
        .try_ask(&format!("send {topic} 0 forgotten"))
        .and_then(|_| producer.try_ask("commit"))
        .unwrap_err();
    assert!(ctl(setting, "explain").contains("INVALID_PRODUCER_ID_MAPPING"));
    assert_committed(setting, &topic, &[]);
}

pub fn a_transaction_outlives_leaders_coordinators_and_its_epochs(setting: &Setting) {
    let topic = setting.create_topic("moved", 1);
    ctl(setting, "set-epoch survivor 32764");
    let mut producer = setting.open("id=survivor");
    let upheavals = [
        format!("move-leader {topic}:0 3"),
        "move-coordinator --transactional-id survivor 3 --loading 300ms".into(),
        "stop 3".into(),
        "start 3".into(),
    ];
    for verb in &upheavals {
        producer.begin();
        producer.send(&topic, 0, "before");
        ctl(setting, verb);
        producer.send(&topic, 0, "after");
        producer.end(Commit);
    }
    assert_committed(setting, &topic, &["before", "after"].repeat(upheavals.len()));
}

pub fn held_markers_and_a_stalled_follower_keep_records_hidden(setting: &Setting) {
    let topic = setting.create_topic("hidden", 1);
    let (mut producer, mut reader) = (setting.producer("writer"), setting.reader(&topic));
    ctl(setting, &format!("hold-markers {topic}"));
    commit_one(&mut producer, &topic, "decided");
    reader.sees_nothing();
    ctl(setting, "release-markers");
    reader.sees(&[(0, "decided")]);

    let follower = &state(setting)["partitions"][0]["replicas"][1];
    ctl(setting, &format!("stall {follower}"));
    thread::scope(|scope| {
        let commit = scope.spawn(|| commit_one(&mut producer, &topic, "replicated"));
        // First the coordinator waits for the follower, and then the write does.
        wait_until("the commit", || {
            if ctl(setting, "explain").contains("is stalled") {
                ctl(setting, "clock advance 5s");
            }
            commit.is_finished()
        });
    });
    reader.sees(&[(2, "replicated")]);
    assert_eq!(state(setting)["partitions"][0]["isr"].as_array().unwrap().len(), 2);
}

pub fn a_transaction_waits_out_a_crashed_leader(setting: &Setting) {
    let topic = setting.create_topic("crash", 1);
    let mut producer = setting.open("id=patient timeout=900000");
    commit_one(&mut producer, &topic, "before");
    let leader = &state(setting)["partitions"][0]["leader"];
    ctl(setting, &format!("crash {leader}"));
    commit_one(&mut producer, &topic, "after");
    assert_ne!(&state(setting)["partitions"][0]["leader"], leader);
    ctl(setting, &format!("start {leader}"));
    assert_committed(setting, &topic, &["before", "after"]);
}

pub fn an_evicted_member_cannot_commit_offsets(setting: &Setting) {
    let topic = setting.create_topic("input", 1);
    commit_one(&mut setting.producer("feeder"), &topic, "work");
    let mut worker = setting.open(&format!("id=worker group=workers topic={topic}"));
    worker.sees(&[(0, "work")]);
    let generation = || state(setting)["groups"][0]["generation"].as_i64().unwrap();
    let before = generation();
    ctl(setting, "clock advance 1h");
    assert_eq!(generation(), before, "a jump evicts nobody");

    ctl(setting, "rebalance workers");
    wait_until("a new generation", || {
        worker.poll();
        generation() > before && worker.assigned() > 0
    });
    ctl(setting, "fault add offsets --api TxnOffsetCommit --hold");
    worker.begin();
    thread::scope(|scope| {
        scope.spawn(|| worker.try_ask("stage 0 1").unwrap_err());
        ctl(setting, "fault wait offsets --timeout 3m");
        ctl(setting, "evict workers");
        ctl(setting, "fault release offsets");
    });
    worker.end(Abort);
    assert_eq!(setting.observer.stable_offset("workers", &topic, 0), None);
}

pub fn an_unclean_election_loses_a_commit(setting: &Setting) {
    let topic = setting.create_topic("unclean", 1);
    let mut producer = setting.producer("writer");
    commit_one(&mut producer, &topic, "kept");
    ctl(setting, "stop 2");
    commit_one(&mut producer, &topic, "lost");
    for verb in ["stall 2", "start 2", &format!("move-leader {topic}:0 2 --unclean"), "resume 2"] {
        ctl(setting, verb);
    }
    assert_committed(setting, &topic, &["kept"]);
}
