//! One file for each Kafka API: wire message in, domain calls, wire message out.

mod admin;
mod api_versions;
mod data;
mod decode;
mod encode;
mod errors;
mod failure;
mod find_coordinator;
mod group;
mod metadata;
mod progress;
mod repeats;
mod table;
mod txn;

pub(crate) use api_versions::unsupported_version;
pub(crate) use decode::read_header;
pub(crate) use group::answer_held;
use kafka_protocol::ResponseError;
use kafka_protocol::protocol::{Request, StrBytes};

pub(crate) use progress::{Encoded, Progress, Wait, Waiting};
pub use table::{ApiRow, api_table};
pub(crate) use table::{row_for, row_of};

use crate::cluster::Cluster;
use crate::model::{Call, Subject};

/// What every handler needs.
mod prelude {
    pub(super) use kafka_protocol::ResponseError;

    pub(super) use super::Progress::{self, Reply};
    pub(super) use super::errors::Code;
    pub(super) use super::{Api, text};
    pub(super) use crate::cluster::Cluster;
    pub(super) use crate::model::{About, Call, Subject};
}

/// A request type that the cluster serves. `table.rs` lists them all.
pub(crate) trait Api: Request {
    /// What Kafka can answer this API with, and so what a fault rule may inject.
    const ERRORS: &[ResponseError];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Self::Response>;

    /// The reply in which everything that was asked fails with `error`.
    fn refuse(&self, error: ResponseError, version: i16) -> Self::Response;

    /// Whether the request took effect, which is when an `--after` rule may fire.
    fn succeeded(_response: &Self::Response) -> bool {
        true
    }

    fn subject(&self, _cluster: &Cluster) -> Subject {
        Subject::default()
    }

    /// False only for Produce with `acks=0`.
    fn expects_reply(&self) -> bool {
        true
    }

    /// Every field of type `bytes`. Any that is left out is read as if it were a string.
    fn binary_fields(&mut self) -> impl Iterator<Item = &mut bytes::Bytes> {
        std::iter::empty()
    }

    fn read(body: &bytes::Bytes, version: i16) -> Result<Self, String> {
        decode::guarded(body, version)
    }
}

/// Any of the codec's string types, from our own.
pub(crate) fn text<T: From<StrBytes>>(text: impl ToString) -> T {
    StrBytes::from_string(text.to_string()).into()
}

/// An epoch or generation field, in which a negative number means that the client does not say.
pub(crate) fn known(field: i32) -> Option<i32> {
    (field >= 0).then_some(field)
}
