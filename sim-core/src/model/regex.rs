//! The regular expressions that clients send, which Kafka reads with RE2/J.
//!
//! The library's dialect is a close relative. A few escapes are spelled its way, and what it has
//! beyond RE2 is refused. `docs/compatibility.md` lists what still differs.

use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{Compiler, Config, WhichCaptures};
use regex_syntax::ast::{self, *};
use regex_syntax::hir::{Hir, Look, translate::Translator};

/// Matching takes time in proportion to this.
const MAX_COMPILED_BYTES: usize = 1 << 20;
/// Of those that reach beyond ASCII. To ignore case, the library visits each character in them.
const MAX_UNICODE_CLASSES: usize = 16;
/// RE2's own limit.
const MAX_REPEATS: u32 = 1000;
/// The library takes these for Unicode's names. RE2 does not, nor any that starts with `Is`.
const JAVAS_CLASSES: [&str; 4] = ["ASCII", "Cntrl", "Digit", "Punct"];

pub(crate) struct Regex(PikeVM);

impl Regex {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let pattern = respell(pattern);
        let mut parser = ast::parse::ParserBuilder::new().octal(true).build();
        let ast = parser.parse(&pattern).map_err(|error| error.kind().to_string())?;
        ast::visit(&ast, OnlyRe2::default()).map_err(|what| format!("{what} is not supported"))?;
        let hir = Translator::new().translate(&pattern, &ast);
        let hir = hir.map_err(|error| error.kind().to_string())?;
        let whole = Hir::concat(vec![Hir::look(Look::Start), hir, Hir::look(Look::End)]);
        let config = Config::new()
            .which_captures(WhichCaptures::Implicit)
            .nfa_size_limit(Some(MAX_COMPILED_BYTES));
        let nfa = Compiler::new().configure(config).build_from_hir(&whole);
        nfa.and_then(PikeVM::new_from_nfa).map(Self).map_err(|error| error.to_string())
    }

    /// Says whether the whole of a name matches.
    pub fn matcher(&self) -> impl FnMut(&str) -> bool {
        let mut cache = self.0.create_cache();
        move |name| self.0.is_match(&mut cache, name)
    }
}

/// RE2's classes are ASCII, and a `-` after one is no range. Both hold here once it has brackets.
fn respell(mut rest: &str) -> String {
    let mut spelled = String::new();
    while let Some((before, escaped)) = rest.split_once('\\') {
        let length = match escaped.as_bytes() {
            [b'p' | b'P', b'{', ..] => escaped.find('}').map_or(escaped.len(), |end| end + 1),
            [b'p' | b'P', ..] => escaped.ceil_char_boundary(2),
            [b'Q', ..] => escaped.find(r"\E").map_or(escaped.len(), |end| end + 2),
            _ => escaped.ceil_char_boundary(1),
        };
        let escape;
        (escape, rest) = escaped.split_at(length);
        spelled += before;
        spelled += &match escape {
            "d" => "[[:digit:]]".into(),
            "D" => "[[:^digit:]]".into(),
            "s" => "[[:space:]]".into(),
            "S" => "[[:^space:]]".into(),
            "w" => "[[:word:]]".into(),
            "W" => "[[:^word:]]".into(),
            "<" | ">" => escape.into(),
            _ if escape.starts_with(['p', 'P']) => format!(r"[\{escape}]"),
            _ if let Some(quoted) = escape.strip_prefix('Q') => {
                regex_syntax::escape(quoted.strip_suffix(r"\E").unwrap_or(quoted))
            }
            _ => format!(r"\{escape}"),
        };
    }
    spelled + rest
}

/// Fails with the first thing that RE2 refuses, or reads in another way.
#[derive(Default)]
struct OnlyRe2 {
    unicode_classes: usize,
}

type Check = Result<(), &'static str>;

impl Visitor for OnlyRe2 {
    type Output = ();
    type Err = &'static str;

    fn visit_pre(&mut self, ast: &Ast) -> Check {
        match ast {
            Ast::Flags(set) => check_flags(&set.flags),
            Ast::Group(group) => group.flags().map_or(Ok(()), check_flags),
            Ast::Literal(literal) => check_literal(literal),
            Ast::Repetition(repetition) => check_repetition(repetition),
            _ => Ok(()),
        }
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Check {
        match item {
            ClassSetItem::Literal(literal) => return check_literal(literal),
            ClassSetItem::Range(range) => {
                self.unicode_classes += usize::from(!range.end.c.is_ascii());
                refuse_if(range.end.c == '[', "a range that ends in a class")?;
                check_literal(&range.start).and(check_literal(&range.end))?;
            }
            ClassSetItem::Ascii(class) => self.unicode_classes += usize::from(class.negated),
            ClassSetItem::Unicode(class) => {
                self.unicode_classes += 1;
                check_class_name(&class.kind)?;
            }
            ClassSetItem::Bracketed(inner) => {
                let is_respelled = matches!(
                    inner.kind,
                    ClassSet::Item(ClassSetItem::Ascii(_) | ClassSetItem::Unicode(_))
                );
                refuse_if(inner.negated || !is_respelled, "a class inside a class")?;
            }
            _ => {}
        }
        refuse_if(
            self.unicode_classes > MAX_UNICODE_CLASSES,
            "a use of over 16 classes beyond ASCII",
        )
    }

    fn visit_class_set_binary_op_pre(&mut self, _: &ClassSetBinaryOp) -> Check {
        Err("&&, -- or ~~ in a class")
    }

    fn finish(self) -> Check {
        Ok(())
    }
}

fn refuse_if(applies: bool, what: &'static str) -> Check {
    if applies { Err(what) } else { Ok(()) }
}

fn check_flags(flags: &Flags) -> Check {
    let foreign = [Flag::Unicode, Flag::CRLF, Flag::IgnoreWhitespace];
    let has_foreign = foreign.into_iter().any(|flag| flags.flag_state(flag).is_some());
    refuse_if(has_foreign, "a flag other than i, m, s or U")
}

fn check_literal(literal: &Literal) -> Check {
    match &literal.kind {
        LiteralKind::HexFixed(kind) | LiteralKind::HexBrace(kind) => {
            refuse_if(*kind != HexLiteralKind::X, r"\u in place of \x")
        }
        LiteralKind::Octal => {
            let is_one_digit = literal.span.end.offset - literal.span.start.offset == 2;
            refuse_if(is_one_digit && literal.c != '\0', "a backreference")
        }
        _ => Ok(()),
    }
}

fn check_repetition(repetition: &Repetition) -> Check {
    use RepetitionRange::{AtLeast, Bounded, Exactly};
    refuse_if(matches!(*repetition.ast, Ast::Repetition(_)), "a possessive or doubled repetition")?;
    match repetition.op.kind {
        RepetitionKind::Range(Exactly(count) | AtLeast(count) | Bounded(_, count)) => {
            refuse_if(count > MAX_REPEATS, "a count above 1000")
        }
        _ => Ok(()),
    }
}

fn check_class_name(kind: &ClassUnicodeKind) -> Check {
    let is_javas = match kind {
        ClassUnicodeKind::OneLetter(_) => false,
        ClassUnicodeKind::Named(name) => name.starts_with("Is") || JAVAS_CLASSES.contains(&&**name),
        ClassUnicodeKind::NamedValue { .. } => true,
    };
    refuse_if(is_javas, "a class name of java.util.regex")
}
