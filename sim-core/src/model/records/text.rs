//! Records as people write them: JSON Lines, or a JSON array. `--records` files are in this format.

use anyhow::{Context, anyhow, bail, ensure};
use base64::Engine;
use bytes::Bytes;
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::model::{Record, Timestamp, TopicPartition};

/// Every run holds the whole input in memory, and a handful of records shows the same bugs.
pub const MAX_RECORDS_BYTES: usize = 16 << 20;

/// Any JSON but null. Kept as written, so that `10.50` and long numbers reach the app unchanged.
type Payload = Option<Box<RawValue>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    key: Payload,
    key_base64: Option<String>,
    #[serde(alias = "payload")]
    value: Payload,
    value_base64: Option<String>,
    headers: Option<Box<RawValue>>,
    topic: Option<String>,
    partition: Option<i32>,
    /// Milliseconds since 1970.
    timestamp: Option<i64>,
    /// Where a dumped record stood. It gets whatever offset is next.
    offset: Option<IgnoredAny>,
    /// The timestamp in `kcat -J`, which is -1 if there was none.
    ts: Option<i64>,
    #[serde(rename = "tstype")]
    _timestamp_type: Option<IgnoredAny>,
    #[serde(rename = "broker")]
    _broker: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    key: String,
    value: Payload,
    value_base64: Option<String>,
}

/// Gives each record its partition among `topics`, which are names with partition counts.
pub fn parse_records(
    text: &str,
    topics: &[(String, i32)],
    now: Timestamp,
) -> anyhow::Result<Vec<(TopicPartition, Record)>> {
    let entries = entries(text)?;
    let (mut records, mut dumped_topic) = (Vec::new(), None);
    for entry in entries {
        let placed = parse_line(entry).and_then(|mut line| {
            // The dump of one topic may be fed to a topic of another name.
            if line.offset.is_some() && topics.len() == 1 {
                let first = dumped_topic.get_or_insert_with(|| line.topic.clone());
                line.topic.take_if(|topic| first.as_ref() == Some(topic));
                ensure!(line.topic.is_none(), "this is a dump of several topics, for only one");
            }
            line.place(topics, records.len(), now)
        });
        let before = &text[..entry.as_ptr().addr() - text.as_ptr().addr()];
        let placed =
            placed.with_context(|| format!("line {}", before.matches('\n').count() + 1))?;
        records.push(placed);
    }
    Ok(records)
}

/// How many partitions a topic needs for these records, as far as they can be read.
pub(crate) fn partitions_named(text: &str) -> i32 {
    let named = entries(text).into_iter().flatten().filter_map(|it| parse_line(it).ok()?.partition);
    named.max().unwrap_or(0).saturating_add(1)
}

fn entries(text: &str) -> anyhow::Result<Vec<&str>> {
    ensure!(text.len() <= MAX_RECORDS_BYTES, "it is larger than {} MiB", MAX_RECORDS_BYTES >> 20);
    let text = text.trim_start_matches('\u{feff}');
    Ok(if text.trim_start().starts_with('[') {
        let array: Vec<&RawValue> = serde_json::from_str(text).context("it is no JSON array")?;
        array.into_iter().map(RawValue::get).collect()
    } else {
        text.lines().filter(|line| !line.trim().is_empty()).collect()
    })
}

fn parse_line(text: &str) -> anyhow::Result<Line> {
    const EXAMPLE: &str = r#"Each line is one record, such as {"key":"a","value":{"id":1}}"#;
    ensure!(text.trim_start().starts_with('{'), "expected a JSON object. {EXAMPLE}");
    serde_json::from_str(text).map_err(|error| {
        let cause = error.to_string().replace(" at line 1 column", " at column");
        anyhow!("{cause}. {EXAMPLE}")
    })
}

