//! Writing a request rule in Rust.

use sim_core::{Command, Outcome};

/// A request rule: which requests it matches, and what happens to them.
#[derive(Clone, Debug)]
pub struct Fault(pub(super) sim_core::Fault);

/// Each entry is a field, what its method takes, and the value that it gets.
macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident($($value:ident: $type:ty)?) = $new:expr;)*) => {
        impl super::Fault {$(
            $(#[$doc])*
            #[must_use]
            pub fn $field(mut self $(, $value: $type)?) -> Self {
                self.0.$field = $new;
                self
            }
        )*}
    };
}

mod setters;

impl Fault {
    /// A rule called `name` for requests to `api`. It still needs an action.
    pub fn new(name: impl Into<String>, api: impl Into<String>) -> Self {
        Self(sim_core::Fault { name: name.into(), api: api.into(), ..Default::default() })
    }

    /// Matches only an EndTxn that commits.
    #[must_use]
    pub fn commits(self) -> Self {
        Self(sim_core::Fault { outcome: Some(Outcome::Commit), ..self.0 })
    }

    /// Matches only an EndTxn that aborts.
    #[must_use]
    pub fn aborts(self) -> Self {
        Self(sim_core::Fault { outcome: Some(Outcome::Abort), ..self.0 })
    }
}

#[doc(hidden)]
impl From<Fault> for Command {
    fn from(fault: Fault) -> Self {
        Self::FaultAdd(fault.0)
    }
}
