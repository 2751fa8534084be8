//! The user's own program: starting it, cleaning up after it, and reading its input records.

mod cleanup;
mod process;
mod records;

pub use cleanup::Scratch;
pub use process::{App, Launch, Output};
pub use records::place_records;
