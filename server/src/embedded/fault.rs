//! Writing a request rule in Rust.

use std::time::Duration;

use sim_core::{Command, NodeId, Outcome, Span};

/// A request rule: which requests it matches, and what happens to them.
#[derive(Clone, Debug)]
pub struct Fault(sim_core::Fault);

macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident($($value:ident: $type:ty)?) = $new:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $field(mut self $(, $value: $type)?) -> Self {
            self.0.$field = $new;
            self
        }
    )*};
}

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

    setters! {
        /// Matches this transactional id, which may contain `*`.
        transactional_id(id: impl Into<String>) = Some(id.into());
        /// Matches this group, which may contain `*`.
        group(group: impl Into<String>) = Some(group.into());
        /// Matches this topic, which may contain `*`.
        topic(topic: impl Into<String>) = Some(topic.into());
        /// Matches this partition number.
        partition(partition: i32) = Some(partition);
        /// Matches this `client.id`, which may contain `*`.
        client_id(id: impl Into<String>) = Some(id.into());
        /// Matches requests sent to this node.
        node(node: i32) = Some(NodeId(node));
        /// Matches requests that came through this listener; the main one is 0.
        listener(listener: usize) = Some(listener);
        /// Lets this many matching requests pass first.
        skip(requests: u64) = requests;
        /// Fires this often.
        times(times: u64) = Some(times);
        /// Fires until removed.
        always() = true;
        /// Fires with this chance, from 0 to 1.
        probability(chance: f64) = Some(chance);
        /// Acts on the reply of a request that took effect.
        after() = true;
        /// Answers with this Kafka error.
        error(name: impl Into<String>) = Some(name.into());
        /// Makes the request or reply wait.
        delay(delay: Duration) = Some(Span(delay));
        /// Keeps the request or reply until released.
        hold() = true;
        /// Closes the connection.
        disconnect() = true;
        /// Never answers.
        silence() = true;
    }
}

#[doc(hidden)]
impl From<Fault> for Command {
    fn from(fault: Fault) -> Self {
        Self::FaultAdd(fault.0)
    }
}
