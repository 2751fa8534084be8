//! From YAML text to a [`File`], or to an error that points at the mistake.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::{Deserialize, Deserializer};
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Error, Location, MessageFormatter, Spanned, UserMessageFormatter};
use sim_core::printable;

use super::{At, File};
use crate::error::ScenarioError;
use crate::words::suggest;

const MAX_DEPTH: usize = 32;
/// Keys and values, counted with every alias expanded.
const MAX_NODES: usize = 100_000;
const MAX_EXPANDED_BYTES: usize = 8 << 20;

/// A scenario's text, and the name under which errors show it.
#[derive(Clone, Debug)]
pub struct Source {
    pub path: String,
    pub text: String,
}

/// Something wrong at one place in a file.
pub struct Mistake {
    pub span: Range<usize>,
    pub message: String,
    help: Option<String>,
}

impl Source {
    pub const MAX_BYTES: usize = 1 << 20;

    pub fn new(path: impl Into<String>, text: &str) -> Self {
        Self { path: path.into(), text: text.trim_start_matches('\u{feff}').to_owned() }
    }

    /// `check` looks for the mistakes that types cannot catch.
    pub fn read<T>(&self, check: impl Fn(File) -> Result<T, Mistake>) -> Result<T, ScenarioError> {
        if self.text.len() > Self::MAX_BYTES {
            let (path, limit) = (&self.path, Self::MAX_BYTES >> 20);
            let why = format!("{path} is larger than the limit of {limit} MiB for a scenario");
            return Err(ScenarioError::Invalid(why));
        }
        let read = |text: &str| Self::parse(text).and_then(&check);
        read(&self.text).map_err(|mistake| {
            // Such a space is to blame only if the mistake goes away with it.
            let is_cured = |_: &Mistake| {
                let again = read(&self.text.replace(is_odd_space, " "));
                again.err().is_none_or(|it| it.message != mistake.message)
            };
            self.refuse(odd_space(&self.text).filter(is_cured).as_ref().unwrap_or(&mistake))
        })
    }

    fn parse(text: &str) -> Result<File, Mistake> {
        let options = serde_saphyr::options! {
            strict_booleans: true,
            // Lets `orders:` stand for `orders: {}`.
            null_as_string: true,
            with_snippet: false,
            budget: serde_saphyr::budget! {
                max_depth: MAX_DEPTH,
                max_nodes: MAX_NODES,
                max_total_scalar_bytes: MAX_EXPANDED_BYTES,
                enforce_alias_anchor_ratio: false,
            },
        };
        let file = serde_saphyr::from_str_with_options(text, options);
        file.map(File::spelled_out).map_err(|error| Mistake::of(&error, text))
    }

    /// `path:line:column`.
    pub fn position(&self, span: &Range<usize>) -> String {
        let before = &self.text[..self.text.floor_char_boundary(span.start)];
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        format!("{}:{}:{column}", self.path, before.matches('\n').count() + 1)
    }

    fn refuse(&self, mistake: &Mistake) -> ScenarioError {
        let [start, end] =
            [mistake.span.start, mistake.span.end].map(|at| self.text.floor_char_boundary(at));
        let snippet = Snippet::source(&self.text)
            .path(&self.path)
            .annotation(AnnotationKind::Primary.span(start..end));
        // The caller says "error", as it does for every other one.
        let title = Level::ERROR.no_name().primary_title(&mistake.message);
        let help = mistake.help.iter().map(|help| Level::HELP.message(printable(help)));
        ScenarioError::Invalid(Renderer::plain().render(&[title.element(snippet).elements(help)]))
    }
}

