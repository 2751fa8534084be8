//! The types of what the page is sent, and of what it sends.

use schemars::generate::SchemaSettings;
use serde_json::Value;
use sim_core::{Answer, Command};

use super::NOTICE;
use crate::verbs::{description, elements, properties, referred, requires};

pub fn types() -> String {
    let mut sent = SchemaSettings::draft2020_12().into_generator();
    sent.subschema_for::<Command>();
    // Any `JsonSchema` may join. In what is received, an `Option` is null and not missing.
    let mut received = SchemaSettings::draft2020_12().for_serialize().into_generator();
    received.subschema_for::<(Answer, crate::page::Sent)>();

    let mut definitions = sent.take_definitions(true);
    definitions.extend(received.take_definitions(true));
    definitions.sort_keys();
    let define = |(name, schema): (&String, &Value)| {
        let line = format!("export type {name} = {};", type_of(schema, "")).replace(" \n", "\n");
        format!("\n{}{line}\n", comment("", schema))
    };
    format!("// {NOTICE}\n{}", definitions.iter().map(define).collect::<String>())
}

fn type_of(schema: &Value, indent: &str) -> String {
    match referred(schema) {
        // A variant that holds a struct, with its tag.
        Some(name) if schema["properties"].is_object() => {
            return format!("{} & {name}", object(schema, indent));
        }
        Some(name) => return name.into(),
        None => {}
    }
    let variants = schema.get("oneOf").or(schema.get("anyOf")).map(|variants| {
        union(elements(variants).map(|variant| type_of(variant, &format!("{indent}  "))), indent)
    });
    match (&schema["type"], variants) {
        // A struct with an enum flattened into it.
        (_, Some(variants)) if schema["properties"].is_object() => {
            format!("{} & ({variants})", object(schema, indent))
        }
        (_, Some(variants)) => variants,
        _ if !schema["const"].is_null() => schema["const"].to_string(),
        _ if schema["enum"].is_array() => {
            union(elements(&schema["enum"]).map(Value::to_string), indent)
        }
        (Value::Array(kinds), _) => {
            union(kinds.iter().map(|kind| plain(kind, schema, indent)), indent)
        }
        (kind, _) => plain(kind, schema, indent),
    }
}

fn plain(kind: &Value, schema: &Value, indent: &str) -> String {
    match kind.as_str() {
        Some("object") => object(schema, indent),
        Some("array") if schema["prefixItems"].is_array() => {
            let items = elements(&schema["prefixItems"]).map(|item| type_of(item, indent));
            format!("[{}]", items.collect::<Vec<_>>().join(", "))
        }
        Some("array") => match type_of(&schema["items"], indent) {
            item if item.contains(['|', '&']) => format!("({item})[]"),
            item => format!("{item}[]"),
        },
        Some("integer") => "number".into(),
        kind => kind.unwrap_or("unknown").into(),
    }
}

fn object(schema: &Value, indent: &str) -> String {
    let inner = format!("{indent}  ");
    let field = |(name, field): (&str, &Value)| {
        let key = if name.contains('-') { format!("{name:?}") } else { name.into() };
        let mark = if requires(schema, name) { "" } else { "?" };
        format!("{}{inner}{key}{mark}: {};\n", comment(&inner, field), type_of(field, &inner))
    };
    match (properties(schema).map(field).collect::<String>(), &schema["additionalProperties"]) {
        (fields, _) if !fields.is_empty() => format!("{{\n{fields}{indent}}}"),
        (_, values @ Value::Object(_)) => format!("Record<string, {}>", type_of(values, indent)),
        _ => "Record<string, never>".into(),
    }
}

fn union(members: impl Iterator<Item = String>, indent: &str) -> String {
    let members: Vec<_> = members.collect();
    if members.iter().any(|member| member.contains('\n')) {
        members.iter().map(|member| format!("\n{indent}  | {member}")).collect()
    } else {
        members.join(" | ")
    }
}

fn comment(indent: &str, schema: &Value) -> String {
    match description(schema) {
        "" => String::new(),
        text => format!("{indent}/** {} */\n", text.replace('\n', " ").replace("*/", r"*\/")),
    }
}
