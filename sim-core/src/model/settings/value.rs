//! Reads a setting's value as Kafka's `ConfigDef` does.

use std::collections::BTreeSet;

use crate::model::Pattern;

/// Numbered as in DescribeConfigs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Boolean = 1,
    String = 2,
    Int = 3,
    Short = 4,
    Long = 5,
    Double = 6,
    List = 7,
    Class = 8,
    Password = 9,
}

impl Kind {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "boolean" => Self::Boolean,
            "string" => Self::String,
            "int" => Self::Int,
            "short" => Self::Short,
            "long" => Self::Long,
            "double" => Self::Double,
            "list" => Self::List,
            "class" => Self::Class,
            "password" => Self::Password,
            _ => unreachable!("the built-in tables have no type {name:?}"),
        }
    }

    /// The error says what was expected.
    fn normalize(self, text: &str) -> Result<String, String> {
        let whole = |min: i64, max: i64| match text.parse::<i64>() {
            Ok(number) if (min..=max).contains(&number) => Ok(number.to_string()),
            Ok(number) if number > max => Err(format!("at most {max}")),
            _ => Err("a whole number".to_owned()),
        };
        match self {
            Self::Boolean => {
                let value = text.to_ascii_lowercase().parse::<bool>();
                value.map(|value| value.to_string()).map_err(|_| "true or false".to_owned())
            }
            Self::Short => whole(i16::MIN.into(), i16::MAX.into()),
            Self::Int => whole(i32::MIN.into(), i32::MAX.into()),
            Self::Long => whole(i64::MIN, i64::MAX),
            Self::Double => java_double(text).ok_or_else(|| "a number".to_owned()),
            Self::List => Ok(text.split(',').map(java_trim).collect::<Vec<_>>().join(",")),
            Self::String | Self::Class | Self::Password => Ok(text.to_owned()),
        }
    }
}

/// Which values of its type a setting takes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Constraint {
    Any,
    /// `max` may be empty.
    Range {
        min: &'static str,
        max: &'static str,
    },
    /// Separated by `|`. For a list, each item is one of them.
    Choice {
        choices: &'static str,
        any_case: bool,
    },
    Replicas,
}

impl Constraint {
    pub fn parse(column: &'static str, any_case: bool) -> Self {
        match (column, column.split_once("..")) {
            ("", _) => Self::Any,
            ("replicas", _) => Self::Replicas,
            (_, Some((min, max))) => Self::Range { min, max },
            (choices, None) => Self::Choice { choices, any_case },
        }
    }

    /// The value as Kafka would show it, or what was expected instead.
    pub fn apply(self, kind: Kind, typed: &str) -> Result<String, String> {
        let mut value = kind.normalize(java_trim(typed))?;
        let legal = match (self, kind) {
            (Self::Replicas, _) => value == "*" || value.split(',').all(is_replica),
            (_, Kind::List) if value.is_empty() => true,
            (_, Kind::List) => {
                let mut seen = BTreeSet::new();
                let items: Vec<&str> = value.split(',').filter(|item| seen.insert(*item)).collect();
                let legal = items.iter().all(|item| !item.is_empty() && self.allows(item));
                value = items.join(",");
                legal
            }
            _ => self.allows(&value),
        };
        if legal { Ok(value) } else { Err(self.expectation()) }
    }

    fn allows(self, value: &str) -> bool {
        let number = |text: &str| text.parse::<f64>().ok();
        match self {
            Self::Any | Self::Replicas => true,
            Self::Range { min, max } => {
                number(value) >= number(min) && (max.is_empty() || number(value) <= number(max))
            }
            Self::Choice { choices, any_case } => {
                let value = if any_case { &value.to_ascii_lowercase() } else { value };
                choices.split('|').any(|choice| Pattern::new(choice).matches(value))
            }
        }
    }

    pub fn expectation(self) -> String {
        match self {
            Self::Any => "a list without empty items".to_owned(),
            Self::Range { min, max: "" } => format!("at least {min}"),
            Self::Range { min, max } => format!("between {min} and {max}"),
            Self::Choice { choices, .. } => format!("one of {}", choices.replace('|', ", ")),
            Self::Replicas => "* or a list of PARTITION:NODE".to_owned(),
        }
    }
}

fn is_replica(item: &str) -> bool {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    item.is_empty()
        || item.split_once(':').is_some_and(|(left, right)| digits(left) && digits(right))
}

fn java_trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// Java reads `0.5f`, and always writes a fraction: `1.0`, `1.0E-4`.
fn java_double(text: &str) -> Option<String> {
    let digits = text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text);
    let number = digits.parse::<f64>().ok().filter(|number| number.is_finite())?;
    if number == 0.0 || (1e-3..1e7).contains(&number.abs()) {
        return Some(format!("{number:?}"));
    }
    let scientific = format!("{number:E}");
    Some(if scientific.contains('.') { scientific } else { scientific.replace('E', ".0E") })
}
