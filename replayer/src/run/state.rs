//! A story in progress, and how it tells what it has done and found.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use sim_core::{ErrorName, ProducerEpoch, ProducerId};

use crate::client::{Client, Consumer, Prepared, Producer, Sender, Trouble};
use crate::format::{Expected, File, Protocol};
use crate::names::{Kind, Names};
use crate::report::{Line, LineKind};

/// Why a story ends early.
#[derive(Debug)]
pub enum Stop {
    Mismatch { what: String, expected: String, actual: String },
    Skip(String),
    Broken(String),
}

pub type Going<T = ()> = Result<T, Stop>;

/// A request that can be sent again.
#[derive(Clone)]
pub struct Sent<'f> {
    pub by: &'f str,
    /// Such as "commit".
    pub noun: String,
    pub request: Prepared,
}

pub struct Run<'f> {
    pub file: &'f File,
    pub client: Client<'f>,
    pub names: Names,
    pub(super) producers: HashMap<&'f str, Producer<'f>>,
    pub(super) consumers: IndexMap<&'f str, Consumer<'f>>,
    /// The actors that poll at some point.
    pub(super) readers: HashSet<&'f str>,
    /// Each producer's last request, and those that are held, by name.
    pub(super) last_sent: HashMap<&'f str, Sent<'f>>,
    pub(super) held: HashMap<&'f str, Sent<'f>>,
    /// Who has written as which producer, for the picture.
    pub authors: HashMap<(ProducerId, ProducerEpoch), String>,
    /// The file's names for the topics that exist.
    pub(super) created: IndexSet<String>,
    pub(super) lines: Vec<Line>,
    pub(super) unchecked: Vec<String>,
}

impl<'f> Run<'f> {
    pub(super) fn new(file: &'f File, client: Client<'f>, names: Names) -> Self {
        Self {
            file,
            client,
            names,
            producers: HashMap::new(),
            consumers: IndexMap::new(),
            readers: file.readers(),
            last_sent: HashMap::new(),
            held: HashMap::new(),
            authors: HashMap::new(),
            created: IndexSet::new(),
            lines: Vec::new(),
            unchecked: Vec::new(),
        }
    }

    pub fn did(&mut self, text: String) -> Going {
        self.lines.push(Line { kind: LineKind::Did, text });
        Ok(())
    }

    pub fn confirm(&mut self, text: String) -> Going {
        self.lines.push(Line { kind: LineKind::Held, text });
        Ok(())
    }

    pub fn leave_unchecked(&mut self, text: String) {
        self.unchecked.push(text.clone());
        self.lines.push(Line { kind: LineKind::Unchecked, text });
    }

    /// Repeats `attempt` until it is satisfied or `limit` has passed, and gives its last value.
    pub fn eventually<T>(
        &mut self,
        limit: Duration,
        mut attempt: impl FnMut(&mut Self) -> Going<(bool, T)>,
    ) -> Going<T> {
        let started = self.client.target.now();
        loop {
            let (is_satisfied, value) = attempt(self)?;
            let waited = self.client.target.now().since(started);
            if is_satisfied || waited >= limit {
                return Ok(value);
            }
            self.client.target.sleep((waited / 8).max(Duration::from_millis(2)));
        }
    }

    pub fn protocol(&self, actor: &str) -> Protocol {
        self.file.actors[actor].protocol.unwrap_or(self.client.protocol)
    }

    pub(super) fn sender(&self, name: &'f str, error: &Expected<ErrorName>) -> Sender<'f> {
        let protocol = self.protocol(name);
        Sender { name, protocol, expects: error.under(protocol).copied() }
    }

    /// The broker's name for an actor's transactional id.
    pub fn transactional_id(&self, actor: &str) -> Option<String> {
        let id = self.file.actors[actor].transactional_id.as_ref()?;
        Some(self.names.real(Kind::TransactionalId, id))
    }

    /// Holds a request's result against the error that was expected. `None` means that it came.
    pub(super) fn judge<T>(
        &mut self,
        what: &str,
        by: Sender,
        result: Result<T, Trouble>,
    ) -> Going<Option<T>> {
        match (result, by.expects) {
            (Ok(value), None) => Ok(Some(value)),
            (Ok(_), Some(error)) => Err(Stop::mismatch(what, error, "success")),
            (Err(trouble), Some(error)) if trouble.error() == Some(error) => {
                self.confirm(format!("{what}: {trouble}")).map(|()| None)
            }
            (Err(trouble @ Trouble::Refused { .. }), expected) => {
                let expected = expected.map_or("success".to_owned(), |error| error.to_string());
                Err(Stop::mismatch(what, expected, trouble))
            }
            (Err(trouble), _) => Err(trouble.into()),
        }
    }
}

impl Stop {
    pub fn mismatch(what: impl Display, expected: impl Display, actual: impl Display) -> Self {
        Self::Mismatch {
            what: what.to_string(),
            expected: expected.to_string(),
            actual: actual.to_string(),
        }
    }
}

impl From<Trouble> for Stop {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Unsupported(_) => Self::Skip(trouble.to_string()),
            _ => Self::Broken(trouble.to_string()),
        }
    }
}
