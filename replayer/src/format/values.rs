//! The small values of the format, each read as its author would write it.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::{Deref, Range};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use sim_core::Span;

/// A value and the bytes of the file that it came from. Only the value counts in comparisons.
#[derive(Clone, Debug)]
pub struct At<T> {
    pub value: T,
    pub span: Range<usize>,
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: PartialEq> PartialEq for At<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for At<T> {}

impl<T: Hash> Hash for At<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

impl Borrow<str> for At<String> {
    fn borrow(&self) -> &str {
        &self.value
    }
}

impl<T: fmt::Display> fmt::Display for At<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// Gives a type a schema that is written out in place.
macro_rules! schema {
    ($type:ident $(<$inner:ident>)?, |$generator:pat_param| $schema:expr) => {
        impl $(<$inner: JsonSchema>)? JsonSchema for $type $(<$inner>)? {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}

schema!(At<T>, |generator| generator.subschema_for::<T>());

/// Any scalar, exactly as it is spelled: `007`, `1.50` and `no` stay text.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct Text(pub String);

schema!(Text, |_| json_schema!({ "type": ["string", "number", "boolean"] }));

impl Text {
    pub fn unwrap_all<'a>(
        values: impl IntoIterator<Item = &'a Option<Self>>,
    ) -> Vec<Option<String>> {
        values.into_iter().map(|value| value.as_ref().map(|text| text.0.clone())).collect()
    }
}

/// Tells `key: null` from a key that is left out.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Text")]
pub struct FormatVersion;

schema!(FormatVersion, |_| json_schema!({ "const": 1 }));

impl TryFrom<Text> for FormatVersion {
    type Error = String;

    fn try_from(Text(version): Text) -> Result<Self, String> {
        match version.as_str() {
            "1" => Ok(Self),
            _ => Err(format!("this fencepost reads format version 1, not {version}")),
        }
    }
}

/// A web address. Other schemes are refused, since the page makes it clickable.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct WebAddress(pub String);

schema!(WebAddress, |_| json_schema!({ "type": "string", "pattern": "^https?://" }));

impl TryFrom<String> for WebAddress {
    type Error = String;

    fn try_from(link: String) -> Result<Self, String> {
        if link.starts_with("https://") || link.starts_with("http://") {
            return Ok(Self(link));
        }
        Err(format!("expected a link that starts with https://, not {link:?}"))
    }
}

/// The `acks` setting, as it goes on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Text")]
pub struct Acks(pub i16);

schema!(Acks, |_| json_schema!({ "enum": ["all", -1, 1, "-1", "1"] }));

impl Acks {
    pub const ALL: Self = Self(-1);
}

impl Default for Acks {
    fn default() -> Self {
        Self::ALL
    }
}

impl TryFrom<Text> for Acks {
    type Error = String;

    fn try_from(Text(acks): Text) -> Result<Self, String> {
        match acks.as_str() {
            "all" | "-1" => Ok(Self::ALL),
            "1" => Ok(Self(1)),
            _ => Err(format!("expected acks to be all or 1, not {acks:?}")),
        }
    }
}

/// A client setting in milliseconds, given as their number or as a duration.
#[derive(Clone, Copy, Debug)]
pub struct Millis(pub i32);

schema!(Millis, |_| json_schema!({ "type": ["integer", "string"] }));

impl<'de> Deserialize<'de> for Millis {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(input)?;
        let text = value.as_str().map_or(value.to_string(), str::to_owned);
        setting(".ms", &text).parse().map(Self).map_err(|_| {
            de::Error::custom(format!(
                "expected milliseconds, or a duration such as 5s, of up to 24 days, not {value}"
            ))
        })
    }
}

/// The value as Kafka takes it: a duration becomes a number, if the setting is in milliseconds.
pub fn setting(name: &str, value: &str) -> String {
    let span = value.parse::<Span>().ok().filter(|_| name.ends_with(".ms"));
    let whole = span.filter(|Span(it)| it.subsec_nanos() % 1_000_000 == 0);
    whole.map_or(value.to_owned(), |Span(it)| it.as_millis().to_string())
}

/// A transaction protocol. Under v2 (KIP-890) every transaction has its own epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    V1,
    V2,
}

impl Protocol {
    pub fn number(self) -> i16 {
        match self {
            Self::V1 => 1,
            Self::V2 => 2,
        }
    }
}

/// A number, or `none`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OrNone(pub Option<i64>);

schema!(OrNone, |_| json_schema!({ "anyOf": [{ "type": "integer" }, { "enum": ["none", null] }] }));

impl fmt::Display for OrNone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(number) => number.fmt(f),
            None => f.write_str("none"),
        }
    }
}

impl<'de> Deserialize<'de> for OrNone {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(input)? {
            value if value.is_null() || value == "none" => Ok(Self(None)),
            value if value.is_i64() => Ok(Self(value.as_i64())),
            value => Err(de::Error::custom(format!("expected a number or `none`, not {value}"))),
        }
    }
}

/// What is expected: one value, or `{ v1: ..., v2: ... }` where the transaction protocols differ.
#[derive(Clone, Debug)]
pub struct Expected<T>(ByProtocol<T>);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, bound = "T: Deserialize<'de>")]
struct ByProtocol<T> {
    #[serde(default = "Option::default", deserialize_with = "present")]
    v1: Option<T>,
    #[serde(default = "Option::default", deserialize_with = "present")]
    v2: Option<T>,
}

schema!(Expected<T>, |generator| {
    let value = generator.subschema_for::<T>();
    let properties = serde_json::json!({ "v1": value, "v2": value });
    json_schema!({
        "anyOf": [
            value,
            { "type": "object", "properties": properties, "additionalProperties": false },
        ]
    })
});

impl<T> Expected<T> {
    pub fn under(&self, protocol: Protocol) -> Option<&T> {
        match protocol {
            Protocol::V1 => self.0.v1.as_ref(),
            Protocol::V2 => self.0.v2.as_ref(),
        }
    }

    /// The values under either protocol.
    pub fn all(&self) -> impl Iterator<Item = &T> + Clone {
        self.0.v1.iter().chain(&self.0.v2)
    }

    pub fn is_given(&self) -> bool {
        self.all().next().is_some()
    }
}

impl<T> Default for Expected<T> {
    fn default() -> Self {
        Self(ByProtocol { v1: None, v2: None })
    }
}

// An untagged enum would lose the positions of mistakes, and the spelling of record values.
impl<'de, T: Deserialize<'de> + Clone> Deserialize<'de> for Expected<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ExpectedVisitor(PhantomData))
    }
}

struct ExpectedVisitor<T>(PhantomData<T>);

fn for_both<'de, T: Deserialize<'de> + Clone, D: Deserializer<'de>>(
    input: D,
) -> Result<Expected<T>, D::Error> {
    let value = Some(T::deserialize(input)?);
    Ok(Expected(ByProtocol { v1: value.clone(), v2: value }))
}

macro_rules! visit_scalars {
    ($($method:ident($type:ty))*) => {$(
        fn $method<E: de::Error>(self, value: $type) -> Result<Self::Value, E> {
            for_both(value.into_deserializer())
        }
    )*};
}

impl<'de, T: Deserialize<'de> + Clone> Visitor<'de> for ExpectedVisitor<T> {
    type Value = Expected<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, or one for each of v1 and v2")
    }

    visit_scalars!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        for_both(().into_deserializer())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        for_both(SeqAccessDeserializer::new(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        ByProtocol::deserialize(MapAccessDeserializer::new(map)).map(Expected)
    }
}
