//! The transaction coordinator's decisions, with the timers and events that follow from them.

use super::{Cluster, ClusterTimer, CoordinatorKind, HostTimer};
use crate::model::{
    EndCause, EventKind, Name, Outcome, Producer, TopicPartition, TransactionChange,
};
use crate::txn::{Context, Ending, FencedBy, Init, Transaction, TransactionVersion, TxnError};

impl Cluster {
    fn decide<T>(
        &mut self,
        id: &str,
        decision: impl FnOnce(&mut Transaction, &mut Context<'_>) -> Result<T, TxnError>,
    ) -> Result<T, TxnError> {
        let mut context = Context {
            now: self.clock.now(),
            level: TransactionVersion::of_request(self.settings.transaction_version, 2),
            log: self.check_coordinator_log(CoordinatorKind::Transaction, id),
            next_producer_id: &mut self.ids.next_producer_id,
        };
        decision(self.transactions.get_mut(id).ok_or(TxnError::UnknownId)?, &mut context)
    }

    /// Shares the coordinator's copy of the id, if it has one.
    pub(crate) fn transactional_name(&self, id: &str) -> Name {
        self.transactions.get(id).map_or_else(|| id.into(), |transaction| transaction.id.clone())
    }

    pub(crate) fn transaction_changed(&mut self, id: &str, change: TransactionChange) {
        let Some(transaction) = self.transactions.get(id) else {
            return;
        };
        let (id, deadline, state) =
            (transaction.id.clone(), transaction.deadline(), transaction.view());
        match (&change, deadline) {
            (TransactionChange::Began, Some(deadline)) => {
                self.timers.set(ClusterTimer::TransactionTimeout(id), deadline);
            }
            (TransactionChange::Decided { .. }, _) => {
                self.timers.cancel(&ClusterTimer::TransactionTimeout(id.clone()));
                self.blocked_transactions.remove(&id);
                self.set_host_timer(HostTimer::Markers(id), self.config.marker_delay);
            }
            _ => {}
        }
        self.emit(EventKind::Transaction { change, state });
    }

    /// If a transaction is open, this begins its abort and fails with `MarkersPending`.
    pub(crate) fn init_producer(
        &mut self,
        id: &str,
        timeout_ms: i32,
        expected: Option<Producer>,
        caller: FencedBy,
    ) -> Result<Producer, TxnError> {
        if !self.transactions.contains_key(id) {
            self.check_coordinator_log(CoordinatorKind::Transaction, id)?;
            let producer_id = self.ids.next_producer_id.take();
            let transaction =
                Transaction::new(id.into(), producer_id, timeout_ms, self.clock.now());
            self.transactions.insert(transaction.id.clone(), transaction);
        }
        let (init, producer) = self.decide(id, |transaction, context| {
            Ok((transaction.init(timeout_ms, expected, caller, context)?, transaction.producer))
        })?;
        match init {
            Init::Ready { fenced } => {
                self.transaction_changed(id, TransactionChange::Initialized { fenced });
                Ok(producer)
            }
            Init::Aborting => {
                self.coordinator_aborted(id, EndCause::Takeover);
                Err(TxnError::MarkersPending(Outcome::Abort))
            }
        }
    }

    pub(crate) fn add_to_transaction(
        &mut self,
        id: &str,
        producer: Producer,
        partitions: &[TopicPartition],
    ) -> Result<(), TxnError> {
        let change =
            self.decide(id, |txn, context| txn.add_partitions(producer, partitions, context))?;
        if let Some(change) = change {
            self.transaction_changed(id, change);
        }
        Ok(())
    }

    pub(crate) fn verify_in_transaction(
        &self,
        id: &str,
        producer: Producer,
        partition: &TopicPartition,
    ) -> Result<(), TxnError> {
        self.transactions.get(id).ok_or(TxnError::UnknownId)?.verify_partition(producer, partition)
    }

    /// Returns the id and epoch for the producer's next transaction.
    pub(crate) fn end_transaction(
        &mut self,
        id: &str,
        producer: Producer,
        outcome: Outcome,
        version: TransactionVersion,
    ) -> Result<Producer, TxnError> {
        let (ending, next) = self.decide(id, |transaction, context| {
            Ok((transaction.end(producer, outcome, version, context)?, transaction.next_producer()))
        })?;
        if ending == Ending::Decided {
            self.transaction_changed(
                id,
                TransactionChange::Decided { outcome, cause: EndCause::EndTxn },
            );
        }
        Ok(next)
    }

    /// Without a working coordinator, the timeout waits for one.
    pub(crate) fn time_out_transaction(&mut self, id: &Name) {
        let aborted = self.check_loaded(CoordinatorKind::Transaction, id).is_ok()
            && self.decide(id, |txn, context| txn.fence(FencedBy::Timeout, context)).is_ok();
        if aborted {
            self.coordinator_aborted(id, EndCause::Timeout);
        } else {
            self.blocked_transactions.insert(id.clone());
        }
    }

    fn coordinator_aborted(&mut self, id: &str, cause: EndCause) {
        self.transaction_changed(id, TransactionChange::Decided { outcome: Outcome::Abort, cause });
    }

    pub(super) fn expire_transactional_ids(&mut self) {
        let cutoff = self.clock.now() - self.settings.transactional_id_expiration;
        let expired =
            self.transactions.values().filter(|txn| txn.is_idle() && txn.updated_at <= cutoff);
        for id in expired.map(|txn| txn.id.clone()).collect::<Vec<_>>() {
            self.forget_transactional_id(&id);
        }
    }

    pub(crate) fn forget_transactional_id(&mut self, id: &str) {
        self.transaction_changed(id, TransactionChange::Expired);
        self.transactions.remove(id);
    }
}
