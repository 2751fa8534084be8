//! A program outruns any script, so each request that moves the story waits at a gate.
//!
//! A gate is a fault rule that holds. It stays shut, and lets requests through when it is told to.

use server::Fault;
use sim_core::{Command, ListenerId};

/// The scripted actors have a listener of their own, and so never meet a gate.
pub const PROGRAM: ListenerId = ListenerId(0);
pub const SCRIPT: ListenerId = ListenerId(1);

/// How many Metadata requests can be held at once. Further ones pass.
const METADATA_GATES: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// Holds one request until the topics that it names exist. A shared gate would also let go of
    /// a request that had just come in, and the program would be told that its topic is unknown.
    Metadata(u8),
    Init,
    Write,
    /// Holds the writes outside transactions, since `Write` comes first.
    PlainWrite,
    Offsets,
    End,
    /// There only while the program must stay out of its group, or not learn that it is out.
    Member,
}

impl Gate {
    pub const PRODUCING: [Self; 5] =
        [Self::Init, Self::Write, Self::PlainWrite, Self::Offsets, Self::End];

    pub fn for_metadata() -> impl Iterator<Item = Self> {
        (0..METADATA_GATES).map(Self::Metadata)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::for_metadata().chain(Self::PRODUCING).chain([Self::Member])
    }

    pub fn name(self) -> String {
        match self {
            Self::Metadata(number) => format!("story-metadata-{number}"),
            _ => format!("story-{self:?}").to_lowercase(),
        }
    }

    pub fn add(self) -> Command {
        let rule = |apis| Fault::new(self.name(), apis).listener(PROGRAM.0).hold();
        let transactional = |apis| rule(apis).always().transactional_id("*");
        Command::from(match self {
            Self::Metadata(_) => rule("Metadata"),
            Self::Init => transactional("InitProducerId"),
            Self::Write => transactional("Produce,AddPartitionsToTxn"),
            Self::PlainWrite => rule("Produce").always(),
            Self::Offsets => transactional("TxnOffsetCommit,AddOffsetsToTxn"),
            Self::End => transactional("EndTxn"),
            Self::Member => rule("JoinGroup,Heartbeat,ConsumerGroupHeartbeat").always(),
        })
    }

    pub fn remove(self) -> Command {
        Command::FaultRemove { name: self.name() }
    }

    /// Lets what it holds through, and leaves it shut.
    pub fn release(self) -> Vec<Command> {
        match self {
            Self::Metadata(_) => vec![self.remove(), self.add()],
            _ => vec![Command::FaultRelease { name: self.name(), discard: false }],
        }
    }

    /// Drops what it holds, and closes those connections.
    pub fn discard(self) -> Command {
        Command::FaultRelease { name: self.name(), discard: true }
    }
}
