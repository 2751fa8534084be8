//! Every setting's name, type, default and legal values.
//!
//! The tables beside this file have one setting on a line, in these columns:
//!
//! 1. the name;
//! 2. the type;
//! 3. the default, where `null` is none and `""` is empty;
//! 4. what is legal: `MIN..MAX`, `this|that`, or `replicas` for a list of `PARTITION:NODE`;
//! 5. the [`Flag`]s;
//! 6. the broker settings that it inherits from, strongest first.
//!
//! A `-` leaves a column blank, and blank columns at the end are left out.

use std::sync::{LazyLock, OnceLock};

use super::value::{Constraint, Kind};
use crate::model::nearest;

pub(crate) static BROKER: LazyLock<Catalog> =
    LazyLock::new(|| Catalog::parse("broker", include_str!("broker.txt")));
pub(crate) static TOPIC: LazyLock<Catalog> =
    LazyLock::new(|| Catalog::parse("topic", include_str!("topic.txt")));
pub(crate) static GROUP: LazyLock<Catalog> =
    LazyLock::new(|| Catalog::parse("group", include_str!("group.txt")));

#[derive(Clone, Copy, Debug)]
pub(crate) enum Flag {
    /// It changes what the cluster does.
    Acts,
    /// It shortens a wait that does not exist here, so whoever sets it has what they wanted.
    Moot,
    /// fencepost's own, which is never described to a client.
    Own,
    /// Described only once it is set.
    Internal,
    /// A client may alter it while the cluster runs.
    Dynamic,
    /// Dynamic, but not for the whole cluster at once.
    PerNode,
    /// Dynamic only behind `listener.name.NAME.`.
    PerListener,
    /// Its choices may be typed in any letter case.
    AnyCase,
}

impl Flag {
    fn spelling(self) -> &'static str {
        match self {
            Self::Acts => "acts",
            Self::Moot => "moot",
            Self::Own => "own",
            Self::Internal => "internal",
            Self::Dynamic => "dynamic",
            Self::PerNode => "per-node",
            Self::PerListener => "per-listener",
            Self::AnyCase => "any-case",
        }
    }
}

#[derive(Debug)]
pub(crate) struct Definition {
    pub name: &'static str,
    pub kind: Kind,
    pub default: Option<&'static str>,
    pub(super) rule: &'static str,
    flags: &'static str,
    inherits: &'static str,
}

impl Definition {
    fn parse(line: &'static str) -> Self {
        let mut columns = line.split_ascii_whitespace();
        let mut next = || columns.next().filter(|&text| text != "-").unwrap_or_default();
        Self {
            name: next(),
            kind: Kind::named(next()),
            default: Some(next().trim_matches('"')).filter(|&default| default != "null"),
            rule: next(),
            flags: next(),
            inherits: next(),
        }
    }

    pub fn is(&self, flag: Flag) -> bool {
        self.flags.split(',').any(|spelling| spelling == flag.spelling())
    }

    pub fn inherits<'a>(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.inherits.split_terminator(',')
    }

    /// Checks a value, and spells it as Kafka would show it.
    pub fn normalize(&self, typed: &str) -> Result<String, String> {
        let invalid = |expected| format!("{} must be {expected}, not {typed:?}", self.name);
        let rule = Constraint::parse(self.rule, self.is(Flag::AnyCase));
        rule.apply(self.kind, typed).map_err(invalid)
    }
}

/// The settings of one kind of resource.
#[derive(Debug)]
pub(crate) struct Catalog {
    resource: &'static str,
    rows: Vec<Row>,
}

/// A cluster starts on a few settings, so a line is parsed, and takes room, when it is first needed.
type Row = (&'static str, OnceLock<Box<Definition>>);

impl Catalog {
    fn parse(resource: &'static str, table: &'static str) -> Self {
        let rows = table.lines().filter(|line| !line.starts_with('#'));
        Self { resource, rows: rows.map(|line| (line, OnceLock::new())).collect() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Definition> {
        self.rows.iter().map(parsed)
    }

    pub fn get(&self, name: &str) -> Option<&Definition> {
        // A space sorts before every character of a name.
        let position = self.rows.partition_point(|(line, _)| *line < name);
        self.rows.get(position).map(parsed).filter(|row| row.name == name)
    }

    /// Like `get`, with the nearest match in the error.
    pub fn find(&self, name: &str) -> Result<&Definition, String> {
        self.get(name).ok_or_else(|| {
            // Comparing costs the product of the lengths, and no real name is this long.
            let name: String = name.chars().take(100).collect();
            let hint = nearest(&name, self.iter().map(|row| row.name))
                .map_or_else(String::new, |near| format!(". Did you mean {near}?"));
            format!("unknown {} setting {name:?}{hint}", self.resource)
        })
    }

    /// The warning that is owed to whoever sets `name` in vain.
    pub fn no_effect(&self, name: &str) -> Option<String> {
        let honoured = self.get(name).is_some_and(|row| row.is(Flag::Acts) || row.is(Flag::Moot));
        (!honoured).then(|| format!("the {} setting {name:?} has no effect here", self.resource))
    }
}

fn parsed((line, definition): &Row) -> &Definition {
    definition.get_or_init(|| Definition::parse(line).into())
}

/// The setting behind `listener.name.NAME.`, if `name` starts that way.
pub(super) fn behind_listener(name: &str) -> Option<&str> {
    Some(name.strip_prefix("listener.name.")?.split_once('.')?.1)
}

/// A broker setting's definition, whether or not it is given for one listener.
pub(super) fn broker_definition(name: &str) -> Option<&'static Definition> {
    BROKER.get(behind_listener(name).unwrap_or(name))
}
