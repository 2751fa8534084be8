//! `state`, narrowed to what concerns a topic, a group or a transactional id.

use std::collections::BTreeSet;

use super::choices::select;
use crate::model::{Name, OffsetView, TopicPartition, View};

/// Several names leave what concerns them all. Nodes and rules always stay.
pub(crate) fn narrow(
    mut view: View,
    topic: Option<&str>,
    group: Option<&str>,
    transactional_id: Option<&str>,
) -> Result<View, String> {
    let topics = BTreeSet::from_iter(view.partitions.iter().map(|it| &it.partition.topic));
    let topics = chosen("topic", topic, topics.into_iter())?;
    let groups = chosen("group", group, view.groups.iter().map(|it| &it.group))?;
    let ids = view.transactions.iter().map(|it| &it.transactional_id);
    let ids = chosen("transactional id", transactional_id, ids)?;
    topics.iter().for_each(|topics| to_topics(&mut view, topics));
    groups.iter().for_each(|groups| to_groups(&mut view, groups));
    ids.iter().for_each(|ids| to_transactions(&mut view, ids));
    Ok(view)
}

fn chosen<'a>(
    what: &str,
    text: Option<&str>,
    names: impl Iterator<Item = &'a Name>,
) -> Result<Option<BTreeSet<Name>>, String> {
    text.map(|text| select(what, text, names).map(BTreeSet::from_iter)).transpose()
}

/// The topics' partitions, the transactions that write to them, and the groups that read them.
fn to_topics(view: &mut View, topics: &BTreeSet<Name>) {
    let fits = |id: &TopicPartition| topics.contains(&id.topic);
    view.partitions.retain(|it| fits(&it.partition));
    view.transactions.retain(|it| it.partitions.iter().any(fits));
    view.offsets.retain(|it| fits(&it.partition));
    view.lags.retain(|it| fits(&it.partition));
    keep_groups_with_lags(view);
}

/// The groups, the partitions that they read, and the transactions that stage their offsets.
fn to_groups(view: &mut View, groups: &BTreeSet<Name>) {
    view.groups.retain(|it| groups.contains(&it.group));
    view.offsets.retain(|it| groups.contains(&it.group));
    view.lags.retain(|it| groups.contains(&it.group));
    let read = BTreeSet::from_iter(view.lags.iter().map(|it| &it.partition));
    view.partitions.retain(|it| read.contains(&it.partition));
    let stagers = BTreeSet::from_iter(view.offsets.iter().flat_map(stagers));
    view.transactions.retain(|it| stagers.contains(&it.transactional_id));
}

/// The transactions, the partitions that they write to, and the offsets that they stage.
fn to_transactions(view: &mut View, ids: &BTreeSet<Name>) {
    view.transactions.retain(|it| ids.contains(&it.transactional_id));
    let written = BTreeSet::from_iter(view.transactions.iter().flat_map(|it| &it.partitions));
    view.partitions.retain(|it| written.contains(&it.partition));
    view.offsets.retain(|it| stagers(it).any(|id| ids.contains(id)));
    let staged = BTreeSet::from_iter(view.offsets.iter().map(|it| (&it.group, &it.partition)));
    view.lags.retain(|it| staged.contains(&(&it.group, &it.partition)));
    keep_groups_with_lags(view);
}

fn stagers(offset: &OffsetView) -> impl Iterator<Item = &Name> {
    offset.staged.iter().map(|it| &it.transactional_id)
}

fn keep_groups_with_lags(view: &mut View) {
    let groups = BTreeSet::from_iter(view.lags.iter().map(|it| &it.group));
    view.groups.retain(|it| groups.contains(&it.group));
}
