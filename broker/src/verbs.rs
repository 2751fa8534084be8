//! The controls, as `Command`'s schema describes them. `ctl`, the HTTP routes, the OpenAPI document
//! and the generated code all follow from this.

use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};
use sim_core::{Answer, Command};

/// Verbs that begin with one of these are two words: `fault add`, at `/api/fault/add`.
pub const NOUNS: [(&str, &str); 2] =
    [("fault", "Rules that fail, delay, hold or drop requests"), ("clock", "Cluster time")];

pub type Definitions = Map<String, Value>;

/// `Command`, `Answer`, and every named type in them.
pub static DEFINITIONS: LazyLock<Definitions> = LazyLock::new(|| {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    generator.subschema_for::<Command>();
    generator.subschema_for::<Answer>();
    generator.take_definitions(true)
});

pub static VERBS: LazyLock<Vec<Verb>> =
    LazyLock::new(|| elements(&DEFINITIONS["Command"]["oneOf"]).map(Verb::new).collect());

pub struct Verb {
    /// With a dash between its words.
    pub name: &'static str,
    pub help: &'static str,
    /// The schema of its fields.
    pub body: &'static Value,
    /// For a verb that only looks, what it gives: `state`, or a field of its answer.
    pub gives: Option<&'static str>,
}

impl Verb {
    fn new(variant: &'static Value) -> Self {
        let (name, body) = properties(variant).next().expect("a variant has its name as its key");
        Self { name, help: description(variant), body, gives: variant["x-gives"].as_str() }
    }

    /// Its noun, if it has one, and its last word.
    pub fn words(&self) -> (Option<&'static str>, &'static str) {
        match self.name.split_once('-') {
            Some((noun, word)) if NOUNS.iter().any(|(it, _)| *it == noun) => (Some(noun), word),
            _ => (None, self.name),
        }
    }

    pub fn path(&self) -> String {
        match self.words() {
            (Some(noun), word) => format!("/api/{noun}/{word}"),
            (None, word) => format!("/api/{word}"),
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> + use<> {
        Type::of(self.body).fields()
    }
}

pub struct Field {
    pub name: &'static str,
    pub schema: &'static Value,
    pub is_required: bool,
}

impl Field {
    /// These are too many for a command line or a small body.
    pub fn is_records(&self) -> bool {
        Type::of(self.schema).name == Some("Records")
    }

    /// On the command line, where the others are flags.
    pub fn is_positional(&self) -> bool {
        self.schema["x-positional"].as_bool().unwrap_or(self.is_required)
    }
}

/// A schema, with its reference followed and its `null` set aside.
#[derive(Clone, Copy)]
pub struct Type {
    pub name: Option<&'static str>,
    pub schema: &'static Value,
}

impl Type {
    pub fn of(schema: &'static Value) -> Self {
        let schema = elements(&schema["anyOf"]).next().unwrap_or(schema);
        let name = referred(schema);
        Self { name, schema: name.map_or(schema, |name| &DEFINITIONS[name]) }
    }

    /// JSON Schema's word for it, such as `integer`.
    pub fn kind(self) -> &'static str {
        let kind = &self.schema["type"];
        kind.as_str().or(kind[0].as_str()).unwrap_or_default()
    }

    pub fn choices(self) -> Vec<&'static str> {
        elements(&self.schema["enum"]).filter_map(Value::as_str).collect()
    }

    pub fn fields(self) -> impl Iterator<Item = Field> {
        let field =
            move |(name, schema)| Field { name, schema, is_required: requires(self.schema, name) };
        properties(self.schema).map(field)
    }
}

pub fn elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

pub fn properties(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let all = schema["properties"].as_object().into_iter().flatten();
    all.map(|(name, schema)| (name.as_str(), schema))
}

pub fn requires(schema: &Value, property: &str) -> bool {
    elements(&schema["required"]).any(|name| name == property)
}

pub fn referred(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

pub fn description(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or_default()
}
