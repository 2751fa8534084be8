//! Which of the values given for a setting counts, and where it came from.

use std::str::FromStr;
use std::time::Duration;

use super::Overrides;
use super::catalog::{BROKER, Catalog, Definition, Flag, TOPIC, behind_listener};
use crate::model::millis;

/// Where a value was set. Numbered as in DescribeConfigs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Topic = 1,
    /// Altered for one node.
    Node = 2,
    /// Altered for the whole cluster.
    Cluster = 3,
    /// Given at the start.
    Static = 4,
    Default = 5,
    Group = 8,
}

/// One of the values that compete for a setting.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Synonym<'a> {
    pub name: &'a str,
    pub value: &'a str,
    pub source: Source,
}

/// The settings of one broker, topic or group.
pub(crate) struct Scope<'a> {
    pub(super) catalog: &'static Catalog,
    /// What was set on the topic or group itself.
    pub(super) own: Option<(Source, &'a Overrides)>,
    /// Broker settings, strongest first.
    pub(super) layers: [(Source, &'a Overrides); 3],
}

impl<'a> Scope<'a> {
    /// Every name that a client is shown, in order.
    pub fn names(&self) -> Vec<&'a str> {
        let public = self.catalog.iter().filter(|row| !row.is(Flag::Internal));
        let mut names: Vec<&str> = public.map(|row| row.name).collect();
        let set_here = self.own.as_ref().map_or(&self.layers[..], std::slice::from_ref);
        names.extend(set_here.iter().flat_map(|(_, values)| values.keys().map(String::as_str)));
        names.retain(|name| !self.catalog.get(name).is_some_and(|row| row.is(Flag::Own)));
        names.sort_unstable();
        names.dedup();
        names
    }

    /// `None` for a name that a client made up, which Kafka allows on brokers.
    pub fn definition(&self, name: &str) -> Option<&'static Definition> {
        self.catalog.get(behind_listener(name).unwrap_or(name))
    }

    /// The value that counts, as it was typed. `None` leaves the default.
    pub fn strongest(&self, name: &'a str) -> Option<Synonym<'a>> {
        self.own_value(name).or_else(|| match (self.own, self.catalog.get(name)) {
            (Some(_), Some(definition)) => self.broker_values(definition.inherits()).next(),
            _ => self.broker_values([name].into_iter()).next(),
        })
    }

    /// The value that counts, in the setting's own unit and Kafka's spelling.
    pub fn value(&self, name: &'a str) -> Option<String> {
        let definition = self.catalog.get(name);
        let Some(found) = self.strongest(name) else {
            return definition?.default.map(str::to_owned);
        };
        let normal = BROKER.get(found.name).filter(|_| found.name != name).or(definition);
        let value = normal.and_then(|definition| definition.normalize(found.value).ok());
        let value = value.unwrap_or_else(|| found.value.to_owned());
        Some(if found.name == name { value } else { inherit(name, found.name, value) })
    }

    /// The competing values as DescribeConfigs lists them. Kafka starts the list at the first
    /// one under the leading name, so a topic does not show that `log.retention.hours` counts.
    pub fn synonyms(&self, name: &'a str) -> Vec<Synonym<'a>> {
        let definition = self.catalog.get(name);
        let (leading, family): (&str, Vec<&str>) = match (self.own, definition) {
            (Some(_), Some(row)) => {
                (row.inherits().next().unwrap_or(name), row.inherits().collect())
            }
            _ => (name, family_of(name)),
        };
        let defaults = family.iter().filter_map(|name| default_of(BROKER.get(name)?));
        let inherited = self.broker_values(family.iter().copied()).chain(defaults);
        let mut synonyms = Vec::from_iter(self.own_value(name));
        synonyms.extend(inherited.skip_while(|synonym| synonym.name != leading));
        if family.is_empty() && self.own.is_some_and(|(source, _)| source == Source::Group) {
            synonyms.extend(definition.and_then(default_of));
        }
        synonyms
    }

    fn own_value(&self, name: &'a str) -> Option<Synonym<'a>> {
        let (source, values) = self.own?;
        Some(Synonym { name, value: values.get(name)?, source })
    }

    fn broker_values(
        &self,
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> impl Iterator<Item = Synonym<'a>> {
        self.layers.into_iter().flat_map(move |(source, values)| {
            names
                .clone()
                .filter_map(move |name| Some(Synonym { name, value: values.get(name)?, source }))
        })
    }

    /// For a setting that acts. `None` if it has no value, or one that `T` cannot hold.
    pub(super) fn optional<T: FromStr>(&self, name: &'static str) -> Option<T> {
        debug_assert!(self.catalog.get(name).is_some_and(|row| row.is(Flag::Acts)), "{name}");
        self.value(name)?.parse().ok()
    }

    /// A negative size or count reads as zero.
    pub(super) fn read<T: FromStr + Default>(&self, name: &'static str) -> T {
        self.optional(name).unwrap_or_default()
    }

    pub(super) fn millis(&self, name: &'static str) -> Duration {
        millis(self.read::<i64>(name))
    }
}

fn default_of(definition: &Definition) -> Option<Synonym<'static>> {
    Some(Synonym { name: definition.name, value: definition.default?, source: Source::Default })
}

/// The broker settings that say the same thing as `name`, strongest first.
fn family_of(name: &str) -> Vec<&str> {
    if let Some(general) = behind_listener(name) {
        return vec![name, general];
    }
    let heir = TOPIC.iter().find(|row| row.inherits().any(|parent| parent == name));
    heir.map_or_else(|| vec![name], |heir| heir.inherits().collect())
}

/// Converts the value of the broker setting `parent` for the topic or group setting `name`.
fn inherit(name: &str, parent: &str, value: String) -> String {
    let Ok(number) = value.parse::<i64>() else {
        return value;
    };
    let scaled = match parent.rsplit('.').next() {
        Some("hours") => number * 3_600_000,
        Some("minutes") => number * 60_000,
        _ => number,
    };
    if name == "retention.ms" { scaled.max(-1) } else { scaled }.to_string()
}
