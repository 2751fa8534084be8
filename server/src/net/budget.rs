//! Counts the memory that all connections hold, and picks those that pay when it is too much.

use std::cell::Cell;
use std::cmp::Reverse;
use std::rc::Rc;
use std::time::Instant;

use sim_core::{ConnectionId, Frame};

use super::frames::{Frames, MAX_COPIED};

/// A connection that holds no more is not counted, and so is never closed to make room.
const SMALL: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Budget {
    held: Cell<usize>,
}

impl Budget {
    pub fn held(&self) -> usize {
        self.held.get()
    }
}

/// What a connection holds besides the bytes that it has read ahead.
#[derive(Clone, Copy)]
pub(crate) enum Pending {
    Nothing,
    /// A request of this size, which awaits its resolution.
    Request(usize),
    /// An unsent reply. `own` leaves out the batches that it shares with the log.
    Reply {
        own: usize,
        whole: usize,
    },
}

impl From<&Frame> for Pending {
    fn from(reply: &Frame) -> Self {
        Self::Reply { own: reply.own_size(), whole: reply.size() }
    }
}

/// One connection's memory.
pub(crate) struct Buffers {
    pub frames: Frames,
    pending: Pending,
    budget: Rc<Budget>,
    counted: usize,
    pub last_transfer: Instant,
}

impl Buffers {
    pub fn new(budget: &Rc<Budget>) -> Self {
        let (frames, budget) = (Frames::default(), budget.clone());
        Self {
            frames,
            pending: Pending::Nothing,
            budget,
            counted: 0,
            last_transfer: Instant::now(),
        }
    }

    pub fn hold(&mut self, pending: Pending) {
        self.pending = pending;
        self.recount();
    }

    pub fn clear(&mut self) {
        self.frames = Frames::default();
        self.hold(Pending::Nothing);
    }

    /// Its socket has given some bytes, or is about to be offered some.
    pub fn note_transfer(&mut self) {
        self.last_transfer = Instant::now();
        self.recount();
    }

    /// After a deletion, an unsent reply may be all that keeps its batches alive.
    pub fn count_shared_batches(&mut self) {
        if let Pending::Reply { own, whole } = self.pending {
            self.hold(Pending::Reply { own: own.max(whole), whole });
        }
    }

    /// Gives up its spare room, and says what it still holds, if that counts.
    pub fn shrink(&mut self, id: ConnectionId) -> Option<Holder> {
        // A larger request keeps alive the whole buffer that it was cut from.
        let is_pinned = matches!(self.pending, Pending::Request(size) if size > MAX_COPIED);
        if self.counted > 0 && !is_pinned {
            self.frames.shrink();
            self.recount();
        }
        let is_waiting = matches!(self.pending, Pending::Request(_));
        let (bytes, last_transfer) = (self.counted, self.last_transfer);
        (bytes > 0).then_some(Holder { id, bytes, last_transfer, is_waiting })
    }

    fn recount(&mut self) {
        let bytes = match self.pending {
            Pending::Nothing => self.frames.held(),
            Pending::Request(size) => self.frames.held().max(size),
            Pending::Reply { own, .. } => self.frames.held() + own,
        };
        let before = std::mem::replace(&mut self.counted, if bytes > SMALL { bytes } else { 0 });
        self.budget.held.update(|held| held - before + self.counted);
    }
}

impl Drop for Buffers {
    fn drop(&mut self) {
        self.clear();
    }
}

pub(crate) struct Holder {
    id: ConnectionId,
    bytes: usize,
    last_transfer: Instant,
    /// Whether it is the cluster's turn to act, and not the client's.
    is_waiting: bool,
}

/// Those that have been still for longest, until the rest are within the limit.
///
/// Clients that wait for the cluster are still through no fault of theirs. So they pay only while
/// they hold more than the others, whom they could otherwise starve.
pub(crate) fn to_close(mut holders: Vec<Holder>, limit: usize) -> Vec<ConnectionId> {
    holders.sort_by_key(|holder| Reverse(holder.last_transfer));
    let mut sides = [(0, Vec::new()), (0, Vec::new())];
    for (rank, holder) in holders.iter().enumerate() {
        let (bytes, members) = &mut sides[usize::from(holder.is_waiting)];
        *bytes += holder.bytes;
        // One is spared, so that any request or reply of a permitted size gets through.
        members.extend((rank > 0).then_some(holder));
    }
    let close_one = || {
        let is_over = sides[0].0 + sides[1].0 > limit;
        let (bytes, members) =
            sides.iter_mut().max_by_key(|(bytes, members)| (!members.is_empty(), *bytes))?;
        let stalest = members.pop().filter(|_| is_over)?;
        *bytes -= stalest.bytes;
        Some(stalest.id)
    };
    std::iter::from_fn(close_one).collect()
}
