//! Plays generated histories of raw requests against real Kafka and against fencepost, and
//! compares every answer. `docs/differential.md` describes the method.

pub mod brokers;
pub mod codes;
mod compare;
mod coverage;
mod generate;
mod history;
mod play;
mod protocol;
mod shrink;
mod trial;

pub use trial::{Report, Trial};
