//! Requests that wait for a partition or for time. They are data, indexed by what wakes them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::data::{ParkedFetch, ParkedProduce};
use crate::cluster::{Cluster, HostTimer};
use crate::model::{Call, CallId, TopicPartition};

#[derive(Debug, Default)]
pub(crate) struct Parking {
    parked: BTreeMap<CallId, Parked>,
    watchers: BTreeMap<TopicPartition, BTreeSet<CallId>>,
    woken: BTreeSet<CallId>,
}

#[derive(Debug)]
struct Parked {
    call: Call,
    watches: Vec<TopicPartition>,
    request: Waiting,
}

#[derive(Debug)]
pub(super) enum Waiting {
    /// For enough bytes.
    Fetch(ParkedFetch),
    /// For followers.
    Produce(ParkedProduce),
    /// To be served again from the start.
    Retry,
}

impl Parking {
    /// Something about the partition changed: its ends, its leader, or that it exists.
    pub fn notify(&mut self, partition: &TopicPartition) {
        self.woken.extend(self.watchers.get(partition).into_iter().flatten());
    }
}

impl Cluster {
    pub(super) fn park(
        &mut self,
        call: &Call,
        request: Waiting,
        watches: Vec<TopicPartition>,
        at_most: Duration,
    ) {
        for partition in &watches {
            self.parking.watchers.entry(partition.clone()).or_default().insert(call.id);
        }
        self.parking.parked.insert(call.id, Parked { call: call.clone(), watches, request });
        self.set_host_timer(HostTimer::Parked(call.id), at_most);
    }

    fn unpark(&mut self, id: CallId) -> Option<Parked> {
        let parked = self.parking.parked.remove(&id)?;
        self.host_timers.cancel(&HostTimer::Parked(id));
        for partition in &parked.watches {
            if let Some(watchers) = self.parking.watchers.get_mut(partition) {
                watchers.remove(&id);
                if watchers.is_empty() {
                    self.parking.watchers.remove(partition);
                }
            }
        }
        Some(parked)
    }

    pub(crate) fn wake_parked(&mut self) {
        while let Some(id) = self.parking.woken.pop_first() {
            let ready = match self.parking.parked.get_mut(&id) {
                Some(Parked { call, request: Waiting::Fetch(fetch), .. }) => {
                    fetch.is_ready(&self.topics, call)
                }
                Some(Parked { call, request: Waiting::Produce(produce), .. }) => {
                    produce.settle(&self.topics, call.node)
                }
                _ => false,
            };
            if ready {
                self.time_out_parked(id);
            }
        }
    }

    /// Answers with whatever there is now.
    pub(crate) fn time_out_parked(&mut self, id: CallId) {
        let Some(Parked { call, request, .. }) = self.unpark(id) else {
            return;
        };
        self.origin = Some(call.origin.clone());
        match request {
            Waiting::Fetch(fetch) => fetch.finish(self, &call),
            Waiting::Produce(produce) => produce.finish(self, &call),
            Waiting::Retry => self.resume_call(call),
        }
        self.origin = None;
    }

    /// Its connection closed. A write that was still to be retried goes ahead, as in Kafka.
    pub(crate) fn abandon_parked(&mut self, id: CallId) {
        if self
            .parking
            .parked
            .get(&id)
            .is_some_and(|parked| !matches!(parked.request, Waiting::Retry))
        {
            self.unpark(id);
        }
    }
}
