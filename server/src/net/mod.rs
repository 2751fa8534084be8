//! Ports, and what a connection holds. They know nothing of the engine or the tasks that use them.

pub mod budget;
mod frames;
pub mod link;
pub mod ports;
