//! The two-way map between a history's symbols and one broker's names, ids and times.

use std::process;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

/// Starts every name that belongs to some history or to the tester.
pub const MARK: &str = "fp-";
/// How many bytes `$` stands for.
pub const NAMESPACE_LENGTH: usize = 38;

pub const MADE_UP_PRODUCER_ID: i64 = 999_000_000_000;
pub const MADE_UP_TOPIC_ID: &str = "99999999-9999-9999-9999-999999999999";

/// How far the history's zero lies in the past, which keeps its times apart from the broker's.
const ZERO_AGE_MS: i64 = 600_000;

pub struct Names {
    namespace: String,
    zero: i64,
    /// Each symbol with the id that it stands for.
    ids: Vec<(String, Value)>,
}

impl Names {
    /// `Aa` and `BB` have the same Java hash, so every play of a seed, in any process, gets names
    /// that differ but land on the same coordinator partitions.
    pub fn new(seed: u32, play: u32) -> Self {
        let unique = process::id().wrapping_mul(2_654_435_761).wrapping_add(play);
        let spelled: String =
            (0..13).map(|bit| ["Aa", "BB"][(unique >> bit) as usize & 1]).collect();
        let namespace = format!("{MARK}{seed:08x}{spelled}-");
        assert_eq!(namespace.len(), NAMESPACE_LENGTH);
        Self { namespace, zero: now() - ZERO_AGE_MS, ids: Vec::new() }
    }

    /// Replaces the symbols in a request with what they stand for on this broker.
    pub fn resolve(&self, field: &str, value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| self.resolve(field, item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(name, value)| (name.clone(), self.resolve(name, value)))
                .collect(),
            Value::String(text) => self.resolve_text(field, text),
            other => other.clone(),
        }
    }

    fn resolve_text(&self, field: &str, text: &str) -> Value {
        if let Some((_, id)) = self.ids.iter().find(|(symbol, _)| symbol == text) {
            return id.clone();
        }
        if let Some(Ok(offset)) = text.strip_prefix("t+").map(str::parse::<i64>) {
            return (self.zero + offset).into();
        }
        // Shrinking can remove the step that introduced a symbol.
        match field {
            _ if field.contains("ProducerId") => MADE_UP_PRODUCER_ID.into(),

            "TopicId" if text.contains('#') => MADE_UP_TOPIC_ID.into(),
            _ => text.replace('$', &self.namespace).into(),
        }
    }

    pub fn shorten(&self, text: &str) -> String {
        text.replace(&self.namespace, "$")
    }

    pub fn is_foreign(&self, text: &str) -> bool {
        text.starts_with(MARK) && !text.starts_with(&self.namespace)
    }

    /// The symbol for `id`, numbered among those of its `kind` in order of first sight.
    pub fn symbol(&mut self, kind: &str, id: &Value) -> Value {
        if let Some((symbol, _)) = self.ids.iter().find(|(_, known)| known == id) {
            return symbol.as_str().into();
        }
        let stem = format!("{kind}#");
        let earlier = self.ids.iter().filter(|(symbol, _)| symbol.starts_with(&stem)).count();
        let symbol = format!("{stem}{}", earlier + 1);
        self.ids.push((symbol.clone(), id.clone()));
        symbol.into()
    }

    /// A time that the history chose stays exact; one from the broker's clock becomes `now`.
    pub fn time(&self, time: i64) -> Value {
        match time - self.zero {
            offset if offset.abs() < ZERO_AGE_MS / 2 => format!("t+{offset}").into(),
            offset if offset > 0 && time <= now() + 1000 => "now".into(),
            _ => time.into(),
        }
    }
}

pub fn now() -> i64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH);
    elapsed.expect("it is after 1970").as_millis() as i64
}
