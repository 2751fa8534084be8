//! One request, from its arrival to its answer.

use bytes::Bytes;

use crate::model::{ApiName, HostTime, NodeId, Origin};

/// Tells apart the requests that wait for something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CallId(pub u64);

/// A request that is owed exactly one answer. Whoever parks the request keeps this.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub id: CallId,
    pub origin: Origin,
    /// The node that received it.
    pub node: NodeId,
    pub api: ApiName,
    pub version: i16,
    pub correlation_id: i32,
    pub received_at: HostTime,
    /// Still encoded, for fault rules that look at the request again when its reply is ready.
    pub body: Bytes,
}
