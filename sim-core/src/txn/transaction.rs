//! One transactional id, and the checks that every request for it passes.

use std::collections::BTreeMap;
use std::ops::Range;

use super::TxnError;
use crate::model::records::StateRecord;
use crate::model::{
    CoordinatorError, Name, Offset, Outcome, Producer, ProducerEpoch, ProducerId, Timestamp,
    TopicPartition, TransactionChange, TransactionState, TransactionView, millis,
};

/// Kafka's default `transaction.timeout.ms`, for an id that no client has initialised yet.
const DEFAULT_TIMEOUT_MS: i32 = 60_000;
/// The last epoch is kept back, so that the coordinator can always abort with a higher one.
pub(super) const EXHAUSTED_EPOCH: ProducerEpoch = ProducerEpoch(i16::MAX - 1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TransactionVersion {
    /// Clients add partitions themselves, and keep their epoch between transactions.
    V1,
    /// Writes add their partition, and every ending raises the epoch (KIP-890).
    V2,
}

impl TransactionVersion {
    /// The request's version picks the protocol; the cluster's feature level does not.
    pub fn of_request(version: i16, first_with_epoch_bump: i16) -> Self {
        if version >= first_with_epoch_bump { Self::V2 } else { Self::V1 }
    }
}

/// What a decision needs from the rest of the cluster.
pub(crate) struct Context<'a> {
    /// The transactional id that it is about.
    pub id: &'a str,
    pub now: Timestamp,
    /// The finalized feature, which governs the aborts that the coordinator itself begins.
    pub level: TransactionVersion,
    /// Whether the id's partition of the transaction log can be written.
    pub log: Result<(), CoordinatorError>,
    /// Which partition that is.
    pub home: i32,
    /// Its offsets that are not replicated: from the high watermark to the log end.
    pub unreplicated: Range<Offset>,
    pub next_producer_id: &'a mut ProducerId,
    /// What the decision changed, in order, for the cluster to act on.
    pub changes: Vec<(TransactionChange, TransactionView, StateRecord)>,
}

