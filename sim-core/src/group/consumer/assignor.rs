//! The server-side assignors, which compute every member's target.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{ConsumerMember, PartitionId};
use crate::group::{TopicInfo, hash_order};
use crate::model::{Name, Settings};

/// Moving a partition of one topic can unbalance another, so Kafka gives up after this many rounds.
const MAX_BALANCING_ROUNDS: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Assignor {
    /// Evens out the members' loads, and moves as little as it can.
    #[default]
    Uniform,
    /// Gives a member the same partition numbers of each topic, for joins.
    Range,
}

pub(super) struct Subscriber<'a> {
    pub member: &'a ConsumerMember,
    pub topics: BTreeSet<TopicInfo>,
}

type Target = BTreeSet<PartitionId>;

impl Assignor {
    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::Range => "range",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Uniform, Self::Range].into_iter().find(|assignor| assignor.name() == name)
    }

    pub(super) fn elect(votes: impl Iterator<Item = Self> + Clone, settings: &Settings) -> Self {
        if votes.clone().next().is_none() {
            let first = settings.consumer_protocol.assignors.first();
            return first.and_then(|name| Self::named(name)).unwrap_or_default();
        }
        let count = |choice| votes.clone().filter(|&vote| vote == choice).count();
        if count(Self::Range) > count(Self::Uniform) { Self::Range } else { Self::Uniform }
    }

    /// Gives a target for each member id.
    pub(super) fn assign(self, mut members: Vec<Subscriber>) -> Vec<(Name, Target)> {
        let targets = match self {
            Self::Range => {
                // Static members come first and by instance id, so that a restart moves nothing.
                let instance = |each: &Subscriber| each.member.who.instance_id.clone();
                members.sort_by_key(|each| (instance(each).is_none(), instance(each)));
                ranges(&members)
            }
            Self::Uniform => {
                hash_order::sort(&mut members, |each| &each.member.who.member_id);
                if subscribe_alike(&members) { by_quota(&members) } else { by_load(&members) }
            }
        };
        members.iter().map(|each| each.member.who.member_id.clone()).zip(targets).collect()
    }
}

impl Subscriber<'_> {
    /// The part of its old target that it still subscribes to.
    fn keepable(&self) -> Target {
        let old = &self.member.target;
        self.topics.iter().flat_map(|topic| old.range(bounds(topic))).copied().collect()
    }
}

fn subscribe_alike(members: &[Subscriber]) -> bool {
    members.windows(2).all(|pair| {
        let (a, b) = (pair[0].member, pair[1].member);
        a.topics == b.topics && a.regex == b.regex
    })
}

fn bounds(topic: &TopicInfo) -> std::ops::Range<PartitionId> {
    let partition = |index| PartitionId { topic: topic.id, index };
    partition(0)..partition(topic.partitions)
}

fn partitions(topic: &TopicInfo) -> impl Iterator<Item = PartitionId> + use<> {
    let id = topic.id;
    (0..topic.partitions).map(move |index| PartitionId { topic: id, index })
}

/// Each topic, with the positions of its subscribers in `members`.
fn by_topic(members: &[Subscriber]) -> BTreeMap<TopicInfo, Vec<usize>> {
    let mut subscribers = BTreeMap::<_, Vec<_>>::new();
    for (position, member) in members.iter().enumerate() {
        member
            .topics
            .iter()
            .for_each(|topic| subscribers.entry(*topic).or_default().push(position));
    }
    subscribers
}

fn ranges(members: &[Subscriber]) -> Vec<Target> {
    let mut targets = vec![Target::new(); members.len()];
    for (topic, subscribers) in by_topic(members) {
        let total = topic.partitions as usize;
        let mut partitions = partitions(&topic);
        for (rank, &member) in subscribers.iter().enumerate() {
            let extra = usize::from(rank < total % subscribers.len());
            targets[member].extend(partitions.by_ref().take(total / subscribers.len() + extra));
        }
    }
    targets
}

