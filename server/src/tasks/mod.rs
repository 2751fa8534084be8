//! What runs on the cluster's thread: a main task, and one for each port and each connection.

mod accept;
mod connection;

use std::cell::RefCell;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::spawn_local;
use tokio::time::sleep_until;

use crate::engine::Engine;
use crate::handle::{Halt, Handle, Job};

/// What the thread's tasks have in common. None keeps the engine borrowed while it waits.
pub(crate) struct Shared {
    engine: RefCell<Engine>,
    handle: Handle,
}

impl Shared {
    pub fn new(engine: Engine, handle: Handle) -> Rc<Self> {
        Rc::new(Self { engine: RefCell::new(engine), handle })
    }

    /// Returns when the cluster has ended. The inbox outlives a panic, so whoever finds a job
    /// dropped also finds the cause.
    pub async fn run(self: &Rc<Self>, inbox: &mut UnboundedReceiver<Job>) {
        self.guard(self.do_jobs(inbox)).await;
    }

    fn spawn(self: &Rc<Self>, task: impl Future<Output = ()> + 'static) {
        let shared = self.clone();
        spawn_local(async move { shared.guard(task).await });
    }

    /// A panic may leave the state half changed, and a test must not pass or fail on that. So it
    /// ends the cluster, and no task takes another turn.
    async fn guard(&self, task: impl Future<Output = ()>) {
        let mut task = pin!(task);
        poll_fn(|context| {
            if self.handle.check().is_err() {
                return Poll::Ready(());
            }
            catch_unwind(AssertUnwindSafe(|| task.as_mut().poll(context))).unwrap_or_else(|panic| {
                self.handle.end(Halt::of_panic(&*panic));
                Poll::Ready(())
            })
        })
        .await;
    }

    /// The main task: it does the handles' jobs, and keeps time.
    async fn do_jobs(self: &Rc<Self>, inbox: &mut UnboundedReceiver<Job>) {
        for port in &self.engine.borrow().ports {
            self.spawn(accept::accept_all(port.clone(), self.clone()));
        }
        let alarm = self.engine.borrow().alarm.clone();
        loop {
            let deadline = self.engine.borrow_mut().keep_house();
            tokio::select! {
                Some(job) = inbox.recv() => job(&mut self.engine.borrow_mut()),
                () = sleep_until(deadline.into()) => self.engine.borrow_mut().tick(),
                () = alarm.notified() => {}
            }
        }
    }
}
