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

fn keep_on(thread: Pid, core: usize) {
    let mut set = CpuSet::new();
    set.set(core).unwrap();
    sched_setaffinity(thread, &set).unwrap();
}

fn threads(broker: &Broker) -> impl Iterator<Item = Pid> {
    let threads = fs::read_dir(format!("/proc/{}/task", broker.process.id())).unwrap();
    let ids = threads.map(|thread| thread.unwrap().file_name().to_str().unwrap().parse().unwrap());
    ids.map(Pid::from_raw)
}

/// Each set of cores that some thread of the broker has.
fn affinities(broker: &Broker) -> BTreeSet<Vec<usize>> {
    threads(broker).map(cores_of).collect()
}

fn chat(broker: &Broker) {
    let mut connection = broker.connect();
    (0..100).for_each(|_| drop(connection.call(0, &ApiVersionsRequest::default()).unwrap()));
}

fn lead_to(core: usize, broker: &Broker) {
    keep_on(THIS_THREAD, core);
    wait_until("the cluster to follow", || {
        chat(broker);
        affinities(broker).contains(&vec![core])
    });
}

#[test]
fn cluster_follows_a_waiting_client_and_then_has_all_its_cores_again() {
    let cores = need!(virtual_cores());
    let broker = &Broker::start(&[]);
    lead_to(cores[0], broker);
    lead_to(cores[1], broker);
    wait_until("the cluster to let go", || affinities(broker) == [cores.clone()].into());
}

#[test]
fn cluster_stays_on_the_cores_that_it_is_given() {
    let cores = need!(virtual_cores());
    let broker = &Broker::start(&[]);
    lead_to(cores[1], broker);
    threads(broker).for_each(|thread| keep_on(thread, cores[0]));
    for _ in 0..20 {
        chat(broker);
        assert_eq!(affinities(broker), [vec![cores[0]]].into());
    }
}
