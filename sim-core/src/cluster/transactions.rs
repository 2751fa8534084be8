//! The transaction coordinator's place in the cluster, and what follows from its decisions.

use super::{Cluster, uphold};
use crate::model::records::Draft;
use crate::model::{
    CoordinatorKind, EventKind, Name, Producer, TopicPartition, TransactionChange, millis,
};
use crate::txn::{Context, FencedBy, TransactionVersion, Transactions, TxnError};

impl Cluster {
    /// Lets the coordinator of `id` decide, then logs and reports the changes, and starts the markers.
    pub fn with_transaction<T>(
        &mut self,
        id: &str,
        decide: impl FnOnce(&mut Transactions, &mut Context) -> T,
    ) -> T {
        let home = self.coordinator_partition(CoordinatorKind::Transaction, id);
        let log = self.topics.partition(&home).map(|partition| &partition.log);
        let mut cx = Context {
            id,
            now: self.clock.now(),
            level: TransactionVersion::of_request(self.settings.transaction_version, 2),
            log: self.check_writable_log(&home),
            home: home.partition,
            unreplicated: log.map(|log| log.high_watermark()..log.end()).unwrap_or_default(),
            next_producer_id: &mut self.ids.next_producer_id,
            changes: Vec::new(),
        };
        let result = decide(&mut self.transactions, &mut cx);
        for (change, state, record) in cx.changes {
            uphold(self.transactions.check_invariants(id));
            let draft = Draft::of_state(vec![record], None, self.clock.now());
            self.write_state(&home, draft, millis(state.timeout_ms));
            if matches!(change, TransactionChange::Decided { .. }) {
                self.delay_markers(state.transactional_id.clone());
            }
            self.emit(EventKind::Transaction { change, state });
        }
        result
    }

    pub fn add_to_transaction(
        &mut self,
        id: &str,
        producer: Producer,
        partitions: &[TopicPartition],
    ) -> Result<(), TxnError> {
        self.hurry_markers(id, producer);
        self.with_transaction(id, |all, cx| all.add(cx, producer, partitions))
    }

    /// Without a working coordinator, the timeout waits for one.
    pub fn time_out_transaction(&mut self, id: &Name) {
        let aborted = self.check_loaded(CoordinatorKind::Transaction, id).is_ok()
            && self.with_transaction(id, |all, cx| all.time_out(cx)).is_ok();
        if !aborted {
            self.transactions.block(id);
        }
    }

    /// Like a real rival, this one asks again after each CONCURRENT_TRANSACTIONS. Stopping at the
    /// abort would let the old holder carry on under version 2, as it may after a timeout.
    pub fn send_rival(&mut self, id: &Name) {
        let Some(timeout_ms) = self.transactions.get(id).map(|txn| txn.timeout_ms) else {
            return;
        };
        let taken =
            self.with_transaction(id, |all, cx| all.init(cx, timeout_ms, None, FencedBy::Command));
        if matches!(taken, Err(TxnError::MarkersPending(_))) {
            self.rivals.insert(id.clone());
        }
    }

    pub(super) fn expire_transactional_ids(&mut self) {
        let cutoff = self.clock.now() - self.settings.transactional_id_expiration;
        let expired =
            self.transactions.iter().filter(|txn| txn.is_idle() && txn.updated_at <= cutoff);
        for id in expired.map(|txn| txn.id.clone()).collect::<Vec<_>>() {
            self.with_transaction(&id, |all, cx| all.forget(cx));
        }
    }
}
