//! The API's description, derived from `Command`.

use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use sim_core::{Answer, Command};

use super::api::{QUERIES, path_of};

struct Description {
    verbs: Vec<String>,
    document: Value,
}

static DESCRIPTION: LazyLock<Description> = LazyLock::new(describe);

pub(super) fn document() -> &'static Value {
    &DESCRIPTION.document
}

pub(super) fn verbs() -> impl Iterator<Item = &'static str> {
    DESCRIPTION.verbs.iter().map(String::as_str)
}

fn describe() -> Description {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    generator.subschema_for::<Command>();
    let answer = generator.subschema_for::<Answer>().to_value();
    let mut schemas = generator.take_definitions(true);
    let commands = schemas.shift_remove("Command").unwrap_or_default();

    let (mut verbs, mut paths) = (Vec::new(), Map::new());
    for variant in commands["oneOf"].as_array().into_iter().flatten() {
        for (verb, fields) in variant["properties"].as_object().into_iter().flatten() {
            paths.insert(path_of(verb), operation(verb, &variant["description"], fields, &answer));
            verbs.push(verb.clone());
        }
    }
    let healthy = json!({ "200": { "description": "The cluster is up." } });
    paths.insert(
        "/health".into(),
        json!({ "get": { "operationId": "health", "responses": healthy } }),
    );
    let document = json!({
        "openapi": "3.1.0",
        "info": { "title": "fencepost controls", "version": env!("CARGO_PKG_VERSION") },
        "paths": paths,
        "components": { "schemas": schemas },
    });
    Description { verbs, document }
}

fn operation(verb: &str, summary: &Value, fields: &Value, answer: &Value) -> Value {
    let content = |schema: &Value| json!({ "application/json": { "schema": schema } });
    let error = content(
        &json!({ "type": "object", "properties": { "error": { "type": "string" } }, "required": ["error"] }),
    );
    let mut operation = json!({
        "operationId": verb,
        "summary": summary,
        "responses": {
            "200": { "description": "Done.", "content": content(answer) },
            "400": { "description": "Refused, and nothing changed. The error names the valid choices.", "content": error },
        },
    });
    if verb == "fault-wait" {
        operation["responses"]["408"] =
            json!({ "description": "The rule did not fire in time.", "content": error });
    }
    if !QUERIES.contains(&verb) {
        let required = fields.get("required").or(fields.get("$ref")).is_some();
        operation["requestBody"] = json!({ "required": required, "content": content(fields) });
        return json!({ "post": operation });
    }
    let parameters = fields["properties"].as_object().into_iter().flatten();
    operation["parameters"] = parameters
        .map(|(name, schema)| json!({ "name": name, "in": "query", "schema": schema }))
        .collect();
    json!({ "get": operation })
}
