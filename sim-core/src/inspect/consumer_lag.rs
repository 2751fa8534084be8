//! How far each group is behind, as `kafka-consumer-groups --describe` shows it.

use std::collections::BTreeMap;

use crate::cluster::Cluster;
use crate::model::{GroupView, LagView, Name, Offset, OffsetView, TopicPartition};

pub(super) fn lags(
    cluster: &Cluster,
    groups: &[GroupView],
    offsets: &[OffsetView],
) -> Vec<LagView> {
    type Position<'a> = (Option<Offset>, Option<&'a Name>);
    let mut positions: BTreeMap<(&Name, &TopicPartition), Position> = BTreeMap::new();
    for offset in offsets {
        positions.insert((&offset.group, &offset.partition), (offset.committed, None));
    }
    for GroupView { group, members, .. } in groups {
        for member in members {
            for partition in &member.assignment {
                positions.entry((group, partition)).or_default().1 = Some(&member.member_id);
            }
        }
    }
    let lags = positions.into_iter().map(|((group, id), (committed, member_id))| {
        let end = cluster.topics().partition(id).map(|partition| partition.log.high_watermark());
        LagView {
            group: group.clone(),
            partition: id.clone(),
            member_id: member_id.cloned(),
            lag: end.zip(committed.filter(|offset| offset.0 >= 0)).map(|(end, at)| end - at),
        }
    });
    lags.collect()
}
