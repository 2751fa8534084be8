//! A Kafka cluster as a pure state machine: no sockets, threads, clocks or ambient randomness.
//!
//! All that happens is a [`Cluster::step`]. The same [`Config`] and inputs give the same outputs.
//! This crate is internal to `fencepost`, and promises no stable API.

mod api;
mod call;
mod cluster;
mod config;
mod control;
mod group;
mod io;
mod log;
mod names;
mod observe;
mod replication;
mod settings;
mod time;
mod txn;
mod types;

pub use api::{ApiRow, api_table};
pub use cluster::Cluster;
pub use config::Config;
pub use control::{Answer, Command, CommandError, Fault};
pub use io::{Frame, Input, Output};
pub use log::{Batch, BatchBuilder, Compression, Record};
pub use names::{ApiName, ErrorName, nearest};
pub use observe::*;
pub use settings::Settings;
pub use time::{HostTime, Span, Timers, Timestamp};
pub use types::{
    Address, ConnectionId, Isolation, ListenerId, Name, NodeId, Offset, Outcome, Producer,
    ProducerEpoch, ProducerId, TopicPartition,
};
