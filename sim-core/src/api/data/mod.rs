//! The APIs that a partition's leader serves.

mod delete_records;
mod describe_producers;
mod fetch;
mod list_offsets;
mod offset_for_leader_epoch;
mod produce;

pub(crate) use fetch::ParkedFetch;
pub(crate) use produce::ParkedProduce;

use crate::model::Isolation;

fn isolation(level: i8) -> Option<Isolation> {
    match level {
        0 => Some(Isolation::ReadUncommitted),
        1 => Some(Isolation::ReadCommitted),
        _ => None,
    }
}

/// A `current_leader_epoch` field. Only -1 means that the client does not know it.
fn leader_epoch(field: i32) -> Option<i32> {
    (field != -1).then_some(field)
}
