//! The two stories, each with every ending. The offsets are those that Kafka gives.

use std::thread;

use fencepost_tests::unique;
use kafka_protocol::ResponseError::UnstableOffsetCommit;

use crate::instance::Ending::{self, Abort, Commit};
use crate::instance::Setting;

pub fn offsets_are_atomic_and_the_zombie_is_fenced(setting: &Setting) {
    thread::scope(|scope| {
        for ending in [Commit, Abort] {
            scope.spawn(move || fencing(setting, ending));
        }
    });
}

pub fn an_open_transaction_hides_a_younger_one(setting: &Setting) {
    thread::scope(|scope| {
        for (a, b) in [(Commit, Commit), (Commit, Abort), (Abort, Commit), (Abort, Abort)] {
            scope.spawn(move || last_stable_offset(setting, a, b));
        }
    });
}

fn fencing(setting: &Setting, ending: Ending) {
    let Setting { client, observer, .. } = setting;
    let orders = &setting.create_topic("orders", 1);
    let (id, eos) = (&unique("tx-app"), &unique("eos"));
    let mut zombie = setting.open(&format!("id={id}"));
    let mut live = setting.open(&format!("id={id} group={eos} topic={orders}"));
    live.sees_nothing();

    // Two records are replicated, but not stable.
    live.begin();
    assert_eq!(live.send(orders, 0, "one"), 0);
    assert_eq!(live.send(orders, 0, "two"), 1);
    observer.expect_offsets(orders, 2, 0);
    live.sees_nothing();

    // The commit shows both, and reading them commits no offset.
    live.end(Commit);
    observer.expect_offsets(orders, 3, 3);
    live.sees(&[(0, "one"), (1, "two")]);
    assert_eq!(observer.stable_offset(eos, orders, 0), None);

    // An output record and the input's offset are hidden together.
    live.begin();
    assert_eq!(live.send(orders, 0, "output"), 3);
    live.ask("stage 0 2");
    observer.expect_offsets(orders, 4, 3);
    live.sees_nothing();
    assert_eq!(observer.offset(eos, orders, 0, false), Ok(None));
    if client.stages_at_once {
        assert_eq!(observer.offset(eos, orders, 0, true), Err(UnstableOffsetCommit));
    }

    // They appear together, or neither does.
    live.end(ending);
    observer.expect_offsets(orders, 5, 5);
    let committed = ending == Commit;
    assert_eq!(observer.stable_offset(eos, orders, 0), committed.then_some(2));

    // The zombie is stopped at its first write, and leaves no trace.
    zombie.begin();
    let refusal = zombie.try_ask(&format!("send {orders} 0 zombie")).expect_err("it is fenced");
    assert!(refusal.contains(client.fenced), "{refusal}");
    observer.expect_offsets(orders, 5, 5);
    let markers = observer.batches(orders).into_iter().filter(|batch| batch.is_marker);
    let epochs: Vec<_> = markers.map(|marker| marker.producer_epoch).collect();
    assert_eq!(epochs, if client.bumps_epoch { [2, 3] } else { [1, 1] });

    // The successor starts from the group's offset, so it redoes aborted work and no other.
    drop(live);
    let mut successor = setting.open(&format!("id={id} group={eos} topic={orders}"));
    successor.sees(match ending {
        Commit => &[(3, "output")],
        Abort => &[(0, "one"), (1, "two")],
    });
    successor.sees_nothing();
}

fn last_stable_offset(setting: &Setting, a_ending: Ending, b_ending: Ending) {
    let observer = &setting.observer;
    let orders = &setting.create_topic("orders", 1);
    let (mut a, mut b) = (setting.producer("tx-a"), setting.producer("tx-b"));
    let mut rc = setting.reader(orders);
    let mut ru = setting.uncommitted_reader(orders);

    // Each write is visible at once, but only to read_uncommitted.
    a.begin();
    assert_eq!(a.send(orders, 0, "a"), 0);
    observer.expect_offsets(orders, 1, 0);
    ru.sees(&[(0, "a")]);
    b.begin();
    assert_eq!(b.send(orders, 0, "b"), 1);
    observer.expect_offsets(orders, 2, 0);
    ru.sees(&[(1, "b")]);
    rc.sees_nothing();

    // B's ending changes nothing while A is open.
    b.end(b_ending);
    observer.expect_offsets(orders, 3, 0);
    rc.sees_nothing();

    // A's ending releases whatever was committed.
    a.end(a_ending);
    observer.expect_offsets(orders, 4, 4);
    rc.sees(match (a_ending, b_ending) {
        (Commit, Commit) => &[(0, "a"), (1, "b")],
        (Commit, Abort) => &[(0, "a")],
        (Abort, Commit) => &[(1, "b")],
        (Abort, Abort) if setting.client.sorts_aborted_list => &[],
        // The client's own bug, which Kafka exposes and so must we: it delivers an aborted record.
        (Abort, Abort) => &[(0, "a")],
    });
    rc.sees_nothing();
    ru.sees_nothing();
}