impl Line {
    fn place(
        self,
        topics: &[(String, i32)],
        index: usize,
        now: Timestamp,
    ) -> anyhow::Result<(TopicPartition, Record)> {
        let (topic, partitions) = choose_topic(self.topic.as_deref(), topics)?;
        let record = Record {
            key: text_or_base64("key", self.key, self.key_base64)?,
            value: text_or_base64("value", self.value, self.value_base64)?,
            headers: self.headers.as_deref().map_or(Ok(Vec::new()), headers)?,
            timestamp: self.timestamp.or(self.ts.filter(|&ts| ts >= 0)).map_or(now, Timestamp),
            ..Record::default()
        };
        let is_meant = record.key.is_some() || record.value.is_some() || self.offset.is_some();
        ensure!(is_meant, "a record needs a key or a value");
        ensure!(record.timestamp.0 >= 0, "`timestamp` cannot be negative");
        let hash = record.key.as_deref().map_or(index as u32, murmur2) & 0x7fff_ffff;
        let partition = self.partition.unwrap_or(hash.cast_signed() % partitions);
        ensure!(
            (0..*partitions).contains(&partition),
            "there is no partition {partition}: {topic} has {partitions}, counted from 0. \
             Give it more, as in {topic}:PARTITIONS"
        );
        Ok((TopicPartition::new(topic.as_str(), partition), record))
    }
}

fn choose_topic<'a>(
    named: Option<&str>,
    topics: &'a [(String, i32)],
) -> anyhow::Result<&'a (String, i32)> {
    let names = || topics.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
    match (named, topics) {
        (None, [only]) => Ok(only),
        (None, _) => bail!("`topic` is missing, and there are several inputs: {}", names()),
        (Some(named), _) => topics.iter().find(|(name, _)| name == named).with_context(|| {
            format!("topic {named:?} is not to be written to; these are: {}", names())
        }),
    }
}

fn text_or_base64(
    field: &str,
    plain: Payload,
    base64: Option<String>,
) -> anyhow::Result<Option<Bytes>> {
    let Some(encoded) = base64 else {
        return bytes_of(plain);
    };
    ensure!(plain.is_none(), "give `{field}` or `{field}_base64`, not both");
    let decoded = base64::prelude::BASE64_STANDARD.decode(encoded);
    Ok(Some(decoded.with_context(|| format!("`{field}_base64` is not base64"))?.into()))
}

/// A string stands for its text, and other JSON for itself.
fn bytes_of(payload: Payload) -> anyhow::Result<Option<Bytes>> {
    let Some(json) = payload else {
        return Ok(None);
    };
    let text = match json.get() {
        string if string.starts_with('"') => serde_json::from_str(string)?,
        other => other.to_owned(),
    };
    Ok(Some(text.into()))
}

/// An object, a list where a name has to repeat, or kcat's list of names and values in turn.
fn headers(json: &RawValue) -> anyhow::Result<Vec<(Bytes, Option<Bytes>)>> {
    const FORMS: &str = r#"`headers` must be like {"name":"text"}, [{"key":"name","value":"text"}] or ["name","text"]"#;
    let json = json.get();
    let Some(list) = json.strip_prefix('[') else {
        let object: IndexMap<String, Payload> = serde_json::from_str(json).ok().context(FORMS)?;
        return object.into_iter().map(|(name, it)| Ok((name.into(), bytes_of(it)?))).collect();
    };
    if list.trim_start().starts_with('{') {
        let list: Vec<Header> = serde_json::from_str(json).ok().context(FORMS)?;
        let pair =
            |it: Header| Ok((it.key.into(), text_or_base64("value", it.value, it.value_base64)?));
        return list.into_iter().map(pair).collect();
    }
    let flat: Vec<Option<String>> = serde_json::from_str(json).ok().context(FORMS)?;
    let pair = |pair: &[Option<String>]| match pair {
        [Some(name), value] => Ok((name.clone().into(), value.clone().map(Bytes::from))),
        _ => bail!(FORMS),
    };
    flat.chunks(2).map(pair).collect()
}

