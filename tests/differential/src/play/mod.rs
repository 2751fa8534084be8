//! Playing steps against one broker so that the answers depend on nothing but the steps.

mod broker;
mod names;
mod normalise;
mod session;
mod settle;
mod turns;

pub use broker::{Broker, Versions};
pub use names::{MADE_UP_PRODUCER_ID, MADE_UP_TOPIC_ID, NAMESPACE_LENGTH};
pub use session::Session;