impl Context<'_> {
    /// A command cannot come again later, so it does not wait for the last change to be replicated.
    pub fn for_command(&mut self) -> &mut Self {
        self.unreplicated.start = self.unreplicated.end;
        self
    }

    /// Every change is written to the transaction log first, after all other checks.
    pub(super) fn write_log(&self) -> Result<(), TxnError> {
        Ok(self.log.clone()?)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Transaction {
    pub id: Name,
    pub producer: Producer,
    /// Before the last transition, by which a retry is recognised after the id was rotated.
    pub(super) previous_producer_id: Option<ProducerId>,
    /// Takes over once the markers of an exhausted epoch are written.
    pub(super) next_producer_id: Option<ProducerId>,
    /// Before the last bump that the producer itself could have asked for.
    pub(super) last_epoch: Option<ProducerEpoch>,
    pub timeout_ms: i32,
    pub state: TransactionState,
    /// With the marker that is written there and not yet replicated, if any.
    pub partitions: BTreeMap<TopicPartition, Option<WrittenMarker>>,
    pub started_at: Option<Timestamp>,
    pub updated_at: Timestamp,
    /// Of the last ending.
    pub version: TransactionVersion,
    pub last_fencing: Option<Fencing>,
    /// Just past its last record in the transaction log.
    pub logged_to: Offset,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct WrittenMarker {
    pub leader_epoch: i32,
    pub offset: Offset,
}

/// How a producer lost the id, kept to tell it so when it comes back.
#[derive(Clone, Debug)]
pub(crate) struct Fencing {
    pub victim: Producer,
    pub at: Timestamp,
    pub by: FencedBy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FencedBy {
    Client(Name),
    Timeout,
    Command,
}

impl Transaction {
    /// Its epoch is -1 until InitProducerId has succeeded.
    pub fn new(id: Name, producer_id: ProducerId, now: Timestamp) -> Self {
        Self {
            id,
            producer: Producer::new(producer_id.0, -1),
            previous_producer_id: None,
            next_producer_id: None,
            last_epoch: None,
            timeout_ms: DEFAULT_TIMEOUT_MS,
            state: TransactionState::Empty,
            partitions: BTreeMap::new(),
            started_at: None,
            updated_at: now,
            version: TransactionVersion::V1,
            last_fencing: None,
            logged_to: Offset(0),
        }
    }

    /// The outcome whose markers are being written.
    pub fn decision(&self) -> Option<Outcome> {
        match self.state {
            TransactionState::PrepareCommit => Some(Outcome::Commit),
            TransactionState::PrepareAbort => Some(Outcome::Abort),
            _ => None,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.state != TransactionState::Ongoing && self.decision().is_none()
    }

    /// The time runs from the first added partition, and producing does not extend it.
    pub fn deadline(&self) -> Option<Timestamp> {
        let started_at = self.started_at.filter(|_| self.state == TransactionState::Ongoing)?;
        Some(started_at + millis(self.timeout_ms))
    }

    pub fn add_partitions(
        &mut self,
        producer: Producer,
        partitions: &[TopicPartition],
        context: &mut Context<'_>,
    ) -> Result<(), TxnError> {
        self.check_replicated(context)?;
        // First, or a producer that retries EndTxn under version 2 would fence itself.
        self.check_no_markers_pending()?;
        self.check_producer(producer)?;
        let ongoing = self.state == TransactionState::Ongoing;
        if ongoing && partitions.iter().all(|partition| self.partitions.contains_key(partition)) {
            return Ok(());
        }
        context.write_log()?;
        self.partitions.extend(partitions.iter().map(|partition| (partition.clone(), None)));
        self.transition(TransactionState::Ongoing, context.now);
        if ongoing {
            self.report(context, TransactionChange::PartitionsAdded);
        } else {
            self.started_at = Some(context.now);
            self.report(context, TransactionChange::Began);
        }
        Ok(())
    }

    pub fn verify_partition(
        &self,
        producer: Producer,
        partition: &TopicPartition,
    ) -> Result<(), TxnError> {
        self.check_producer(producer)?;
        self.check_no_markers_pending()?;
        match self.partitions.contains_key(partition) {
            true => Ok(()),
            false => Err(TxnError::NotInTransaction(self.state)),
        }
    }

    pub(super) fn check_no_markers_pending(&self) -> Result<(), TxnError> {
        self.decision().map_or(Ok(()), |outcome| Err(TxnError::MarkersPending(outcome)))
    }

    pub(super) fn check_producer(&self, received: Producer) -> Result<(), TxnError> {
        if received.id != self.producer.id {
            return Err(TxnError::WrongProducerId {
                received: received.id,
                current: self.producer.id,
            });
        }
        if received.epoch != self.producer.epoch {
            return Err(self.fenced(received));
        }
        Ok(())
    }

    pub(super) fn fenced(&self, received: Producer) -> TxnError {
        TxnError::Fenced {
            received,
            current: self.producer,
            cause: self.fencing_of(received).cloned(),
        }
    }

    pub fn fencing_of(&self, producer: Producer) -> Option<&Fencing> {
        let fencing = self.last_fencing.as_ref();
        fencing.filter(|f| f.victim.id == producer.id && f.victim.epoch >= producer.epoch)
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.producer.epoch >= EXHAUSTED_EPOCH
    }

    pub(super) fn bump_epoch(&mut self) {
        self.producer.epoch.0 = self.producer.epoch.0.saturating_add(1);
    }

    pub(super) fn transition(&mut self, state: TransactionState, now: Timestamp) {
        self.previous_producer_id = Some(self.producer.id);
        self.state = state;
        self.updated_at = now;
    }

    pub(super) fn report(&mut self, context: &mut Context<'_>, change: TransactionChange) {
        let is_gone = change == TransactionChange::Expired;
        let record = if is_gone { self.tombstone() } else { self.record() };
        context.changes.push((change, self.view(), record));
        self.logged_to = context.unreplicated.end + context.changes.len() as i64;
    }

    /// A client's change waits until the one before it is replicated.
    pub(super) fn check_replicated(&self, context: &Context<'_>) -> Result<(), TxnError> {
        if self.logged_to <= context.unreplicated.start {
            return Ok(());
        }
        context.write_log().and(Err(TxnError::Unreplicated))
    }

    pub fn view(&self) -> TransactionView {
        TransactionView {
            transactional_id: self.id.clone(),
            producer: self.producer,
            state: self.state,
            partitions: self.partitions.keys().cloned().collect(),
            timeout_ms: self.timeout_ms,
            started_at: self.started_at,
        }
    }
}
