//! `serve --properties`: a broker's `server.properties`, as Java reads it.

use std::path::Path;

use anyhow::Context;
use sim_core::Settings;

const SPACE: [char; 3] = [' ', '\t', '\x0c'];

/// The settings to apply. Kafka starts on a file with a misspelled name, so that only gets a warning.
pub(super) fn read(path: &Path) -> anyhow::Result<Vec<(String, String)>> {
    let mut settings =
        parse(&harness::read_file(path)?).with_context(|| path.display().to_string())?;
    settings.retain(|(name, _)| {
        let slip = Settings::check_spelling(name).err();
        slip.inspect(|why| eprintln!("warning: this has no effect: {why}")).is_none()
    });
    Ok(settings)
}

fn parse(text: &str) -> anyhow::Result<Vec<(String, String)>> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    let mut lines = (1..).zip(lines.map(|line| line.trim_start_matches(SPACE)));
    let mut settings = Vec::new();
    while let Some((number, first)) = lines.next() {
        if first.is_empty() || first.starts_with(['#', '!']) {
            continue;
        }
        let mut line = first.to_owned();
        while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            line.pop();
            line.extend(lines.next().map(|(_, next)| next));
        }
        let (name, rest) = line.split_at(line.find(['=', ':', ' ', '\t']).unwrap_or(line.len()));
        let rest = rest.trim_start_matches(SPACE);
        let value = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(SPACE);
        let value =
            unescape(value).with_context(|| format!("line {number}: a malformed \\u escape"))?;
        // The last one counts, and an earlier one need not even be legal.
        settings.retain(|(earlier, _)| earlier != name);
        settings.push((name.to_owned(), value));
    }
    Ok(settings)
}

fn unescape(text: &str) -> Option<String> {
    let (mut letters, mut plain) = (text.chars(), String::new());
    while let Some(letter) = letters.next() {
        plain.push(match if letter == '\\' { letters.next() } else { None } {
            None => letter,
            Some('t') => '\t',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('f') => '\x0c',
            Some('u') => {
                let code = u32::from_str_radix(&String::from_iter(letters.by_ref().take(4)), 16);
                char::from_u32(code.ok()?).unwrap_or(char::REPLACEMENT_CHARACTER)
            }
            Some(other) => other,
        });
    }
    Some(plain)
}

#[cfg(test)]
mod tests {
    #[test]
    fn separators_comments_continuations_and_escapes_are_javas() {
        let text = "\u{feff}# one \\\r\n ! two\r\n\r\na=0\n a = 1\r\nb:x\\:\\u0041\nc  y,\\\n   z\nd\ne=\\\\";
        let expected = [("a", "1"), ("b", "x:A"), ("c", "y,z"), ("d", ""), ("e", "\\")];
        assert_eq!(
            super::parse(text).unwrap(),
            expected.map(|(name, it)| (name.into(), it.into()))
        );
    }
}
