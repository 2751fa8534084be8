//! InitProducerId: taking a transactional id, or asking for a fresh epoch of one's own.

use super::{Context, EXHAUSTED_EPOCH, FencedBy, Fencing, Transaction, TxnError};
use crate::model::{Outcome, Producer, ProducerEpoch, TransactionChange, TransactionState};

impl Transaction {
    /// `expected` is the caller's own id and epoch, if it already has them (KIP-360). If a
    /// transaction is open, this begins its abort, and the caller must ask again.
    pub fn init(
        &mut self,
        timeout_ms: i32,
        expected: Option<Producer>,
        caller: FencedBy,
        context: &mut Context<'_>,
    ) -> Result<Producer, TxnError> {
        if caller != FencedBy::Command {
            self.check_replicated(context)?;
        }
        self.check_no_markers_pending()?;
        let is_new = self.producer.epoch.0 < 0;
        if let Some(expected) = expected.filter(|&expected| !is_new && !self.has_held(expected)) {
            return Err(self.fenced(expected));
        }
        if self.state == TransactionState::Ongoing {
            self.fence(caller, context)?;
            return Err(TxnError::MarkersPending(Outcome::Abort));
        }

        let before = self.producer;
        let is_stale = |expected: &Producer| !is_new && expected.epoch != before.epoch;
        let retry = expected.filter(is_stale);
        if let Some(stale) = retry.filter(|stale| Some(stale.epoch) != self.last_epoch) {
            return Err(self.fenced(stale));
        }
        context.write_log()?;
        // After the coordinator's own abort, nobody holds the current epoch.
        let already_fenced = self.state == TransactionState::CompleteAbort
            && self.fencing_of(Producer::new(before.id.0, before.epoch.0 - 1)).is_some();
        self.transition(TransactionState::Empty, context.now);
        self.timeout_ms = timeout_ms;
        self.started_at = None;
        if retry.is_none() {
            self.last_epoch = expected.map(|_| before.epoch);
            self.next_epoch(context);
        }

        let fenced = (!is_new && expected.is_none() && !already_fenced).then_some(before);
        if let Some(victim) = fenced {
            self.last_fencing = Some(Fencing { victim, at: context.now, by: caller });
        }
        self.report(context, TransactionChange::Initialized { fenced });
        Ok(self.producer)
    }

    fn has_held(&self, producer: Producer) -> bool {
        producer.id == self.producer.id
            || (Some(producer.id) == self.previous_producer_id && producer.epoch >= EXHAUSTED_EPOCH)
    }

    fn next_epoch(&mut self, context: &mut Context<'_>) {
        if self.is_exhausted() {
            self.producer =
                Producer { id: context.next_producer_id.take(), epoch: ProducerEpoch(0) };
        } else {
            self.bump_epoch();
        }
    }
}
