//! Carries out a command. Each one checks everything first, so a refusal changes nothing.

use std::collections::BTreeMap;

use super::pattern::{PartitionPattern, Pattern, list, none_like, select};
use super::rule::{check_listener, check_node};
use crate::cluster::Cluster;
use crate::model::settings::TopicConfig;
use crate::model::{
    Address, Answer, Command, CommandError, EventKind, MemberView, Name, NodeId, Output,
    ProducerId, Span, TopicPartition,
};

impl Cluster {
    pub(crate) fn execute(&mut self, id: u64, command: Command) {
        if let Some(result) = self.answer(id, command).map_err(CommandError::Refused).transpose() {
            self.outputs.push(Output::CommandResult { id, result });
        }
    }

    fn answer(&mut self, id: u64, command: Command) -> Result<Option<Answer>, String> {
        let message = match command {
            Command::State {} => return Ok(Some(Answer::State(Box::new(self.view())))),
            Command::Explain {} => {
                return Ok(Some(Answer::Explanations { explanations: self.explain() }));
            }
            Command::Events { after } => return Ok(Some(self.journal.lines_after(after))),
            Command::FaultList {} => {
                return Ok(Some(Answer::Faults { faults: self.rules.views() }));
            }
            Command::FaultWait { name, timeout } => return self.wait_for_fault(id, &name, timeout),
            Command::FaultAdd(fault) => self.add_fault(fault)?,
            Command::FaultRelease { name, discard } => self.release_fault(&name, discard)?,
            Command::FaultRemove { name } => self.remove_fault(&name)?,
            Command::Fence { transactional_id } => self.fence(&transactional_id)?,
            Command::ExpireTransaction { transactional_id } => {
                self.expire_transaction(&transactional_id)?
            }
            Command::ExpireId { transactional_id } => self.expire_id(&transactional_id)?,
            Command::ExpireProducer { topic, producer_id } => {
                self.expire_producer(&topic, producer_id.map(ProducerId))?
            }
            Command::SetEpoch { transactional_id, epoch } => {
                self.set_epoch(&transactional_id, epoch)?
            }
            Command::HangTransaction { partition } => self.hang_transaction(&partition)?,
            Command::HoldMarkers { topic } => self.hold_markers(topic.as_deref())?,
            Command::ReleaseMarkers {} => self.release_markers(),
            Command::Evict { group, member } => {
                self.evict(&group, member.as_deref().unwrap_or("*"))?
            }
            Command::Rebalance { group } => self.rebalance(&group)?,
            Command::Stop { node } => self.start_or_stop(node, false)?,
            Command::Start { node } => self.start_or_stop(node, true)?,
            Command::Stall { node } => self.stall_or_resume(node, true)?,
            Command::Resume { node } => self.stall_or_resume(node, false)?,
            Command::MoveLeader { partition, node, unclean } => {
                self.move_leader(&partition, node, unclean)?
            }
            Command::MoveCoordinator { group, transactional_id, node, loading } => {
                self.move_coordinator(group.as_deref(), transactional_id.as_deref(), node, loading)?
            }
            Command::ClockAdvance { duration } => self.advance_clock(duration)?,
            Command::ClockPause {} => self.pause_clock(true),
            Command::ClockResume {} => self.pause_clock(false),
            Command::CreateTopic { topic, partitions, replicas, config } => {
                self.create_topic_by_command(&topic, partitions.unwrap_or(1), replicas, config)?
            }
            Command::Compact { topic } => self.compact(&topic)?,
            Command::Reset {} => self.reset().map(|()| "reset the cluster".to_owned())?,
            Command::Advertise { node, address, listener } => {
                self.advertise(node, address, listener)?
            }
            Command::Feed { records, outcome } => self.feed(records, outcome)?,
        };
        self.emit(EventKind::Controlled { message: message.clone() });
        Ok(Some(Answer::Done { message }))
    }

