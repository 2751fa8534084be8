//! The regular expressions that clients send, which Kafka reads with RE2/J.
//!
//! The library's dialect is a close relative. `docs/compatibility.md` lists what differs.

use regex_lite::RegexBuilder;

/// Matching takes time in proportion to this.
const MAX_COMPILED_BYTES: usize = 256 << 10;

/// Matches whole names only.
pub(crate) struct Regex(regex_lite::Regex);

impl Regex {
    /// The bare expression is checked too, as `a)(b` is fine in brackets.
    pub fn new(pattern: &str) -> Result<Self, regex_lite::Error> {
        let build = |it: &str| RegexBuilder::new(it).size_limit(MAX_COMPILED_BYTES).build();
        let pattern = unquote(pattern);
        build(&pattern).and_then(|_| build(&format!("^(?:{pattern})$"))).map(Self)
    }

    pub fn is_match(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

/// Kafka's dialect has `\Q...\E`, which Java's `Pattern.quote` writes, and the library's has not.
fn unquote(mut pattern: &str) -> String {
    let mut plain = String::new();
    while let Some((before, quoted)) = pattern.split_once(r"\Q") {
        let (literal, rest) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
        plain.extend([before, &regex_lite::escape(literal)]);
        pattern = rest;
    }
    plain + pattern
}
