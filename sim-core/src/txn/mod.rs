//! The transaction coordinator: every transactional id, and its state machine.
//!
//! It only decides. Markers are a separate phase, in `cluster/markers.rs`, and until they are all
//! written the id stays in its prepare state and answers CONCURRENT_TRANSACTIONS.

mod end;
mod error;
mod init;
mod record;
mod transaction;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use error::TxnError;

pub(crate) use transaction::{Context, FencedBy, Transaction, TransactionVersion, WrittenMarker};
use transaction::{EXHAUSTED_EPOCH, Fencing};

use crate::model::{
    Name, Outcome, Producer, ProducerEpoch, Timers, Timestamp, TopicPartition, TransactionChange,
    TransactionState, ensure,
};

type Result<T, E = TxnError> = std::result::Result<T, E>;
type PendingMarkers = BTreeMap<TopicPartition, Option<WrittenMarker>>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Transactions {
    by_id: BTreeMap<Name, Transaction>,
    /// By partition of the transaction log.
    by_home: BTreeMap<i32, BTreeSet<Name>>,
    timeouts: Timers<Name, Timestamp>,
    /// Those whose markers or timeout wait for replicas, a coordinator or a release.
    blocked: BTreeSet<Name>,
}

impl Transactions {
    pub fn get(&self, id: &str) -> Option<&Transaction> {
        self.by_id.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Transaction> {
        self.by_id.values()
    }

    /// Shares the coordinator's copy of the id, if it has one.
    pub fn name(&self, id: &str) -> Name {
        self.get(id).map_or_else(|| id.into(), |transaction| transaction.id.clone())
    }

    /// Keeps the timers in step with what `decide` reports.
    fn change<T>(
        &mut self,
        cx: &mut Context,
        decide: impl FnOnce(&mut Transaction, &mut Context) -> Result<T>,
    ) -> Result<T> {
        let txn = self.by_id.get_mut(cx.id).ok_or(TxnError::UnknownId)?;
        let result = decide(txn, cx);
        match (cx.changes.last(), txn.deadline()) {
            (Some((TransactionChange::Began, ..)), Some(at)) => {
                self.timeouts.set(txn.id.clone(), at)
            }
            (Some((TransactionChange::Decided { .. }, ..)), _) => {
                self.timeouts.cancel(cx.id);
                self.blocked.remove(cx.id);
            }
            _ => {}
        }
        result
    }

    fn create_if_new(&mut self, cx: &mut Context) -> Result<()> {
        if !self.by_id.contains_key(cx.id) {
            cx.write_log()?;
            let new = Transaction::new(cx.id.into(), cx.next_producer_id.take(), cx.now);
            self.by_home.entry(cx.home).or_default().insert(new.id.clone());
            self.by_id.insert(new.id.clone(), new);
        }
        Ok(())
    }

    pub fn init(
        &mut self,
        cx: &mut Context,
        timeout_ms: i32,
        expected: Option<Producer>,
        caller: FencedBy,
    ) -> Result<Producer> {
        self.create_if_new(cx)?;
        self.change(cx, |txn, cx| txn.init(timeout_ms, expected, caller, cx))
    }

    pub fn add(&mut self, cx: &mut Context, by: Producer, ids: &[TopicPartition]) -> Result<()> {
        self.change(cx, |txn, cx| txn.add_partitions(by, ids, cx))
    }

    pub fn verify(&self, id: &str, producer: Producer, partition: &TopicPartition) -> Result<()> {
        self.get(id).ok_or(TxnError::UnknownId)?.verify_partition(producer, partition)
    }

    pub fn end(
        &mut self,
        cx: &mut Context,
        producer: Producer,
        outcome: Outcome,
        version: TransactionVersion,
    ) -> Result<Producer> {
        self.change(cx, |txn, cx| txn.end(producer, outcome, version, cx))
    }

    pub fn time_out(&mut self, cx: &mut Context) -> Result<()> {
        self.change(cx, |txn, cx| txn.fence(FencedBy::Timeout, cx))
    }

    /// The markers to send, which [`Self::markers_sent`] must get back.
    pub fn take_markers(&mut self, id: &str) -> PendingMarkers {
        self.by_id.get_mut(id).map(|txn| std::mem::take(&mut txn.partitions)).unwrap_or_default()
    }

    /// Completes the transaction if none is `left`, and returns whether it did.
    pub fn markers_sent(&mut self, cx: &mut Context, left: PendingMarkers) -> bool {
        let txn = self.by_id.get_mut(cx.id).expect("an id is kept until it has ended");
        txn.partitions = left;
        let done = txn.partitions.is_empty() && txn.complete(cx).is_ok();
        self.blocked.extend((!done).then(|| txn.id.clone()));
        done
    }

    pub fn set_epoch(&mut self, cx: &mut Context, epoch: ProducerEpoch) -> Result<()> {
        self.create_if_new(cx)?;
        self.change(cx, |txn, cx| {
            txn.producer.epoch = epoch;
            txn.report(cx, TransactionChange::Initialized { fenced: None });
            Ok(())
        })
    }

    pub fn forget(&mut self, cx: &mut Context) {
        if let Some(mut txn) = self.by_id.remove(cx.id) {
            txn.report(cx, TransactionChange::Expired);
            self.by_home.entry(cx.home).or_default().remove(cx.id);
        }
    }

    /// The transaction log has no field for the last epoch, so a new coordinator fences a producer
    /// that the old one would have let recover.
    pub fn reload(&mut self, home: i32) {
        for id in self.by_home.get(&home).into_iter().flatten() {
            let txn = self.by_id.get_mut(id).expect("forgetting an id unlists it");
            (txn.last_epoch, txn.logged_to) = Default::default();
        }
    }

    pub fn next_timeout(&self) -> Option<Timestamp> {
        self.timeouts.next_deadline()
    }

    /// The caller must time it out, or else block it.
    pub fn pop_overdue(&mut self, now: Timestamp) -> Option<Name> {
        self.timeouts.pop_due(now)
    }

    pub fn block(&mut self, id: &Name) {
        self.blocked.insert(id.clone());
    }

    pub fn is_blocked(&self, id: &str) -> bool {
        self.blocked.contains(id)
    }

    pub fn take_blocked(&mut self) -> BTreeSet<Name> {
        std::mem::take(&mut self.blocked)
    }

    pub fn check_invariants(&self, id: &str) -> Result<(), String> {
        let Some(txn @ Transaction { state, .. }) = self.get(id) else {
            return Ok(());
        };
        let (timed, ongoing) = (self.timeouts.is_set(id), *state == TransactionState::Ongoing);
        ensure!(txn.producer.epoch.0 >= 0, "{id:?} has no epoch");
        ensure!(!txn.is_idle() || txn.partitions.is_empty(), "{id:?} is {state} with partitions");
        ensure!(!timed || ongoing, "{id:?} is {state} and can still time out");
        ensure!(!ongoing || timed || self.is_blocked(id), "{id:?} will never time out");
        Ok(())
    }
}
