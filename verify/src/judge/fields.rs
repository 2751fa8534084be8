//! A record as named fields, so that a timestamp or a random id can be left out of a comparison.

use std::collections::BTreeMap;

use serde_json::Value;
use sim_core::Record;

/// By name: `key`, `value.customer.id`, `value.lines[0]`, `value#2` for a word, `header.trace`.
pub type Fields = BTreeMap<String, String>;

/// Where text is cut.
#[derive(Clone, Copy)]
pub enum Grain {
    Words,
    /// At every sign. A last resort, since the number of pieces in a number or a date can vary.
    Pieces,
}

pub fn fields(record: &Record, grain: Grain) -> Fields {
    let headers = record
        .headers
        .iter()
        .map(|(name, value)| (format!("header.{}", String::from_utf8_lossy(name)), value));
    let body = [("key".to_owned(), &record.key), ("value".to_owned(), &record.value)];
    let mut fields = Fields::new();
    for (name, bytes) in body.into_iter().chain(headers) {
        let Some(bytes) = bytes else { continue };
        match (serde_json::from_slice(bytes), str::from_utf8(bytes)) {
            (Ok(json), _) => add_json(&mut fields, name, &json, grain),
            (_, Ok(text)) => add_text(&mut fields, name, text, grain),
            _ => drop(fields.insert(name, bytes.escape_ascii().to_string())),
        }
    }
    fields
}

/// Whether the field `name` is `whole` or a part of it.
pub fn is_within(name: &str, whole: &str) -> bool {
    name.strip_prefix(whole)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[', '#']))
}

fn add_json(fields: &mut Fields, name: String, json: &Value, grain: Grain) {
    match json {
        Value::Object(members) if !members.is_empty() => {
            for (member, json) in members {
                add_json(fields, format!("{name}.{member}"), json, grain);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, json) in items.iter().enumerate() {
                add_json(fields, format!("{name}[{index}]"), json, grain);
            }
        }
        Value::String(text) => add_text(fields, name, text, grain),
        leaf => drop(fields.insert(name, leaf.to_string())),
    }
}

fn add_text(fields: &mut Fields, name: String, text: &str, grain: Grain) {
    let separates = |c: char| match grain {
        Grain::Words => c.is_whitespace() || ",;|&".contains(c),
        Grain::Pieces => !c.is_alphanumeric(),
    };
    let words: Vec<_> = text.split(separates).filter(|word| !word.is_empty()).collect();
    if words.len() < 2 {
        fields.insert(name, text.to_owned());
    } else {
        fields.extend((1..).zip(words).map(|(n, word)| (format!("{name}#{n}"), word.to_owned())));
    }
}
