//! From the names and regular expressions that members subscribe with to the topics that exist.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::assignor::Subscriber;
use super::{ConsumerGroup, ConsumerMember};
use crate::group::context::Context;
use crate::group::roster::Roster;
use crate::group::{GroupError, TopicInfo, TopicLookup};
use crate::model::{Name, Regex, SessionTime};

/// As in Kafka, a new topic can stay unnoticed for this long.
const MIN_RESOLUTION_INTERVAL: Duration = Duration::from_secs(10);

/// The regular expressions that members use, each with the topics that it matched.
#[derive(Clone, Debug, Default)]
pub(super) struct Regexes {
    /// None until it is resolved.
    matches: BTreeMap<Name, Option<BTreeSet<Name>>>,
    resolved_at: SessionTime,
    topic_changes_seen: u64,
}

impl Regexes {
    pub fn check(&self, regex: &Name) -> Result<(), GroupError> {
        if regex.is_empty() || self.matches.contains_key(regex) {
            return Ok(());
        }
        Regex::new(regex).map(drop).map_err(|cause| GroupError::InvalidRegex {
            regex: regex.clone(),
            cause: cause.to_string(),
        })
    }

    /// Keeps exactly those that the members use.
    pub fn track(&mut self, members: &Roster<ConsumerMember>) {
        let mut known = std::mem::take(&mut self.matches);
        for regex in members.iter().filter_map(|member| member.regex.as_ref()) {
            self.matches.entry(regex.clone()).or_insert_with(|| known.remove(regex).flatten());
        }
    }

    pub fn is_resolved(&self, regex: &str) -> bool {
        self.matches_of(regex).is_some()
    }

    pub fn may_resolve(&self, cx: &Context) -> bool {
        self.matches.values().all(Option::is_none)
            || cx.world.clock.session() > self.resolved_at + MIN_RESOLUTION_INTERVAL
    }

    fn matches_of(&self, regex: &str) -> Option<&BTreeSet<Name>> {
        self.matches.get(regex)?.as_ref()
    }

    fn is_stale(&self, cx: &Context) -> bool {
        let topics_changed = self.topic_changes_seen != cx.topic_changes;
        self.matches.values().any(|matches| topics_changed || matches.is_none())
    }

    /// Says whether any of them now matches other topics.
    fn resolve(&mut self, cx: &Context) -> bool {
        (self.resolved_at, self.topic_changes_seen) = (cx.world.clock.session(), cx.topic_changes);
        let topics = cx.world.topics.names();
        let mut changed = false;
        for (regex, matches) in &mut self.matches {
            let regex = Regex::new(regex).expect("it was checked when a member sent it");
            let now = topics.iter().filter(|topic| regex.is_match(topic)).cloned().collect();
            changed |= matches.take().unwrap_or_default() != now;
            *matches = Some(now);
        }
        changed
    }
}

impl ConsumerGroup {
    fn names_of<'a>(&'a self, member: &'a ConsumerMember) -> impl Iterator<Item = &'a Name> {
        let matches = member.regex.as_ref().and_then(|regex| self.regexes.matches_of(regex));
        member.topics.iter().chain(matches.into_iter().flatten())
    }

    pub(super) fn topics_of(
        &self,
        member: &ConsumerMember,
        topics: &dyn TopicLookup,
    ) -> BTreeSet<TopicInfo> {
        self.names_of(member).filter_map(|name| topics.info(name)).collect()
    }

    pub(in crate::group) fn is_subscribed_to(&self, topic: &str) -> bool {
        self.members.iter().any(|member| member.topics.contains(topic))
            || self.regexes.matches.values().flatten().any(|matches| matches.contains(topic))
    }

    pub(super) fn subscribed_topics(&self, topics: &dyn TopicLookup) -> BTreeMap<Name, TopicInfo> {
        let names = BTreeSet::from_iter(self.members.iter().flat_map(|each| self.names_of(each)));
        names.into_iter().filter_map(|name| Some((name.clone(), topics.info(name)?))).collect()
    }

    pub(super) fn subscribers(&self, topics: &dyn TopicLookup) -> Vec<Subscriber<'_>> {
        let subscriber = |member| Subscriber { member, topics: self.topics_of(member, topics) };
        self.members.iter().map(subscriber).collect()
    }

    pub(super) fn follow_topics(&mut self, cx: &mut Context) {
        if self.subscribed_topics(cx.world.topics) != self.topics {
            self.bump_epoch(cx, "a subscribed topic appeared, grew or vanished");
        }
    }

    pub(super) fn resolve_regexes(&mut self, cx: &mut Context) {
        if !self.regexes.is_stale(cx) {
            return;
        }
        if self.regexes.resolve(cx) {
            self.bump_epoch(cx, "a subscribed regular expression matches other topics");
        } else {
            self.follow_topics(cx);
        }
    }
}
