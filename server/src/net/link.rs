//! The part of a connection that the engine can reach while the connection's task sleeps.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use std::time::Duration;

use sim_core::{ConnectionId, Frame};
use tokio::sync::Notify;

use super::budget::{Budget, Buffers};

/// For a reply that is still unsent when the cluster closes its connection.
const LINGER: Duration = Duration::from_secs(1);

/// How a request ends.
pub(crate) enum Resolution {
    Reply(Frame),
    NoReply,
    /// No reply will come, to it or to any later one.
    Silence,
}

pub(crate) struct Link {
    pub id: ConnectionId,
    buffers: RefCell<Buffers>,
    resolution: Cell<Option<Resolution>>,
    is_closed: Cell<bool>,
    is_abandoned: Cell<bool>,
    changed: Notify,
}

impl Link {
    pub fn new(id: ConnectionId, budget: &Rc<Budget>) -> Self {
        Self {
            id,
            buffers: RefCell::new(Buffers::new(budget)),
            resolution: Cell::new(None),
            is_closed: Cell::new(false),
            is_abandoned: Cell::new(false),
            changed: Notify::new(),
        }
    }

    pub fn buffers(&self) -> RefMut<'_, Buffers> {
        self.buffers.borrow_mut()
    }

    pub fn resolve(&self, resolution: Resolution) {
        self.resolution.set(Some(resolution));
        self.changed.notify_waiters();
    }

    pub fn take_resolution(&self) -> Option<Resolution> {
        self.resolution.take()
    }

    pub fn close(&self) {
        self.is_closed.set(true);
        self.changed.notify_waiters();
    }

    /// Closes it without a last reply, and frees what it holds.
    pub fn abandon(&self) {
        self.buffers().clear();
        self.resolution.take();
        self.is_abandoned.set(true);
        self.close();
    }

    pub fn is_open(&self) -> bool {
        !self.is_closed.get()
    }

    /// Waits for a resolution or a close that is yet to come.
    pub fn changed(&self) -> impl Future<Output = ()> {
        self.changed.notified()
    }

    /// Waits until an unsent reply is to be given up.
    pub async fn expired(&self) {
        self.until(&self.is_closed).await;
        tokio::time::timeout(LINGER, self.until(&self.is_abandoned)).await.ok();
    }

    async fn until(&self, flag: &Cell<bool>) {
        while !flag.get() {
            self.changed().await;
        }
    }
}
