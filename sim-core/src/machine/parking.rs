//! Requests that wait for a partition or for time. They are data, indexed by what wakes them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Machine, Timer};
use crate::api::{Wait, Waiting};
use crate::model::{Call, CallId, TopicPartition};

#[derive(Clone, Debug, Default)]
pub(super) struct Parking {
    parked: BTreeMap<CallId, (Call, Wait)>,
    watchers: BTreeMap<TopicPartition, BTreeSet<CallId>>,
    woken: BTreeSet<CallId>,
}

impl Parking {
    pub fn notify(&mut self, partition: &TopicPartition) {
        self.woken.extend(self.watchers.get(partition).into_iter().flatten());
    }
}

impl Machine {
    pub(super) fn park(&mut self, call: &Call, wait: Wait) {
        if wait.at_most.is_zero() {
            return self.finish(call, wait.waiting);
        }
        for partition in &wait.watches {
            self.parking.watchers.entry(partition.clone()).or_default().insert(call.id);
        }
        self.set_timer(Timer::Parked(call.id), wait.at_most);
        self.parking.parked.insert(call.id, (call.clone(), wait));
    }

    fn unpark(&mut self, id: CallId) -> Option<(Call, Waiting)> {
        let (call, wait) = self.parking.parked.remove(&id)?;
        self.timers.cancel(&Timer::Parked(id));
        for partition in &wait.watches {
            if let Some(watchers) = self.parking.watchers.get_mut(partition) {
                watchers.remove(&id);
                if watchers.is_empty() {
                    self.parking.watchers.remove(partition);
                }
            }
        }
        Some((call, wait.waiting))
    }

    /// Looks at one request whose partition changed, and returns whether there was one.
    pub(super) fn wake_one(&mut self) -> bool {
        let Some(id) = self.parking.woken.pop_first() else {
            return false;
        };
        let parked = self.parking.parked.get_mut(&id);
        if parked.is_some_and(|(call, wait)| wait.waiting.is_over(&self.cluster, call)) {
            self.finish_parked(id);
        }
        true
    }

    pub(super) fn finish_parked(&mut self, id: CallId) {
        if let Some((call, waiting)) = self.unpark(id) {
            self.finish(&call, waiting);
        }
    }

    fn finish(&mut self, call: &Call, waiting: Waiting) {
        self.cluster.set_origin(Some(call));
        match waiting.finish(&mut self.cluster, call) {
            Some(progress) => self.proceed(call, progress),
            None => self.serve(call),
        }
    }

    /// Its connection closed. A write that was still to be retried goes ahead, as in Kafka.
    pub(super) fn abandon_parked(&mut self, id: CallId) {
        let parked = self.parking.parked.get(&id);
        if parked.is_some_and(|(_, wait)| !matches!(wait.waiting, Waiting::Retry)) {
            self.unpark(id);
        }
    }
}
