//! A program outruns any script, so each request that moves the story waits at a gate.
//!
//! A gate is a fault rule that holds. It stays shut, and lets requests through when it is told to.

use sim_core::{Command, ListenerId};

use server::Fault;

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
    Offsets,
    End,
}

impl Gate {
    pub const TRANSACTIONAL: [Self; 4] = [Self::Init, Self::Write, Self::Offsets, Self::End];

    pub fn all() -> impl Iterator<Item = Self> {
        (0..METADATA_GATES).map(Self::Metadata).chain(Self::TRANSACTIONAL)
    }

    pub fn is_metadata(self) -> bool {
        matches!(self, Self::Metadata(_))
    }

    pub fn name(self) -> String {
        match self {
            Self::Metadata(number) => format!("story-metadata-{number}"),
            _ => format!("story-{self:?}").to_lowercase(),
        }
    }

    pub fn add(self) -> Command {
        let apis = match self {
            Self::Metadata(_) => "Metadata",
            Self::Init => "InitProducerId",
            Self::Write => "Produce,AddPartitionsToTxn",
            Self::Offsets => "TxnOffsetCommit,AddOffsetsToTxn",
            Self::End => "EndTxn",
        };
        let rule = Fault::new(self.name(), apis).listener(PROGRAM.0).hold();
        let rule = if self.is_metadata() { rule } else { rule.always().transactional_id("*") };
        rule.into()
    }

    /// Lets what it holds through, and leaves it shut.
    pub fn release(self) -> Vec<Command> {
        let name = self.name();
        if self.is_metadata() {
            vec![Command::FaultRemove { name }, self.add()]
        } else {
            vec![Command::FaultRelease { name, discard: false }]
        }
    }
}
