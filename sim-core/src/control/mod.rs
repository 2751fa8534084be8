//! Breaking the cluster on demand: commands that change its state, and rules for its requests.

mod command;
mod execute;
mod fault;
mod feed;
mod intercept;
mod leadership;
mod pattern;
mod rule;
mod transactions;

pub use command::{Answer, Command, CommandError};
pub use fault::Fault;
pub(crate) use intercept::Rules;
pub(crate) use pattern::PartitionPattern;
