//! A draft as a file that a person would have written: one action to a line, and few quotes.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use sim_core::{Isolation, printable};

use super::Capture;
use super::draft::{ClientId, Draft, Line, mentioned};

struct Writer<'d> {
    draft: &'d Draft,
    /// The actors' names, in order of appearance.
    names: IndexMap<ClientId, String>,
    /// Every name in the lines so far that may be a topic's.
    words: BTreeSet<String>,
}

pub fn file(draft: &Draft, capture: &Capture) -> String {
    let mut writer = Writer { draft, names: IndexMap::new(), words: BTreeSet::new() };
    let steps = writer.steps();
    let mut text = String::new();
    if draft.lacks_start {
        text += "# The cluster no longer had its oldest events, so this begins in mid-story.\n";
    }
    if draft.lines.iter().any(|line| line.struck_out.is_some()) {
        text +=
            "# Lines marked `not reproduced` were recorded, but did not hold when this was run.\n";
    }
    text += "version: 1\ntitle: Recorded from a running cluster\n";
    if capture.brokers != 3 {
        text += &format!("brokers: {}\n", capture.brokers);
    }
    let used = draft.topics.iter().filter(|(name, _)| writer.words.contains(&***name));
    let topics = used.map(|(name, &(partitions, replicas))| {
        let replicas = Some(replicas).filter(|&it| it != usize::from(capture.brokers.min(3)));
        let config = capture.topic_settings.get(name).filter(|it| !it.is_empty());
        (
            name.to_string(),
            json!({ "partitions": partitions, "replicas": replicas, "config": config }),
        )
    });
    let settings = capture.settings.iter().map(|(name, value)| (name.clone(), json!(value)));
    let actors = writer.names.iter().map(|(&actor, name)| (name.clone(), writer.settings(actor)));
    let sections: [(_, Map<_, _>); 3] = [
        ("settings", settings.collect()),
        ("topics", topics.collect()),
        ("actors", actors.collect()),
    ];
    for (heading, entries) in sections.iter().filter(|(_, entries)| !entries.is_empty()) {
        text += &format!("{heading}:\n");
        text.extend(
            entries.iter().map(|(name, it)| format!("  {}: {}\n", scalar(name), writer.flow(it))),
        );
    }
    text + "steps:\n" + &steps
}