impl Mistake {
    pub fn new(span: &Range<usize>, message: impl ToString) -> Self {
        Self { span: span.clone(), message: message.to_string(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn unknown(span: &Range<usize>, what: &str, typed: &str, choices: &[&str]) -> Self {
        Self::new(span, format!("unknown {what} `{typed}`")).help(suggest(typed, choices))
    }

    fn of(error: &Error, text: &str) -> Self {
        // A syntax error has its place only in characters.
        let span = &error.location().map_or(0..0, |location| {
            let start = text.char_indices().nth(location.span().offset() as usize);
            let start = start.map_or(text.len(), |(byte, _)| byte);
            location.span().byte_offset().map_or(start..start, |_| bytes(location))
        });
        let wrong_type = |expected: &str| {
            let (name, example) = describe(expected);
            Self::new(span, format!("expected {name}")).help(example)
        };
        match error.original_error() {
            Error::SerdeUnknownField { field, expected, .. } => {
                Self::unknown(span, "key", field, expected)
            }
            Error::SerdeUnknownVariant { variant, expected, .. } => {
                Self::unknown(span, "name", variant, expected)
            }
            Error::SerdeMissingField { field, .. } => {
                Self::new(span, format!("`{field}` is missing"))
                    .help(format!("add `{field}:` here"))
            }
            Error::Unexpected { expected, .. } | Error::InvalidScalar { ty: expected, .. } => {
                wrong_type(expected)
            }
            Error::SerdeInvalidType { expected, .. }
            | Error::SerdeInvalidValue { expected, .. } => wrong_type(expected),
            Error::InvalidBooleanStrict { .. } => wrong_type("boolean"),
            Error::ExpectedMappingEndAfterEnumVariantValue { .. } => {
                Self::new(span, "two actions in one list item")
                    .help("start each action with `- `, and indent its keys beneath it")
            }
            Error::Budget { breach, .. } => Self::new(span, past_limit(breach)),
            Error::UnknownAnchor { .. } => Self::new(span, "an alias with no anchor before it")
                .help("define it with `&name`, or if this is text, put it in quotes"),
            other @ Error::ExternalMessage { .. } => {
                Self::new(span, UserMessageFormatter.format_message(other)).help(
                    "indent with spaces, close each bracket and quote, and put text that holds \
                     `: ` or begins with a sign in quotes",
                )
            }
            other => Self::new(span, UserMessageFormatter.format_message(other)),
        }
    }
}

/// One that looks like a space or like nothing, and is neither to YAML.
fn is_odd_space(letter: char) -> bool {
    !letter.is_ascii() && letter.is_whitespace() || ['\u{200b}', '\u{feff}'].contains(&letter)
}

/// The first that stands where YAML wants a plain space, and not between two words.
fn odd_space(text: &str) -> Option<Mistake> {
    let is_layout = |next: Option<char>| next.is_none_or(|it| ":,-{}[] \r\n".contains(it));
    let (at, space) = text.match_indices(is_odd_space).find(|(at, space)| {
        is_layout(text[..*at].chars().next_back())
            || is_layout(text[at + space.len()..].chars().next())
    })?;
    let code = u32::from(space.chars().next()?);
    let name = if code == 0xa0 { "a no-break space" } else { "a special space" };
    let message = format!("{name} (U+{code:04X}), which YAML does not take for a space");
    let help = "it comes with text pasted from a web page; replace each with a plain space";
    Some(Mistake::new(&(at..at + space.len()), message).help(help))
}

/// Turns the parser's name for a type into a reader's, with advice.
fn describe(expected: &str) -> (&str, &'static str) {
    let integer = expected.trim_start_matches("a nonzero ");
    match expected {
        _ if expected.contains("enum") => {
            ("one of this key's choices", "docs/scenario-format.md lists them")
        }
        _ if expected.contains("mapping") || expected.contains("struct") => {
            ("keys and values", "write them as `{ key: value }`, or one to a line")
        }
        _ if expected.contains("sequence") => {
            ("a list", "write it as `[a, b]`, or one item to a line after `- `")
        }
        _ if expected.contains("string") => ("text", "put it in quotes"),
        _ if expected.contains("bool") => ("true or false", "write it without quotes"),
        _ if ["i16", "i32", "i64", "u16", "u64", "usize"].contains(&integer) => {
            ("a whole number in this key's range", "write digits alone, without quotes or a unit")
        }
        _ => (expected, "see docs/scenario-format.md for this key"),
    }
}

fn past_limit(breach: &BudgetBreach) -> String {
    match breach {
        BudgetBreach::Depth { .. } => format!("nested deeper than the limit of {MAX_DEPTH} levels"),
        _ => format!(
            "past the limit of {MAX_NODES} keys and values or {} MiB, with aliases expanded",
            MAX_EXPANDED_BYTES >> 20
        ),
    }
}

fn bytes(location: Location) -> Range<usize> {
    let span = location.span();
    let [start, len] = [span.byte_offset(), span.byte_len()].map(|n| n.unwrap_or(0) as usize);
    start..start + len
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let Spanned { value, defined, .. } = Spanned::deserialize(input)?;
        Ok(Self { value, span: bytes(defined) })
    }
}
