//! The Kafka protocol as JSON trees, driven by the schemas inside Kafka's own jar.
//!
//! It shares no code with the broker, so a fault in the broker's codec cannot cancel itself out.

mod codec;
mod connection;
mod records;
mod schema;

pub use connection::Connection;
pub use records::{Codec, Flaw};
pub use schema::Protocol;
