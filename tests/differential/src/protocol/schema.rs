//! Message definitions, read from `kafka-clients.jar`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

/// Every API of one Kafka release, by name.
pub struct Protocol(HashMap<String, Api>);

pub struct Api {
    pub key: i16,
    pub request: Message,
    pub response: Message,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    api_key: i16,
    pub valid_versions: Versions,
    #[serde(default)]
    pub flexible_versions: Versions,
    #[serde(default)]
    pub fields: Vec<Field>,
    #[serde(default)]
    common_structs: Vec<CommonStruct>,
}

#[derive(Deserialize)]
struct CommonStruct {
    name: String,
    fields: Vec<Field>,
}

#[derive(Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub versions: Versions,
    pub tag: Option<u64>,
    default: Option<Value>,
    #[serde(rename = "nullableVersions", default)]
    pub nullable: Versions,
    #[serde(default)]
    fields: Vec<Field>,
}

/// `3+`, `0-12`, `4` or `none`.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub struct Versions(pub Option<RangeInclusive<i16>>);

impl From<String> for Versions {
    fn from(text: String) -> Self {
        let (first, last) = text.split_once(['-', '+']).unwrap_or((&text, &text));
        let last = last.parse().unwrap_or(i16::MAX);
        Self(first.parse().ok().map(|first| first..=last))
    }
}

impl Versions {
    pub fn contains(&self, version: i16) -> bool {
        self.0.as_ref().is_some_and(|all| all.contains(&version))
    }
}

impl Protocol {
    /// Reads the schemas from the folder that holds Kafka's jars.
    pub fn load(libs: &Path) -> Result<Self> {
        let jar = fs::read_dir(libs)?
            .flatten()
            .find(|jar| jar.file_name().to_string_lossy().starts_with("kafka-clients-"))
            .with_context(|| format!("no kafka-clients jar in {}", libs.display()))?;
        let mut jar = zip::ZipArchive::new(File::open(jar.path())?)?;
        let names: Vec<String> = jar
            .file_names()
            .filter_map(|file| file.strip_prefix("common/message/")?.strip_suffix("Request.json"))
            .map(String::from)
            .collect();
        let mut read = |name: String| -> Result<Message> {
            let text = io::read_to_string(jar.by_name(&format!("common/message/{name}.json"))?)?;
            let json: String = text.lines().filter(|line| !line.trim().starts_with("//")).collect();
            serde_json::from_str(&json).context(name)
        };
        let mut apis = HashMap::new();
        for name in names {
            let request = read(format!("{name}Request"))?;
            let response = read(format!("{name}Response"))?;
            apis.insert(name, Api { key: request.api_key, request, response });
        }
        Ok(Self(apis))
    }

    pub fn api(&self, name: &str) -> &Api {
        &self.0[name]
    }

    pub fn apis(&self) -> impl Iterator<Item = (&String, &Api)> {
        self.0.iter()
    }
}

impl Message {
    /// The fields of a struct, or of an array's elements. Empty for other types.
    pub fn fields_of<'a>(&'a self, field: &'a Field) -> &'a [Field] {
        let kind = field.kind.trim_start_matches("[]");
        let common = self.common_structs.iter().find(|common| common.name == kind);
        common.map_or(&field.fields, |common| &common.fields)
    }

    /// Drops the fields that `version` lacks, so that one body can describe every version.
    pub fn prune(&self, version: i16, body: &mut Value) {
        self.prune_struct(&self.fields, version, body);
    }

    fn prune_struct(&self, fields: &[Field], version: i16, value: &mut Value) {
        match value {
            _ if fields.is_empty() => {}
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.prune_struct(fields, version, item))
            }
            Value::Object(object) => object.retain(|name, value| {
                let Some(field) = fields.iter().find(|field| &field.name == name) else {
                    panic!("API {} has no field {name}", self.api_key);
                };
                self.prune_struct(self.fields_of(field), version, value);
                field.versions.contains(version)
            }),
            _ => {}
        }
    }
}

impl Field {
    /// What is sent when a body leaves this field out.
    pub fn default_value(&self) -> Value {
        match (&self.default, self.kind.as_str()) {
            (Some(Value::String(text)), _) => match text.as_str() {
                "0x7fffffff" => i32::MAX.into(),
                text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
            },
            (Some(value), _) => value.clone(),
            (None, "string" | "bytes") => "".into(),
            (None, "uuid") => uuid::Uuid::nil().to_string().into(),
            (None, "bool") => false.into(),
            (None, kind) if kind.starts_with("[]") => Value::Array(Vec::new()),
            (None, _) => 0.into(),
        }
    }
}
