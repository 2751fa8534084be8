//! Commands that create, delete and clean topics.

use std::collections::BTreeMap;

use super::choices::{list, select};
use crate::cluster::Cluster;
use crate::model::settings::TopicConfig;

pub(crate) fn create_topic(
    cluster: &mut Cluster,
    name: &str,
    partitions: i32,
    replicas: Option<i16>,
    overrides: BTreeMap<String, String>,
) -> Result<String, String> {
    let replicas = replicas.unwrap_or(cluster.usual_replication_factor());
    let assignment = cluster
        .topics()
        .check_new_name(name)
        .and_then(|()| cluster.place_replicas(partitions, replicas));
    let assignment =
        assignment.map_err(|error| format!("cannot create topic {name:?}: {error}"))?;
    cluster.create_topic(name, assignment, TopicConfig::new(cluster.settings(), overrides)?);
    Ok(format!("created topic {name}"))
}

pub(crate) fn delete_topic(cluster: &mut Cluster, topic: &str) -> Result<String, String> {
    let chosen = select("topic", topic, cluster.topics().user_topics().map(|topic| &topic.name))?;
    chosen.iter().for_each(|name| cluster.delete_topic(name));
    Ok(format!("deleted {}", list(&chosen)))
}

pub(crate) fn compact(cluster: &mut Cluster, topic: &str) -> Result<String, String> {
    let compacted = cluster.topics().user_topics().filter(|topic| topic.config.compact);
    let chosen =
        select("topic with cleanup.policy=compact", topic, compacted.map(|topic| &topic.name))?;
    cluster.compact_topics(|name| chosen.iter().any(|chosen| **chosen == *name), true);
    Ok(format!("compacted {}", list(&chosen)))
}
