//! The crate's public error.

use std::fmt;

/// Why a scenario did not pass. Each variant holds the whole explanation, for a person.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ScenarioError {
    /// The file or a setting has a mistake.
    #[error("{0}")]
    Invalid(String),
    /// An expectation failed.
    #[error("{0}")]
    Failed(String),
    /// The broker could not be reached, broke down, or lacks something that the scenario needs.
    #[error("{0}")]
    NotRun(String),
}

// A failing test prints this form.
impl fmt::Debug for ScenarioError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