/// The hash of Kafka's default partitioner, on which joins and keyed state rely.
fn murmur2(key: &[u8]) -> u32 {
    murmur2::murmur2(key, murmur2::KAFKA_SEED)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn orders(text: &str) -> anyhow::Result<Vec<(TopicPartition, Record)>> {
        parse_records(text, &[("orders".to_owned(), 1000)], Timestamp(1))
    }

    fn value(line: &str) -> Option<Bytes> {
        orders(line).unwrap().remove(0).1.value
    }

    #[test]
    fn a_value_is_text_json_base64_or_a_tombstone() {
        assert_eq!(value(r#"{"value":"caf\u00e9"}"#).unwrap(), "café");
        assert_eq!(value(r#"{"value":{"price": 10.50}}"#).unwrap(), r#"{"price": 10.50}"#);
        assert_eq!(value(r#"{"value_base64":"AP8="}"#).unwrap(), [0, 255][..]);
        assert_eq!(value(r#"{"key":"a","value":null}"#), None);
    }

    #[test]
    fn headers_are_an_object_or_a_list() {
        let headers = |line| orders(line).unwrap().remove(0).1.headers;
        let expected = [("b".into(), Some("1".into())), ("a".into(), None)];
        assert_eq!(headers(r#"{"key":"k","headers":{"b":"1","a":null}}"#), expected);
        let list = r#"{"key":"k","headers":[{"key":"b","value":"1"},{"key":"a"}]}"#;
        assert_eq!(headers(list), expected);
    }

    #[test]
    fn a_kcat_dump_and_an_array_read_as_plain_lines_do() {
        let plain =
            r#"{"partition":7,"timestamp":5,"headers":{"h":"1","n":null},"key":"a","value":"x"}"#;
        let dump = r#"{"topic":"prod.orders","partition":7,"offset":41,"tstype":"create","ts":5,
            "broker":1,"headers":["h","1","n",null],"key":"a","payload":"x"}"#;
        let expected = orders(&format!("{plain}\n{plain}")).unwrap();
        assert_eq!(orders(&format!("{0}\n{0}", dump.replace('\n', ""))).unwrap(), expected);
        assert_eq!(orders(&format!(" [\n{dump},\n{plain}\n]\n")).unwrap(), expected);
        let two_topics = format!("[{dump},\n{}]", dump.replace("prod.", ""));
        let error = format!("{:#}", orders(&two_topics).unwrap_err());
        assert!(error.starts_with("line 3: this is a dump of several topics"), "{error}");
    }

    #[test]
    fn only_the_size_of_a_file_limits_its_records() {
        assert_eq!(orders(&"{\"key\":\"a\"}\n".repeat(150_000)).unwrap().len(), 150_000);
        let error = orders(&" ".repeat(MAX_RECORDS_BYTES + 1)).unwrap_err();
        assert_eq!(error.to_string(), "it is larger than 16 MiB");
    }

    #[test]
    fn blank_lines_crlf_and_a_byte_order_mark_change_nothing() {
        let line = r#"{"value":"a","timestamp":5}"#;
        let saved = format!("\u{feff}{line}\r\n\r\n \t\r\n{line}");
        assert_eq!(orders(&saved).unwrap(), orders(&format!("{line}\n{line}\n")).unwrap());
    }

    #[test]
    fn a_key_goes_where_the_java_client_would_send_it() {
        // Java's Utils.murmur2("foobar") is -790332482.
        let placed = orders(r#"{"key":"foobar"}"#).unwrap();
        assert_eq!(placed[0].0.partition, (-790_332_482 & 0x7fff_ffff) % 1000);
    }

    #[test]
    fn a_mistake_is_refused_with_its_line_and_cause() {
        for (line, cause) in [
            (r#"{"id":1}"#, "unknown field `id`"),
            (r#"{"value":"a""#, "EOF while parsing"),
            (r#"["a"]"#, "expected a JSON object"),
            (r#"{"key":"a","headers":["name"]}"#, "`headers` must be"),
            ("{}", "needs a key or a value"),
            (r#"{"value_base64":"!"}"#, "`value_base64` is not base64"),
            (r#"{"key":"a","key_base64":"AA=="}"#, "not both"),
            (r#"{"key":"a","partition":1000}"#, "no partition 1000"),
            (r#"{"key":"a","topic":"other"}"#, "not to be written to"),
            (r#"{"key":"a","headers":3}"#, "`headers` must be"),
        ] {
            let error = format!("{:#}", orders(&format!("\n{line}")).unwrap_err());
            assert!(error.starts_with("line 2: ") && error.contains(cause), "{error}");
        }
    }
}
