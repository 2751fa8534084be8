//! The transaction coordinator: every transactional id, and its state machine.
//!
//! It only decides. Markers are a separate phase, in `cluster/markers.rs`, and until they are all
//! written the id stays in its prepare state and answers CONCURRENT_TRANSACTIONS.

mod end;
mod error;
mod init;
mod transaction;

use std::collections::{BTreeMap, BTreeSet};

use end::Ending;
pub(crate) use error::TxnError;
use init::Init;
pub(crate) use transaction::{Context, FencedBy, Transaction, TransactionVersion, WrittenMarker};
use transaction::{EXHAUSTED_EPOCH, Fencing};

use crate::model::{
    EndCause, Name, Outcome, Producer, ProducerEpoch, Timers, Timestamp, TopicPartition,
    TransactionChange, TransactionState, ensure,
};

/// Kafka's default `transaction.timeout.ms`, for an id that no client has initialised yet.
const DEFAULT_TIMEOUT_MS: i32 = 60_000;

pub(crate) type PendingMarkers = BTreeMap<TopicPartition, Option<WrittenMarker>>;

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

    fn known(&mut self, id: &str) -> Result<&mut Transaction, TxnError> {
        self.by_id.get_mut(id).ok_or(TxnError::UnknownId)
    }

    fn known_or_new(&mut self, id: &str, cx: &mut Context) -> Result<&mut Transaction, TxnError> {
        if !self.by_id.contains_key(id) {
            cx.write_log()?;
            let new =
                Transaction::new(id.into(), cx.next_producer_id.take(), DEFAULT_TIMEOUT_MS, cx.now);
            self.by_home.entry(cx.home).or_default().insert(new.id.clone());
            self.by_id.insert(new.id.clone(), new);
        }
        self.known(id)
    }

    /// If a transaction is open, this begins its abort and fails with `MarkersPending`.
    pub fn init(
        &mut self,
        cx: &mut Context,
        id: &str,
        timeout_ms: i32,
        expected: Option<Producer>,
        caller: FencedBy,
    ) -> Result<Producer, TxnError> {
        let transaction = self.known_or_new(id, cx)?;
        match transaction.init(timeout_ms, expected, caller, cx)? {
            Init::Ready { fenced } => {
                let producer = transaction.producer;
                self.changed(cx, id, TransactionChange::Initialized { fenced });
                Ok(producer)
            }
            Init::Aborting => {
                self.decided(cx, id, Outcome::Abort, EndCause::Takeover);
                Err(TxnError::MarkersPending(Outcome::Abort))
            }
        }
    }

    pub fn add_partitions(
        &mut self,
        cx: &mut Context,
        id: &str,
        producer: Producer,
        partitions: &[TopicPartition],
    ) -> Result<(), TxnError> {
        let transaction = self.known(id)?;
        let Some(change) = transaction.add_partitions(producer, partitions, cx)? else {
            return Ok(());
        };
        if let (TransactionChange::Began, Some(deadline)) = (&change, transaction.deadline()) {
            let id = transaction.id.clone();
            self.timeouts.set(id, deadline);
        }
        self.changed(cx, id, change);
        Ok(())
    }

    pub fn verify(
        &self,
        id: &str,
        producer: Producer,
        partition: &TopicPartition,
    ) -> Result<(), TxnError> {
        self.get(id).ok_or(TxnError::UnknownId)?.verify_partition(producer, partition)
    }

    /// Returns the id and epoch for the producer's next transaction.
    pub fn end(
        &mut self,
        cx: &mut Context,
        id: &str,
        producer: Producer,
        outcome: Outcome,
        version: TransactionVersion,
    ) -> Result<Producer, TxnError> {
        let transaction = self.known(id)?;
        let ending = transaction.end(producer, outcome, version, cx)?;
        let next = transaction.next_producer();
        if ending == Ending::Decided {
            self.decided(cx, id, outcome, EndCause::EndTxn);
        }
        Ok(next)
    }

    pub fn time_out(&mut self, cx: &mut Context, id: &str) -> Result<(), TxnError> {
        self.known(id)?.fence(FencedBy::Timeout, cx)?;
        self.decided(cx, id, Outcome::Abort, EndCause::Timeout);
        Ok(())
    }

    /// The markers to send, which [`Self::markers_sent`] must get back.
    pub fn take_markers(&mut self, id: &str) -> PendingMarkers {
        self.known(id).map(|txn| std::mem::take(&mut txn.partitions)).unwrap_or_default()
    }

    /// Completes the transaction if none is `left`, and returns whether it did.
    pub fn markers_sent(&mut self, cx: &mut Context, id: &Name, left: PendingMarkers) -> bool {
        let Ok(transaction) = self.known(id) else {
            return false;
        };
        let done = left.is_empty() && cx.write_log().is_ok();
        transaction.partitions = left;
        if let Some(outcome) = transaction.decision().filter(|_| done) {
            transaction.complete(outcome, cx.now);
            self.changed(cx, id, TransactionChange::Completed { outcome });
        } else {
            self.block(id);
        }
        done
    }

    pub fn set_epoch(
        &mut self,
        cx: &mut Context,
        id: &str,
        epoch: ProducerEpoch,
    ) -> Result<(), TxnError> {
        self.known_or_new(id, cx)?.producer.epoch = epoch;
        self.changed(cx, id, TransactionChange::Initialized { fenced: None });
        Ok(())
    }

    pub fn forget(&mut self, cx: &mut Context, id: &str) {
        self.changed(cx, id, TransactionChange::Expired);
        self.by_id.remove(id);
        self.by_home.entry(cx.home).or_default().remove(id);
    }

    /// The transaction log has no field for the last epoch, so a new coordinator fences a producer
    /// that the old one would have let recover.
    pub fn reload(&mut self, home: i32) {
        for id in self.by_home.get(&home).into_iter().flatten() {
            self.by_id.get_mut(id).expect("forgetting an id unlists it").last_epoch = None;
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

    fn decided(&mut self, cx: &mut Context, id: &str, outcome: Outcome, cause: EndCause) {
        self.timeouts.cancel(id);
        self.blocked.remove(id);
        self.changed(cx, id, TransactionChange::Decided { outcome, cause });
    }

    fn changed(&self, cx: &mut Context, id: &str, change: TransactionChange) {
        cx.changes.extend(self.get(id).map(|transaction| (change, transaction.view())));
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
