//! The library's error.

use std::io;
use std::net::SocketAddr;

use sim_core::CommandError;

/// Why a cluster did not start, or a control did nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting, name or argument is wrong. The text names it, and the valid choices.
    #[error("{0}")]
    Invalid(String),
    /// A port could not be opened.
    #[error("cannot listen on {address}: {cause}")]
    #[non_exhaustive]
    Listen {
        /// Where.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// The time ran out while waiting for a fault to fire.
    #[error("{0}")]
    NeverFired(String),
    /// The system would not give the cluster a thread or a file descriptor.
    #[error("cannot start the cluster: {0}")]
    System(io::Error),
    /// The cluster has stopped.
    #[error("the cluster has stopped")]
    Stopped,
    /// The cluster met a bug of its own, which the text names, and stopped rather than answer from
    /// a state that may be wrong. Every later call fails in the same way.
    #[error(
        "the cluster stopped on a bug in fencepost {version}: {0}. Please report it in the \
         project's issue tracker, with the panic from standard error and what was running",
        version = env!("CARGO_PKG_VERSION")
    )]
    Crashed(String),
}

#[doc(hidden)]
impl From<CommandError> for Error {
    fn from(error: CommandError) -> Self {
        match error {
            CommandError::Refused(why) => Self::Invalid(why),
            CommandError::NeverFired { .. } => Self::NeverFired(error.to_string()),
        }
    }
}
