//! A Kafka cluster in one process, for testing exactly-once applications.
//!
//! ```
//! let kafka = fencepost::Server::builder().brokers(3).topic("orders", 1).start()?;
//! let bootstrap_servers = kafka.bootstrap_servers(); // for any Kafka client
//!
//! kafka.stop(1)?;
//! assert_eq!(kafka.state()?.partitions[0].isr.len(), 2);
//! # Ok::<(), fencepost::Error>(())
//! ```
//!
//! [`Server`] is a cluster on real ports, with a method for each control. A [`Fault`] fails, delays,
//! holds or drops the requests that it matches. A [`Scenario`] is a story that checks itself.
//!
//! Depend on this crate with `default-features = false` to leave out the command line and the page.

#![warn(missing_docs)]

pub use replayer::{Scenario, ScenarioError};
pub use server::{Builder, Error, Fault, Server, view};
