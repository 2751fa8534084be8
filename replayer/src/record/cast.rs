//! The wire shows clients, and a story has actors: a service's producer and consumer are one, and
//! so are a process and the one that replaced it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::draft::{Client, ClientId, Draft, Line};

/// Every client of these libraries has the same id, unless it is given one.
const DEFAULT_CLIENT_IDS: [&str; 5] = ["", "rdkafka", "sarama", "kgo", "kafkajs"];

/// The first and the last line of each client or actor.
type Spans = BTreeMap<ClientId, (usize, usize)>;

pub fn join_into_actors(draft: &mut Draft) {
    pair(draft);
    let spans = spans(draft);
    let mut crashes = succeed(draft, &spans);
    for (index, line) in draft.lines.iter().enumerate() {
        // A member that was never heard of again had died.
        let Some(member) = line.expires else { continue };
        let own = |it: &Line| it.by == Some(member);
        if !draft.lines[index..].iter().any(own) {
            let died = crashes.entry(process(&spans, draft, member)).or_insert(index);
            *died = index.min(*died);
        }
    }
    let dead = BTreeSet::from_iter(crashes.keys().copied());
    let mut crashes: Vec<_> = crashes.into_iter().map(|(by, at)| (at, by)).collect();
    crashes.sort();
    for (at, by) in crashes.into_iter().rev() {
        draft.lines.insert(at, Line::new(draft.lines[at].seq, "crash", Some(by), json!({})));
    }
    let lines = std::mem::take(&mut draft.lines).into_iter();
    let is_told =
        |line: &Line| line.expires.is_some_and(|it| dead.contains(&process(&spans, draft, it)));
    draft.lines = lines.filter(|line| !is_told(line)).collect();
}

fn spans(draft: &Draft) -> Spans {
    let mut spans = Spans::new();
    for (index, line) in draft.lines.iter().enumerate() {
        if let Some(by) = line.by {
            spans.entry(draft.actor(by)).or_insert((index, index)).1 = index;
        }
    }
    spans
}

/// The client that stood for its whole process when `spans` were taken.
fn process(spans: &Spans, draft: &Draft, client: ClientId) -> ClientId {
    match draft.clients[client].part_of {
        Some(earlier) if !spans.contains_key(&client) => process(spans, draft, earlier),
        _ => client,
    }
}

fn merge(draft: &mut Draft, into: ClientId, client: ClientId) {
    let into = draft.actor(into);
    draft.clients[client].part_of = Some(into);
    let (own, actor) = (draft.clients[client].clone(), &mut draft.clients[into]);
    actor.transactional_id = actor.transactional_id.take().or(own.transactional_id);
    actor.group = actor.group.take().or(own.group);
    actor.instance_id = actor.instance_id.take().or(own.instance_id);
    actor.isolation = actor.isolation.or(own.isolation);
    actor.timeout_ms = actor.timeout_ms.or(own.timeout_ms);
    actor.speaks_v1 |= own.speaks_v1;
    actor.longest_poll = actor.longest_poll.max(own.longest_poll);
}

/// Makes each producer part of its consumer.
fn pair(draft: &mut Draft) {
    let (spans, clients) = (spans(draft), draft.clients.clone());
    let sent = BTreeSet::from_iter(draft.pairs.iter().copied());
    let names = |(producer, consumer): (ClientId, ClientId)| {
        (&clients[producer].transactional_id, &clients[consumer].group)
    };
    let linked = BTreeSet::from_iter(sent.iter().copied().map(names));
    let (consumers, producers): (Vec<_>, Vec<_>) = spans
        .keys()
        .copied()
        .partition(|&it| clients[it].group.is_some() || clients[it].isolation.is_some());
    let mut candidates = Vec::new();
    for pair @ (producer, consumer) in
        producers.iter().flat_map(|&a| consumers.iter().map(move |&b| (a, b)))
    {
        let Client { client_id, .. } = &clients[producer];
        let is_namesake = *client_id == clients[consumer].client_id
            && !DEFAULT_CLIENT_IDS.contains(&&**client_id);
        if linked.contains(&names(pair)) || is_namesake && clients[consumer].group.is_some() {
            let distance = spans[&producer].0.abs_diff(spans[&consumer].0);
            candidates.push((!sent.contains(&pair), distance, producer, consumer));
        }
    }
    candidates.sort();
    let mut partners: BTreeMap<ClientId, Vec<ClientId>> = BTreeMap::new();
    for (is_guess, _, producer, consumer) in candidates {
        let partners = partners.entry(consumer).or_default();
        // A service may replace its producer, as after a fence.
        let follows = |it: &ClientId| {
            let (own, other) = (spans[&producer], spans[it]);
            !is_guess
                && clients[*it].transactional_id == clients[producer].transactional_id
                && (other.1 < own.0 || own.1 < other.0)
        };
        if draft.clients[producer].part_of.is_none() && partners.iter().all(follows) {
            partners.push(producer);
            merge(draft, consumer, producer);
        }
    }
}

/// Makes each process part of the one that it replaced. Gives those that crashed, each with the
/// line before which it did.
fn succeed(draft: &mut Draft, spans: &Spans) -> BTreeMap<ClientId, usize> {
    let mut order = Vec::from_iter(spans.keys().copied());
    order.sort_by_key(|it| spans[it]);
    let clients = draft.clients.clone();
    let (mut latest, mut crashes) = (Vec::<ClientId>::new(), BTreeMap::new());
    for new in order {
        let own = &clients[new];
        let is_alike = |old: &Client| match &own.transactional_id {
            Some(_) => {
                old.transactional_id == own.transactional_id
                    && (own.group.is_none() || old.group.is_none() || old.group == own.group)
            }
            None => {
                old.transactional_id.is_none()
                    && (&old.client_id, &old.group, old.isolation.is_some())
                        == (&own.client_id, &own.group, own.isolation.is_some())
                    && own
                        .isolation
                        .is_none_or(|it| old.isolation == Some(it) && own.group.is_some())
            }
        };
        if let Some(at) =
            latest.iter().rposition(|old| spans[old].1 < spans[&new].0 && is_alike(&clients[*old]))
        {
            let old = latest.remove(at);
            let has_state = own.transactional_id.is_some() || own.group.is_some();
            if has_state && draft.lines[spans[&old].1].verb != "leave" {
                crashes.insert(old, spans[&new].0);
            }
            merge(draft, old, new);
        }
        latest.push(new);
    }
    crashes
}
