//! Which actors an ordinary program can stand in for, and what it then has to do.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError;
use serde::Serialize;
use sim_core::{ErrorName, TopicPartition};

use super::program::is_internal;
use crate::format::{Action, File};
use crate::script::Script;
use crate::words::{self, suggest};

/// An actor that can be played.
#[derive(Clone, Serialize)]
pub struct Role<'f> {
    pub actor: &'f str,
    /// What the program must do, in order.
    pub does: Vec<&'static str>,
    /// The transactional id, as the file has it. A consumer has none.
    #[serde(skip)]
    pub(super) id: Option<&'f str>,
    /// The one partition that it writes or reads.
    #[serde(skip)]
    pub(super) partition: TopicPartition,
    /// The program's topic, if the user has named it.
    #[serde(skip)]
    pub(super) topic: Option<String>,
    /// Whether it takes its id over from a scripted actor, which must then go first.
    #[serde(skip)]
    pub(super) is_successor: bool,
}

pub fn roles(Script { file, .. }: &Script) -> Vec<Role<'_>> {
    file.actors.keys().filter_map(|actor| Role::new(file, actor).ok()).collect()
}

pub(super) fn find<'s>(script: &'s Script, actor: &str) -> anyhow::Result<Role<'s>> {
    let Script { name, file, .. } = script;
    let Some((actor, _)) = file.actors.get_key_value(actor) else {
        let actors: Vec<_> = file.actors.keys().map(|it| it.as_str()).collect();
        anyhow::bail!("{name} has no actor {actor:?}; {}", suggest(actor, &actors));
    };
    Role::new(file, actor).map_err(|why| {
        let playable = words::list(roles(script).iter().map(|role| role.actor));
        anyhow::anyhow!(
            "a program cannot play {actor}, because {why}. In {name} it can play: {playable}"
        )
    })
}

impl<'f> Role<'f> {
    fn new(file: &'f File, actor: &'f str) -> Result<Self, &'static str> {
        let settings = &file.actors[actor];
        let id = settings.transactional_id.as_deref();
        let mut does = (file.actions_of(actor).map(|action| duty(action, id.is_some())))
            .filter_map(Result::transpose)
            .collect::<Result<Vec<_>, _>>()?;
        does.dedup();
        if does.iter().filter(|&&duty| duty == "init").count() > 1 {
            return Err("it initializes more than once");
        } else if settings.protocol.is_some() {
            return Err("it has to speak one particular transaction protocol");
        } else if counts_records(file) {
            return Err("the story depends on exact records or group members");
        }
        let is_successor = is_successor(file, actor)?;
        Ok(Self {
            actor,
            does,
            id,
            partition: only_partition(file, actor)?,
            topic: None,
            is_successor,
        })
    }

    /// Whether the story can be told in this topic of the program's.
    pub(super) fn may_use(&self, topic: &str) -> bool {
        self.topic.as_ref().map_or(!is_internal(topic), |named| named == topic)
    }
}

/// A program's library reports a fence with either code, depending on its next request.
pub fn is_fence(error: ErrorName) -> bool {
    error == ResponseError::ProducerFenced || error == ResponseError::InvalidProducerEpoch
}

/// What an action asks of a program. Some ask for nothing that shows on the wire.
fn duty(action: &Action, is_producer: bool) -> Result<Option<&'static str>, &'static str> {
    let errors: Vec<_> = action.error().iter().flat_map(|error| error.all()).collect();
    if action.fate().is_some_and(|fate| !fate.is_answered()) {
        return Err("its requests are held or lost on purpose");
    } else if !errors.iter().all(|&&error| is_fence(error)) {
        return Err("it expects an error that client libraries hide or avoid");
    }
    Ok(Some(match action {
        Action::Poll(_) if !is_producer && errors.is_empty() => "read",
        _ if !is_producer => {
            return Err("it is neither a transactional producer nor a plain reader");
        }
        Action::Begin(_) | Action::TimeOut(_) => return Ok(None),
        Action::Init(init) if !init.recover && errors.is_empty() => "init",
        Action::Send(_) | Action::SendOffsets(_) | Action::Commit(_) | Action::Abort(_)
            if !errors.is_empty() =>
        {
            "be refused"
        }
        Action::Send(_) => "send",
        Action::SendOffsets(_) => "send offsets",
        Action::Commit(_) => "commit",
        Action::Abort(_) => "abort",
        _ => return Err("it does things that client libraries decide for themselves"),
    }))
}

fn counts_records(file: &File) -> bool {
    file.actors.values().any(|actor| actor.max_poll_records.is_some())
        || file.topics.values().any(|topic| !topic.config.is_empty())
        || file.actions().any(|it| matches!(it.value, Action::Join(_) | Action::DeleteRecords(_)))
}

fn only_partition(file: &File, actor: &str) -> Result<TopicPartition, &'static str> {
    let topics = file.actions_of(actor).filter_map(|action| match action {
        Action::Send(send) => Some(Some(send.topic.as_str())),
        Action::Poll(poll) => Some(poll.topic()),
        _ => None,
    });
    let mut partitions: BTreeSet<_> =
        topics.flat_map(|topic| file.partitions(topic, None)).collect();
    match (partitions.pop_first(), partitions.is_empty()) {
        (Some(partition), true) => Ok(partition),
        _ => Err("it does not write or read exactly one partition"),
    }
}

/// A program shows its topic only after its init, which is too late if a predecessor writes first.
fn is_successor(file: &File, actor: &str) -> Result<bool, &'static str> {
    let Some(id) = &file.actors[actor].transactional_id else {
        return Ok(false);
    };
    let mut is_successor = false;
    for action in file.actions() {
        match (&action.value, action.by()) {
            (_, Some(by)) if by.as_str() == actor => break,
            (Action::Send(_), _) if is_successor => {
                return Err("the story writes before it takes over");
            }
            (_, Some(by)) => is_successor |= file.actors[by].transactional_id.as_ref() == Some(id),
            _ => {}
        }
    }
    Ok(is_successor)
}
