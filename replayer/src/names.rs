//! A file's topics, transactional ids and groups are variables: a run may call them otherwise.

use std::collections::HashMap;

use serde_json::Value;
use sim_core::{Command, TopicPartition};

use crate::format::{Actor, File};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Topic,
    TransactionalId,
    Group,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Topic, Self::TransactionalId, Self::Group];

    pub fn noun(self) -> &'static str {
        match self {
            Self::Topic => "topic",
            Self::TransactionalId => "transactional.id",
            Self::Group => "group.id",
        }
    }

    /// The names of this kind in `file`, each once.
    pub fn declared_in(self, file: &File) -> Vec<&str> {
        let names: indexmap::IndexSet<&str> = match self {
            Self::Topic => file.topics.keys().map(|name| name.as_str()).collect(),
            _ => file.actors.values().filter_map(|actor| self.of(actor)).collect(),
        };
        names.into_iter().collect()
    }

    fn of(self, actor: &Actor) -> Option<&str> {
        match self {
            Self::Topic => None,
            Self::TransactionalId => actor.transactional_id.as_deref(),
            Self::Group => actor.group_id.as_deref(),
        }
    }
}

/// What a run calls the file's names.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// Goes before every name on the wire, and is left out of transcripts.
    pub prefix: String,
    chosen: HashMap<(Kind, String), String>,
    partition_numbers: HashMap<TopicPartition, i32>,
}

impl Names {
    /// Applies `--var name=instead`. `name` is one of the file's names, or a kind of them: `topic`,
    /// `transactional.id` or `group.id`, which stands for the first, or that of one of `actors`.
    /// Gives whether the file has any such name.
    pub fn assign(&mut self, file: &File, actors: &[String], name: &str, instead: &str) -> bool {
        let mut found = false;
        for kind in Kind::ALL {
            let declared = kind.declared_in(file);
            let own = actors.iter().find_map(|actor| kind.of(file.actors.get(actor.as_str())?));
            let first = own.or(declared.first().copied()).filter(|_| name == kind.noun());
            if let Some(meant) = declared.iter().copied().find(|it| *it == name).or(first) {
                self.choose(kind, meant, instead);
                found = true;
            }
        }
        found
    }

    pub fn choose(&mut self, kind: Kind, name: &str, instead: &str) {
        self.chosen.insert((kind, name.to_owned()), instead.to_owned());
    }

    pub fn choose_partition(&mut self, partition: &TopicPartition, instead: &TopicPartition) {
        self.choose(Kind::Topic, &partition.topic, &instead.topic);
        self.partition_numbers.insert(partition.clone(), instead.partition);
    }

    pub fn chosen(&self, kind: Kind, name: &str) -> Option<&str> {
        self.chosen.get(&(kind, name.to_owned())).map(String::as_str)
    }

    pub fn is_taken(&self, kind: Kind, instead: &str) -> bool {
        self.chosen.iter().any(|((of, _), chosen)| *of == kind && chosen == instead)
    }

    /// The name for people.
    pub fn shown<'a>(&'a self, kind: Kind, name: &'a str) -> &'a str {
        self.chosen(kind, name).unwrap_or(name)
    }

    /// The name for the broker.
    pub fn real(&self, kind: Kind, name: &str) -> String {
        format!("{}{}", self.prefix, self.shown(kind, name))
    }

    pub fn shown_partition(&self, partition: &TopicPartition) -> TopicPartition {
        let number = self.partition_numbers.get(partition).unwrap_or(&partition.partition);
        TopicPartition::new(self.shown(Kind::Topic, &partition.topic), *number)
    }

    pub fn real_partition(&self, partition: &TopicPartition) -> TopicPartition {
        let number = self.shown_partition(partition).partition;
        TopicPartition::new(self.real(Kind::Topic, &partition.topic), number)
    }

    /// What `--var` would take instead of `typed`.
    pub fn suggest(file: &File, typed: &str) -> String {
        let own = Kind::ALL.iter().flat_map(|kind| kind.declared_in(file));
        crate::words::suggest(typed, &Vec::from_iter(own.chain(Kind::ALL.map(Kind::noun))))
    }
}

/// `command` with each topic, transactional id and group put through `rename`.
///
/// It goes by the names of the fields, so that a new command needs nothing here.
pub fn rewrite_names(command: &Command, mut rename: impl FnMut(Kind, &str) -> String) -> Command {
    let mut json = serde_json::to_value(command).expect("the command was read from a file");
    let arguments = json.as_object_mut().and_then(|verb| verb.values_mut().next()?.as_object_mut());
    for (field, value) in arguments.into_iter().flatten() {
        let Value::String(text) = value else { continue };
        *text = match (field.as_str(), text.rsplit_once(':')) {
            ("topic" | "partition", Some((topic, number))) => {
                format!("{}:{number}", rename(Kind::Topic, topic))
            }
            ("topic", None) => rename(Kind::Topic, text),
            ("transactional-id", _) => rename(Kind::TransactionalId, text),
            ("group", _) => rename(Kind::Group, text),
            _ => continue,
        };
    }
    serde_json::from_value(json).expect("only names changed")
}
