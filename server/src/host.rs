//! The cluster's thread. Sockets and the state machine share it, so a request makes no thread hop.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::rc::Rc;
use std::sync::mpsc::sync_channel;
use std::task::Poll;
use std::thread::JoinHandle;

use sim_core::{Address, Cluster, HostTime, ListenerId};
use tokio::runtime::{self, LocalOptions, LocalRuntime};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::spawn_local;
use tokio::time::sleep_until;

use crate::engine::Engine;
use crate::handle::{Ending, Handle, Job};
use crate::net::ports::{Bound, Port};

/// A running cluster. Dropping it closes every port and ends its thread.
#[derive(Debug)]
#[must_use = "the cluster stops when this is dropped"]
pub struct Host {
    handle: Handle,
    thread: Option<JoinHandle<()>>,
    /// By listener, then by node.
    advertised: Vec<Vec<Address>>,
}

impl Host {
    pub(crate) fn spawn(
        cluster: Cluster,
        elapsed: HostTime,
        sockets: Vec<Bound>,
        advertised: Vec<Vec<Address>>,
    ) -> io::Result<Self> {
        let (handle, mut inbox) = Handle::new();
        let (report, started) = sync_channel(1);
        let own = handle.clone();
        let run = move || match prepare(cluster, elapsed, sockets, own) {
            Ok((runtime, shared)) => {
                report.send(Ok(())).ok();
                // The inbox outlives a panic, so whoever finds a job dropped also finds the cause.
                runtime.block_on(shared.guard(shared.run(&mut inbox)));
            }
            Err(error) => drop(report.send(Err(error))),
        };
        let thread = std::thread::Builder::new().name("fencepost".into()).spawn(run)?;
        started.recv().map_err(io::Error::other)??;
        Ok(Self { handle, thread: Some(thread), advertised })
    }

    /// The value for a client's `bootstrap.servers`.
    pub fn bootstrap_servers(&self) -> String {
        self.bootstrap_of(ListenerId(0))
    }

    pub fn bootstrap_of(&self, listener: ListenerId) -> String {
        self.advertised[listener.0].iter().map(Address::to_string).collect::<Vec<_>>().join(",")
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.handle.end(Ending::Dropped);
        if let Some(thread) = self.thread.take() {
            // A panic on that thread has already been printed.
            thread.join().ok();
        }
    }
}

fn prepare(
    cluster: Cluster,
    elapsed: HostTime,
    sockets: Vec<Bound>,
    handle: Handle,
) -> io::Result<(LocalRuntime, Rc<Shared>)> {
    let runtime =
        runtime::Builder::new_current_thread().enable_all().build_local(LocalOptions::default())?;
    let entered = runtime.enter();
    let ports = sockets.into_iter().map(|bound| Port::new(bound).map(Rc::new));
    let engine = Engine::new(cluster, elapsed, ports.collect::<io::Result<_>>()?);
    drop(entered);
    Ok((runtime, Rc::new(Shared { engine: RefCell::new(engine), handle })))
}

/// What the thread's tasks have in common. None keeps the engine borrowed while it waits.
pub(crate) struct Shared {
    pub engine: RefCell<Engine>,
    handle: Handle,
}

impl Shared {
    pub fn spawn(self: &Rc<Self>, task: impl Future<Output = ()> + 'static) {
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
                self.handle.end(Ending::of_panic(&*panic));
                Poll::Ready(())
            })
        })
        .await;
    }

    /// The main task: it does the handles' jobs, and keeps time.
    async fn run(self: &Rc<Self>, inbox: &mut UnboundedReceiver<Job>) {
        for port in &self.engine.borrow().ports {
            self.spawn(port.clone().accept_all(self.clone()));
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
