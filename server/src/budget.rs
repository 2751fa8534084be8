//! Counts the memory that all connections hold, and picks those that pay when it is too much.

use std::cell::Cell;
use std::cmp::Reverse;
use std::rc::Rc;

use sim_core::ConnectionId;

/// A connection that holds no more is not counted, and so is never closed to make room.
const SMALL: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Budget {
    held: Cell<usize>,
    transfers: Cell<u64>,
}

impl Budget {
    pub fn held(&self) -> usize {
        self.held.get()
    }
}

/// One connection's part.
pub(crate) struct Share {
    budget: Rc<Budget>,
    bytes: usize,
    last_transfer: u64,
}

impl Share {
    pub fn of(budget: &Rc<Budget>) -> Self {
        Self { budget: budget.clone(), bytes: 0, last_transfer: 0 }
    }

    pub fn set(&mut self, bytes: usize) {
        let counted = if bytes > SMALL { bytes } else { 0 };
        let before = std::mem::replace(&mut self.bytes, counted);
        self.budget.held.update(|held| held - before + counted);
    }

    /// Its socket has given or taken some bytes.
    pub fn note_transfer(&mut self) {
        self.budget.transfers.update(|transfers| transfers + 1);
        self.last_transfer = self.budget.transfers.get();
    }

    pub fn is_counted(&self) -> bool {
        self.bytes > 0
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.set(0);
    }
}

pub(crate) struct Holder<'a> {
    pub id: ConnectionId,
    pub share: &'a Share,
    /// Whether it is the cluster's turn to act, and not the client's.
    pub is_waiting: bool,
}

/// Those that have been still for longest, until the rest are within the limit.
///
/// Clients that wait for the cluster are still through no fault of theirs. So they pay only while
/// they hold more than the others, whom they could otherwise starve.
pub(crate) fn to_close(mut holders: Vec<Holder>, limit: usize) -> Vec<ConnectionId> {
    holders.retain(|holder| holder.share.is_counted());
    holders.sort_by_key(|holder| Reverse(holder.share.last_transfer));
    let mut sides = [(0, Vec::new()), (0, Vec::new())];
    for (rank, holder) in holders.iter().enumerate() {
        let (bytes, members) = &mut sides[usize::from(holder.is_waiting)];
        *bytes += holder.share.bytes;
        // One is spared, so that any request or reply of a permitted size gets through.
        members.extend((rank > 0).then_some(holder));
    }
    let close_one = || {
        let is_over = sides[0].0 + sides[1].0 > limit;
        let (bytes, members) =
            sides.iter_mut().max_by_key(|(bytes, members)| (!members.is_empty(), *bytes))?;
        let stalest = members.pop().filter(|_| is_over)?;
        *bytes -= stalest.share.bytes;
        Some(stalest.id)
    };
    std::iter::from_fn(close_one).collect()
}
