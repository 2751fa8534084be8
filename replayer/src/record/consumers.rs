//! What consumers read and committed, and their places in groups.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Map, Value, json};
use sim_core::{
    GroupChange, GroupView, Isolation, Name, Offset, OffsetView, OffsetsChange, Origin, Outcome,
    TopicPartition,
};

use super::draft::{Client, ClientId, mention};
use super::logs::as_text;
use super::scribe::Scribe;

impl Scribe {
    pub(super) fn group(
        &mut self,
        origin: Option<&Origin>,
        change: &GroupChange,
        state: &GroupView,
        is_ordered: impl Fn() -> bool,
    ) {
        self.note_group(state, origin.filter(|_| matches!(change, GroupChange::Joined { .. })));
        if let GroupChange::Left { member } | GroupChange::Evicted { member } = change
            && let Some(&by) = self.members.get(member)
            && self.joined.remove(&by).is_some()
        {
            if let GroupChange::Left { .. } = change {
                self.positions.remove(&by);
                return self.write("leave", by, json!({}));
            }
            self.write(
                "control",
                None,
                json!({ "evict": { "group": state.group, "member": mention(by) } }),
            );
            self.draft
                .lines
                .last_mut()
                .into_iter()
                .for_each(|it| it.expires = Some(by).filter(|_| !is_ordered()));
        } else if self.is_in_range() && *change == GroupChange::Assigned {
            self.tell_members(state);
        }
    }

    /// A member that joins on a connection of an earlier one is that consumer, with a new id.
    pub(super) fn note_group(&mut self, state: &GroupView, joiner: Option<&Origin>) {
        for member in &state.members {
            if !self.members.contains_key(&member.member_id) {
                let known = joiner.and_then(|it| self.connections.get(&it.connection)).copied();
                let known =
                    known.filter(|&it| self.draft.clients[it].group.as_ref() == Some(&state.group));
                let client = known.unwrap_or_else(|| {
                    self.add_client(Client {
                        client_id: member.client_id.clone(),
                        group: Some(state.group.clone()),
                        instance_id: member.instance_id.clone(),
                        ..Client::default()
                    })
                });
                self.members.insert(member.member_id.clone(), client);
                self.reached.entry(client).or_default();
                self.connections.extend(joiner.map(|it| (it.connection, client)));
            }
        }
        self.groups.insert(state.group.clone(), state.clone());
    }

    /// Tells of a rebalance once it is over, if it changed anything.
    pub(super) fn tell_members(&mut self, state: &GroupView) {
        let owners =
            state.members.iter().map(|it| (self.members[&it.member_id], it.assignment.clone()));
        let owners: Vec<_> = owners.collect();
        let topic = owners.iter().flat_map(|(_, own)| own).next().map(|it| it.topic.clone());
        let is_news = owners.iter().any(|(member, own)| self.joined.get(member) != Some(own));
        let Some(topic) = topic.filter(|_| is_news && state.state == "Stable") else {
            return;
        };
        let mut body = json!({ "topic": topic });
        let whole = self.partitions.keys().filter(|it| it.topic == topic);
        let is_plain = |own: &[TopicPartition]| {
            whole.clone().count() == own.len() && own.iter().all(|it| it.topic == topic)
        };
        if !matches!(&owners[..], [(_, own)] if is_plain(own)) {
            body["owners"] =
                Map::from_iter(owners.iter().map(|(it, own)| (mention(*it), json!(own)))).into();
        }
        let mut joiners: Vec<_> =
            owners.iter().map(|(it, _)| *it).filter(|it| !self.joined.contains_key(it)).collect();
        joiners.extend(joiners.is_empty().then_some(owners[0].0));
        joiners.into_iter().for_each(|by| self.write("join", by, body.clone()));
        for (member, own) in owners {
            self.positions.remove(&member);
            self.joined.insert(member, own);
        }
    }

    /// The member of a group that owns a partition.
    fn owner(&self, group: &str, partition: &TopicPartition) -> Option<ClientId> {
        let mut members = self.groups.get(group)?.members.iter();
        Some(self.members[&members.find(|it| it.assignment.contains(partition))?.member_id])
    }

