//! A program outruns any script, so each request that moves the story waits at a gate.
//!
//! A gate is a fault rule that holds. It stays shut, and lets requests through when it is told to.

use sim_core::{Command, Fault, ListenerId};

/// The scripted actors have a listener of their own, and so never meet a gate.
pub const PROGRAM: ListenerId = ListenerId(0);
pub const SCRIPT: ListenerId = ListenerId(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// Holds a request only until the topics that it names exist.
    Metadata,
    Init,
    Write,
    Offsets,
    End,
}

impl Gate {
    pub const ALL: [Self; 5] = [
        Self::Metadata,
        Self::Init,
        Self::Write,
        Self::Offsets,
        Self::End,
    ];

    pub fn name(self) -> String {
        format!("story-{self:?}").to_lowercase()
    }

    pub fn add(self) -> Command {
        let apis = match self {
            Self::Metadata => "Metadata",
            Self::Init => "InitProducerId",
            Self::Write => "Produce,AddPartitionsToTxn",
            Self::Offsets => "TxnOffsetCommit,AddOffsetsToTxn",
            Self::End => "EndTxn",
        };
        let rule = Fault::new(self.name(), apis)
            .listener(PROGRAM.0)
            .always()
            .hold();
        Command::FaultAdd(if self == Self::Metadata {
            rule
        } else {
            rule.transactional_id("*")
        })
    }

    pub fn release(self) -> Command {
        Command::FaultRelease {
            name: self.name(),
            discard: false,
        }
    }
}