impl Writer<'_> {
    fn name(&mut self, client: ClientId) -> String {
        let actor = self.draft.actor(client);
        if !self.names.contains_key(&actor) {
            let it = &self.draft.clients[actor];
            let stem = it.transactional_id.as_ref().or(it.group.as_ref()).unwrap_or(&it.client_id);
            let stem: String = stem
                .chars()
                .filter(|&c| c.is_alphanumeric() || "-_.".contains(c))
                .take(40)
                .collect();
            let stem = if stem.is_empty() { "client".to_owned() } else { stem };
            let mut names =
                [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
            let name = names.find(|name| !self.names.values().any(|it| it == name));
            self.names.extend(name.map(|name| (actor, name)));
        }
        self.names[&actor].clone()
    }

    fn settings(&self, actor: ClientId) -> Value {
        let it = &self.draft.clients[actor];
        // Scripted members send no heartbeats while another actor waits for its timeout.
        let waits =
            it.group.is_some() && self.draft.clients.iter().any(|it| it.timeout_ms.is_some());
        json!({
            "transactional.id": it.transactional_id,
            "transaction.timeout.ms": it.timeout_ms,
            "protocol": it.speaks_v1.then_some("v1"),
            "group.id": it.group,
            "group.instance.id": it.instance_id,
            "session.timeout.ms": waits.then_some("30m"),
            "isolation.level": it.isolation.filter(|&level| level == Isolation::ReadCommitted),
            "max.poll.records": Some(it.longest_poll).filter(|&most| most > 500),
        })
    }

    /// A step ends with a commit or the like, and the expectations that follow it.
    fn steps(&mut self) -> String {
        let ending = |line: &Line| match line.verb {
            _ if !line.is_action() || line.body.get("error").is_some() => None,
            "commit" | "commit-offsets" => Some("commits"),
            "abort" => Some("aborts"),
            "time-out" => Some("times out"),
            "crash" => Some("crashes"),
            _ => None,
        };
        let (mut text, mut rest) = (String::new(), &self.draft.lines[..]);
        while let Some(first) = rest.first() {
            let end = rest.iter().position(|line| ending(line).is_some());
            let is_next =
                |line: &Line| line.is_action() && !["expect", "retry"].contains(&line.verb);
            let next =
                end.and_then(|end| Some(end + 1 + rest[end + 1..].iter().position(is_next)?));
            let (step, later) = rest.split_at(next.unwrap_or(rest.len()));
            let lines =
                String::from_iter(step.iter().map(|line| format!("      {}\n", self.line(line))));
            let title = end.and_then(|end| {
                Some(format!("{} {}", self.name(step[end].by?), ending(&step[end])?))
            });
            let (title, last) =
                (scalar(title.as_deref().unwrap_or("At the end")), step[step.len() - 1].seq);
            text +=
                &format!("  - title: {title} # events {} to {last}\n    do:\n{lines}", first.seq);
            rest = later;
        }
        text
    }

    fn line(&mut self, line: &Line) -> String {
        if let Value::String(comment) = &line.body {
            return format!("# {}", printable(comment).replace(is_unprintable, " "));
        }
        let by = line.by.map(|by| ("by".to_owned(), json!(self.name(by))));
        let mut body: Map<_, _> = by.into_iter().collect();
        body.extend(self.named(&line.body).as_object().cloned().unwrap_or_default());
        if body.get("consumer") == body.get("by") {
            body.shift_remove("consumer");
        }
        let text = format!("- {}: {}", line.verb, self.flow(&body.into()));
        match &line.struck_out {
            Some(outcome) => format!(
                "# {text} # not reproduced: {}",
                printable(outcome).replace(is_unprintable, " ")
            ),
            None => text,
        }
    }

    /// `value` with the actors' names in it.
    fn named(&mut self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.word(text).into(),
            Value::Array(items) => items.iter().map(|it| self.named(it)).collect(),
            Value::Object(map) => {
                Map::from_iter(map.iter().map(|(key, it)| (self.word(key), self.named(it)))).into()
            }
            _ => value.clone(),
        }
    }

    fn word(&mut self, text: &str) -> String {
        let topic = text.split(':').next().filter(|it| self.draft.topics.contains_key(*it));
        self.words.extend(topic.map(str::to_owned));
        mentioned(text).map_or(text.to_owned(), |client| self.name(client))
    }

    /// A key whose value is null or false has its default, except for a tombstone.
    fn flow(&self, value: &Value) -> String {
        match value {
            Value::String(text) => scalar(text),
            Value::Array(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(|it| self.flow(it))).join(", "))
            }
            Value::Object(map) => {
                let given = map
                    .iter()
                    .filter(|(key, it)| *key == "value" || !it.is_null() && **it != false);
                let pairs = Vec::from_iter(
                    given.map(|(key, it)| format!("{}: {}", scalar(key), self.flow(it))),
                );
                if pairs.is_empty() {
                    "{}".to_owned()
                } else {
                    format!("{{ {} }}", pairs.join(", "))
                }
            }
            _ => value.to_string(),
        }
    }
}

fn is_unprintable(letter: char) -> bool {
    letter.is_control()
        || letter.is_whitespace() && letter != ' '
        || "\u{feff}\u{fffe}\u{ffff}".contains(letter)
}

fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.ends_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.: ".contains(c))
        && !text.contains(": ")
        && !["null", "true", "false"].contains(&&*text.to_ascii_lowercase());
    if is_plain {
        return text.to_owned();
    } else if !text.contains(is_unprintable) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if is_unprintable(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("\"{}\"", String::from_iter(escaped))
}