    /// The partitions that `TOPIC` or `TOPIC:PARTITION` names, of which there must be one.
    pub(super) fn select_partitions(&self, text: &str) -> Result<Vec<TopicPartition>, String> {
        let pattern = PartitionPattern::parse(text)?;
        let topics = self.topics.iter().filter(|topic| {
            !crate::replication::is_internal(&topic.name) || text.starts_with("__")
        });
        let all = topics.flat_map(|topic| &topic.partitions).map(|partition| partition.id.clone());
        let (chosen, others): (Vec<_>, Vec<_>) = all.partition(|id| pattern.matches(id));
        if chosen.is_empty() { Err(none_like("partition", text, &others)) } else { Ok(chosen) }
    }

    fn groups_with_members(&self, group: &str) -> Result<Vec<(Name, Vec<MemberView>)>, String> {
        let groups: BTreeMap<_, _> =
            self.group_views().into_iter().map(|view| (view.group, view.members)).collect();
        let occupied =
            groups.iter().filter(|(_, members)| !members.is_empty()).map(|(name, _)| name);
        let chosen = select("group with members", group, occupied)?;
        Ok(groups.into_iter().filter(|(name, _)| chosen.contains(name)).collect())
    }

    fn evict(&mut self, group: &str, member: &str) -> Result<String, String> {
        let pattern = Pattern::new(member);
        let named = |m: &&MemberView| {
            [&m.member_id, &m.client_id]
                .into_iter()
                .chain(&m.instance_id)
                .any(|id| pattern.matches(id))
        };
        let groups = self.groups_with_members(group)?;
        let members = || groups.iter().flat_map(|(_, members)| members);
        let evicted: Vec<_> = members().filter(named).map(|member| &member.member_id).collect();
        if evicted.is_empty() {
            return Err(none_like(
                "member",
                member,
                &members().map(|m| &m.member_id).collect::<Vec<_>>(),
            ));
        }
        for (group, members) in &groups {
            let chosen = members.iter().filter(named).map(|member| member.member_id.clone());
            self.evict_members(group, &chosen.collect::<Vec<_>>());
        }
        Ok(format!("evicted {}", list(&evicted)))
    }

    fn rebalance(&mut self, group: &str) -> Result<String, String> {
        let groups: Vec<_> =
            self.groups_with_members(group)?.into_iter().map(|(name, _)| name).collect();
        groups.iter().for_each(|group| self.force_rebalance(group));
        Ok(format!("began a rebalance of {}", list(&groups)))
    }

    fn advance_clock(&mut self, duration: Span) -> Result<String, String> {
        if self.clock.now().since(self.clock.wall()).saturating_add(duration.0) > Span::MAX {
            return Err("the clock may run at most 100 years ahead".into());
        }
        self.clock.advance(duration.0);
        Ok(format!("advanced the clock by {duration}"))
    }

    fn pause_clock(&mut self, paused: bool) -> String {
        self.clock.set_paused(paused);
        format!("{} the clock", if paused { "paused" } else { "resumed" })
    }

    fn create_topic_by_command(
        &mut self,
        name: &str,
        partitions: i32,
        replicas: Option<i16>,
        overrides: BTreeMap<String, String>,
    ) -> Result<String, String> {
        let replicas = replicas.unwrap_or(self.usual_replication_factor());
        let assignment = self
            .topics
            .check_new_name(name)
            .and_then(|()| self.place_replicas(partitions, replicas));
        let assignment =
            assignment.map_err(|error| format!("cannot create topic {name:?}: {error}"))?;
        self.create_topic(name, assignment, TopicConfig::new(&self.settings, overrides)?);
        Ok(format!("created topic {name}"))
    }

    fn compact(&mut self, topic: &str) -> Result<String, String> {
        let compacted = self.topics.user_topics().filter(|topic| topic.config.compact);
        let chosen =
            select("topic with cleanup.policy=compact", topic, compacted.map(|topic| &topic.name))?;
        self.compact_topics(|name| chosen.iter().any(|chosen| **chosen == *name), true);
        Ok(format!("compacted {}", list(&chosen)))
    }

    fn advertise(
        &mut self,
        node: NodeId,
        address: Address,
        listener: usize,
    ) -> Result<String, String> {
        check_node(node, &self.nodes)?;
        check_listener(listener, &self.nodes)?;
        let message = format!("node {node} now advertises {address}");
        self.nodes.advertised[listener][node.0 as usize - 1] = address;
        self.emit(EventKind::Node { state: self.nodes.view(node) });
        Ok(message)
    }
}
