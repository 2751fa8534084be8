//! The settings of one group.

use std::time::Duration;

use super::catalog::GROUP;
use super::{Given, Overrides, Scope, Settings};
use crate::model::{Name, NodeId};

/// The effective settings of a KIP-848 consumer group.
#[derive(Clone, Copy, Debug)]
pub struct GroupConfig {
    pub session_timeout: Duration,
    pub heartbeat_interval: Duration,
    /// The least time between two target assignments.
    pub assignment_interval: Duration,
}

impl GroupConfig {
    pub(super) fn read(scope: &Scope) -> Self {
        Self {
            session_timeout: scope.millis("consumer.session.timeout.ms"),
            heartbeat_interval: scope.millis("consumer.heartbeat.interval.ms"),
            assignment_interval: scope.millis("consumer.assignment.interval.ms"),
        }
    }
}

/// What the cluster allows of KIP-848.
#[derive(Clone, Debug)]
pub(crate) struct ConsumerProtocol {
    pub is_enabled: bool,
    /// For a group with members.
    pub may_upgrade: bool,
    pub may_downgrade: bool,
    /// By their short names. The first is the default.
    pub assignors: Vec<String>,
}

impl ConsumerProtocol {
    pub(super) fn read(scope: &Scope) -> Self {
        let protocols: String = scope.read("group.coordinator.rebalance.protocols");
        let policy = scope.read::<String>("group.consumer.migration.policy").to_lowercase();
        let assignors: String = scope.read("group.consumer.assignors");
        let short_name = |class: &str| {
            class.rsplit('.').next().unwrap_or(class).trim_end_matches("Assignor").to_lowercase()
        };
        Self {
            is_enabled: protocols.to_lowercase().contains("consumer"),
            may_upgrade: matches!(&*policy, "bidirectional" | "upgrade"),
            may_downgrade: matches!(&*policy, "bidirectional" | "downgrade"),
            assignors: assignors.split(',').map(short_name).collect(),
        }
    }
}

impl Settings {
    pub fn group(&self, group: &str) -> GroupConfig {
        match self.given.groups.get(group) {
            Some(own) => GroupConfig::read(&self.given.group(None, own)),
            None => self.group_defaults,
        }
    }

    /// Refuses what Kafka refuses with INVALID_CONFIG.
    pub(crate) fn check_group(&self, overrides: &Overrides) -> Result<(), String> {
        super::check_values(&GROUP, overrides)?;
        let (group, broker) = (self.given.group(None, overrides), self.given.broker(None));
        for name in overrides.keys() {
            check_bounds(name, &group, &broker)?;
        }
        for protocol in ["consumer", "share", "streams"] {
            let session = format!("{protocol}.session.timeout.ms");
            let heartbeat = format!("{protocol}.heartbeat.interval.ms");
            if number(&group, &session) <= number(&group, &heartbeat) {
                return Err(format!("{session} must be greater than {heartbeat}"));
            }
        }
        Ok(())
    }

    /// The group need not exist, and its settings outlive it.
    pub(crate) fn set_group(&mut self, group: Name, overrides: Overrides) {
        if overrides.is_empty() {
            self.given.groups.remove(&group);
        } else {
            self.given.groups.insert(group, overrides);
        }
    }
}

/// A default that a client has altered has the same bounds as a group's own value.
pub(super) fn check_group_defaults(given: &Given, node: Option<NodeId>) -> Result<(), String> {
    let none = Overrides::new();
    let mut names = given.altered(node).keys().filter_map(|name| name.strip_prefix("group."));
    names.try_for_each(|name| check_bounds(name, &given.group(node, &none), &given.broker(node)))
}

/// `consumer.session.timeout.ms` lies between the broker's `group.consumer.min.session.timeout.ms`
/// and `group.consumer.max.session.timeout.ms`, and so on wherever the broker has such a setting.
fn check_bounds(name: &str, group: &Scope, broker: &Scope) -> Result<(), String> {
    let Some((protocol, quantity)) = name.split_once('.') else {
        return Ok(());
    };
    let Some(value) = number(group, name) else {
        return Ok(());
    };
    let bound = |end| format!("group.{protocol}.{end}.{}", quantity.trim_start_matches("num."));
    let (min, max) = (bound("min"), bound("max"));
    match (number(broker, &min), number(broker, &max)) {
        (Some(least), _) if value < least => Err(format!("{name} is below {min} ({least})")),
        (_, Some(most)) if value > most => Err(format!("{name} is above {max} ({most})")),
        _ => Ok(()),
    }
}

fn number(scope: &Scope, name: &str) -> Option<i64> {
    scope.value(name)?.parse().ok()
}
