//! How far the app has got, as the event stream shows it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use harness::ProcessId;
use kafka_protocol::messages::ApiKey;
use sim_core::{
    Batch, Event, EventKind, GroupView, Name, NodeId, Offset, OffsetView, OffsetsChange, Outcome,
    ProducerId, TopicPartition, TransactionChange,
};

use crate::setup::Setup;
use crate::trace::Offsets;

pub struct Progress<'a> {
    setup: &'a Setup,
    /// Topics whose offsets say nothing.
    uncommitted: BTreeSet<Name>,
    /// Just past the last record that a read_committed consumer gets. Offsets and positions need
    /// not reach the log end, where markers and aborted records lie.
    ends: Offsets,
    /// The end and the number of records of each open transaction, in partitions that matter.
    open: BTreeMap<(TopicPartition, ProducerId), (Offset, usize)>,
    groups: BTreeMap<Name, GroupView>,
    clients: BTreeMap<ProcessId, Client>,
    /// Partitions that some Fetch has named.
    asked_for: BTreeSet<TopicPartition>,
    last_progress: Instant,
    pub committed: Offsets,
    /// Committed records in the output topics.
    pub outputs: usize,
    /// The longest that the app was silent before it wrote or committed something.
    pub longest_silence: Duration,
    /// How often OffsetCommit moved an offset.
    pub plain_commits: usize,
    pub transaction_coordinator: Option<NodeId>,
    /// The app's very first Fetch of some input partition began past its start.
    pub skipped_input: bool,
    /// It has committed something since it was last stirred.
    pub has_answered: bool,
}

/// One process of the app.
#[derive(Default)]
pub struct Client {
    pub first_fetch: Option<Instant>,
    pub first_records: Option<Instant>,
    pub ended_transactions: usize,
    pub offset_fetches: usize,
    /// It has sent an OffsetCommit.
    pub commits_plainly: bool,
    positions: Offsets,
    /// The end of the last reply with records.
    served: Offsets,
}

impl<'a> Progress<'a> {
    pub fn new(setup: &'a Setup, uncommitted: BTreeSet<Name>) -> Self {
        Self {
            setup,
            uncommitted,
            has_answered: false,
            ends: Offsets::new(),
            open: BTreeMap::new(),
            groups: BTreeMap::new(),
            clients: BTreeMap::new(),
            asked_for: BTreeSet::new(),
            last_progress: Instant::now(),
            committed: Offsets::new(),
            outputs: 0,
            longest_silence: Duration::ZERO,
            plain_commits: 0,
            transaction_coordinator: None,
            skipped_input: false,
        }
    }

    /// Only progress ends a silence. Many apps commit the same offsets, or empty transactions, on
    /// a timer for ever.
    pub fn observe(&mut self, at: Instant, process: Option<ProcessId>, event: &Event) {
        let by_process = process.is_some_and(|process| self.follow(at, process, &event.kind));
        let by_cluster = match &event.kind {
            EventKind::Appended { batch, state, .. } => {
                let progress = self.append(&state.partition, batch);
                if progress && process.is_some() {
                    let silence = at.saturating_duration_since(self.last_progress);
                    self.longest_silence = self.longest_silence.max(silence);
                }
                progress
            }
            EventKind::Offsets { change, state } => self.commit(change, state),
            EventKind::Group { state, .. } => {
                self.groups.insert(state.group.clone(), state.clone());
                true
            }
            EventKind::FaultFired { .. } => true,
            _ => false,
        };
        if by_process || by_cluster {
            self.last_progress = self.last_progress.max(at);
        }
    }

    /// Notes what belongs to one process, and says whether it was progress.
    fn follow(&mut self, at: Instant, process: ProcessId, kind: &EventKind) -> bool {
        let first_request = !self.clients.contains_key(&process);
        let client = self.clients.entry(process).or_default();
        match kind {
            EventKind::Request { api, subject, .. } if *api == ApiKey::Fetch => {
                client.first_fetch.get_or_insert(at);
                for (partition, offset) in &subject.partitions {
                    let offset = offset.unwrap_or_default();
                    client.positions.insert(partition.clone(), offset);
                    let first = self.asked_for.insert(partition.clone());
                    let is_input = self.setup.is_input(&partition.topic);
                    self.skipped_input |= first && is_input && offset > Offset(0);
                }
            }
            EventKind::Request { api, node, .. } if *api == ApiKey::EndTxn => {
                client.ended_transactions += 1;
                self.transaction_coordinator = Some(*node);
            }
            EventKind::Request { api, .. } => {
                client.offset_fetches += usize::from(*api == ApiKey::OffsetFetch);
                client.commits_plainly |= *api == ApiKey::OffsetCommit;
            }
            EventKind::Fetched { partition, to, .. } => {
                client.first_records.get_or_insert(at);
                client.positions.insert(partition.clone(), *to);
                return client.served.insert(partition.clone(), *to) != Some(*to);
            }
            EventKind::Transaction { change, .. } => {
                return matches!(change, TransactionChange::Initialized { .. });
            }
            _ => {}
        }
        first_request
    }

