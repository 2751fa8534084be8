//! Which actors an ordinary program can stand in for, and what it then has to do.

use indexmap::IndexSet;
use kafka_protocol::ResponseError;
use serde::Serialize;
use sim_core::{Command, ErrorName, Isolation};

use crate::format::{Action, File, Loss};
use crate::script::Script;
use crate::words::{self, suggest};

/// An actor that can be played.
#[derive(Clone, Serialize)]
pub struct Role<'f> {
    pub actor: &'f str,
    /// What the program must do, in order.
    pub does: Vec<&'static str>,
    /// The transactional id and the group, as the file has them.
    #[serde(skip)]
    pub(super) id: Option<&'f str>,
    #[serde(skip)]
    pub(super) group: Option<&'f str>,
    /// The file's topics, in the order in which it first uses them.
    pub(super) writes: IndexSet<&'f str>,
    pub(super) reads: IndexSet<&'f str>,
    pub(super) isolation: Isolation,
    /// Whether another actor has its id, or is in its group, before it. The program must wait.
    #[serde(skip)]
    pub(super) is_successor: bool,
    #[serde(skip)]
    pub(super) is_late_member: bool,
}

/// Something in a story that no ordinary program does on cue.
#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error("it does nothing")]
    Idle,
    #[error("in step {0} one of its requests is held back or never arrives")]
    Withheld(usize),
    #[error("in step {0} it repeats a request that was answered, which client libraries do not")]
    Repeats(usize),
    #[error("in step {0} it must get {1}, which depends on the very requests that it sends")]
    Provokes(usize, ErrorName),
    #[error("in step {0} its group rebalances inside its transaction, which clients end first")]
    RejoinsInTransaction(usize),
    #[error("in step {0} it hides its membership, which it has shown before")]
    HidesMembership(usize),
    #[error("step {0} compacts its records, and a program chooses its own keys")]
    Compacted(usize),
    #[error("step {0} deletes its records by offset, and a program decides how many it writes")]
    Deleted(usize),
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

/// What the story has done so far, as far as one role cares.
#[derive(Default)]
struct Course {
    injected: Vec<ErrorName>,
    has_lost_reply: bool,
    is_in_transaction: bool,
    is_member: bool,
    has_shown_membership: bool,
}

impl<'f> Role<'f> {
    fn new(file: &'f File, actor: &'f str) -> Result<Self, Obstacle> {
        let settings = &file.actors[actor];
        let mut role = Self {
            actor,
            does: Vec::new(),
            id: settings.transactional_id.as_deref(),
            group: settings.group_id.as_deref(),
            writes: IndexSet::new(),
            reads: IndexSet::new(),
            isolation: settings.isolation_level,
            is_successor: false,
            is_late_member: false,
        };
        let mut course = Course::default();
        for (number, step) in (1..).zip(step_actions(file)) {
            for action in step {
                if action.by().is_some_and(|by| by.as_str() == actor) {
                    role.take_on(file, action, &mut course, number)?;
                } else {
                    role.witness(file, action, &mut course, number)?;
                }
            }
        }
        role.does.dedup();
        if role.does.is_empty() { Err(Obstacle::Idle) } else { Ok(role) }
    }

