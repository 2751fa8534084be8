//! The cluster's thread joins a client that waits for each reply, and is not left there.

use std::collections::BTreeSet;
use std::fs;

use fencepost_tests::{Missing, need, wait_until};
use kafka_protocol::messages::ApiVersionsRequest;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

use crate::Broker;

const THIS_THREAD: Pid = Pid::from_raw(0);

fn cores_of(thread: Pid) -> Vec<usize> {
    let set = sched_getaffinity(thread).unwrap();
    (0..CpuSet::count()).filter(|&core| set.is_set(core).unwrap()).collect()
}

fn virtual_cores() -> Result<Vec<usize>, Missing> {
    let is_virtual = fs::read_to_string("/proc/cpuinfo").unwrap().contains(" hypervisor");
    let cores = cores_of(THIS_THREAD);
    if is_virtual && cores.len() > 1 { Ok(cores) } else { Err(Missing::VirtualCores) }
}

fn move_to(core: usize) {
    let mut set = CpuSet::new();
    set.set(core).unwrap();
    sched_setaffinity(THIS_THREAD, &set).unwrap();
}

/// Each set of cores that some thread of the broker has.
fn affinities(broker: &Broker) -> BTreeSet<Vec<usize>> {
    let threads = fs::read_dir(format!("/proc/{}/task", broker.process.id())).unwrap();
    let ids = threads.map(|thread| thread.unwrap().file_name().to_str().unwrap().parse().unwrap());
    ids.map(|id| cores_of(Pid::from_raw(id))).collect()
}

fn chat(broker: &Broker) {
    let mut connection = broker.connect();
    (0..100).for_each(|_| drop(connection.call(0, &ApiVersionsRequest::default()).unwrap()));
}

#[test]
fn cluster_follows_a_waiting_client_and_then_has_all_its_cores_again() {
    let cores = need!(virtual_cores());
    let broker = &Broker::start(&[]);
    for &core in &cores[..2] {
        move_to(core);
        wait_until("the cluster to follow", || {
            chat(broker);
            affinities(broker) == [cores.clone(), vec![core]].into()
        });
    }
    wait_until("the cluster to let go", || affinities(broker) == [cores.clone()].into());
}

#[test]
fn cluster_stays_on_the_cores_that_it_was_given() {
    let cores = need!(virtual_cores());
    move_to(cores[0]);
    let broker = &Broker::start(&[]);
    move_to(cores[1]);
    for _ in 0..20 {
        chat(broker);
        assert_eq!(affinities(broker), [vec![cores[0]]].into());
    }
}