    /// A fetch names no group, and comes on a connection of its own.
    fn reader(
        &mut self,
        origin: &Origin,
        of: &TopicPartition,
        isolation: Isolation,
        from: Offset,
    ) -> ClientId {
        let known =
            self.connections.get(&origin.connection).filter(|it| self.reached.contains_key(it));
        let likeliest = self.reached.iter().filter_map(|(&id, reached)| {
            let client = &self.draft.clients[id];
            let is_member = self.members.values().any(|it| *it == id);
            let owns = client.group.as_ref().is_some_and(|group| self.owner(group, of) == Some(id));
            let goes_on = reached.get(of).is_none_or(|&it| it == from);
            let is_alike = client.client_id == origin.client_id
                && client.isolation.is_none_or(|it| it == isolation);
            (is_alike
                && if is_member {
                    owns && (goes_on || client.isolation.is_some())
                } else {
                    goes_on
                })
            .then_some((goes_on, owns, id))
        });
        let found = known.copied().or_else(|| likeliest.max().map(|(.., id)| id));
        let by = found.unwrap_or_else(|| {
            self.add_client(Client { client_id: origin.client_id.clone(), ..Client::default() })
        });
        self.draft.clients[by].isolation = Some(isolation);
        *self.connections.entry(origin.connection).insert_entry(by).get()
    }

    pub(super) fn fetched(
        &mut self,
        origin: &Origin,
        of: &TopicPartition,
        isolation: Isolation,
        range: Range<Offset>,
    ) {
        let by = self.reader(origin, of, isolation, range.start);
        self.reached.entry(by).or_default().insert(of.clone(), range.end);
        let values: Vec<_> =
            self.logs.between(of, [range.start, range.end], isolation).cloned().collect();
        if values.is_empty() || !self.is_in_range() {
            return;
        }
        let mut body = json!({ "topic": of.topic, "partition": of.partition });
        let group = self.draft.clients[by].group.clone();
        let committed = group.map(|group| *self.committed.entry((group, of.clone())).or_default());
        let position = self.positions.get(&by).and_then(|it| it.get(of)).copied();
        let is_at = |offset: Option<Offset>| {
            self.logs
                .between(of, [offset.unwrap_or_default(), range.start], isolation)
                .next()
                .is_none()
        };
        if !is_at(position.or(committed.flatten())) {
            if committed.is_some_and(is_at) {
                self.positions.remove(&by);
                self.write("rewind", by, json!({}));
            } else {
                body["from"] = self.logs.translate(of, range.start).into();
            }
        }
        let texts =
            values.iter().map(|it| it.as_ref().map_or(Some(None), |it| as_text(it).map(Some)));
        if let Some(texts) = texts.collect::<Option<Vec<_>>>() {
            body["sees"] = json!(texts);
        }
        let longest = &mut self.draft.clients[by].longest_poll;
        *longest = values.len().max(*longest);
        self.positions.entry(by).or_default().insert(of.clone(), range.end);
        self.write("poll", by, body);
    }

    /// Whose offsets these are: the owner's, or else those of whoever has read that far.
    fn consumer(
        &mut self,
        OffsetView { group, partition, .. }: &OffsetView,
        origin: Option<&Origin>,
    ) -> ClientId {
        let may_be = |(id, reached): &(&ClientId, &BTreeMap<_, _>)| {
            reached.contains_key(partition)
                && self.draft.clients[**id].group.as_ref().is_none_or(|it| it == group)
        };
        let reader = self.reached.iter().filter(may_be).map(|(id, _)| *id);
        let reader = reader.max_by_key(|&id| self.draft.clients[id].group.is_some());
        let by = self.owner(group, partition).or(reader).unwrap_or_else(|| {
            let client_id = origin.map(|it| it.client_id.clone()).unwrap_or_default();
            self.add_client(Client { client_id, ..Client::default() })
        });
        self.reached.entry(by).or_default().entry(partition.clone()).or_default();
        self.draft.clients[by].group = Some(group.clone());
        by
    }

