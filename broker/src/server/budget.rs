//! Counts the memory that all connections hold, and which of them has been still for longest.

use std::cell::Cell;
use std::rc::Rc;

/// A connection that holds no more is not counted, and so is never closed to make room.
const SMALL: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Budget {
    held: Cell<usize>,
    transfers: Cell<u64>,
}

impl Budget {
    pub fn held(&self) -> usize {
        self.held.get()
    }
}

/// One connection's part.
pub(super) struct Share {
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

    /// If it is counted. A later one is greater.
    pub fn last_transfer(&self) -> Option<u64> {
        (self.bytes > 0).then_some(self.last_transfer)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.set(0);
    }
}
