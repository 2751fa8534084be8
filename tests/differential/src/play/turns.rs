//! Keeps old and new transactional writes from being in flight together.
//!
//! Kafka verifies concurrent writes in one batch and words every refusal for the version of the
//! first, so an old request could get TRANSACTION_ABORTABLE, or a new one INVALID_TXN_STATE.

use std::sync::{Condvar, Mutex};

use crate::history::Request;

#[derive(Default)]
pub struct Turns {
    /// How many old and how many new requests are in flight. One of the two is zero.
    in_flight: Mutex<[usize; 2]>,
    drained: Condvar,
}

impl Turns {
    pub fn take<T>(&self, request: &Request, exchange: impl FnOnce() -> T) -> T {
        let side = usize::from(match request.api.as_str() {
            "Produce" => request.version >= 11,
            "TxnOffsetCommit" => request.version >= 4,
            _ => return exchange(),
        });
        let lock = || self.in_flight.lock().expect("counting cannot panic");
        let turn = self.drained.wait_while(lock(), |counts| counts[1 - side] > 0);
        turn.expect("counting cannot panic")[side] += 1;
        let result = exchange();
        let mut counts = lock();
        counts[side] -= 1;
        if counts[side] == 0 {
            self.drained.notify_all();
        }
        result
    }
}
