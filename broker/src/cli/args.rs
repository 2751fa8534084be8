//! Parsers for the values that several commands take.

/// `KEY=VALUE`.
pub(crate) fn key_value(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => Ok((key.trim().into(), value.into())),
        _ => Err("expected KEY=VALUE".into()),
    }
}

/// `NAME[:PARTITIONS]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TopicArg {
    pub name: String,
    pub partitions: Option<i32>,
}

impl std::str::FromStr for TopicArg {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some((name, count)) = text.split_once(':') else {
            return Ok(Self { name: text.into(), partitions: None });
        };
        match count.parse() {
            Ok(partitions @ 1..) => Ok(Self { name: name.into(), partitions: Some(partitions) }),
            _ => Err(format!(
                "expected NAME or NAME:PARTITIONS, and {count:?} is not a number of partitions"
            )),
        }
    }
}

/// Names with partition counts.
pub(super) fn sized(topics: &[TopicArg], default: i32) -> Vec<(String, i32)> {
    topics.iter().map(|topic| (topic.name.clone(), topic.partitions.unwrap_or(default))).collect()
}
