//! The control port that a started program is told of. The binary serves it, since it has the page.

use server::{Error, Server};

/// Closes when it is dropped.
pub trait ControlPort {
    fn url(&self) -> String;
}

pub type OpenControlPort = fn(&Server) -> Result<Box<dyn ControlPort>, Error>;
