//! The group coordinator, through raw requests.
//!
//! Every expected answer is Kafka 4.3's. With `FENCEPOST_TEST_BOOTSTRAP=HOST:PORT` the tests ask that
//! one-node broker instead, except those in `control` and `settings`, which need a
//! broker of their own.

mod broker;
mod classic;
mod consumer;
mod control;
#[path = "../harness/mod.rs"]
mod harness;
mod members;
mod migration;
mod offsets;
mod random;
mod settings;
