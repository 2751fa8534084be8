//! What AlterConfigs and IncrementalAlterConfigs share: both work out a resource's new settings,
//! check them as a whole, and replace the old.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;

use super::resource::{self, Resource};
use super::{Failure, check_lengths, check_request_size, outcome, repeated};
use crate::cluster::Cluster;
use crate::model::settings::{
    BROKER, Catalog, GROUP, Kind, MIN_INSYNC_REPLICAS, Overrides, Settings, TOPIC, TopicConfig,
};
use crate::model::{Call, NodeId};

pub(super) const SET: i8 = 0;
const DELETE: i8 = 1;
const APPEND: i8 = 2;
const SUBTRACT: i8 = 3;

/// One resource of a request.
pub(super) struct Alteration<'a> {
    pub resource_type: i8,
    pub name: &'a str,
    pub edits: Vec<Edit<'a>>,
    /// Whether the settings that it does not name return to their defaults.
    pub replaces: bool,
}

pub(super) struct Edit<'a> {
    pub name: &'a str,
    pub operation: i8,
    pub value: Option<&'a str>,
}

/// Returns an error code and message for each alteration. Each succeeds or fails as a whole.
pub(super) fn alter_all(
    alterations: &[Alteration],
    validate_only: bool,
    cluster: &mut Cluster,
    call: &Call,
) -> Vec<(i16, Option<StrBytes>)> {
    let changes = alterations.iter().map(|one| one.edits.len().max(1));
    if let Err(failure) = check_request_size(changes.sum()) {
        return vec![failure.report_with_message(cluster, call); alterations.len()];
    }
    let repeated = repeated(alterations.iter().map(|one| (one.resource_type, one.name)));
    let check = |one: &Alteration| match repeated.contains(&(one.resource_type, one.name)) {
        true => Err(Failure::repeated(format_args!("resource {:?}", one.name))),
        false => one.check_edits(),
    };
    // On a topic or group, only the controller notices, and it then gives up on everything.
    let controller_fails = alterations.iter().any(|one| {
        [resource::TOPIC, resource::GROUP].contains(&one.resource_type)
            && one.has_unknown_operation()
            && check(one).is_ok()
    });
    let alter = |one: &Alteration| {
        let result = check(one).and_then(|()| match controller_fails {
            true => Err(Failure::new(ResponseError::UnknownServerError, "unknown operation")),
            false => one.apply(validate_only, cluster, call),
        });
        outcome(cluster, call, &result)
    };
    alterations.iter().map(alter).collect()
}

