//! The library's views, which must not show the core's own types, and the setters of its `Fault`.

use serde_json::Value;

use super::{NOTICE, is_nullable, is_view, public_name, snake_case};
use crate::verbs::{DEFINITIONS, Type, description};

pub fn views() -> String {
    let mut text = format!("// {NOTICE}\n\nuse super::TopicPartition;\n");
    for view in super::views() {
        text += &format!("\n{}", comment("", view.schema));
        text += "#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]\n#[non_exhaustive]\n";
        text += &format!("pub struct {} {{\n", name(view));
        for field in view.fields() {
            text += &comment("    ", field.schema);
            text += &format!("    pub {}: {},\n", field.name, type_of(field.schema));
        }
        text += "}\n";
    }
    text
}

pub fn setters() -> String {
    let mut text = format!("// {NOTICE}\n\nsetters! {{\n");
    let fields = Type::of(&DEFINITIONS["Fault"]).fields();
    // One with choices has a method for each, written by hand.
    for field in fields.filter(|it| !it.is_required && Type::of(it.schema).choices().is_empty()) {
        let (name, of) = (snake_case(field.name), Type::of(field.schema));
        let (parameter, value) = match (of.name, of.kind()) {
            (_, "boolean") => (String::new(), "true".into()),
            (Some("Span"), _) => {
                (format!("{name}: std::time::Duration"), format!("sim_core::Span({name})"))
            }
            (None, "string") => (format!("{name}: impl Into<String>"), format!("{name}.into()")),
            (None, _) => (format!("{name}: {}", plain_type(of)), name.clone()),
            (Some(wrapper), _) => {
                (format!("{name}: {}", plain_type(of)), format!("sim_core::{wrapper}({name})"))
            }
        };
        let value = if is_nullable(field.schema) { format!("Some({value})") } else { value };
        text += &format!("{}    {name}({parameter}) = {value};\n", comment("    ", field.schema));
    }
    text + "}\n"
}

/// `Fault` is taken, by the rule that is yet to be added.
fn name(view: Type) -> &'static str {
    if public_name(view) == "Fault" { "Rule" } else { public_name(view) }
}

fn type_of(schema: &'static Value) -> String {
    let plain = plain_type(Type::of(schema));
    if is_nullable(schema) { format!("Option<{plain}>") } else { plain }
}

fn plain_type(of: Type) -> String {
    match (of.kind(), of.schema["format"].as_str().unwrap_or_default()) {
        _ if is_view(of) => name(of).into(),
        _ if of.name == Some("TopicPartition") => "TopicPartition".into(),
        ("array", _) => format!("Vec<{}>", type_of(&of.schema["items"])),
        ("boolean", _) => "bool".into(),
        ("integer", "uint") => "usize".into(),
        ("integer", format) => format.replace("uint", "u").replace("int", "i"),
        ("number", _) => "f64".into(),
        ("string", _) => "String".into(),
        _ => panic!("no Rust type for {}", of.schema),
    }
}

fn comment(indent: &str, schema: &Value) -> String {
    description(schema).lines().map(|line| format!("{indent}/// {line}\n")).collect()
}
