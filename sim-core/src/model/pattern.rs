//! Names with `*` in them, since frameworks make up their own ids.

use super::TopicPartition;

/// `*` stands for any text, and `\*` for a star. Backslashes are special only just before a star,
/// where two stand for one. So a text without a star names exactly itself.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pattern {
    /// The text before the first wildcard.
    start: String,
    /// The text after each wildcard.
    rest: Vec<String>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let mut pattern = Self { start: String::new(), rest: Vec::new() };
        for piece in text.split_inclusive('*') {
            let literal = pattern.rest.last_mut().unwrap_or(&mut pattern.start);
            let Some(before) = piece.strip_suffix('*') else {
                literal.push_str(piece);
                break;
            };
            let backslashes = before.len() - before.trim_end_matches('\\').len();
            literal.push_str(&before[..before.len() - backslashes.div_ceil(2)]);
            if backslashes % 2 == 1 { literal.push('*') } else { pattern.rest.push(String::new()) }
        }
        pattern
    }

    /// The one name that it matches, if it has no wildcard.
    pub fn exact(&self) -> Option<&str> {
        self.rest.is_empty().then_some(&self.start)
    }

    pub fn matches(&self, name: &str) -> bool {
        let Some((end, middle)) = self.rest.split_last() else {
            return name == self.start;
        };
        let between = name.strip_prefix(&self.start).and_then(|rest| rest.strip_suffix(end));
        between.is_some_and(|text| {
            middle.iter().try_fold(text, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
        })
    }
}

/// `TOPIC` or `TOPIC:PARTITION`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PartitionPattern {
    topic: Pattern,
    partition: Option<i32>,
}

impl PartitionPattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        if !text.contains(':') {
            return Ok(Self { topic: Pattern::new(text), partition: None });
        }
        let TopicPartition { topic, partition } = text.parse()?;
        Ok(Self { topic: Pattern::new(&topic), partition: Some(partition) })
    }

    pub fn matches(&self, id: &TopicPartition) -> bool {
        self.topic.matches(&id.topic)
            && self.partition.is_none_or(|partition| partition == id.partition)
    }
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn star_is_any_text_unless_a_backslash_comes_before_it() {
        let names = ["", "a", "aa", "a*", "a*b", "axb", r"a\b", r"a\*", r"a\\b"];
        let cases: [(&str, &[&str]); 9] = [
            ("*", &names),
            ("a*a", &["aa"]),
            ("*x**", &["axb"]),
            (r"a\*", &["a*"]),
            (r"a\**", &["a*", "a*b"]),
            (r"a\\*", &[r"a\b", r"a\*", r"a\\b"]),
            (r"a\\\*", &[r"a\*"]),
            (r"a\b", &[r"a\b"]),
            (r"a\\b", &[r"a\\b"]),
        ];
        for (text, expected) in cases {
            let matched = names.into_iter().filter(|name| Pattern::new(text).matches(name));
            assert_eq!(matched.collect::<Vec<_>>(), expected, "{text}");
        }
    }
}
