//! One partition's replicas. They share the leader's log; one that lags just has an earlier end.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Nodes;
use crate::log::Log;
use crate::model::settings::TopicConfig;
use crate::model::{NodeId, Offset, PartitionChange, PartitionView, TopicPartition, ensure};

#[derive(Clone, Debug)]
pub(crate) struct Partition {
    pub id: TopicPartition,
    pub log: Log,
    /// The first is the preferred leader.
    pub replicas: Arc<[NodeId]>,
    pub isr: Arc<[NodeId]>,
    /// Left the ISR while it was under its minimum. The high watermark stands still then, so they
    /// lack nothing that was acknowledged.
    pub eligible_leaders: Vec<NodeId>,
    pub leader: Option<NodeId>,
    pub leader_epoch: i32,
    /// The log ends of replicas that are not copying.
    lagging: BTreeMap<NodeId, Offset>,
    /// The log end of the other followers, for the moment that they are behind.
    followers_end: Option<Offset>,
}

/// Why a node will not serve a partition.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum LeaderError {
    #[error("there is no such partition")]
    UnknownPartition,
    #[error("there is no topic with that id")]
    UnknownTopicId,
    #[error("node {asked} was asked, but node {leader} is the leader")]
    NotLeader { asked: NodeId, leader: NodeId },
    #[error("the partition has no leader")]
    Leaderless,
    #[error("the client knows leader epoch {received}, and it is now {current}")]
    FencedEpoch { received: i32, current: i32 },
    #[error("the client knows leader epoch {received}, but it is only {current}")]
    UnknownEpoch { received: i32, current: i32 },
}

impl Partition {
    pub fn new(id: TopicPartition, replicas: Vec<NodeId>, nodes: &Nodes) -> Self {
        let isr: Arc<[NodeId]> = replicas.iter().copied().filter(|&n| nodes.is_active(n)).collect();
        let mut partition = Self {
            id,
            log: Log::default(),
            replicas: replicas.into(),
            leader: isr.first().copied(),
            isr,
            eligible_leaders: Vec::new(),
            leader_epoch: 0,
            lagging: BTreeMap::new(),
            followers_end: None,
        };
        partition.log.epochs.assign(0, Offset(0));
        partition.track_lag(nodes);
        partition
    }

    /// `epoch` is the leader epoch that the client knows, if it says.
    pub fn check_replica(&self, node: NodeId, epoch: Option<i32>) -> Result<(), LeaderError> {
        if !self.replicas.contains(&node) {
            return Err(self.not_leader(node));
        }
        let current = self.leader_epoch;
        match epoch.map(|received| (received, received.cmp(&current))) {
            Some((received, Ordering::Less)) => Err(LeaderError::FencedEpoch { received, current }),
            Some((received, Ordering::Greater)) => {
                Err(LeaderError::UnknownEpoch { received, current })
            }
            _ => Ok(()),
        }
    }

    pub fn check_leader(&self, node: NodeId, epoch: Option<i32>) -> Result<(), LeaderError> {
        self.check_replica(node, epoch)?;
        if self.leader == Some(node) { Ok(()) } else { Err(self.not_leader(node)) }
    }

    fn not_leader(&self, asked: NodeId) -> LeaderError {
        self.leader
            .map_or(LeaderError::Leaderless, |leader| LeaderError::NotLeader { asked, leader })
    }

    pub fn end_of(&self, replica: NodeId) -> Offset {
        let following = self.followers_end.filter(|_| self.leader != Some(replica));
        self.lagging.get(&replica).copied().or(following).unwrap_or(self.log.end())
    }

    /// Keeps the followers from copying past `end`. Returns whether that is a change.
    pub fn hold_back_followers(&mut self, end: Offset) -> bool {
        let holds = self.followers_end.is_none() && self.isr.len() > 1;
        if holds {
            self.followers_end = Some(end);
        }
        holds
    }

    /// Brings the in-sync replicas that are only stalled up to date.
    pub fn copy_to_stalled(&mut self, nodes: &Nodes) {
        for (&replica, end) in &mut self.lagging {
            if nodes.is_running(replica) && self.isr.contains(&replica) {
                *end = self.log.end();
            }
        }
    }

    pub fn release_followers(&mut self) {
        self.followers_end = None;
    }

    /// Kafka never asks for more in-sync replicas than the partition has replicas.
    pub fn min_isr(&self, config: &TopicConfig) -> usize {
        config.min_insync_replicas.min(self.replicas.len())
    }

    pub fn is_under_min_isr(&self, config: &TopicConfig) -> bool {
        self.isr.len() < self.min_isr(config)
    }

    /// Returns whether it moved.
    pub fn update_high_watermark(&mut self, config: &TopicConfig) -> bool {
        let replicated = self.isr.iter().map(|&replica| self.end_of(replica)).min();
        !self.is_under_min_isr(config)
            && replicated.is_some_and(|end| self.log.raise_high_watermark(end))
    }