    pub(super) fn offsets(
        &mut self,
        origin: Option<&Origin>,
        change: &OffsetsChange,
        state: &[OffsetView],
    ) {
        let Some(first) = state.first().filter(|_| self.is_in_range()) else {
            return;
        };
        let consumer = self.consumer(first, origin);
        let key = |it: &OffsetView| (it.group.clone(), it.partition.clone());
        match change {
            OffsetsChange::Staged { transactional_id, identified } => {
                let staged = state.iter().filter_map(|it| {
                    let own =
                        it.staged.iter().find(|it| it.transactional_id == *transactional_id)?;
                    Some((&it.partition, own.offset))
                });
                let mut body =
                    json!({ "consumer": mention(consumer), "offsets": self.translated(staged) });
                if !identified && self.joined.contains_key(&consumer) {
                    body["anonymous"] = true.into();
                }
                let by = self.holder(transactional_id, origin);
                self.enlist(by);
                self.has_staged.insert(transactional_id.clone());
                self.draft.pairs.push((by, consumer));
                self.connections.extend(origin.map(|it| (it.connection, by)));
                self.write("send-offsets", by, body);
            }
            OffsetsChange::Committed => {
                let is_news = |it: &&OffsetView| {
                    let told = self.committed.get(&key(it)).copied().flatten().unwrap_or_default();
                    let [told, now] = [told, it.committed.unwrap_or_default()]
                        .map(|at| self.logs.translate(&it.partition, at));
                    told != now
                };
                let moved: Vec<_> = state.iter().filter(is_news).collect();
                if !moved.is_empty() {
                    let offsets = self.translated(
                        moved.iter().filter_map(|it| Some((&it.partition, it.committed?))),
                    );
                    self.write("commit-offsets", consumer, json!({ "offsets": offsets }));
                    self.committed.extend(moved.into_iter().map(|it| (key(it), it.committed)));
                }
            }
            OffsetsChange::Completed { outcome: Outcome::Commit, transactional_id }
                if self.has_staged.contains(transactional_id) =>
            {
                self.committed.extend(state.iter().map(|it| (key(it), it.committed)));
            }
            _ => {}
        }
    }

    fn translated<'a>(
        &self,
        offsets: impl Iterator<Item = (&'a TopicPartition, Offset)>,
    ) -> Map<String, Value> {
        offsets
            .map(|(of, offset)| (of.to_string(), self.logs.translate(of, offset).into()))
            .collect()
    }

    /// The keys of a request for offsets that was refused. They were its consumer's positions.
    pub(super) fn refused_offsets(&mut self, by: ClientId, group: Option<&Name>) -> Option<Value> {
        let paired =
            self.draft.pairs.iter().rfind(|(producer, _)| *producer == by).map(|(_, it)| *it);
        let members = self
            .reached
            .keys()
            .copied()
            .filter(|&it| self.draft.clients[it].group.as_ref() == group);
        let ousted = members.max_by_key(|it| !self.joined.contains_key(it));
        let consumer = Some(by).filter(|it| self.reached.contains_key(it)).or(paired).or(ousted)?;
        let offsets =
            self.translated(self.reached[&consumer].iter().map(|(of, offset)| (of, *offset)));
        if consumer == by {
            return Some(json!({ "offsets": offsets }));
        }
        self.draft.pairs.push((by, consumer));
        Some(json!({ "consumer": mention(consumer), "offsets": offsets }))
    }

    /// Those of every group, or of the one whose offsets a producer has sent.
    pub(super) fn expect_offsets(&mut self, producer: Option<ClientId>) {
        let paired =
            self.draft.pairs.iter().rfind(|(it, _)| Some(*it) == producer).map(|(_, it)| *it);
        for ((group, of), committed) in self.committed.clone() {
            let has_acted =
                |id: &ClientId| self.draft.lines.iter().any(|line| line.by == Some(*id));
            let members = self
                .reached
                .keys()
                .copied()
                .filter(|&it| self.draft.clients[it].group.as_ref() == Some(&group));
            let consumer =
                members.filter(|&it| producer.is_none() || Some(it) == paired).rfind(has_acted);
            let committed =
                committed.map_or(json!("none"), |it| self.logs.translate(&of, it).into());
            if let Some(consumer) = consumer {
                self.write("expect", None, json!({ "consumer": mention(consumer), "partition": of, "committed": committed }));
            }
        }
    }
}