/// For members with one subscription: each keeps what fits its quota, and the rest fills the gaps.
fn by_quota(members: &[Subscriber]) -> Vec<Target> {
    let Some(first) = members.first() else {
        return Vec::new();
    };
    let mut targets: Vec<_> = members.iter().map(Subscriber::keepable).collect();
    let taken: Target = targets.iter().flatten().copied().collect();
    let all = first.topics.iter().flat_map(partitions);
    let mut free: Vec<_> = all.filter(|partition| !taken.contains(partition)).collect();
    let total = taken.len() + free.len();
    let (minimum, mut extras) = (total / members.len(), total % members.len());
    let mut gaps = Vec::new();
    for (position, target) in targets.iter_mut().enumerate() {
        // An extra partition stays where it is, or else goes to one of the last members.
        let gets_extra =
            extras > 0 && (target.len() > minimum || members.len() - position <= extras);
        extras -= usize::from(gets_extra);
        let quota = minimum + usize::from(gets_extra);
        if let Some(first_surplus) = target.iter().nth(quota).copied() {
            free.extend(target.split_off(&first_surplus));
        }
        gaps.push(quota - target.len());
    }
    let mut free = free.into_iter();
    targets.iter_mut().zip(gaps).for_each(|(target, gap)| target.extend(free.by_ref().take(gap)));
    targets
}

/// For mixed subscriptions: free partitions go to the least loaded subscriber, then loads even out.
fn by_load(members: &[Subscriber]) -> Vec<Target> {
    let mut targets: Vec<_> = members.iter().map(Subscriber::keepable).collect();
    let taken: Target = targets.iter().flatten().copied().collect();
    let mut topics = Vec::from_iter(by_topic(members));
    // Topics that weigh most on each subscriber go first, as they leave the least choice.
    topics.sort_by(|(a, of_a), (b, of_b)| {
        let weight = |topic: &TopicInfo, others: &[usize]| topic.partitions as usize * others.len();
        (Reverse(weight(a, of_b)), of_a.len()).cmp(&(Reverse(weight(b, of_a)), of_b.len()))
    });
    for (topic, subscribers) in &topics {
        let ranked = by_current_load(subscribers, &targets);
        for partition in partitions(topic).filter(|partition| !taken.contains(partition)) {
            let taker = least_loaded(&ranked, &targets);
            targets[taker].insert(partition);
        }
    }
    for _ in 0..MAX_BALANCING_ROUNDS {
        let moves =
            topics.iter().map(|(topic, subscribers)| balance(topic, subscribers, &mut targets));
        if moves.sum::<usize>() == 0 {
            break;
        }
    }
    targets
}

/// Moves partitions of one topic from the most to the least loaded, and says how many.
fn balance(topic: &TopicInfo, subscribers: &[usize], targets: &mut [Target]) -> usize {
    let ranked = by_current_load(subscribers, targets);
    let mut moves = 0;
    loop {
        let last_of =
            |&member: &usize| Some((member, *targets[member].range(bounds(topic)).last()?));
        let most_loaded =
            ranked.iter().filter_map(last_of).max_by_key(|each| targets[each.0].len());
        let taker = least_loaded(&ranked, targets);
        let gap_matters =
            |&(giver, _): &(usize, _)| targets[giver].len() > targets[taker].len() + 1;
        let Some((giver, partition)) = most_loaded.filter(gap_matters) else {
            return moves;
        };
        targets[giver].remove(&partition);
        targets[taker].insert(partition);
        moves += 1;
    }
}

/// The order in which ties are broken while one topic is handled.
fn by_current_load(subscribers: &[usize], targets: &[Target]) -> Vec<usize> {
    let mut ranked = subscribers.to_vec();
    ranked.sort_by_key(|&member| targets[member].len());
    ranked
}

fn least_loaded(ranked: &[usize], targets: &[Target]) -> usize {
    let least = ranked.iter().copied().min_by_key(|&member| targets[member].len());
    least.expect("a topic is only listed with a subscriber")
}
