//! The shell around the state machine: sockets, one thread and the real clock.
//!
//! The other crates start a [`Host`] from [`Options`], and reach it through a [`Handle`]. Users get
//! the same behind [`Server`] and [`Builder`], which show none of the core's types.

#![forbid(unsafe_code)]

pub mod clock;
mod embedded;
mod engine;
mod error;
mod handle;
mod host;
mod net;
mod options;
mod tasks;

pub use embedded::{Builder, Fault, Server, view};
pub use error::Error;
pub use handle::Handle;
pub use host::Host;
pub use net::ports::{Advertised, Listener, bind};
pub use options::Options;
