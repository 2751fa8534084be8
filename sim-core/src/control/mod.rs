//! Breaking the cluster on demand: commands that change its state, and rules for its requests.

mod execute;
mod feed;
mod intercept;
mod leadership;
mod pattern;
mod rule;
mod transactions;

pub(crate) use intercept::Rules;
pub(crate) use pattern::PartitionPattern;