    /// Does what the controller and the followers would, after nodes or settings changed.
    /// `may_lose` says whether this is a moment at which the controller tries unclean elections.
    pub fn reconcile(
        &mut self,
        nodes: &Nodes,
        config: &TopicConfig,
        may_lose: bool,
    ) -> Vec<PartitionChange> {
        let isr_before = self.isr.clone();
        let mut changes = Vec::new();
        self.track_lag(nodes);
        self.release_followers();
        self.shrink_isr(config, |replica| nodes.is_active(replica));
        if !self.leader.is_some_and(|leader| nodes.is_active(leader)) {
            let unclean = may_lose && config.unclean_leader_election_enable;
            let successor = self.successor(nodes, unclean);
            if successor != self.leader {
                changes = self.elect(successor, nodes);
            }
        }
        if self.is_served(nodes) {
            self.lagging.retain(|&replica, _| !nodes.is_copying(replica));
            let caught_up =
                self.replicas.iter().filter(|replica| !self.lagging.contains_key(replica));
            let joining = caught_up.filter(|replica| !self.isr.contains(replica));
            let mut isr: Vec<NodeId> = self.isr.iter().chain(joining).copied().collect();
            // Kafka's leader proposes a larger ISR in the order of ids.
            if isr.len() > self.isr.len() {
                isr.sort();
                self.isr = isr.into();
            }
        }
        self.eligible_leaders.retain(|replica| !self.isr.contains(replica));
        if !self.is_under_min_isr(config) {
            self.eligible_leaders.clear();
        }
        if changes.is_empty() && self.isr != isr_before {
            changes.push(PartitionChange::IsrChanged);
        }
        if self.update_high_watermark(config) {
            changes.push(PartitionChange::Replicated);
        }
        changes
    }

    /// Whether it has a leader that is really there.
    pub fn is_served(&self, nodes: &Nodes) -> bool {
        self.leader.is_some_and(|leader| nodes.is_running(leader))
    }

    /// Nobody copies from a leader that is gone.
    fn track_lag(&mut self, nodes: &Nodes) {
        for &replica in self.replicas.iter() {
            let keeps_up = self.leader == Some(replica) || nodes.is_copying(replica);
            if !keeps_up || !self.is_served(nodes) {
                self.lagging.insert(replica, self.end_of(replica));
            }
        }
    }

    /// Returns whether `replica` left the ISR. One that has everything stays, however silent.
    pub fn drop_if_behind(&mut self, replica: NodeId, config: &TopicConfig) -> bool {
        let follows = self.isr.contains(&replica) && self.leader != Some(replica);
        let behind = follows && self.end_of(replica) < self.log.end();
        self.shrink_isr(config, |member| !behind || member != replica);
        behind
    }

    fn shrink_isr(&mut self, config: &TopicConfig, stays: impl Fn(NodeId) -> bool) {
        let (staying, leaving): (Vec<_>, Vec<_>) = self.isr.iter().partition(|&&node| stays(node));
        if staying.len() < self.min_isr(config) {
            self.eligible_leaders.extend(leaving);
        }
        self.isr = staying.into();
    }

    pub fn is_clean_candidate(&self, node: NodeId) -> bool {
        self.isr.contains(&node) || (self.isr.is_empty() && self.eligible_leaders.contains(&node))
    }

    pub fn successor(&self, nodes: &Nodes, unclean: bool) -> Option<NodeId> {
        let running = || self.replicas.iter().copied().filter(|&node| nodes.is_active(node));
        running()
            .find(|&node| self.is_clean_candidate(node))
            .or(running().next().filter(|_| unclean))
    }

    /// The new leader's log becomes the truth: whatever it lacks is lost. `reconcile` must follow.
    pub fn elect(&mut self, leader: Option<NodeId>, nodes: &Nodes) -> Vec<PartitionChange> {
        let mut changes = vec![PartitionChange::LeaderElected];
        self.leader = leader;
        self.leader_epoch += 1;
        self.release_followers();
        self.log.producers.forget_verifications();
        let Some(leader) = leader else {
            return changes;
        };
        let (end, old_end) = (self.end_of(leader), self.log.end());
        if end < old_end {
            self.log.truncate(end);
            self.lagging.values_mut().for_each(|lag| *lag = self.log.end().min(*lag));
            changes.push(PartitionChange::Truncated { old_end });
        }
        if !self.isr.contains(&leader) {
            if !self.is_clean_candidate(leader) {
                self.eligible_leaders.clear();
            }
            self.isr = [leader].into();
        }
        self.lagging.remove(&leader);
        self.track_lag(nodes);
        self.log.epochs.assign(self.leader_epoch, self.log.end());
        changes
    }

    /// Gives the leader's replica to `node`, as a finished reassignment would.
    pub fn reassign_leader_replica(&mut self, node: NodeId) {
        let leader = self.leader;
        let swap = |&replica: &NodeId| {
            if Some(replica) == leader { node } else { replica }
        };
        self.replicas = self.replicas.iter().map(swap).collect();
        self.isr = self.isr.iter().map(swap).collect();
    }

    /// Those that take no reading of the log.
    pub fn check_invariants(&self, nodes: &Nodes) -> Result<(), String> {
        let (log, high_watermark) = (&self.log, self.log.high_watermark());
        let marks = [log.start(), log.last_stable_offset(), high_watermark, log.end()];
        ensure!(marks.is_sorted(), "log start, LSO, high watermark and log end are {marks:?}");
        ensure!(self.leader.is_none_or(|it| self.isr.contains(&it)), "the leader is not in sync");
        for &node in self.isr.iter() {
            ensure!(nodes.is_active(node), "stopped node {node} is in the ISR");
            ensure!(self.replicas.contains(&node), "node {node} is in the ISR without a replica");
        }
        for &node in self.isr.iter().chain(&self.eligible_leaders) {
            ensure!(self.end_of(node) >= high_watermark, "node {node} may lead, but is behind");
        }
        Ok(())
    }

    pub fn view(&self) -> PartitionView {
        PartitionView {
            partition: self.id.clone(),
            leader: self.leader,
            leader_epoch: self.leader_epoch,
            replicas: self.replicas.clone(),
            isr: self.isr.clone(),
            log_start: self.log.start(),
            last_stable_offset: self.log.last_stable_offset(),
            high_watermark: self.log.high_watermark(),
            log_end: self.log.end(),
        }
    }
}