    fn take_on(
        &mut self,
        file: &'f File,
        action: &'f Action,
        course: &mut Course,
        step: usize,
    ) -> Result<(), Obstacle> {
        if action.fate().is_some_and(|fate| !fate.arrives()) {
            return Err(Obstacle::Withheld(step));
        }
        let mut errors = action.error().into_iter().flat_map(|error| error.all());
        let is_refused = errors.clone().next().is_some();
        let is_beyond = |it: &&ErrorName| kinship(**it).is_none() && !course.injected.contains(it);
        if let Some(&error) = errors.find(is_beyond) {
            return Err(Obstacle::Provokes(step, error));
        }
        let has_lost_reply = std::mem::replace(
            &mut course.has_lost_reply,
            action.fate().is_some_and(|fate| fate.lose == Some(Loss::Reply)),
        );
        let duty = match action {
            Action::Retry(_) if !has_lost_reply => return Err(Obstacle::Repeats(step)),
            Action::Init(init) if !init.recover => "init",
            Action::Send(send) => {
                self.writes.insert(&send.topic);
                "send"
            }
            Action::SendOffsets(send) if send.anonymous && course.has_shown_membership => {
                return Err(Obstacle::HidesMembership(step));
            }
            Action::SendOffsets(send) => {
                course.has_shown_membership |= !send.anonymous;
                "send offsets"
            }
            Action::Commit(_) => "commit",
            Action::Abort(_) => "abort",
            Action::Poll(poll) => {
                let topics = file.topics.keys().map(|it| it.as_str());
                let is_meant = |it: &&str| poll.topic().map_or(!course.is_member, |own| own == *it);
                self.reads.extend(topics.filter(is_meant));
                "read"
            }
            Action::Join(_) if course.is_in_transaction => {
                return Err(Obstacle::RejoinsInTransaction(step));
            }
            Action::Join(join) => {
                self.reads.insert(&join.topic);
                "join"
            }
            Action::CommitOffsets(_) => "commit offsets",
            Action::Leave(_) => "leave",
            Action::Crash(_) => "crash",
            Action::TimeOut(_) => {
                course.is_in_transaction = false;
                return Ok(());
            }
            // These show nothing on the wire, or are the client library's own doing.
            _ => return Ok(()),
        };
        course.is_member =
            duty == "join" || course.is_member && !["leave", "crash"].contains(&duty);
        course.is_in_transaction = match duty {
            "send" | "send offsets" => self.id.is_some(),
            "read" | "commit offsets" => course.is_in_transaction,
            _ => false,
        };
        self.does.push(if is_refused { "be refused" } else { duty });
        Ok(())
    }

    fn witness(
        &mut self,
        file: &File,
        action: &Action,
        course: &mut Course,
        step: usize,
    ) -> Result<(), Obstacle> {
        let other = action.by().map(|by| &file.actors[by]);
        match action {
            Action::Init(_) if !self.does.contains(&"init") && self.id.is_some() => {
                self.is_successor |= other.and_then(|it| it.transactional_id.as_deref()) == self.id;
            }
            Action::Join(join) if other.and_then(|it| it.group_id.as_deref()) == self.group => {
                self.is_late_member |= !self.does.contains(&"join");
                course.is_member &= !join.without.iter().any(|it| it.as_str() == self.actor);
                if course.is_member && course.is_in_transaction {
                    return Err(Obstacle::RejoinsInTransaction(step));
                }
            }
            Action::DeleteRecords(it) if self.writes.contains(&*it.partition.topic) => {
                return Err(Obstacle::Deleted(step));
            }
            Action::Control(command) => match &**command {
                Command::FaultAdd(fault) => course.injected.extend(injected_by(fault)),
                Command::Compact { topic } if self.writes.contains(topic.as_str()) => {
                    return Err(Obstacle::Compacted(step));
                }
                Command::Evict { group, .. } => course.is_member &= self.group != Some(group),
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    /// It does nothing but poll, so only its fetches can be judged.
    pub(super) fn is_onlooker(&self) -> bool {
        self.does == ["read"]
    }

    pub(super) fn is_producer(&self) -> bool {
        self.id.is_some() && self.does.contains(&"init") || !self.writes.is_empty()
    }
}

fn step_actions(file: &File) -> impl Iterator<Item = impl Iterator<Item = &Action>> {
    file.steps.iter().map(|step| step.actions.iter().map(|action| &action.value))
}

pub fn injected_by(fault: &sim_core::Fault) -> Option<ErrorName> {
    fault.error.as_ref()?.to_string().parse().ok()
}

/// Errors that tell of one event. Which of them a program gets depends on its library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kinship {
    Fence,
    LostMembership,
    ForgottenId,
}

pub fn kinship(error: ErrorName) -> Option<Kinship> {
    use ResponseError::*;
    match ResponseError::try_from_code(error.0)? {
        ProducerFenced | InvalidProducerEpoch => Some(Kinship::Fence),
        UnknownMemberId | IllegalGeneration | FencedInstanceId | StaleMemberEpoch
        | FencedMemberEpoch => Some(Kinship::LostMembership),
        InvalidProducerIdMapping => Some(Kinship::ForgottenId),
        _ => None,
    }
}
