//! Where two plays of one history disagree.

use std::fmt;

use serde_json::{Value, json};

use crate::history::{Outcome, Step, WAITING, compact};

/// The first field of one step's outcome on which the brokers disagree.
#[derive(Clone)]
pub struct Difference {
    pub step: usize,
    api: String,
    path: String,
    expected: Value,
    actual: Value,
}

impl Difference {
    /// Differences of the same kind probably have the same cause.
    pub fn kind(&self) -> String {
        let path: String = self.path.chars().filter(|letter| !letter.is_ascii_digit()).collect();
        let brief = |value: &Value| match value {
            Value::Number(code) if path.ends_with("ErrorCode") => format!(" {code}"),
            Value::String(text) if path.is_empty() => format!(" {text}"),
            _ => String::new(),
        };
        format!("{} {path}{}{}", self.api, brief(&self.expected), brief(&self.actual))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "step {} differs at {}{}", self.step, self.api, self.path)?;
        writeln!(f, "  Kafka:   {}", compact(&self.expected))?;
        write!(f, "  subject: {}", compact(&self.actual))
    }
}

/// Differences up to the first that can have changed the state, since later ones follow from it.
pub fn differences(steps: &[Step], expected: &[Outcome], actual: &[Outcome]) -> Vec<Difference> {
    let mut found = Vec::new();
    for (step, (expected, actual)) in expected.iter().zip(actual).enumerate() {
        let difference = first_difference(&expected.reply, &actual.reply).or_else(|| {
            let released = |outcome: &Outcome| json!({"released": outcome.released});
            first_difference(&released(expected), &released(actual))
        });
        let only_one_waits = (expected.reply == WAITING) != (actual.reply == WAITING);
        if let Some((path, expected, actual)) = difference {
            let api = steps[step].api();
            found.push(Difference { step, api: api.into(), path, expected, actual });
            if !only_reads(api) || only_one_waits {
                break;
            }
        }
    }
    found
}

fn only_reads(api: &str) -> bool {
    ["Describe", "List", "Fetch", "Find", "Metadata", "ApiVersions", "LeaderEpoch"]
        .iter()
        .any(|word| api.contains(word))
}

fn first_difference(expected: &Value, actual: &Value) -> Option<(String, Value, Value)> {
    let below = |step: String, expected, actual| {
        first_difference(expected, actual)
            .map(|(path, expected, actual)| (step + &path, expected, actual))
    };
    match (expected, actual) {
        _ if expected == actual => None,
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            (left.iter().zip(right).enumerate())
                .find_map(|(index, (left, right))| below(format!("[{index}]"), left, right))
        }
        (Value::Object(left), Value::Object(right)) => (left.keys().chain(right.keys()))
            .find_map(|name| below(format!(".{name}"), &expected[name], &actual[name])),
        _ => Some((String::new(), expected.clone(), actual.clone())),
    }
}
