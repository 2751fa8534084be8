//! What the replayer and the verifier share: the supervisor of the user's program, a wire client,
//! records files and the formats of reports.

pub mod junit;
pub mod recording;
mod records;
mod supervisor;
mod unix;
pub mod wire;

pub use records::{place_records, read_file, read_text};
pub use supervisor::{
    App, ControlPort, Holdings, Instance, Launch, Observed, OpenControlPort, Output, ProcessId,
    Scratch, Supervisor,
};
pub use unix::{on_signal, shell, succeed_on_signal};
