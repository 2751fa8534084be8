//! Settings, the admin APIs and the log cleaner. Where Kafka has an answer, the one expected here
//! is Kafka 4.3's.

#[path = "../harness/mod.rs"]
mod harness;

mod cleaner;
mod cluster;
mod configs;
mod requests;
mod settings;
mod topics;
mod versions;
