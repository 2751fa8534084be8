//! A method for each verb, and a `TypedDict` for each view.

use serde_json::Value;

use super::{NOTICE, gift, is_nullable, is_view, public_name, snake_case};
use crate::verbs::{Field, Type, VERBS, Verb, description};

const WIDTH: usize = 100;
/// Flags of `ctl` that a method also takes by position.
const ALSO_POSITIONAL: [(&str, &str); 2] =
    [("create-topic", "partitions"), ("fault-wait", "timeout")];

fn head(summary: &str, imports: &str) -> String {
    format!("\"\"\"{summary}\"\"\"\n\n# {NOTICE}\n# ruff: noqa: E501\n# fmt: off\n\n{imports}\n")
}

pub fn views() -> String {
    let summary = "What the controls that only look return: the control port's JSON.\n\n\
        A partition is written `TOPIC:PARTITION`, and a time is milliseconds since 1970 in cluster time.\n";
    let mut text = head(summary, "from typing import Literal, TypedDict");
    for view in super::views() {
        text += &format!("\n\nclass {}(TypedDict):\n", public_name(view));
        text += &docstring("    ", description(view.schema));
        for field in view.fields() {
            text += &format!("    {}: {}\n", field.name, annotation(field.schema, ""));
        }
    }
    text
}

pub fn controls() -> String {
    let summary = "Every `ctl` verb as a method, with the verb's name and order of arguments.";
    let imports = "from typing import Literal, cast\n\nfrom . import views\n\
        from ._http import Client, Duration, Records, Settings, spell, spell_settings";
    let about =
        "Ids, groups, topics and clients may contain `*`. A refusal raises `FencepostError`.";
    let methods: String = VERBS.iter().map(method).collect();
    format!(
        "{}\n\nclass Controls(Client):\n{}{methods}",
        head(summary, imports),
        docstring("    ", about)
    )
}

fn method(verb: &Verb) -> String {
    let (positional, keywords): (Vec<_>, Vec<_>) = verb.fields().partition(|field| {
        field.is_required
            || field.is_positional()
            || ALSO_POSITIONAL.contains(&(verb.name, field.name))
    });
    let mut parameters = vec!["self".to_owned()];
    parameters.extend(positional.iter().map(parameter));
    parameters.extend((!keywords.is_empty()).then(|| "*".to_owned()));
    parameters.extend(keywords.iter().map(parameter));

    let mut arguments = vec![format!("{:?}", verb.path())];
    arguments.extend(verb.fields().map(argument));
    let (returns, before, after) = match gift(verb) {
        None => ("None".to_owned(), String::new(), String::new()),
        Some((schema, field)) => {
            let returns = annotation(schema, "views.");
            let field = field.map(|name| format!("[{name:?}]")).unwrap_or_default();
            (returns.clone(), format!("return cast({returns}, "), format!("{field})"))
        }
    };
    let explain = |field: Field| {
        format!("\n{}: {}", snake_case(field.name), description(field.schema).replace('\n', " "))
    };
    let fields: String = verb.fields().map(explain).collect();
    let about =
        if fields.is_empty() { verb.help.into() } else { format!("{}\n{fields}\n", verb.help) };
    format!(
        "\n{}{}{}",
        call(
            "    ",
            &format!("def {}", snake_case(verb.name)),
            &parameters,
            &format!(" -> {returns}:")
        ),
        docstring("        ", &about),
        call("        ", &format!("{before}self._call"), &arguments, &after),
    )
}

fn parameter(field: &Field) -> String {
    let declared = format!("{}: {}", snake_case(field.name), annotation(field.schema, "views."));
    match &field.schema["default"] {
        _ if field.is_required => declared,
        Value::Null => format!("{declared} = None"),
        Value::Object(_) => format!("{declared} | None = None"),
        Value::Bool(is_set) => format!("{declared} = {}", if *is_set { "True" } else { "False" }),
        default => format!("{declared} = {default}"),
    }
}

fn argument(field: Field) -> String {
    let (name, of) = (snake_case(field.name), Type::of(field.schema));
    match (of.name, of.kind()) {
        (Some("Span"), _) => format!("{name}=spell({name})"),
        (None, "object") => format!("{name}=spell_settings({name})"),
        _ => format!("{name}={name}"),
    }
}

fn annotation(schema: &'static Value, module: &str) -> String {
    let of = Type::of(schema);
    let plain = match of.kind() {
        _ if of.name == Some("Span") => "Duration".into(),
        _ if of.name == Some("Records") => "Records".into(),
        _ if is_view(of) => format!("{module}{}", public_name(of)),
        _ if !of.choices().is_empty() => format!("Literal{:?}", of.choices()),
        "array" => format!("list[{}]", annotation(&of.schema["items"], module)),
        "object" => "Settings".into(),
        "boolean" => "bool".into(),
        "integer" => "int".into(),
        "number" => "float".into(),
        "string" => "str".into(),
        _ => panic!("no Python type for {schema}"),
    };
    if is_nullable(schema) { format!("{plain} | None") } else { plain }
}

/// On one line if it fits, and else with each item on its own.
fn call(indent: &str, before: &str, items: &[String], after: &str) -> String {
    let line = format!("{indent}{before}({}){after}\n", items.join(", "));
    let apart: String = items.iter().map(|item| format!("{indent}    {item},\n")).collect();
    if line.len() <= WIDTH { line } else { format!("{indent}{before}(\n{apart}{indent}){after}\n") }
}

fn docstring(indent: &str, text: &str) -> String {
    let quoted = format!("\"\"\"{}\"\"\"", text.replace('\\', r"\\"));
    quoted.lines().map(|line| format!("{}\n", format!("{indent}{line}").trim_end())).collect()
}
