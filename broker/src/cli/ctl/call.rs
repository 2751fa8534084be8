//! The verbs as subcommands, and their fields as arguments.

use clap::builder::{PossibleValuesParser, StringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, Subcommand};
use serde_json::{Map, Number, Value};

use crate::cli::args::key_value;
use crate::verbs::{Field, NOUNS, Type, VERBS, Verb, description};

/// A verb as it was typed.
pub struct Call {
    pub verb: &'static Verb,
    pub fields: Map<String, Value>,
    /// `events --follow`.
    pub follows: bool,
}

impl Subcommand for Call {
    fn augment_subcommands(ctl: Command) -> Command {
        let under = |noun| VERBS.iter().filter(move |verb| verb.words().0 == noun).map(subcommand);
        let nouns = NOUNS.map(|(noun, about)| {
            let group = Command::new(noun).about(about).subcommands(under(Some(noun)));
            group.subcommand_required(true).arg_required_else_help(true)
        });
        let follow = Arg::new("follow").long("follow").short('f').action(ArgAction::SetTrue);
        let follow =
            follow.help("Keep printing as more happens. With --json, one event on each line");
        ctl.subcommands(under(None))
            .subcommands(nouns)
            .mut_subcommand("events", |it| it.arg(follow))
    }

    fn augment_subcommands_for_update(ctl: Command) -> Command {
        Self::augment_subcommands(ctl)
    }

    fn has_subcommand(name: &str) -> bool {
        VERBS.iter().map(Verb::words).any(|(noun, word)| noun.unwrap_or(word) == name)
    }
}

impl FromArgMatches for Call {
    fn from_arg_matches(ctl: &ArgMatches) -> Result<Self, clap::Error> {
        let (first, given) = ctl.subcommand().expect("ctl requires a verb");
        let (words, given) = match given.subcommand() {
            Some((second, given)) => ((Some(first), second), given),
            None => ((None, first), given),
        };
        let verb = VERBS.iter().find(|verb| verb.words() == words).expect("clap knows only these");
        let fields = typed(verb).filter_map(|it| Some((it.name.into(), value(&it, given)?)));
        let follows = matches!(given.try_get_one("follow"), Ok(Some(true)));
        Ok(Self { verb, fields: fields.collect(), follows })
    }

    fn update_from_arg_matches(&mut self, ctl: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(ctl).map(|call| *self = call)
    }
}

fn subcommand(verb: &Verb) -> Command {
    Command::new(verb.words().1).about(as_help(verb.help)).args(typed(verb).map(argument))
}

/// Records come from standard input.
fn typed(verb: &Verb) -> impl Iterator<Item = Field> {
    verb.fields().filter(|field| !field.is_records())
}

fn as_help(text: &str) -> String {
    text.trim_end_matches('.').replace('\n', " ")
}

fn argument(field: Field) -> Arg {
    let arg = Arg::new(field.name).help(as_help(description(field.schema)));
    let arg = arg.required(field.is_required);
    let arg = if field.is_positional() { arg } else { arg.long(field.name) };
    let of = Type::of(field.schema);
    let placeholder = match (of.name, of.kind()) {
        (Some("Span"), _) => "DURATION",
        (_, "object") => "KEY=VALUE",
        (None | Some("Offset"), "integer") if !field.is_positional() => "N",
        // The command line is built once, and clap keeps its names for good.
        _ => field.name.to_uppercase().replace('-', "_").leak(),
    };
    match of.kind() {
        "boolean" => return arg.action(ArgAction::SetTrue),
        "object" => arg.value_parser(key_value).action(ArgAction::Append),
        "integer" => arg.value_parser(|text: &str| {
            let whole = text.parse().ok().and_then(Number::from_i128);
            whole.map(Value::from).ok_or("expected a whole number")
        }),
        "number" => arg.value_parser(|text: &str| {
            text.parse().ok().and_then(Number::from_f64).map(Value::from).ok_or("expected a number")
        }),
        _ if of.choices().is_empty() => arg.value_parser(StringValueParser::new().map(Value::from)),
        _ => arg.value_parser(PossibleValuesParser::new(of.choices()).map(Value::from)),
    }
    .value_name(placeholder)
}

fn value(field: &Field, given: &ArgMatches) -> Option<Value> {
    match Type::of(field.schema).kind() {
        "boolean" => Some(given.get_flag(field.name).into()),
        "object" => Some(given.get_many::<(String, String)>(field.name)?.cloned().collect()),
        _ => given.get_one(field.name).cloned(),
    }
}
