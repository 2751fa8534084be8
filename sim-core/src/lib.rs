//! A Kafka cluster as a pure state machine: no sockets, threads, clocks or ambient randomness.
//!
//! All that happens is a [`Machine::step`]. The same [`Config`] and inputs give the same outputs.
//! This crate is internal to `fencepost`, and promises no stable API.

#![forbid(unsafe_code)]

mod api;
mod cluster;
mod control;
mod group;
mod inspect;
mod log;
mod machine;
mod model;
mod replication;
mod txn;

pub use api::{ApiRow, api_table};
pub use machine::Machine;
pub use model::*;
