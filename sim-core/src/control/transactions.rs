//! Commands that do to a transaction or a producer what a rival, a timeout or a week's silence would.

use super::pattern::{PartitionPattern, list, none_like, select};
use crate::cluster::{Cluster, CoordinatorKind};
use crate::model::{Name, ProducerEpoch, ProducerId, TransactionChange, TransactionState};
use crate::txn::{FencedBy, Transaction, TxnError};

/// Kafka's default `transaction.timeout.ms`, for an id that no client has initialised yet.
const DEFAULT_TIMEOUT_MS: i32 = 60_000;

const MAX_MARKER_HOLDS: usize = 256;

impl Cluster {
    /// The ids that match and are in a fitting state, if their coordinators can act.
    fn select_transactions(
        &self,
        what: &str,
        id: &str,
        fits: impl Fn(&Transaction) -> bool,
    ) -> Result<Vec<Name>, String> {
        let ids = select(
            what,
            id,
            self.transactions.values().filter(|txn| fits(txn)).map(|txn| &txn.id),
        )?;
        for id in &ids {
            self.check_loaded(CoordinatorKind::Transaction, id)
                .and_then(|()| self.check_coordinator_log(CoordinatorKind::Transaction, id))
                .map_err(|error| format!("the coordinator of {id} cannot act: {error}"))?;
        }
        Ok(ids)
    }

    pub(super) fn fence(&mut self, id: &str) -> Result<String, String> {
        let ids = self.select_transactions("transactional id", id, |_| true)?;
        for id in &ids {
            self.rivals.insert(id.clone());
            self.let_rival_try(id);
        }
        Ok(format!("fenced {}", list(&ids)))
    }

    /// Like a real rival, this one asks again after each CONCURRENT_TRANSACTIONS. Stopping at the
    /// abort would let the old holder carry on under version 2, as it may after a timeout.
    pub(crate) fn let_rival_try(&mut self, id: &Name) {
        let Some(transaction) = self.transactions.get(id).filter(|_| self.rivals.contains(id))
        else {
            return;
        };
        let taken = self.init_producer(id, transaction.timeout_ms, None, FencedBy::Command);
        if !matches!(taken, Err(TxnError::MarkersPending(_))) {
            self.rivals.remove(id);
        }
    }

    pub(super) fn expire_transaction(&mut self, id: &str) -> Result<String, String> {
        let ids = self.select_transactions("open transaction", id, |txn| {
            txn.state == TransactionState::Ongoing
        })?;
        ids.iter().for_each(|id| self.time_out_transaction(id));
        Ok(format!("timed out the transaction of {}", list(&ids)))
    }

    /// Kafka expires only idle ids. Forgetting an open transaction would leave it hanging.
    pub(super) fn expire_id(&mut self, id: &str) -> Result<String, String> {
        let ids = self.select_transactions(
            "transactional id with no open transaction",
            id,
            Transaction::is_idle,
        )?;
        ids.iter().for_each(|id| self.forget_transactional_id(id));
        Ok(format!("forgot {}", list(&ids)))
    }

    pub(super) fn set_epoch(&mut self, id: &str, epoch: i16) -> Result<String, String> {
        let existing = self.transactions.get(id);
        let lowest = existing.map_or(0, |txn| txn.producer.epoch.0);
        if !(lowest..i16::MAX).contains(&epoch) {
            return Err(format!("the epoch must be from {lowest} to {}", i16::MAX - 1));
        }
        if existing.is_some_and(|txn| !txn.is_idle()) {
            return Err(format!("{id} has a transaction in progress"));
        }
        TxnError::check_id(id).map_err(|error| error.to_string())?;
        self.find_coordinator(CoordinatorKind::Transaction, id)
            .map_err(|error| error.to_string())?;
        let transaction = self.transactions.entry(id.into()).or_insert_with(|| {
            Transaction::new(
                id.into(),
                self.ids.next_producer_id.take(),
                DEFAULT_TIMEOUT_MS,
                self.clock.now(),
            )
        });
        transaction.producer.epoch = ProducerEpoch(epoch);
        self.transaction_changed(id, TransactionChange::Initialized { fenced: None });
        Ok(format!("{id} is at epoch {epoch}"))
    }

    pub(super) fn expire_producer(
        &mut self,
        topic: &str,
        only: Option<ProducerId>,
    ) -> Result<String, String> {
        let mut idle = Vec::new();
        for id in self.select_partitions(topic)? {
            let producers = self
                .topics
                .partition(&id)
                .into_iter()
                .flat_map(|partition| partition.log.producers.iter());
            idle.extend(
                producers
                    .filter(|(_, entry)| entry.transaction_start.is_none())
                    .map(|(producer, _)| (id.clone(), producer)),
            );
        }
        let (chosen, others): (Vec<_>, Vec<_>) =
            idle.into_iter().partition(|(_, id)| only.is_none_or(|only| only == *id));
        if chosen.is_empty() {
            let asked = only.map_or("*".to_owned(), |id| id.to_string());
            let choices: Vec<_> = others.iter().map(|(_, producer)| producer).collect();
            return Err(none_like("producer with no open transaction", asked, &choices));
        }
        for (id, producer) in &chosen {
            if let Some((partition, _)) = self.topics.partition_mut(id) {
                partition.log.producers.forget(*producer);
            }
        }
        let forgotten: Vec<_> =
            chosen.iter().map(|(id, producer)| format!("producer {producer} on {id}")).collect();
        Ok(format!("forgot {}", list(&forgotten)))
    }

    pub(super) fn hold_markers(&mut self, topic: Option<&str>) -> Result<String, String> {
        if let Some(topic) =
            topic.filter(|topic| !topic.contains('*') && CoordinatorKind::of_topic(topic).is_none())
        {
            self.select_partitions(topic)?;
        }
        let hold = PartitionPattern::parse(topic.unwrap_or("*"))?;
        if !self.marker_holds.contains(&hold) {
            if self.marker_holds.len() >= MAX_MARKER_HOLDS {
                return Err(format!(
                    "there are already {MAX_MARKER_HOLDS} marker holds, which is the limit"
                ));
            }
            self.marker_holds.push(hold);
        }
        Ok(format!("holding markers for {}", topic.unwrap_or("every partition")))
    }

    pub(super) fn release_markers(&mut self) -> String {
        self.marker_holds.clear();
        self.retry_blocked_transactions();
        "released the markers".to_owned()
    }
}
