//! The API's description, derived from `Command`.

use serde_json::{Map, Value, json};

use crate::verbs::{DEFINITIONS, VERBS, Verb};

pub(super) fn document() -> Value {
    let mut schemas = DEFINITIONS.clone();
    schemas.shift_remove("Command");
    let mut paths: Map<_, _> = VERBS.iter().map(|verb| (verb.path(), operation(verb))).collect();
    paths.insert(super::record::PATH.into(), super::record::operation());
    let healthy = json!({ "200": { "description": "The cluster is up." } });
    paths.insert(
        "/health".into(),
        json!({ "get": { "operationId": "health", "responses": healthy } }),
    );
    json!({
        "openapi": "3.1.0",
        "info": { "title": "fencepost controls", "version": env!("CARGO_PKG_VERSION") },
        "paths": paths,
        "components": { "schemas": schemas },
    })
}

fn operation(verb: &Verb) -> Value {
    let answer = &json!({ "$ref": "#/components/schemas/Answer" });
    let content = |schema: &Value| json!({ "application/json": { "schema": schema } });
    let error = content(
        &json!({ "type": "object", "properties": { "error": { "type": "string" } }, "required": ["error"] }),
    );
    let mut operation = json!({
        "operationId": verb.name,
        "summary": verb.help,
        "responses": {
            "200": { "description": "Done.", "content": content(answer) },
            "400": { "description": "Refused, and nothing changed. The error names the valid choices.", "content": error },
        },
    });
    if verb.name == "fault-wait" {
        operation["responses"]["408"] =
            json!({ "description": "The rule did not fire in time.", "content": error });
    }
    if verb.gives.is_none() {
        let required = verb.fields().any(|field| field.is_required);
        operation["requestBody"] = json!({ "required": required, "content": content(verb.body) });
        return json!({ "post": operation });
    }
    operation["parameters"] = verb
        .fields()
        .map(|field| json!({ "name": field.name, "in": "query", "required": field.is_required, "schema": field.schema }))
        .collect();
    json!({ "get": operation })
}
