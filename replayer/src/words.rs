//! Phrases that errors and transcripts share.

/// Longer record values are cut short.
const MAX_VALUE_CHARS: usize = 60;

/// More choices than this are of no help, and a file may have thousands.
const MAX_CHOICES: usize = 40;

/// What to write instead of `typed`.
pub fn suggest(typed: &str, choices: &[&str]) -> String {
    let more = if choices.len() > MAX_CHOICES { ", …" } else { "" };
    let listed = list(choices.iter().take(MAX_CHOICES)) + more;
    match sim_core::nearest(typed, choices.iter().copied()) {
        Some(near) => format!("did you mean `{near}`? The choices are: {listed}"),
        None if choices.is_empty() => "the scenario has none".to_owned(),
        None => format!("the choices are: {listed}"),
    }
}

/// A record's value in quotes, or `null`.
pub fn value(value: Option<&str>) -> String {
    match value.map(|text| (text, text.char_indices().nth(MAX_VALUE_CHARS))) {
        None => "null".to_owned(),
        Some((text, None)) => format!("\"{text}\""),
        Some((text, Some((cut, _)))) => format!("\"{}…\" ({} bytes)", &text[..cut], text.len()),
    }
}

pub fn values(values: &[Option<String>]) -> String {
    list(values.iter().map(|it| value(it.as_deref())))
}

/// The items with commas between them, or "nothing".
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "nothing".to_owned() } else { items.join(", ") }
}

/// Bytes from a record, as text.
pub fn text(bytes: Option<&bytes::Bytes>) -> Option<String> {
    bytes.map(|bytes| String::from_utf8_lossy(bytes).into_owned())
}
