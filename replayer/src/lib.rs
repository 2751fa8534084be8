//! Scenarios: stories in YAML that run in process, on any broker, or with the user's own program.

// What a scenario is.
mod error;
mod format;
mod names;
mod words;

// Where it runs, and how its actors get there.
mod client;
mod target;

// A file that has been checked.
mod catalogue;
mod check;
mod script;

// What a run found.
mod recording;
mod report;
pub mod transcript;

// Running it.
pub mod play;
pub mod record;
pub mod run;
mod scenario;

pub use catalogue::{builtin, catalogue};
pub use error::ScenarioError;
pub use format::schema;
pub use names::Names;
pub use report::{Conclusion, Report, Story};
pub use scenario::Scenario;
pub use script::Script;
pub use target::InProcess;
