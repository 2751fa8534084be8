//! The vocabulary that every layer shares: values and plain data, with no rules about a cluster.

mod call;
mod command;
mod config;
mod coordinator;
mod event;
mod fault;
mod history;
mod ids;
mod io;
mod names;
mod pattern;
pub(crate) mod records;
mod regex;
pub(crate) mod settings;
mod time;
mod view;
pub(crate) mod words;

pub(crate) use call::{Call, CallId};
pub use command::*;
pub use config::Config;
pub(crate) use coordinator::{
    CoordinatorError, CoordinatorKind, is_internal, java_hash, partition_for,
};
pub use event::*;
pub use fault::*;
pub use history::History;
pub(crate) use history::Journal;
pub use ids::*;
pub use io::{Frame, Input, Output};
pub(crate) use names::choose;
pub use names::{ApiName, ErrorName, nearest};
pub(crate) use pattern::{PartitionPattern, Pattern};
pub use records::{Batch, BatchBuilder, Compression, MAX_RECORDS_BYTES, Record, parse_records};
pub(crate) use regex::Regex;
pub use settings::Settings;
pub(crate) use time::{Clock, SessionTime, Timers, millis};
pub use time::{HostTime, Span, Timestamp};
pub use view::*;
pub use words::printable;

/// For invariants: returns the message as an error unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(format!($($message)*));
        }
    };
}
pub(crate) use ensure;