impl Alteration<'_> {
    fn check_edits(&self) -> Result<(), Failure> {
        if let Some(name) = repeated(self.edits.iter().map(|edit| edit.name)).first() {
            return Err(Failure::repeated(name));
        }
        match self.edits.iter().find(|edit| edit.operation != DELETE && edit.value.is_none()) {
            Some(edit) => Err(Failure::invalid_request(format!("{} has no value", edit.name))),
            None => Ok(()),
        }
    }

    fn has_unknown_operation(&self) -> bool {
        self.edits.iter().any(|edit| !(SET..=SUBTRACT).contains(&edit.operation))
    }

    fn apply(&self, dry_run: bool, cluster: &mut Cluster, call: &Call) -> Result<(), Failure> {
        // Kafka's controller tries the edits before it looks at the name.
        match self.resource_type {
            resource::TOPIC => drop(self.edit(&TOPIC, Overrides::new())?),
            resource::GROUP => drop(self.edit(&GROUP, Overrides::new())?),
            _ => {}
        }
        if self.resource_type == resource::TOPIC && self.name.is_empty() {
            return Err(Failure::invalid_request("topics have no default resource"));
        }
        if self.has_unknown_operation() {
            return Err(Failure::invalid_request("unknown operation"));
        }
        match Resource::parse(self.resource_type, self.name, call)? {
            Resource::Topic(name) => self.alter_topic(name, dry_run, cluster),
            Resource::Broker(node) => self.alter_broker(node, dry_run, cluster),
            Resource::Group(group) => self.alter_group(group, dry_run, cluster),
            Resource::Loggers if self.replaces => {
                Err(Failure::invalid_request("loggers are altered only incrementally"))
            }
            Resource::Loggers => Err(Failure::invalid_config("fencepost has no Java loggers")),
        }
    }

    /// Kafka checks the values before it looks for the topic.
    fn alter_topic(&self, name: &str, dry_run: bool, cluster: &mut Cluster) -> Result<(), Failure> {
        let topic = cluster.topics().get(name);
        let current = topic.map(|topic| topic.config.overrides.clone()).unwrap_or_default();
        let config = TopicConfig::new(cluster.settings(), self.edit(&TOPIC, current)?);
        let config = config.map_err(Failure::invalid_config)?;
        topic.ok_or_else(|| Failure::unknown_topic(name))?;
        if !dry_run {
            cluster.reconfigure_topic(name, config);
            cluster.warn_of_no_effect(&TOPIC, self.names_given());
        }
        Ok(())
    }

    fn alter_group(&self, id: &str, dry_run: bool, cluster: &mut Cluster) -> Result<(), Failure> {
        let values = self.edit(&GROUP, cluster.settings().given.of_group(id).clone())?;
        cluster.settings().check_group(&values).map_err(Failure::invalid_config)?;
        if !dry_run {
            cluster.reconfigure_group(id, values);
            cluster.warn_of_no_effect(&GROUP, self.names_given());
        }
        Ok(())
    }

    fn alter_broker(
        &self,
        node: Option<NodeId>,
        dry_run: bool,
        cluster: &mut Cluster,
    ) -> Result<(), Failure> {
        let values = self.edit(&BROKER, cluster.settings().given.altered(node).clone())?;
        let settings =
            cluster.settings().altered(node, values).map_err(Failure::invalid_request)?;
        self.check_min_insync_replicas(node, &settings)?;
        if dry_run {
            return Ok(());
        }
        cluster.reconfigure_brokers(settings);
        cluster.warn_of_no_effect(&BROKER, self.names_given());
        for name in self.names_given().filter(|_| node.is_some()) {
            if BROKER.no_effect(name).is_none() && !cluster.settings().given.is_unanimous(name) {
                cluster.warn(format!("{name} acts only once every node has the same value"));
            }
        }
        Ok(())
    }

    /// Eligible leader replicas are safe only while every node agrees on the minimum.
    fn check_min_insync_replicas(
        &self,
        node: Option<NodeId>,
        new: &Settings,
    ) -> Result<(), Failure> {
        let allowed = match node {
            Some(_) => self.edits.iter().all(|edit| edit.name != MIN_INSYNC_REPLICAS),
            None => new.given.altered(None).contains_key(MIN_INSYNC_REPLICAS),
        };
        let reason = "min.insync.replicas must stay set for the whole cluster, and on no one node";
        if allowed { Ok(()) } else { Err(Failure::invalid_config(reason)) }
    }

    fn names_given(&self) -> impl Iterator<Item = &str> {
        self.edits.iter().filter(|edit| edit.operation != DELETE).map(|edit| edit.name)
    }

    fn edit(&self, catalog: &Catalog, mut values: Overrides) -> Result<Overrides, Failure> {
        if self.replaces {
            values.clear();
        }
        for edit in &self.edits {
            let old = values.remove(edit.name);
            let new = match (edit.operation, edit.value) {
                (DELETE, _) | (_, None) => continue,
                (SET, Some(value)) => value.to_owned(),
                (_, Some(items)) => edit.edit_list(catalog, old.as_deref(), items)?,
            };
            values.insert(edit.name.to_owned(), new);
        }
        check_lengths(&values).map(|()| values)
    }
}

impl Edit<'_> {
    /// A list that was never set starts from its own default, and not from the broker's.
    fn edit_list(
        &self,
        catalog: &Catalog,
        old: Option<&str>,
        items: &str,
    ) -> Result<String, Failure> {
        let definition = catalog.find(self.name).map_err(Failure::invalid_config)?;
        if definition.kind != Kind::List {
            return Err(Failure::invalid_config(format!("{} is not a list", self.name)));
        }
        let old = old.or(definition.default).unwrap_or_default();
        let mut list: Vec<&str> = old.split(',').filter(|item| !item.is_empty()).collect();
        let mut present: BTreeSet<&str> = list.iter().copied().collect();
        // Java's split drops empty items at the end, but makes one item of an empty string.
        let items = items.split_terminator(',').chain(items.is_empty().then_some(""));
        for item in items {
            if self.operation != APPEND {
                present.remove(item);
            } else if present.insert(item) {
                list.push(item);
            }
        }
        list.retain(|item| present.contains(item));
        Ok(list.join(","))
    }
}
