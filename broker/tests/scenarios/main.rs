//! Scenarios in process, through the library and the command line.

mod catalogue;
#[cfg(feature = "cli")]
mod cli;
mod format;
