//! The commands that change the cluster's state. Each checks everything first, so a refusal changes
//! nothing, and says in a sentence what it did.

pub(crate) mod choices;
mod clock;
mod feed;
mod groups;
mod leadership;
mod narrow;
mod records;
mod topics;
mod transactions;

pub(crate) use clock::*;
pub(crate) use feed::*;
pub(crate) use groups::*;
pub(crate) use leadership::*;
pub(crate) use narrow::*;
pub(crate) use records::*;
pub(crate) use topics::*;
pub(crate) use transactions::*;
