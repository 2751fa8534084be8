//! Changing broker settings: at the start with `--set`, and later through the admin APIs.

use super::catalog::{BROKER, Flag, behind_listener, broker_definition};
use super::given::Given;
use super::group::check_group_defaults;
use super::{Overrides, Settings};
use crate::model::NodeId;

impl Settings {
    /// Sets a broker setting by its Kafka name. Returns a warning if it has no effect here.
    /// After an error nothing has changed.
    pub fn set(&mut self, name: &str, value: &str) -> Result<Option<String>, String> {
        let name = name.trim();
        Self::check_spelling(name)?;
        let Some(definition) = broker_definition(name) else {
            return Ok(BROKER.no_effect(name));
        };
        let mut given = self.given.clone();
        given.start_with(name, definition.normalize(value)?);
        *self = Self::checked(given)?;
        Ok(BROKER.no_effect(name))
    }

    /// These settings with all that is altered on one node, or else on the whole cluster,
    /// replaced by `values`. Refuses what Kafka refuses with INVALID_REQUEST.
    pub(crate) fn altered(&self, node: Option<NodeId>, values: Overrides) -> Result<Self, String> {
        for (name, value) in &values {
            check_dynamic(name, value, node.is_some())?;
        }
        let mut given = self.given.clone();
        given.alter(node, values);
        check_group_defaults(&given, node)?;
        check_log_settings(&given, node)?;
        Self::checked(given)
    }

    fn checked(given: Given) -> Result<Self, String> {
        check_log_settings(&given, None)?;
        let settings = Self::read(given);
        settings.topic_defaults.check()?;
        Ok(settings)
    }
}

/// Names that Kafka does not know pass, as they may belong to a plugin.
fn check_dynamic(name: &str, value: &str, on_one_node: bool) -> Result<(), String> {
    let is = |flag| BROKER.get(name).is_some_and(|definition| definition.is(flag));
    if BROKER.get(name).is_some() && !is(Flag::Dynamic) {
        return Err(format!("{name} cannot be altered while the cluster runs"));
    }
    if is(Flag::PerListener) {
        return Err(format!("{name} can be altered only behind listener.name.NAME."));
    }
    if let Some(definition) = broker_definition(name) {
        definition.normalize(value)?;
    }
    let cluster_wide = ["max.connections", "max.connection.creation.rate", "num.network.threads"];
    let per_node =
        behind_listener(name).map_or(is(Flag::PerNode), |general| !cluster_wide.contains(&general));
    if per_node && !on_one_node {
        return Err(format!("{name} can be altered only for one broker, by its id"));
    }
    Ok(())
}

/// The limits that Kafka puts on a log setting only once its synonyms are resolved.
fn check_log_settings(given: &Given, node: Option<NodeId>) -> Result<(), String> {
    let none = Overrides::new();
    let defaults = given.topic(node, &none);
    let number = |name| defaults.value(name).and_then(|value| value.parse::<i64>().ok());
    if number("segment.ms") < Some(1) {
        return Err("log.roll.ms must be at least 1".to_owned());
    }
    if number("segment.jitter.ms") < Some(0) {
        return Err("log.roll.jitter.ms must be at least 0".to_owned());
    }
    if number("retention.ms") == Some(0) {
        return Err("the log retention time must be at least 1 ms, or -1 for no limit".to_owned());
    }
    Ok(())
}
