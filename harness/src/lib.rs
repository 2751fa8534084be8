//! The user's own program: starting it, cleaning up after it, and reading its input records.

mod cleanup;
mod control;
pub mod junit;
mod process;
pub mod recording;
mod records;
mod signals;

pub use cleanup::Scratch;
pub use control::{ControlPort, OpenControlPort};
pub use process::{App, Launch, Output};
pub use records::place_records;
pub use signals::{on_signal, succeed_on_signal};
