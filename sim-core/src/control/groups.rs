//! Commands that disturb a group's members.

use std::collections::BTreeMap;

use super::choices::{list, none_like, select};
use crate::cluster::Cluster;
use crate::model::{MemberView, Name, Pattern};

fn groups_with_members(
    cluster: &Cluster,
    group: &str,
) -> Result<Vec<(Name, Vec<MemberView>)>, String> {
    let groups: BTreeMap<_, _> =
        cluster.group_views().into_iter().map(|view| (view.group, view.members)).collect();
    let occupied = groups.iter().filter(|(_, members)| !members.is_empty()).map(|(name, _)| name);
    let chosen = select("group with members", group, occupied)?;
    Ok(groups.into_iter().filter(|(name, _)| chosen.contains(name)).collect())
}

pub(crate) fn evict(cluster: &mut Cluster, group: &str, member: &str) -> Result<String, String> {
    let pattern = Pattern::new(member);
    let named = |m: &&MemberView| {
        [&m.member_id, &m.client_id].into_iter().chain(&m.instance_id).any(|id| pattern.matches(id))
    };
    let groups = groups_with_members(cluster, group)?;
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
        cluster.with_groups(|groups| groups.evict(group, &chosen.collect::<Vec<_>>()));
    }
    Ok(format!("evicted {}", list(&evicted)))
}

pub(crate) fn rebalance(cluster: &mut Cluster, group: &str) -> Result<String, String> {
    let groups: Vec<_> =
        groups_with_members(cluster, group)?.into_iter().map(|(name, _)| name).collect();
    for group in &groups {
        cluster.with_groups(|all| all.rebalance(group, "a command asked for it"));
    }
    Ok(format!("began a rebalance of {}", list(&groups)))
}
