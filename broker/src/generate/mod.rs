//! Writes the types and controls of each language from the core's schema. A test fails when a file
//! is stale, and rewrites it under `FENCEPOST_TEST_UPDATE=1`.
//!
//! A new language is a module here, and a row in [`files`].

mod python;
mod rust;
mod typescript;

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::verbs::{DEFINITIONS, Type, VERBS, Verb, elements, properties};

const NOTICE: &str = "Generated from the core's types by broker/src/generate. Do not edit.";

fn files() -> [(&'static str, String); 5] {
    [
        ("bindings/python/fencepost/_controls.py", python::controls()),
        ("bindings/python/fencepost/views.py", python::views()),
        ("broker/ui/src/model/generated.ts", typescript::types()),
        ("server/src/embedded/fault/setters.rs", rust::setters()),
        ("server/src/embedded/view/types.rs", rust::views()),
    ]
}

/// What a verb that only looks gives, and the field of its answer that has it, if not the whole.
fn gift(verb: &Verb) -> Option<(&'static Value, Option<&'static str>)> {
    let gives = verb.gives?;
    let answers = || elements(&DEFINITIONS["Answer"]["anyOf"]);
    let field = answers().flat_map(properties).find(|(name, _)| *name == gives);
    let whole = || answers().find(|it| it["$ref"].is_string());
    field.map(|(name, schema)| (schema, Some(name))).or_else(|| Some((whole()?, None)))
}

/// The structs that those verbs give, each after the ones that it holds.
fn views() -> Vec<Type> {
    fn visit(schema: &'static Value, found: &mut Vec<Type>) {
        let of = Type::of(schema);
        if of.kind() == "array" {
            visit(&of.schema["items"], found);
        } else if is_view(of) && found.iter().all(|known| known.name != of.name) {
            of.fields().for_each(|field| visit(field.schema, found));
            found.push(of);
        }
    }
    let mut found = Vec::new();
    VERBS.iter().filter_map(gift).for_each(|(schema, _)| visit(schema, &mut found));
    found
}

fn is_view(of: Type) -> bool {
    of.name.is_some() && of.kind() == "object"
}

/// What the libraries call a view.
fn public_name(view: Type) -> &'static str {
    match view.name.expect("a view has a name") {
        "View" => "State",
        "OffsetView" => "GroupOffset",
        "LogLine" => "Event",
        name => name.trim_end_matches("View"),
    }
}

fn is_nullable(schema: &Value) -> bool {
    schema["type"][1] == "null" || schema["anyOf"][1]["type"] == "null"
}

fn snake_case(name: &str) -> String {
    name.replace('-', "_")
}

fn in_repository(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(file)
}

#[test]
fn generated_files_are_current() {
    for (file, text) in files() {
        if fs::read_to_string(in_repository(file)).ok().as_ref() != Some(&text) {
            let advice = "FENCEPOST_TEST_UPDATE=1 cargo test --workspace --bin fencepost generated";
            assert!(
                env::var_os("FENCEPOST_TEST_UPDATE").is_some(),
                "{file} is stale; run `{advice}`"
            );
            fs::write(in_repository(file), text).unwrap();
        }
    }
}

/// Rust has no keyword arguments, so its methods are shaped by hand. The compiler sees to it that
/// each names every field.
#[test]
fn every_verb_has_a_rust_method() {
    let methods = fs::read_to_string(in_repository("server/src/embedded/controls.rs")).unwrap();
    let methods = methods.to_lowercase().replace('(', " ");
    for verb in VERBS.iter() {
        let variant = format!("command::{} ", verb.name.replace('-', ""));
        assert!(methods.contains(&variant), "`Server` has no method for {}", verb.name);
    }
}