    fn append(&mut self, partition: &TopicPartition, batch: &Batch) -> bool {
        let topic = &partition.topic;
        let matters = self.setup.is_output(topic) || self.consumed().contains(partition);
        let written = (batch.last_offset() + 1, batch.record_count().unsigned_abs() as usize);
        let Some(producer) = batch.producer().filter(|_| batch.is_transactional()) else {
            self.show(partition, written);
            return matters;
        };
        let transaction = (partition.clone(), producer.id);
        if let Some(outcome) = batch.marker() {
            let ended = self.open.remove(&transaction);
            if let (Some(written), Outcome::Commit) = (ended, outcome) {
                self.show(partition, written);
            }
            return ended.is_some();
        }
        if matters {
            let open = self.open.entry(transaction).or_default();
            *open = (written.0, open.1 + written.1);
        }
        matters
    }

    fn show(&mut self, partition: &TopicPartition, (end, records): (Offset, usize)) {
        let known = self.ends.entry(partition.clone()).or_default();
        *known = end.max(*known);
        if self.setup.is_output(&partition.topic) {
            self.outputs += records;
            self.has_answered = true;
        }
    }

    fn commit(&mut self, change: &OffsetsChange, offsets: &[OffsetView]) -> bool {
        let mut moved = false;
        for view in offsets {
            if let Some(offset) = view.committed {
                moved |= self.committed.insert(view.partition.clone(), offset) != Some(offset);
            }
        }
        self.has_answered |= moved;
        self.plain_commits += usize::from(moved && *change == OffsetsChange::Committed);
        moved
    }

    /// The input, and what else the app's groups read, such as repartition topics.
    fn consumed(&self) -> BTreeSet<TopicPartition> {
        let members = self.groups.values().flat_map(|group| &group.members);
        let assigned = members.flat_map(|member| member.assignment.iter().cloned());
        let assigned = assigned.filter(|it| !self.uncommitted.contains(&it.topic));
        assigned.chain(self.setup.input_partitions()).collect()
    }

    /// Quix Streams, for one, subscribes to its changelogs and reads them only to restore.
    pub fn uncommitted_topics(&self) -> BTreeSet<Name> {
        let topics = self.consumed().into_iter().map(|it| it.topic);
        let is_committed = |topic: &Name| self.committed.keys().any(|it| it.topic == *topic);
        topics.filter(|topic| !self.setup.is_input(topic) && !is_committed(topic)).collect()
    }

    fn short_of_the_end(&self, offsets: &Offsets) -> Vec<TopicPartition> {
        let is_short =
            |partition: &TopicPartition| offsets.get(partition) < self.ends.get(partition);
        self.consumed().into_iter().filter(is_short).collect()
    }

    /// The partitions in which none of `processes` has fetched every record.
    pub fn unread(&self, processes: &[ProcessId]) -> Vec<TopicPartition> {
        let (mut unread, unused) =
            (self.short_of_the_end(&self.positions(processes)), self.uncommitted_topics());
        unread.retain(|partition| !unused.contains(&partition.topic));
        unread
    }

    pub fn fetches_all_input(&self, processes: &[ProcessId]) -> bool {
        let positions = self.positions(processes);
        self.setup.input_partitions().all(|input| positions.contains_key(&input))
    }

    /// The furthest of each partition.
    fn positions(&self, processes: &[ProcessId]) -> Offsets {
        let all =
            processes.iter().filter_map(|&it| self.client(it)).flat_map(|it| it.positions.clone());
        BTreeSet::from_iter(all).into_iter().collect()
    }

    pub fn has_fetched(&self, process: ProcessId) -> bool {
        self.client(process).is_some_and(|client| client.first_fetch.is_some())
    }

    /// Whether committed offsets pass every record that the app reads.
    pub fn is_covered(&self) -> bool {
        self.short_of_the_end(&self.committed).is_empty()
    }

    /// Whether every committed offset points at the last record, and not past it.
    pub fn is_one_short(&self) -> bool {
        let one_short = |(partition, &offset)| self.ends.get(partition) == Some(&(offset + 1));
        !self.committed.is_empty() && self.committed.iter().all(one_short)
    }

    pub fn has_open_transaction(&self) -> bool {
        !self.open.is_empty()
    }

    /// None until its first request.
    pub fn client(&self, process: ProcessId) -> Option<&Client> {
        self.clients.get(&process)
    }

    pub fn silence(&self) -> Duration {
        self.last_progress.elapsed()
    }

    /// Starts the silence anew, after something that the app needs time to answer.
    pub fn stir(&mut self) {
        (self.last_progress, self.has_answered) = (Instant::now(), false);
    }
}
