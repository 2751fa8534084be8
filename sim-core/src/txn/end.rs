//! How transactions end: by EndTxn under either protocol, or by the coordinator's own abort.

use super::{
    Context, EXHAUSTED_EPOCH, FencedBy, Fencing, Transaction, TransactionVersion, TxnError,
};
use crate::model::TransactionState::{
    CompleteAbort, CompleteCommit, Empty, Ongoing, PrepareAbort, PrepareCommit,
};
use crate::model::{EndCause, Outcome, Producer, ProducerEpoch, TransactionChange};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ending {
    Decided,
    /// The same EndTxn had already succeeded.
    Repeated,
}

impl Transaction {
    /// Returns the id and epoch for the producer's next transaction.
    pub fn end(
        &mut self,
        producer: Producer,
        outcome: Outcome,
        version: TransactionVersion,
        context: &mut Context<'_>,
    ) -> Result<Producer, TxnError> {
        self.check_replicated(context)?;
        let ending = match version {
            TransactionVersion::V1 => self.check_end_v1(producer, outcome)?,
            TransactionVersion::V2 => self.check_end_v2(producer, outcome)?,
        };
        if ending == Ending::Decided {
            context.write_log()?;
            self.prepare(outcome, EndCause::EndTxn, version, context);
        }
        Ok(self.next_producer())
    }

    /// Nothing tells one transaction's EndTxn from the next one's, so a late one ends the next.
    fn check_end_v1(&self, producer: Producer, outcome: Outcome) -> Result<Ending, TxnError> {
        self.check_producer(producer)?;
        self.check_no_markers_pending()?;
        match (self.state, outcome) {
            (Ongoing, _) => Ok(Ending::Decided),
            (CompleteCommit, Outcome::Commit) | (CompleteAbort, Outcome::Abort) => {
                Ok(Ending::Repeated)
            }
            (state, _) => Err(TxnError::InvalidState { state, outcome }),
        }
    }

    /// A retry carries the epoch from before the bump that its first try caused.
    fn check_end_v2(&self, producer: Producer, outcome: Outcome) -> Result<Ending, TxnError> {
        self.check_no_markers_pending()?;
        let retry_on_bump = producer.id == self.producer.id
            && producer.epoch.0.checked_add(1) == Some(self.producer.epoch.0);
        let retry_on_rotation = Some(producer.id) == self.previous_producer_id
            && producer.epoch == EXHAUSTED_EPOCH
            && self.producer.epoch.0 == 0;
        let is_retry = retry_on_bump || retry_on_rotation;
        match (self.state, outcome, is_retry) {
            (CompleteCommit, Outcome::Commit, true) | (CompleteAbort, Outcome::Abort, true) => {
                Ok(Ending::Repeated)
            }
            (state @ CompleteCommit, Outcome::Abort, true) => {
                Err(TxnError::InvalidState { state, outcome })
            }
            (_, _, true) => Err(self.fenced(producer)),
            // A client cannot know whether a failed write added its partition, so it may always abort.
            (Ongoing, _, false) | (_, Outcome::Abort, false) => {
                self.check_producer(producer).map(|()| Ending::Decided)
            }
            (state, Outcome::Commit, false) => {
                self.check_producer(producer).and(Err(TxnError::InvalidState { state, outcome }))
            }
        }
    }

    /// Aborts the open transaction under a higher epoch, so that its producer finds out.
    pub fn fence(&mut self, by: FencedBy, context: &mut Context<'_>) -> Result<(), TxnError> {
        context.write_log()?;
        let cause = if by == FencedBy::Timeout { EndCause::Timeout } else { EndCause::Takeover };
        self.last_fencing = Some(Fencing { victim: self.producer, at: context.now, by });
        if context.level == TransactionVersion::V1 {
            self.bump_epoch();
            self.last_epoch = None;
        }
        self.prepare(Outcome::Abort, cause, context.level, context);
        Ok(())
    }

    fn prepare(
        &mut self,
        outcome: Outcome,
        cause: EndCause,
        version: TransactionVersion,
        context: &mut Context<'_>,
    ) {
        if version == TransactionVersion::V2 {
            self.next_producer_id = self.is_exhausted().then(|| context.next_producer_id.take());
            self.last_epoch = Some(self.producer.epoch);
            self.bump_epoch();
        }
        if matches!(self.state, Empty | CompleteCommit | CompleteAbort) {
            self.started_at = Some(context.now);
        }
        self.version = version;
        let state = if outcome == Outcome::Commit { PrepareCommit } else { PrepareAbort };
        self.transition(state, context.now);
        self.report(context, TransactionChange::Decided { outcome, cause });
    }

    /// What the producer is to use for its next transaction.
    pub fn next_producer(&self) -> Producer {
        self.next_producer_id.map_or(self.producer, |id| Producer { id, epoch: ProducerEpoch(0) })
    }

    /// For when every marker is written.
    pub fn complete(&mut self, context: &mut Context<'_>) -> Result<(), TxnError> {
        context.write_log()?;
        let outcome = Outcome::of(self.state == PrepareCommit);
        let state = if outcome == Outcome::Commit { CompleteCommit } else { CompleteAbort };
        self.transition(state, context.now);
        (self.producer, self.next_producer_id) = (self.next_producer(), None);
        self.report(context, TransactionChange::Completed { outcome });
        Ok(())
    }
}
