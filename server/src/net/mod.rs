//! Ports and connections. Each has a task on the cluster's thread.

pub mod budget;
pub mod connection;
mod frames;
pub mod link;
pub mod ports;
